package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"
)

// keyPath leads to a value. A step into an array is made by element.
type keyPath []string

// indexMark begins a step into an array, and no key that a user would write.
const indexMark = "\x00"

func (p keyPath) key(name string) keyPath { return append(slices.Clip(p), name) }

func (p keyPath) element(i int) keyPath { return p.key(indexMark + strconv.Itoa(i)) }

func (p keyPath) hasPrefix(prefix keyPath) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// String leaves array positions out: the line number tells entries apart.
func (p keyPath) String() string {
	return toml.Key(slices.DeleteFunc(slices.Clone(p), func(step string) bool {
		return strings.HasPrefix(step, indexMark)
	})).String()
}

const maxDepth = 256

// source is the text of a config file. It finds where keys are written, which the TOML library does not tell.
type source struct {
	file, text string
}

// statement is a table header, or a key with its value.
type statement struct {
	path       keyPath
	header     bool
	depth      int  // of its deepest bracket
	commented  bool // a comment stands inside the value
	start, end int  // whole lines
	valueStart int  // after the "=" and its spaces
	valueEnd   int  // before any comment
}

func (s *source) parse() (map[string]any, error) {
	for start := 0; start < len(s.text); {
		st := scanStatement(s.text, start)
		if st.depth > maxDepth { // the library would overflow its stack
			return nil, &Error{s.file, s.lineAt(start), fmt.Sprintf("values are nested more than %d deep", maxDepth)}
		}
		start = st.end
	}
	var tree map[string]any
	_, err := toml.Decode(s.text, &tree)
	if err == nil {
		return tree, nil
	}
	var syntax toml.ParseError
	if !errors.As(err, &syntax) {
		return nil, &Error{File: s.file, Message: err.Error()}
	}
	return nil, &Error{File: s.file, Line: syntax.Position.Line, Message: explainSyntax(syntax.Message)}
}

const backslashAdvice = `a backslash in double quotes begins an escape: write a Windows path in single quotes, as in 'F:\dir'`

// isMangledPath reports a Windows path such as "D:\notes", in which an escape has taken the place of a backslash.
func isMangledPath(text string) bool {
	return len(text) > 2 && text[1] == ':' && strings.ContainsFunc(text, unicode.IsControl)
}

// explainSyntax adds the remedy to the library's message, and drops its quotation of a bare value: that is often a key.
func explainSyntax(message string) string {
	switch {
	case strings.Contains(message, "escape"), strings.Contains(message, "hexadecimal digits"):
		return backslashAdvice
	case strings.HasPrefix(message, "expected value"):
		return `expected a value: text goes in straight quotes, as in model = "qwen3.5", and true and false are in lower case`
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "NULL bytes"):
		return "the file is not UTF-8 text: save it as UTF-8"
	}
	return message
}

// errorAt reports a fault on the line that holds the most of the path.
func (s *source) errorAt(path keyPath, message string) *Error {
	offset, depth := -1, 0
	for _, st := range s.statements() {
		shared := 0
		for shared < min(len(path), len(st.path)) && path[shared] == st.path[shared] {
			shared++
		}
		if shared > depth {
			offset, depth = st.start, shared
		}
	}
	fault := &Error{File: s.file, Message: message}
	if offset >= 0 {
		fault.Line = s.lineAt(offset)
	}
	return fault
}

func (s *source) lineAt(offset int) int { return strings.Count(s.text[:offset], "\n") + 1 }

// statements splits text that has already parsed as TOML.
func (s *source) statements() []statement {
	var list []statement
	var table keyPath
	lengths := map[string]int{} // of the arrays of tables so far
	for start := 0; start < len(s.text); {
		st := scanStatement(s.text, start)
		start = st.end
		code := strings.TrimSpace(s.text[st.start:st.valueEnd])
		switch {
		case code == "":
			continue
		case code[0] == '[':
			table = tablePath(code, lengths)
			st.path, st.header = table, true
		default:
			st.path = slices.Concat(table, parseKey(s.text[st.start:st.valueStart]+"0"))
		}
		list = append(list, st)
	}
	return list
}

func tablePath(header string, lengths map[string]int) keyPath {
	var path keyPath
	keys := parseKey(header)
	for i, key := range keys {
		path = path.key(key)
		id := strings.Join(path, indexMark)
		if i == len(keys)-1 && strings.HasPrefix(header, "[[") {
			lengths[id]++
		}
		if lengths[id] > 0 {
			path = path.element(lengths[id] - 1)
		}
	}
	return path
}

// parseKey has the library read a header or an assignment, so that every way to quote a key is understood.
func parseKey(code string) keyPath {
	meta, _ := toml.Decode(code, &map[string]any{})
	if keys := meta.Keys(); len(keys) > 0 {
		return keyPath(keys[len(keys)-1])
	}
	return nil
}

// scanStatement reads up to the first line end that is outside strings and brackets.
func scanStatement(text string, start int) statement {
	st := statement{start: start, end: len(text), valueEnd: start}
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '\n':
			if depth == 0 {
				st.end = i + 1
				return st
			}
			continue
		case ' ', '\t', '\r':
			continue
		case '#':
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment) - 1
			st.commented = st.commented || depth > 0
			continue
		case '"', '\'':
			i = stringEnd(text, i) - 1
		case '[', '{':
			depth++
			st.depth = max(st.depth, depth)
		case ']', '}':
			depth--
		case '=':
			if st.valueStart == 0 {
				st.valueStart = len(text) - len(strings.TrimLeft(text[i+1:], " \t"))
			}
		}
		st.valueEnd = i + 1
	}
	return st
}

func stringEnd(text string, start int) int {
	quote := text[start : start+1]
	closing := quote
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[start:], triple) {
		closing = triple
	}
	for i := start + len(closing); i < len(text); i++ {
		if text[i] == '\\' && quote == `"` {
			i++
		} else if strings.HasPrefix(text[i:], closing) {
			return len(text) - len(strings.TrimLeft(text[i:], quote)) // a long string may end in quotes of its own
		}
	}
	return len(text)
}
