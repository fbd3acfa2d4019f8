package web

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
)

// fieldKind is how a key's value is written in a form.
type fieldKind int

const (
	textField      fieldKind = iota
	switchField              // "on" or ""
	listField                // a value on each line
	variablesField           // the lines of a .env
	headersField             // "Name: value" on each line
	tableField               // TOML
)

// fields are the keys of a config's entry that a form shows. It leaves the entry's other keys alone.
type fields map[string]fieldKind

// entryForm is an entry as a page edits it. Its secrets have stand-ins, which are turned back when it is saved.
type entryForm struct {
	Name   string            `json:"name"`
	Values map[string]string `json:"values"`
	// Version tells whether the entry has changed since it was opened.
	Version string `json:"version"`
}

func (s *Server) openEntry(name string, entry config.Written, shown fields) entryForm {
	form := entryForm{Name: name, Values: map[string]string{}, Version: s.derive(string(store.Encode(entry)))}
	hide, _ := s.masks()
	for key, kind := range shown {
		form.Values[key] = hide.Replace(s.fieldText(entry, key, kind))
	}
	if _, isShown := shown["name"]; isShown {
		form.Values["name"] = name
	}
	return form
}

func (s *Server) fieldText(entry config.Written, key string, kind fieldKind) string {
	table := entry.Table(key)
	switch kind {
	case textField:
		return entry.Text(key)
	case switchField:
		return map[string]string{"true": "on"}[entry.Text(key)]
	case listField:
		return strings.Join(entry.List(key), "\n")
	case tableField:
		text, _ := toml.Marshal(table) // it was read from TOML
		return string(text)
	}
	// Any value here may be a key, whatever its name.
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(table)) {
		value := table.Text(name)
		if read, _ := config.ParseVariables("A=" + value); !strings.Contains(value, "${") || read["A"] != value {
			value = s.mask(value)
		}
		lines = append(lines, name+map[fieldKind]string{variablesField: "=", headersField: ": "}[kind]+value)
	}
	return strings.Join(lines, "\n")
}

// changes returns the keys that a form has changed in an entry, with nil for one that it has emptied.
func (s *Server) changes(form entryForm, entry config.Written, shown fields) (map[string]any, error) {
	before, changes := s.openEntry(form.Name, entry, shown), map[string]any{}
	if entry != nil && form.Version != before.Version {
		return nil, i18n.Errorf("%s has been edited elsewhere since this form was opened: close it, and open it again", form.Name)
	}
	for key, kind := range shown {
		text, given := form.Values[key]
		if text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); !given || text == strings.TrimSpace(before.Values[key]) {
			continue
		}
		if changes[key] = nil; text == "" {
			continue
		}
		var err error
		if changes[key], err = s.fieldValue(text, kind, entry.Table(key)); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// fieldValue reads a field that is not empty. old is the table that it showed, if any.
func (s *Server) fieldValue(text string, kind fieldKind, old config.Written) (any, error) {
	_, restore := s.masks()
	table := map[string]any{}
	switch kind {
	case textField:
		return restore.Replace(text), nil
	case switchField:
		return true, nil
	case listField:
		return filledLines(restore.Replace(text)), nil
	case tableField:
		return table, s.readTable(text, table)
	}
	read := map[fieldKind]func(string) (map[string]string, error){variablesField: config.ParseVariables, headersField: parseHeaders}[kind]
	values, err := read(text)
	for name, value := range values {
		for oldName := range old {
			value = strings.ReplaceAll(value, s.mask(old.Text(oldName)), old.Text(oldName))
		}
		table[name] = restore.Replace(value)
	}
	return table, err
}

func (s *Server) readTable(text string, table map[string]any) error {
	_, restore := s.masks()
	_, err := toml.Decode(restore.Replace(text), &table)
	if fault, ok := errors.AsType[toml.ParseError](err); ok { // whose text may quote a new secret
		return i18n.Errorf(`line %d of the config should be TOML, as in name = "value"`, fault.Position.Line)
	}
	return err
}

func filledLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// parseHeaders also takes lines that were copied from JSON or from a curl command.
func parseHeaders(text string) (map[string]string, error) {
	headers := map[string]string{}
	for i, line := range filledLines(text) {
		line = strings.TrimPrefix(strings.TrimPrefix(line, "-H "), "--header ")
		name, value, found := strings.Cut(line, ":")
		if strings.IndexAny(name, `"'`) == 0 {
			name, value = strings.Trim(name, `"' `), strings.Trim(value, `"' ,\`)
		}
		if name = strings.TrimSpace(name); !found || name == "" {
			return nil, i18n.Errorf("line %d of the headers should read Name: value", i+1)
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}
