package console

import (
	"strings"
	"unicode"
)

// Inert makes text safe to write to a terminal: control characters, with which escape sequences begin, become visible.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		const controlPictures, firstPrintable = 0x2400, 0x20
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < firstPrintable:
			return controlPictures + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
