package filesystem

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/tools"
)

// maxNearMatch bounds what an error quotes of a file.
const maxNearMatch = 8 << 10

type editArgs struct {
	Path               userPath
	Old, New, Encoding string
}

// edited is a file's text before and after an edit.
type edited struct {
	before, after string
	line          int
	data          []byte
}

func (s *server) edit(ctx context.Context, args editArgs) (tools.Result, error) {
	s = s.forCall(ctx)
	s.changing.Lock()
	defer s.changing.Unlock()
	change, err := s.planEdit(args)
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Textf("Edited %s at line %d.", args.Path, change.line), s.files.WriteFile(args.Path.String(), change.data)
}

func (s *server) planEdit(args editArgs) (edited, error) {
	data, err := s.files.ReadFile(args.Path.String(), maxFile)
	if err != nil {
		return edited{}, err
	}
	change, err := applyEdit(data, args)
	if err != nil {
		return edited{}, fmt.Errorf("%s is unchanged: %w", args.Path, err)
	}
	return change, nil
}

func applyEdit(data []byte, args editArgs) (edited, error) {
	kind := documents.Detect(args.Path.String(), data)
	if kind != "" && kind != documents.Notebook {
		return edited{}, errDocument(kind)
	}
	named, err := charsetNamed(args.Encoding)
	if err != nil {
		return edited{}, err
	}
	saved := named.orMarked(data)
	before, err := saved.decode(data)
	if err != nil {
		return edited{}, err
	}
	after, at, err := replaceOnce(before, args.Old, args.New)
	if kind == documents.Notebook && json.Valid([]byte(before)) {
		const advice = `a notebook is JSON, with each line of a cell a string of its own, and \" for a quote`
		if err != nil {
			err = fmt.Errorf("%w (%s)", err, advice)
		} else if !json.Valid([]byte(after)) {
			err = errors.New("new would break it: " + advice)
		}
	}
	if err != nil {
		return edited{}, err
	}
	data, err = saved.encode(after)
	return edited{before, after, strings.Count(before[:at], "\n") + 1, data}, err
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
	if at < 0 {
		if near, line, found := nearMatch(text, old); found {
			return 0, fmt.Errorf("old is not in it, but line %d differs only in its blanks, quotes or dashes; it has %s", line, quoteExactly(tools.Clip(near, maxNearMatch)))
		}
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
