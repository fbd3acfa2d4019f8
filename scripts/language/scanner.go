package language

import (
	"iter"
	"slices"
	"strings"
)

// keywords yields the offset and bracket depth of each use of the words in code,
// other than in a comment, a string, a regular expression or as a property.
func keywords(code string, words ...string) iter.Seq2[int, int] {
	return func(yield func(at, depth int) bool) {
		s := scanner{code: code}
		for s.at < len(code) {
			start, previous := s.at, s.last
			s.next()
			if previous != "." && slices.Contains(words, code[start:s.at]) && !yield(start, len(s.open)) {
				return
			}
		}
	}
}

const noBreakSpace = "\u00a0"

// scanner splits JavaScript into rough tokens.
type scanner struct {
	code string
	at   int
	last string // the latest token that was not space or a comment
	open []byte // brackets; a backquote stands for a template's ${
}

func (s *scanner) next() {
	start, c := s.at, s.code[s.at]
	s.at++
	switch rest := s.code[start:]; {
	case c <= ' ':
		return
	case strings.HasPrefix(rest, noBreakSpace):
		s.at++
		return
	case strings.HasPrefix(rest, "//"):
		s.skipPast("\n")
		return
	case strings.HasPrefix(rest, "/*"):
		s.at++
		s.skipPast("*/")
		return
	case isWordByte(c):
		for s.at < len(s.code) && isWordByte(s.code[s.at]) && !strings.HasPrefix(s.code[s.at:], noBreakSpace) {
			s.at++
		}
	case c == '"' || c == '\'' || c == '/' && s.expectsValue():
		s.skipQuoted(c)
	case c == '`':
		s.skipTemplate()
	case c == '(' || c == '[' || c == '{':
		s.open = append(s.open, c)
	case (c == ')' || c == ']' || c == '}') && len(s.open) > 0:
		opened := s.open[len(s.open)-1]
		if s.open = s.open[:len(s.open)-1]; opened == '`' {
			s.skipTemplate()
		}
	}
	s.at = min(s.at, len(s.code))
	s.last = s.code[start:s.at]
}

func isWordByte(c byte) bool {
	return c|' ' >= 'a' && c|' ' <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c == '#' || c >= 0x80
}

// expectsValue tells a regular expression from a division.
func (s *scanner) expectsValue() bool {
	return s.last == "" || len(s.last) == 1 && strings.ContainsAny(s.last, "(,=:[!&|?{};+-*%<>~^") || strings.HasSuffix(s.last, "${") ||
		slices.Contains([]string{"return", "typeof", "case", "of", "in", "else", "yield", "await"}, s.last)
}

func (s *scanner) skipPast(end string) {
	if i := strings.Index(s.code[s.at:], end); i >= 0 {
		s.at += i + len(end)
	} else {
		s.at = len(s.code)
	}
}

// skipQuoted stops at the end of the line too, which bounds the harm of taking a division for a regular expression.
func (s *scanner) skipQuoted(quote byte) {
	for inClass := false; s.at < len(s.code); {
		c := s.code[s.at]
		s.at++
		switch {
		case c == '\\':
			s.at++
		case c == '\n', c == quote && !inClass:
			return
		case quote == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		}
	}
}

func (s *scanner) skipTemplate() {
	for s.at < len(s.code) {
		c := s.code[s.at]
		s.at++
		switch {
		case c == '\\':
			s.at++
		case c == '`':
			return
		case c == '$' && strings.HasPrefix(s.code[s.at:], "{"):
			s.at++
			s.open = append(s.open, '`')
			return
		}
	}
}
