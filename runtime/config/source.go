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

func (s *source) parse() (map[string]any, error) {
	for start := 0; start < len(s.text); {
		st := scanStatement(s.text, start)
		if st.depth > maxDepth { // the library would overflow its stack, or take minutes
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
	return nil, &Error{File: s.file, Line: syntax.Position.Line, Message: explainSyntax(syntax.Message, s.line(syntax.Position.Line))}
}

const backslashAdvice = `a backslash in double quotes begins an escape: write a Windows path in single quotes, as in 'F:\dir'`

// isMangledPath reports a Windows path such as "D:\notes", in which an escape has taken the place of a backslash.
func isMangledPath(text string) bool {
	return len(text) > 2 && text[1] == ':' && strings.ContainsFunc(text, unicode.IsControl)
}

// explainSyntax adds the remedy to the library's message, and drops its quotation of a bare value: that is often a key.
func explainSyntax(message, line string) string {
	switch {
	case strings.Contains(strings.TrimSuffix(line, "\r"), "\r"):
		return "its lines end in CR alone: save it with LF or CRLF line ends"
	case strings.HasPrefix(line, "```"):
		return "remove this line: it is a Markdown code fence, not TOML"
	case strings.Contains(message, "escape"), strings.Contains(message, "hexadecimal digits"):
		return backslashAdvice
	case strings.HasPrefix(message, "expected") && strings.ContainsAny(line, "\u00a0\u3000＝，［］【】"):
		return "this line has a no-break space or a full-width character outside quotes: type it again with plain ones"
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

func (s *source) line(number int) string {
	lines := strings.Split(s.text, "\n")
	return lines[min(max(number, 1), len(lines))-1]
}

func (s *source) lineAt(offset int) int { return strings.Count(s.text[:offset], "\n") + 1 }
