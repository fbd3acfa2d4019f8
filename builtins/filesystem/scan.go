package filesystem

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcp-agent/runtime/documents"
)

const (
	maxNeedle  = 4096
	scanBuffer = 64 << 10
	// excerptSide is how much of a long line is shown on each side of a match.
	excerptSide = 150
)

// scanner finds the lines that hold a text, in files of any size, with one buffer. A needle with no capitals matches
// any case.
type scanner struct {
	reader  *bufio.Reader
	needle  []byte
	anyCase bool
	rarest  int            // the place in needle of the byte to look for first
	pattern *regexp.Regexp // for any case of letters beyond ASCII; far slower
}

func newScanner(text string) *scanner {
	s := &scanner{reader: bufio.NewReaderSize(nil, scanBuffer), needle: []byte(text), anyCase: strings.ToLower(text) == text}
	if s.anyCase && strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLower(r) }) {
		s.pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(text))
	}
	for i, b := range s.needle {
		if rarity(b) > rarity(s.needle[s.rarest]) {
			s.rarest = i
		}
	}
	return s
}

// rarity ranks a byte by how seldom prose and code have it.
func rarity(b byte) int {
	const commonFirst = " etaoinsrl0c1d.2hu,pm_()f/-g:=\"by3w45v6879kxjqz"
	if b >= 0xc0 { // it begins a character, and a whole script shares a few of these
		return 0
	}
	if rank := strings.IndexByte(commonFirst, b); rank >= 0 {
		return rank
	}
	return len(commonFirst)
}

// errUndecoded is for a file in another encoding, in which only ASCII could be found.
var errUndecoded = errors.New("not in the encoding")

// begin turns to a file, and returns its first bytes.
func (s *scanner) begin(file io.Reader) []byte {
	s.reader.Reset(file)
	head, _ := s.reader.Peek(documents.HeadSize) // scan meets a failure again
	return head
}

// scan calls found for each matching line of the file until it returns false. It fails with errBinary for a file with
// no lines, and ends with errUndecoded after one that is not all valid.
func (s *scanner) scan(ctx context.Context, named charset, found func(number int, line string) bool) error {
	r, used, err := asText(s.reader, named)
	number, reported, decoded := 1, 0, true
	for err == nil && ctx.Err() == nil {
		var chunk []byte
		chunk, err = r.Peek(scanBuffer)
		// The unfinished last line is seen again with its end; of a very long one, only enough to hold a match.
		advance := len(chunk)
		if err == nil {
			if advance = bytes.LastIndexByte(chunk, '\n') + 1; advance > 0 {
				chunk = chunk[:advance]
			} else {
				advance = len(chunk) - utf8.UTFMax*len(s.needle)
				for back := 1; back < utf8.UTFMax && !utf8.RuneStart(chunk[advance]); back++ {
					advance--
				}
			}
		}
		decoded = decoded && used.decoded(chunk[:advance])
		counted := 0
		for from := 0; from < len(chunk); {
			at := s.index(chunk[from:])
			if at < 0 {
				break
			}
			at += from
			number, counted = number+bytes.Count(chunk[counted:at], []byte("\n")), at
			before, after := chunk[bytes.LastIndexByte(chunk[:at], '\n')+1:at], chunk[at:]
			after, _, _ = bytes.Cut(after, []byte("\n"))
			if number != reported && !found(number, excerpt(before, after, len(s.needle))) {
				return nil
			}
			reported, from = number, at+len(after)+1
		}
		if err == nil {
			number += bytes.Count(chunk[counted:], []byte("\n"))
			_, _ = r.Discard(advance)
		}
	}
	if err = unlessEOF(err); err == nil && !decoded {
		return errUndecoded
	}
	return err
}

func (s *scanner) index(text []byte) int {
	if s.pattern != nil {
		if match := s.pattern.FindIndex(text); match != nil {
			return match[0]
		}
		return -1
	}
	anchor := s.needle[s.rarest]
	first := s.indexBy(text, anchor)
	if !s.anyCase || anchor < 'a' || anchor > 'z' {
		return first
	}
	if first >= 0 {
		text = text[:first+len(s.needle)]
	}
	if earlier := s.indexBy(text, anchor-'a'+'A'); earlier >= 0 {
		return earlier
	}
	return first
}

// indexBy finds the first match that has anchor as its rarest byte.
func (s *scanner) indexBy(text []byte, anchor byte) int {
	for at, last := 0, len(text)-len(s.needle); at <= last; at++ {
		skip := bytes.IndexByte(text[at+s.rarest:last+s.rarest+1], anchor)
		if skip < 0 {
			break
		}
		at += skip
		if found := text[at : at+len(s.needle)]; s.anyCase && bytes.EqualFold(found, s.needle) || bytes.Equal(found, s.needle) {
			return at
		}
	}
	return -1
}

// excerpt joins the two sides of a match's start, shortened to whole characters.
func excerpt(before, after []byte, matched int) string {
	if extra := len(before) - excerptSide; extra > 0 {
		before = slices.Concat([]byte("…"), bytes.ToValidUTF8(before[extra:], nil))
	}
	if keep := matched + excerptSide; len(after) > keep {
		after = append(bytes.ToValidUTF8(after[:keep], nil), "…"...)
	}
	return strings.ToValidUTF8(strings.TrimRight(string(before)+string(after), "\r"), "?")
}
