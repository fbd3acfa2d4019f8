package filesystem

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

type readArgs struct {
	Path          userPath
	Offset, Limit int
	// Column continues a line that is longer than a page. Only the note that ends such a page tells of it.
	Column int
}

func (s *server) read(ctx context.Context, args readArgs) (tools.Result, error) {
	s = s.forCall(ctx)
	if args.Limit < 0 || args.Column < 0 {
		return tools.Result{}, errors.New("limit and column cannot be negative")
	}
	file, info, err := s.files.Open(args.Path.String())
	if err != nil {
		return tools.Result{}, err
	}
	defer file.Close()
	if info.IsDir() {
		return tools.Result{}, fmt.Errorf("%s is a folder: use list_directory", args.Path)
	}
	r := bufio.NewReaderSize(asOpened(file, info), int(min(info.Size()+512, 64<<10)))
	if mime := imageType(r); mime != "" {
		if err := guard.ShareOf(ctx).Take(ctx, int(min(info.Size(), maxFile))); err != nil {
			return tools.Result{}, err
		}
		data, err := s.files.ReadFile(args.Path.String(), maxFile)
		return tools.Result{Text: fmt.Sprintf("%s, %d bytes", mime, len(data)), Images: []tools.Image{{MIME: mime, Data: data}}}, err
	}
	if args.Offset < 0 {
		lines, err := countLines(ctx, r)
		if err != nil {
			return tools.Result{}, err
		}
		args.Offset = max(lines+args.Offset+1, 1)
		r.Reset(io.NewSectionReader(file, 0, math.MaxInt64))
	}
	if r, err = asText(r); err != nil {
		return tools.Result{}, fmt.Errorf("%s (%d bytes): %w", args.Path, info.Size(), err)
	}
	text, err := readPage(ctx, r, args)
	return tools.Result{Text: text}, err
}

func imageType(r *bufio.Reader) string {
	start, _ := r.Peek(16)
	if mime := http.DetectContentType(start); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime) {
		return mime
	}
	return ""
}

func countLines(ctx context.Context, r *bufio.Reader) (int, error) {
	r, err := asText(r)
	if err != nil {
		return 0, err
	}
	return skipLines(ctx, r, math.MaxInt)
}

// skipLines passes over up to count lines, a buffer at a time, and returns how many there were.
func skipLines(ctx context.Context, r *bufio.Reader, count int) (int, error) {
	skipped, unfinished := 0, 0
	for skipped < count && ctx.Err() == nil {
		chunk, err := r.Peek(r.Size())
		if len(chunk) == 0 {
			return skipped + unfinished, unlessEOF(err)
		}
		if ends := bytes.Count(chunk, []byte("\n")); skipped+ends < count {
			skipped, unfinished = skipped+ends, 1
			if chunk[len(chunk)-1] == '\n' {
				unfinished = 0
			}
			_, _ = r.Discard(len(chunk))
			continue
		}
		for ; skipped < count; skipped++ {
			_, _ = r.ReadSlice('\n') // all of them are in the buffer
		}
	}
	return skipped, ctx.Err()
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readPage returns the lines asked for, as far as they fit, with a note on how to go on if the page cut them.
func readPage(ctx context.Context, r *bufio.Reader, args readArgs) (string, error) {
	first := max(args.Offset, 1)
	skipped, err := skipLines(ctx, r, first-1)
	if err != nil {
		return "", err
	}
	_, _ = r.Discard(args.Column)
	size, share := tools.PageSize(ctx), guard.ShareOf(ctx)
	var page []byte
	lines := 0
	for len(page) <= size && (args.Limit == 0 || lines < args.Limit) && err == nil {
		var part []byte
		part, err = r.ReadSlice('\n')
		if err := share.Take(ctx, len(part)); err != nil {
			return "", err
		}
		page = append(page, part...)
		if err == nil {
			lines++
		} else if errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		}
	}
	switch {
	case unlessEOF(err) != nil:
		return "", err
	case len(page) == 0 && first > 1:
		return "", fmt.Errorf("offset %d is past the end: the file has %d lines", first, skipped)
	case len(page) <= size:
		return validText(string(page)), nil
	}
	if end := bytes.LastIndexByte(page[:size], '\n') + 1; end > 0 {
		next := first + bytes.Count(page[:end], []byte("\n"))
		return validText(string(page[:end])) + fmt.Sprintf("[Cut after line %d. Read on with offset=%d.]", next-1, next), nil
	}
	part := tools.Clip(string(page), size)
	return validText(part) + fmt.Sprintf("\n[Cut within line %d. Read on with offset=%[1]d and column=%d.]", first, args.Column+len(part)), nil
}

func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "?") + "\n[The file is not UTF-8: ? stands for bytes of another encoding.]\n"
}
