package filesystem

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// markedEncoding returns the encoding that a byte order mark names. Without one, bytes are taken as they are.
func markedEncoding(start []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	}
	return encoding.Nop
}

// asText returns the reader's content without a byte order mark, or errBinary.
func asText(r *bufio.Reader) (*bufio.Reader, error) {
	if start, _ := r.Peek(3); markedEncoding(start) != encoding.Nop {
		r = bufio.NewReaderSize(transform.NewReader(r, markedEncoding(start).NewDecoder()), r.Size())
	}
	start, err := r.Peek(min(sniffLength, r.Size()))
	if bytes.IndexByte(start, 0) >= 0 {
		return nil, errBinary
	}
	if err != nil && err != io.EOF {
		return nil, err
	}
	// Spreadsheets on a Mac still save lines that end in CR alone.
	if cr := bytes.IndexByte(start, '\r'); cr >= 0 && cr < sniffLength-1 && bytes.IndexByte(start, '\n') < 0 {
		r = bufio.NewReaderSize(lineFeeds{r}, r.Size())
	}
	return r, nil
}

// lineFeeds reads each CR as LF.
type lineFeeds struct{ io.Reader }

func (r lineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
