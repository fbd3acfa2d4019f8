package config

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// statement is a table header, or a key with its value.
type statement struct {
	path       keyPath
	header     bool
	depth      int  // of its brackets and dotted keys
	commented  bool // a comment stands inside the value
	start, end int  // whole lines
	valueStart int  // after the "=" and its spaces
	valueEnd   int  // before any comment
}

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
	depth, dots := 0, 0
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
		case '.':
			dots++
			st.depth = max(st.depth, depth+dots)
		case ',':
			dots = 0
		case '=':
			dots = 0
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
