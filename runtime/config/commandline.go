package config

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// CommandLine is a program and its arguments. In the config it is one string or a list.
type CommandLine []string

func (d *decoder) commandLine(raw any, at keyPath) CommandLine {
	if line, ok := raw.(string); ok {
		return expandHomes(d.splitAndExpand(line, at))
	}
	return expandHomes(d.texts(raw, at))
}

// splitAndExpand splits first, so that a variable's value stays one word, unless the variable is the whole line.
func (d *decoder) splitAndExpand(line string, at keyPath) []string {
	whole := strings.HasPrefix(line, "${") && strings.Index(line, "}") == len(line)-1
	if whole {
		line = d.expand(line, at)
	}
	words, err := splitWords(line)
	d.check(err == nil, at, "%v", err)
	for i := 0; i < len(words) && !whole; i++ {
		words[i] = d.expand(words[i], at)
	}
	if slices.ContainsFunc(strings.Split(line, " "), func(word string) bool { return isMangledPath(strings.TrimRight(word, "\r\n")) }) {
		d.fail(at, "%s", backslashAdvice)
	}
	return words
}

// splitWords splits a command line at spaces outside quotes and ${…}. A backslash is an ordinary character.
func splitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var closing rune
	inWord := false
	for i, r := range line + " " {
		switch {
		case closing != 0:
			if r != closing || r == '}' {
				word.WriteRune(r)
			}
			if r == closing {
				closing = 0
			}
		case unicode.IsSpace(r):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		case r == '"' || r == '\'':
			closing, inWord = r, true
		default:
			if strings.HasPrefix(line[i:], "${") {
				closing = '}'
			}
			word.WriteRune(r)
			inWord = true
		}
	}
	if closing != 0 {
		return nil, errors.New("lacks a closing " + string(closing) + ": add it, or move that argument to args")
	}
	return words, nil
}

// expandHomes expands ~ at the start of a word, and in the values of --flag=A,B.
func expandHomes(words []string) []string {
	for i, word := range words {
		flag, value, hasValue := strings.Cut(word, "=")
		if !hasValue || !strings.HasPrefix(flag, "-") {
			words[i] = ExpandHome(word)
			continue
		}
		values := strings.Split(value, ",")
		for j := range values {
			values[j] = ExpandHome(values[j])
		}
		words[i] = flag + "=" + strings.Join(values, ",")
	}
	return words
}

// QuoteProgram returns the endpoint that runs a program, whatever its name or path holds.
func (c *Config) QuoteProgram(program string) string {
	if words, _ := splitWords(program); slices.Equal(words, []string{program}) && program != "sse" && !slices.Contains(c.Builtins(), program) {
		return program
	}
	return `"` + strings.ReplaceAll(program, `"`, `"'"'"`) + `"`
}
