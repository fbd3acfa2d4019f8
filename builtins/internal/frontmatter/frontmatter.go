// Package frontmatter reads the YAML at the top of a skill or a subagent, as people really write it.
package frontmatter

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Document is a Markdown file. Each key is parsed when it is asked for, so one that is not valid YAML spoils no other.
type Document struct {
	Body    string
	entries map[string]string // by lower-case key: all that follows the colon
}

// Parse splits a file's text. A file with no front matter is all Body.
func Parse(text string) (Document, error) {
	text = strings.TrimSpace(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
	first, rest, _ := strings.Cut(text, "\n")
	if !isFence(first) {
		return Document{Body: text}, nil
	}
	entries := map[string]string{}
	key, start, offset := "", 0, 0
	for line := range strings.Lines(rest) {
		name, _, isEntry := strings.Cut(line, ":")
		if isFence(line) {
			return Document{strings.TrimSpace(rest[offset+len(line):]), entries}, nil
		}
		if isEntry && name != "" && !strings.ContainsAny(strings.TrimRight(name, " "), " \t#") {
			key, start = strings.ToLower(strings.Trim(name, `"' `)), offset+len(name)+1
		}
		offset += len(line)
		entries[key] = rest[start:offset]
	}
	return Document{}, errors.New("its front matter never ends: add a line of --- after it")
}

func isFence(line string) bool { return strings.TrimRightFunc(line, unicode.IsSpace) == "---" }

// entry turns the tabs and no-break spaces of typed or pasted text, which YAML does not take for spaces, into spaces.
func (d Document) entry(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(d.entries[key], "\t", "  "), "\u00a0", " ")
}

func parse(entry string) (*yaml.Node, error) {
	var mapping map[string]yaml.Node
	err := yaml.Unmarshal([]byte("key: "+entry), &mapping)
	value := mapping["key"]
	return &value, err
}

// Text returns a key's value on one line, or "". A value that YAML refuses, such as `Use when: asked`, is taken as
// it is written, unless it opens a quote or a bracket that it never closes.
func (d Document) Text(key string) (string, error) {
	entry := d.entry(key)
	if strings.TrimSpace(entry) == "" {
		return "", nil
	}
	if value, err := parse(entry); err == nil && value.Kind == yaml.ScalarNode {
		entry = value.Value
	} else {
		entry = strings.TrimSpace(entry)
		if kind := strings.IndexByte(`"'[{`, entry[0]); kind >= 0 && strings.IndexByte(entry[1:], `"']}`[kind]) < 0 {
			return "", fmt.Errorf("its %s opens with %c and never closes", key, entry[0])
		}
	}
	return strings.Join(strings.Fields(entry), " "), nil
}

// List returns a key's values, from a YAML list or from words between commas. It is nil if there is no such key.
func (d Document) List(key string) []string {
	if _, ok := d.entries[key]; !ok {
		return nil
	}
	list := []string{}
	// Globs such as *.read are not valid YAML, so every form is read as words.
	for line := range strings.Lines(d.entry(key)) {
		line, _, _ = strings.Cut(line, "#")
		for _, word := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n,，[]\"'", r) }) {
			if word != "-" {
				list = append(list, word)
			}
		}
	}
	return list
}
