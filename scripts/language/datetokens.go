package language

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The kinds of a date's tokens, besides the symbols : - + . and ), which stand for themselves.
const (
	dateEnd      = 0
	dateNumber   = '0'
	dateSpace    = ' '
	dateMonth    = 'm'
	dateHalfDay  = 'p' // am or pm
	dateZone     = 'u'
	dateZ        = 'z'
	dateT        = 't'
	dateWord     = 'w'
	dateIgnored  = '?'
	dateSymbols  = ":-+.)"
	numberDigits = 9 // a number's later digits are dropped
)

type dateToken struct {
	kind   rune
	value  int // of a number; a month; the hours of a zone or of pm
	digits int
}

// dateTokens is the rest of a date's text.
type dateTokens []dateToken

func (t *dateTokens) peek() dateToken {
	if len(*t) == 0 {
		return dateToken{kind: dateEnd}
	}
	return (*t)[0]
}

func (t *dateTokens) next() dateToken {
	token := t.peek()
	*t = (*t)[min(1, len(*t)):]
	return token
}

func (t *dateTokens) skip(kind rune) bool {
	found := t.peek().kind == kind
	if found {
		t.next()
	}
	return found
}

// number takes a number of exactly so many digits, between low and high.
func (t *dateTokens) number(digits, low, high int) (int, bool) {
	if token := t.peek(); token.digits != digits || token.value < low || token.value > high {
		return 0, false
	}
	return t.next().value, true
}

func (t dateToken) sign() int {
	switch t.kind {
	case '+':
		return 1
	case '-':
		return -1
	}
	return 0
}

// milliseconds reads a number as the digits after a decimal point.
func (t dateToken) milliseconds() int {
	value := t.value
	for digits := t.digits; digits < 3; digits++ {
		value *= 10
	}
	for digits := min(t.digits, numberDigits); digits > 3; digits-- {
		value /= 10
	}
	return value
}

func isSpace(char rune) bool { return char == '\ufeff' || char != '\u0085' && unicode.IsSpace(char) }

func splitDate(text string) dateTokens {
	text, _, _ = strings.Cut(text, "\x00")
	tokens := make(dateTokens, 0, 16)
	for text != "" {
		char, size := utf8.DecodeRuneInString(text)
		token, rest := dateToken{kind: dateIgnored}, text[size:]
		switch {
		case '0' <= char && char <= '9':
			rest = strings.TrimLeft(text, "0123456789")
			token = dateToken{kind: dateNumber, digits: len(text) - len(rest)}
			significant := strings.TrimLeft(text[:token.digits], "0")
			for _, digit := range significant[:min(len(significant), numberDigits)] {
				token.value = 10*token.value + int(digit-'0')
			}
		case strings.ContainsRune(dateSymbols, char):
			token.kind = char
		case isSpace(char):
			token.kind = dateSpace
		case char >= 'A':
			rest = strings.TrimLeftFunc(text, func(char rune) bool { return char >= 'A' && !isSpace(char) })
			token = wordToken(strings.ToLower(text[:len(text)-len(rest)]))
		case char == '(':
			for depth := 1; depth > 0 && rest != ""; rest = rest[1:] {
				depth += strings.Count(rest[:1], "(") - strings.Count(rest[:1], ")")
			}
		}
		tokens, text = append(tokens, token), rest
	}
	return tokens
}

var monthPrefixes = [...]string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}

func wordToken(word string) dateToken {
	switch word {
	case "t":
		return dateToken{kind: dateT}
	case "z":
		return dateToken{kind: dateZ}
	case "am":
		return dateToken{kind: dateHalfDay}
	case "pm":
		return dateToken{kind: dateHalfDay, value: 12}
	case "ut", "utc", "gmt":
		return dateToken{kind: dateZone}
	case "edt":
		return dateToken{kind: dateZone, value: -4}
	case "est", "cdt":
		return dateToken{kind: dateZone, value: -5}
	case "cst", "mdt":
		return dateToken{kind: dateZone, value: -6}
	case "mst", "pdt":
		return dateToken{kind: dateZone, value: -7}
	case "pst":
		return dateToken{kind: dateZone, value: -8}
	}
	if month := slices.Index(monthPrefixes[:], word[:min(len(word), 3)]); month >= 0 {
		return dateToken{kind: dateMonth, value: month + 1}
	}
	return dateToken{kind: dateWord}
}
