package filesystem

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"mcp-agent/runtime/tools"
)

type editArgs struct {
	Path     userPath
	Old, New string
}

// edited is a file's text before and after an edit.
type edited struct {
	before, after string
	line          int
	encoding      encoding.Encoding
}

func (s *server) edit(ctx context.Context, args editArgs) (tools.Result, error) {
	s = s.forCall(ctx)
	s.changing.Lock()
	defer s.changing.Unlock()
	change, err := s.planEdit(args)
	if err != nil {
		return tools.Result{}, err
	}
	data, err := change.encoding.NewEncoder().Bytes([]byte(change.after))
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Textf("Edited %s at line %d.", args.Path, change.line), s.files.WriteFile(args.Path.String(), data)
}

func (s *server) planEdit(args editArgs) (edited, error) {
	text, saved, err := s.readWhole(args.Path.String())
	if err != nil {
		return edited{}, err
	}
	if !utf8.ValidString(text) && strings.ContainsFunc(args.Old+args.New, func(r rune) bool { return r > unicode.MaxASCII }) {
		return edited{}, fmt.Errorf("%s is not UTF-8, so old and new can hold only ASCII; save it as UTF-8 first", args.Path)
	}
	after, at, err := replaceOnce(text, args.Old, args.New)
	if err != nil {
		return edited{}, fmt.Errorf("%s is unchanged: %w", args.Path, err)
	}
	return edited{text, after, strings.Count(text[:at], "\n") + 1, saved}, nil
}

// readWhole returns a file's text, and the encoding that gives its very bytes again.
func (s *server) readWhole(name string) (string, encoding.Encoding, error) {
	data, err := s.files.ReadFile(name, maxFile)
	if err != nil {
		return "", nil, err
	}
	saved := markedEncoding(data)
	text := data
	if saved != encoding.Nop {
		text, _ = saved.NewDecoder().Bytes(data)
		if again, _ := saved.NewEncoder().Bytes(text); !bytes.Equal(again, data) {
			return "", nil, fmt.Errorf("%s is not valid %v, as its first bytes claim; save it as UTF-8 first", name, saved)
		}
	}
	if bytes.IndexByte(text[:min(len(text), sniffLength)], 0) >= 0 {
		return "", nil, fmt.Errorf("%s is a binary file, not text", name)
	}
	return string(text), saved, nil
}

// replaceOnce matches old whatever the line ends, and gives new lines the ends that the text has there.
// It returns the result and the offset of the change.
func replaceOnce(text, old, replacement string) (string, int, error) {
	if old == "" {
		return "", 0, errors.New("old is empty; to create or replace a file, use write_file")
	}
	if old == replacement {
		return "", 0, errors.New("old and new are the same")
	}
	if plainEnds(old) == plainEnds(replacement) { // the line ends are what is to change
		at, err := findOnce(text, old)
		return text[:at] + strings.Replace(text[at:], old, replacement, 1), at, err
	}
	old, replacement = plainEnds(old), plainEnds(replacement)
	at, err := findOnce(plainEnds(text), old)
	if err != nil {
		return "", 0, err
	}
	// What the two share at either end is context, and keeps its bytes.
	for old != "" && replacement != "" && old[0] == replacement[0] {
		old, replacement, at = old[1:], replacement[1:], at+1
	}
	for old != "" && replacement != "" && old[len(old)-1] == replacement[len(replacement)-1] {
		old, replacement = old[:len(old)-1], replacement[:len(replacement)-1]
	}
	start := advance(text, 0, at)
	end := advance(text, start, len(old))
	return text[:start] + strings.ReplaceAll(replacement, "\n", lineEndNear(text, start)) + text[end:], start, nil
}

func plainEnds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func findOnce(text, old string) (int, error) {
	at := strings.Index(text, old)
	if at < 0 && strings.Contains(strings.ReplaceAll(text, "\u00a0", " "), old) {
		return 0, errors.New(`old is not in it, as the file has no-break spaces there; write those as \u00a0`)
	}
	if at < 0 {
		return 0, errors.New("old is not in it; read the file again and copy the text exactly, with its spaces")
	}
	if strings.Contains(text[at+1:], old) {
		return 0, fmt.Errorf("old occurs %d times; add the lines around it until it occurs once", max(strings.Count(text, old), 2))
	}
	return at, nil
}

// advance returns the offset that lies count bytes after from, taking each CRLF as one.
func advance(text string, from, count int) int {
	for ; count > 0; count-- {
		if strings.HasPrefix(text[from:], "\r\n") {
			from++
		}
		from++
	}
	return from
}

// lineEndNear returns the end of the line at an offset, or of the one before if it has none.
func lineEndNear(text string, offset int) string {
	at := strings.LastIndexAny(text[:offset], "\r\n")
	if next := strings.IndexAny(text[offset:], "\r\n"); next >= 0 {
		at = offset + next
	}
	switch {
	case at < 0:
		return "\n"
	case strings.HasPrefix(text[at:], "\r\n") || strings.HasSuffix(text[:at+1], "\r\n"):
		return "\r\n"
	}
	return text[at : at+1]
}
