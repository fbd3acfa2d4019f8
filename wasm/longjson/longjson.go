// Package longjson takes long strings out of JSON. encoding/json reads a string a byte at a time, and twice; what is
// left without the long ones is quick for it.
package longjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// long is the least size of a literal that is worth taking out.
const long = 1 << 10

// Outline returns data with its long string values emptied. It is valid JSON exactly if data is.
func Outline(data []byte) []byte {
	return Replace(data, func([]byte) string { return `""` })
}

// Replace returns data with each long string value replaced. with gets a valid literal, quotes included, and returns
// JSON. Keys stay, and so does all that follows a malformed string. If nothing is replaced the result is data itself.
func Replace(data []byte, with func(literal []byte) string) []byte {
	var replaced []byte
	done := 0
	for at := 0; len(data)-at >= long; {
		quote := bytes.IndexByte(data[at:], '"')
		if quote < 0 {
			break
		}
		start := at + quote
		if at = literalEnd(data, start); at < 0 {
			break
		}
		if at-start >= long && !bytes.HasPrefix(bytes.TrimLeft(data[at:], " \t\r\n"), []byte(":")) {
			replaced = append(append(replaced, data[done:start]...), with(data[start:at])...)
			done = at
		}
	}
	if done == 0 {
		return data
	}
	return append(replaced, data[done:]...)
}

// literalEnd returns the index after the string that opens at start, or -1 if that is malformed.
func literalEnd(data []byte, start int) int {
	for at := skipPlain(data, start+1); at < len(data); at = skipPlain(data, at) {
		switch {
		case data[at] == '"':
			return at + 1
		case data[at] == '\\' && at+1 < len(data) && unescaped[data[at+1]] != 0:
			at += len(`\n`)
		case codeUnit(data[at:]) >= 0:
			at += unitSize
		default:
			return -1
		}
	}
	return -1
}

// skipPlain returns the index of the next quote, backslash or control character, looking at eight bytes at once.
func skipPlain(data []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(data); at += 8 {
		// Subtracting sets the high bit of a byte that is below the subtrahend. The first such byte is exact.
		word := binary.LittleEndian.Uint64(data[at:])
		if found := ((word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] >= ' ' && data[at] != '"' && data[at] != '\\' {
		at++
	}
	return at
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unitSize = len(`\u0000`)

// codeUnit reads the \uXXXX with which data starts, or returns -1.
func codeUnit(data []byte) rune {
	if len(data) < unitSize || data[0] != '\\' || data[1] != 'u' {
		return -1
	}
	unit, err := strconv.ParseUint(string(data[2:unitSize]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}

// AppendText appends what encoding/json would decode from a literal that Replace has found.
func AppendText(text, literal []byte) []byte {
	rest := literal[1 : len(literal)-1]
	if !utf8.Valid(rest) {
		rest = []byte(string(bytes.Runes(rest))) // each stray byte becomes U+FFFD
	}
	for {
		escape := bytes.IndexByte(rest, '\\')
		if escape < 0 {
			return append(text, rest...)
		}
		text, rest = append(text, rest[:escape]...), rest[escape:]
		if rest[1] != 'u' {
			text, rest = append(text, unescaped[rest[1]]), rest[2:]
			continue
		}
		letter := codeUnit(rest)
		if rest = rest[unitSize:]; utf16.IsSurrogate(letter) {
			if letter = utf16.DecodeRune(letter, codeUnit(rest)); letter != utf8.RuneError {
				rest = rest[unitSize:]
			}
		}
		text = utf8.AppendRune(text, letter)
	}
}
