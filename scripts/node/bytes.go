package node

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// encode turns text into bytes by one of Buffer's encodings, as leniently as Node does.
func encode(value goja.Value, encoding string) []byte {
	switch encoding {
	case "hex":
		data, _ := hex.DecodeString(value.String()) // what comes before a bad digit is kept
		return data
	case "base64", "base64url":
		return fromBase64(value.String())
	case "utf8":
		return []byte(value.String())
	}
	var data []byte
	text, ok := value.ToString().(goja.String) // a Go string cannot hold half of a surrogate pair
	for i := 0; ok && i < text.Length(); i++ {
		unit := text.CharAt(i)
		if data = append(data, byte(unit)); encoding == "utf16le" {
			data = append(data, byte(unit>>8))
		}
	}
	return data
}

func fromBase64(text string) []byte {
	text, _, _ = strings.Cut(text, "=")
	data, err := base64.RawStdEncoding.DecodeString(text)
	if err == nil {
		return data
	}
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	data, _ = base64.RawStdEncoding.DecodeString(strings.Map(func(char rune) rune { // a lone last digit is dropped
		if i := strings.IndexRune("-_", char); i >= 0 {
			return rune("+/"[i])
		} else if !strings.ContainsRune(digits, char) {
			return -1
		}
		return char
	}, text))
	return data
}

// decode turns bytes into text by one of Buffer's encodings.
func decode(data []byte, encoding string) any {
	switch encoding {
	case "hex":
		return hex.EncodeToString(data)
	case "base64":
		return base64.StdEncoding.EncodeToString(data)
	case "base64url":
		return base64.RawURLEncoding.EncodeToString(data)
	case "utf16le":
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = binary.LittleEndian.Uint16(data[2*i:])
		}
		return goja.StringFromUTF16(units)
	case "utf8":
		if !utf8.Valid(data) {
			data, _ = unicode.UTF8.NewDecoder().Bytes(data)
		}
	default:
		chars := make([]rune, len(data))
		for i, b := range data {
			if chars[i] = rune(b); encoding == "ascii" {
				chars[i] &= 0x7f
			}
		}
		return string(chars)
	}
	return string(data)
}

// charsetName returns the standard name for a label of TextDecoder, or nothing.
func charsetName(label string) string {
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return ""
	}
	name, _ := htmlindex.Name(encoding)
	return name
}

// decodeCharset returns the text, how many bytes it took, and whether they were all valid.
// Unless this is the end, an unfinished character is left.
func decodeCharset(data []byte, charset string, end bool) ([]any, error) {
	if charset == "utf-8" && utf8.Valid(data) {
		return []any{string(data), len(data), true}, nil
	}
	encoding, err := htmlindex.Get(charset)
	if err != nil {
		return nil, err
	}
	text := make([]byte, 3*len(data)+utf8.UTFMax)
	size, taken, err := encoding.NewDecoder().Transform(text, data, end)
	if err != nil && !errors.Is(err, transform.ErrShortSrc) {
		return nil, err
	}
	// The decoders mark bad input with U+FFFD, which the input may also hold.
	mark, spelled := []byte("\ufffd"), 0
	if spelling, err := encoding.NewEncoder().Bytes(mark); err == nil {
		spelled = bytes.Count(data[:taken], spelling)
	}
	return []any{string(text[:size]), taken, bytes.Count(text[:size], mark) <= spelled}, nil
}
