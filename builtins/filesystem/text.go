package filesystem

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sniffLength is how much of a file's start decides what it is.
const sniffLength = 4096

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
	return r, nil
}
