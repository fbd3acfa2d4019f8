package filesystem

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

const (
	longestMark = 3
	// nameOne is the remedy for a file that cannot be decoded.
	nameOne = `give its encoding, such as "gbk", "big5", "shift_jis", "windows-1252" or "utf-16le"`
)

// charset is how a file's text is saved. The zero value is UTF-8 with no mark, taken for want of a name.
type charset struct {
	// Encoding is nil for UTF-8, whose bytes need no decoding.
	encoding.Encoding
	name string
	// mark is the byte order mark that the file begins with, if any.
	mark string
}

// marks lists the byte order marks by the names of their encodings.
var marks = [...]struct{ name, mark string }{{"utf-8", "\xef\xbb\xbf"}, {"utf-16le", "\xff\xfe"}, {"utf-16be", "\xfe\xff"}}

// charsetNamed takes any name that browsers know, or none.
func charsetNamed(label string) (charset, error) {
	if label == "" {
		return charset{}, nil
	}
	found, err := htmlindex.Get(label)
	if err != nil {
		return charset{}, fmt.Errorf("there is no encoding %q; leave it out for UTF-8, or %s", label, nameOne)
	}
	name, _ := htmlindex.Name(found) // the index knows its own
	if name == "utf-8" {
		found = nil
	}
	return charset{Encoding: found, name: name}, nil
}

// orMarked returns the charset that a file's first bytes declare, or else c.
func (c charset) orMarked(start []byte) charset {
	for _, known := range marks {
		if bytes.HasPrefix(start, []byte(known.mark)) {
			c, _ = charsetNamed(known.name)
			c.mark = known.mark
		}
	}
	return c
}

// forNewFile gives UTF-16 its mark, without which few programs read it.
func (c charset) forNewFile() charset {
	for _, known := range marks {
		if c.name == known.name && c.Encoding != nil {
			c.mark = known.mark
		}
	}
	return c
}

// decoded reports whether text came from bytes that are valid in this charset.
func (c charset) decoded(text []byte) bool {
	if c.Encoding == nil {
		return utf8.Valid(text)
	}
	return !bytes.Contains(text, []byte("\ufffd"))
}

// mismatch is the error for a file that is not valid in this charset.
func (c charset) mismatch() error {
	switch {
	case c.mark != "":
		return fmt.Errorf("it is not valid %s, as its first bytes claim; save it as UTF-8 first", c.name)
	case c.name != "":
		return fmt.Errorf("it is not valid %s; %s", c.name, nameOne)
	}
	return fmt.Errorf("it is not UTF-8; %s", nameOne)
}

// decode returns a whole file's text. It fails unless that text would be saved as the very same bytes.
func (c charset) decode(data []byte) (string, error) {
	text := data[len(c.mark):]
	if c.Encoding != nil {
		text, _ = c.NewDecoder().Bytes(text) // it puts U+FFFD for what it cannot decode
	}
	if isBinary(text) {
		return "", errBinary
	}
	if again, _ := c.encode(string(text)); !utf8.Valid(text) || !bytes.Equal(again, data) {
		return "", c.mismatch()
	}
	return string(text), nil
}

// encode returns the bytes of a whole file.
func (c charset) encode(text string) ([]byte, error) {
	if c.Encoding == nil {
		return []byte(c.mark + text), nil
	}
	encoder := c.NewEncoder()
	encoded, err := encoder.String(text)
	if err != nil {
		at := strings.IndexFunc(text, func(r rune) bool {
			_, err := encoder.String(string(r))
			return err != nil
		})
		lacking, _ := utf8.DecodeRuneInString(text[max(at, 0):])
		return nil, fmt.Errorf(`%s has no %q; leave that out, or write the whole file with the encoding "utf-8"`, c.name, lacking)
	}
	return []byte(c.mark + encoded), nil
}
