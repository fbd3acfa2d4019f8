package filesystem

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNeedle  = 4096
	scanBuffer = 64 << 10
	// excerptSide is how much of a long line is shown on each side of a match.
	excerptSide = 150
)

// scanner finds the lines that hold a text, in files of any size, with buffers that it reuses.
type scanner struct {
	reader *bufio.Reader
	needle []byte
	// A needle with no capitals matches any case. If its letters are ASCII, text is lowered into lowered; otherwise
	// the far slower anyCase does it.
	lowered []byte
	anyCase *regexp.Regexp
}

func newScanner(text string) *scanner {
	s := &scanner{reader: bufio.NewReaderSize(nil, scanBuffer), needle: []byte(text)}
	switch {
	case strings.ToLower(text) != text || strings.ToUpper(text) == text:
	case strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLower(r) }):
		s.anyCase = regexp.MustCompile("(?i)" + regexp.QuoteMeta(text))
	default:
		s.lowered = make([]byte, scanBuffer)
	}
	return s
}

// scan calls found for each matching line until it returns false. A binary file has no lines.
func (s *scanner) scan(ctx context.Context, file io.Reader, found func(number int, line string) bool) {
	s.reader.Reset(&untilEOF{Reader: file})
	r, err := asText(s.reader)
	number, reported := 1, 0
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
			}
		}
		haystack, counted := s.prepare(chunk), 0
		for from := 0; from < len(chunk); {
			at := s.index(haystack[from:])
			if at < 0 {
				break
			}
			at += from
			number, counted = number+bytes.Count(chunk[counted:at], []byte("\n")), at
			before, after := chunk[bytes.LastIndexByte(chunk[:at], '\n')+1:at], chunk[at:]
			after, _, _ = bytes.Cut(after, []byte("\n"))
			if number != reported && !found(number, excerpt(before, after, len(s.needle))) {
				return
			}
			reported, from = number, at+len(after)+1
		}
		if err == nil {
			number += bytes.Count(chunk[counted:], []byte("\n"))
			_, _ = r.Discard(advance)
		}
	}
}

// prepare returns what to look in, with the same offsets as chunk.
func (s *scanner) prepare(chunk []byte) []byte {
	if s.lowered == nil {
		return chunk
	}
	const ones = 0x0101010101010101
	size := copy(s.lowered, chunk)
	// Eight bytes at once: a byte's top bit ends up set if it is ASCII, at least 'A' and not past 'Z'.
	for rest := s.lowered[:(size+7)&^7]; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word & (0x7f * ones)
		capitals := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & (0x80 * ones)
		binary.LittleEndian.PutUint64(rest, word|capitals>>2)
	}
	return s.lowered[:size]
}

func (s *scanner) index(haystack []byte) int {
	if s.anyCase == nil {
		return bytes.Index(haystack, s.needle)
	}
	if match := s.anyCase.FindIndex(haystack); match != nil {
		return match[0]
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

// untilEOF spares a small file the system calls of being asked again after its end.
type untilEOF struct {
	io.Reader
	err error
}

func (r *untilEOF) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.Reader.Read(p)
	}
	return n, r.err
}
