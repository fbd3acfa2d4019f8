package logs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// Reader reads a log file that another process writes and rotates. It keeps no file open, which on Windows would
// prevent the rotation.
type Reader struct {
	path string
	// seen is the file that was last read, up to offset.
	seen   fs.FileInfo
	offset int64
}

// NewReader returns a reader at the start of the log, which need not exist yet.
func NewReader(path string) *Reader { return &Reader{path: path} }

// Tail returns the last limit lines that have not been read, or all of them for 0.
func (r *Reader) Tail(limit int) (string, error) {
	var text string
	files := []string{r.path + rotatedSuffix, r.path}
	if current, err := os.Stat(r.path); err == nil && os.SameFile(current, r.seen) {
		files = files[1:]
	}
	for _, path := range files {
		more, err := r.read(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		text += more
	}
	if lines := slices.Collect(strings.Lines(text)); limit > 0 && len(lines) > limit {
		text = strings.Join(lines[len(lines)-limit:], "")
	}
	return text, nil
}

// read returns the whole lines of a file that have not been read.
func (r *Reader) read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !os.SameFile(info, r.seen) || info.Size() < r.offset {
		r.offset = 0
	}
	data, err := io.ReadAll(io.NewSectionReader(file, r.offset, info.Size()-r.offset))
	text := string(data)
	text = text[:strings.LastIndexByte(text, '\n')+1]
	r.seen, r.offset = info, r.offset+int64(len(text))
	return text, err
}

// Follow hands show the new lines until ctx ends.
func (r *Reader) Follow(ctx context.Context, show func(string)) error {
	const pollTime = 200 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollTime):
		}
		text, err := r.Tail(0)
		if err != nil {
			return err
		}
		show(text)
	}
}
