package filesystem

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
)

// sniffLength is how much of a file's start decides what it is.
const sniffLength = 4096

// asOpened ends a file at the size that it had when opened, which spares the system calls that would find its end.
func asOpened(file io.Reader, info fs.FileInfo) io.Reader {
	if info.Size() == 0 { // so say files that the system makes up as they are read
		return file
	}
	return io.LimitReader(file, info.Size())
}

// asText returns the reader's content decoded and without a byte order mark, or errBinary. The charset is that of the
// mark, or else the one named.
func asText(r *bufio.Reader, named charset) (*bufio.Reader, charset, error) {
	start, _ := r.Peek(longestMark)
	used := named.orMarked(start)
	_, _ = r.Discard(len(used.mark))
	if used.Encoding != nil {
		r = bufio.NewReaderSize(used.NewDecoder().Reader(r), r.Size())
	}
	start, err := r.Peek(min(sniffLength, r.Size()))
	if isBinary(start) {
		return nil, used, errBinary
	}
	if err != nil && err != io.EOF {
		return nil, used, err
	}
	// Spreadsheets on a Mac still save lines that end in CR alone.
	if cr := bytes.IndexByte(start, '\r'); cr >= 0 && cr < sniffLength-1 && bytes.IndexByte(start, '\n') < 0 {
		r = bufio.NewReaderSize(lineFeeds{r}, r.Size())
	}
	return r, used, nil
}

func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), sniffLength)], 0) >= 0 }

// lineFeeds reads each CR as LF.
type lineFeeds struct{ io.Reader }

func (r lineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
