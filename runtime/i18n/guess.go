package i18n

import (
	"strings"
	"unicode"
)

// Guess returns the language in which to answer a person's message, or "" if it does not tell, as "ok", a link or a
// Chinese remark on a pasted log does not. Any language but Chinese is answered in English.
func Guess(text string) Language {
	const fewestWords = 3
	var characters, words int
	for _, r := range text {
		if unicode.In(r, unicode.Hiragana, unicode.Katakana) {
			return English
		} else if unicode.Is(unicode.Han, r) {
			characters++
		}
	}
	for field := range strings.FieldsSeq(text) {
		if !strings.Contains(field, "/") && strings.ContainsFunc(field, func(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Han, r) }) {
			words++
		}
	}
	switch {
	case characters > words:
		return Chinese
	case characters == 0 && words >= fewestWords:
		return English
	}
	return ""
}
