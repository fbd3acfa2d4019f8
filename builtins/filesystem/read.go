package filesystem

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"

	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

type readArgs struct {
	Path                userPath
	Offset, Limit, Page int
	Encoding            string
	// Column continues a line that is longer than a page. Only the note that ends such a page tells of it.
	Column int
}

// openFile is a file that the guard has let through.
type openFile struct {
	*os.File
	info fs.FileInfo
}

// open takes the file that the call's review has opened and checked, if it has.
func (s *server) open(ctx context.Context, name userPath) (openFile, error) {
	if reviewed, ok := tools.Opened(ctx).(openFile); ok {
		return reviewed, nil
	}
	file, info, err := s.forCall(ctx).files.Open(name.String())
	return openFile{file, info}, err
}

func (f openFile) content() *io.SectionReader { return io.NewSectionReader(f, 0, f.info.Size()) }

func (s *server) read(ctx context.Context, args readArgs) (tools.Result, error) {
	if args.Limit < 0 || args.Column < 0 || args.Page < 0 {
		return tools.Result{}, errors.New("limit, page and column cannot be negative")
	}
	file, err := s.open(ctx, args.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer file.Close()
	if file.info.IsDir() {
		return tools.Result{}, fmt.Errorf("%s is a folder: use list_directory", args.Path)
	}
	r := bufio.NewReaderSize(asOpened(file, file.info), int(min(file.info.Size()+documents.HeadSize, 64<<10)))
	head, _ := r.Peek(documents.HeadSize)
	var result tools.Result
	if mime := imageType(head); mime != "" {
		result, err = readImage(ctx, r, file.info.Size(), mime)
	} else if kind := documents.Detect(args.Path.String(), head); kind != "" {
		result, err = s.readDocument(ctx, file, kind, args)
	} else if len(head) == 0 && documents.Named(args.Path.String()) != "" {
		err = errors.New("the document is empty, as after a failed download or export; get another copy")
	} else {
		result.Text, err = readText(ctx, file, r, args)
	}
	if err != nil {
		return tools.Result{}, fmt.Errorf("%s (%d bytes): %w", args.Path, file.info.Size(), err)
	}
	return result, nil
}

func readImage(ctx context.Context, r io.Reader, size int64, mime string) (tools.Result, error) {
	if size > maxFile {
		return tools.Result{}, fmt.Errorf("it is %w: the limit is %d MiB", guard.ErrTooLarge, maxFile>>20)
	}
	if err := guard.ShareOf(ctx).Take(ctx, int(size)); err != nil {
		return tools.Result{}, err
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return tools.Result{Text: fmt.Sprintf("%s, %d bytes", mime, size), Images: []tools.Image{{MIME: mime, Data: data}}}, err
}

func (s *server) readDocument(ctx context.Context, file openFile, kind documents.Kind, args readArgs) (tools.Result, error) {
	document, err := s.documents.Open(ctx, kind, file.content())
	if err != nil {
		return tools.Result{}, err
	}
	excerpt, err := document.Read(ctx, documents.Range{Page: args.Page, Line: args.Offset, Offset: args.Column, Lines: args.Limit, Size: tools.PageSize(ctx)})
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{Text: excerpt.Text, Images: excerpt.Images}
	if excerpt.Cut {
		result.Text += cutNote(excerpt.Text, excerpt.Line, args.Column)
	}
	return result, guard.ShareOf(ctx).Take(ctx, len(result.Text))
}

func readText(ctx context.Context, file io.ReaderAt, r *bufio.Reader, args readArgs) (string, error) {
	named, err := charsetNamed(args.Encoding)
	if err != nil {
		return "", err
	}
	if args.Page > 1 {
		return "", errors.New("use offset, not page: only a document has pages")
	}
	if args.Offset < 0 {
		lines, err := countLines(ctx, r, named)
		if err != nil {
			return "", err
		}
		args.Offset = max(lines+args.Offset+1, 1)
		r.Reset(io.NewSectionReader(file, 0, math.MaxInt64))
	}
	r, used, err := asText(r, named)
	if err != nil {
		return "", err
	}
	page, note, err := readPage(ctx, r, args)
	switch {
	case err != nil || used.decoded(page):
		return string(page) + note, err
	case used.name == "":
		return "", fmt.Errorf(`%w, or "utf-8" to read it in spite of some bad bytes`, used.mismatch())
	}
	return strings.ToValidUTF8(string(page), "\ufffd") + fmt.Sprintf("\n[\ufffd stands for bytes that are not valid %s.]\n", used.name) + note, nil
}

func imageType(head []byte) string {
	if mime := http.DetectContentType(head[:min(len(head), 16)]); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime) {
		return mime
	}
	return ""
}

func countLines(ctx context.Context, r *bufio.Reader, named charset) (int, error) {
	r, _, err := asText(r, named)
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
func readPage(ctx context.Context, r *bufio.Reader, args readArgs) (page []byte, note string, err error) {
	first := max(args.Offset, 1)
	skipped, err := skipLines(ctx, r, first-1)
	if err != nil {
		return nil, "", err
	}
	_, _ = r.Discard(args.Column)
	size, share := tools.PageSize(ctx), guard.ShareOf(ctx)
	lines := 0
	for len(page) <= size && (args.Limit == 0 || lines < args.Limit) && err == nil {
		var part []byte
		part, err = r.ReadSlice('\n')
		if err := share.Take(ctx, len(part)); err != nil {
			return nil, "", err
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
		return nil, "", err
	case len(page) == 0 && first > 1:
		return nil, "", fmt.Errorf("offset %d is past the end: the file has %d lines", first, skipped)
	case len(page) <= size:
		return page, "", nil
	}
	end := bytes.LastIndexByte(page[:size], '\n') + 1
	if end == 0 {
		end = len(tools.Clip(string(page), size))
	}
	return page[:end], cutNote(string(page[:end]), first, args.Column), nil
}

// cutNote says how to go on after a page that began at this line and column.
func cutNote(page string, line, column int) string {
	if lines := strings.Count(page, "\n"); lines > 0 {
		return fmt.Sprintf("[Cut after line %d. Read on with offset=%d.]", line+lines-1, line+lines)
	}
	return fmt.Sprintf("\n[Cut within line %d. Read on with offset=%[1]d and column=%d.]", line, column+len(page))
}
