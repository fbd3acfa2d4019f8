package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// File is a config's file, which need not exist yet. Its methods edit the text, and change no loaded Config.
type File struct {
	Path     string
	channels channelTypes
}

// FileToEdit is the config's file, or the place for the first one.
func (c *Config) FileToEdit() File {
	return File{Path: cmp.Or(c.File, filepath.Join(c.Dir, FileName)), channels: c.channels}
}

// editor changes the text of a config and leaves every other line as it was.
type editor struct {
	source
	newline  string
	channels channelTypes
}

// errUnchanged ends an edit that turns out to have nothing to do.
var errUnchanged = errors.New("unchanged")

// SetKeys sets keys of a table, such as {"plugins", NAME}, and makes the table and the file if need be. A nil value takes
// its key out. Comments and order are kept. The file is left alone unless the result is a valid config.
func (f File) SetKeys(table []string, values map[string]any) error {
	return f.edit(func(e *editor) error { return e.setAll(table, values) })
}

// RemoveTable takes a table out, with its keys.
func (f File) RemoveTable(table []string) error {
	last := len(table) - 1
	return f.SetKeys(table[:last], map[string]any{table[last]: nil})
}

// SetTerminal is SetKeys for Config.Terminals[index]. With -1 it adds a terminal, whose type is among the values,
// after writing out the default console if the config relied on it.
func (f File) SetTerminal(index int, values map[string]any) error {
	return f.editTerminal(index, func(e *editor) error {
		if index >= 0 {
			return e.setAll(terminalsPath.element(index), values)
		}
		e.appendBlock(blockLines(terminalsPath, f.channels.terminalKeys(""), values)...)
		return nil
	})
}

// RemoveTerminal takes Config.Terminals[index] out.
func (f File) RemoveTerminal(index int) error {
	return f.editTerminal(index, func(e *editor) error {
		e.removeEntry(terminalsPath.element(index))
		return nil
	})
}

var terminalsPath = keyPath{"terminals"}

// editTerminal first gives each terminal a [[terminals]] block of its own.
func (f File) editTerminal(index int, change func(*editor) error) error {
	return f.edit(func(e *editor) error {
		c, err := e.load()
		if err != nil {
			return err
		}
		if index >= len(c.Terminals) {
			return &Error{File: f.Path, Message: "its terminals have changed meanwhile: try again"}
		}
		tables, err := e.takeInline(terminalsPath)
		if err != nil {
			return err
		}
		if len(tables) == 0 && !e.hasBlocks(terminalsPath) {
			tables = []map[string]any{{"type": "console"}}
		}
		for _, table := range tables {
			e.appendBlock(blockLines(terminalsPath, f.channels.terminalKeys(""), table)...)
		}
		return change(e)
	})
}

func (f File) edit(change func(*editor) error) error {
	const byteOrderMark = "\uFEFF"
	file := f.Path
	// Locking the folder keeps two edits from losing one, and leaves no file behind. Windows cannot, and goes without.
	lock := flock.New(filepath.Dir(file), flock.SetFlag(os.O_RDONLY))
	_ = lock.Lock()
	defer lock.Close()
	raw, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, err := DecodeText(file, bytes.NewReader(raw))
	if err != nil {
		return err
	}
	e := &editor{source{file, before}, "\n", f.channels}
	if strings.Contains(before, "\r\n") {
		e.newline = "\r\n"
	}
	if _, err := e.load(); err != nil {
		return err
	}
	switch err := change(e); {
	case errors.Is(err, errUnchanged):
		return nil
	case err != nil:
		return err
	}
	if _, err := e.reload(); err != nil {
		return err
	}
	if bytes.HasPrefix(raw, []byte(byteOrderMark)) {
		e.text = byteOrderMark + e.text
	}
	return WriteFile(file, []byte(e.text))
}

func (e *editor) load() (*Config, error) {
	c := defaults(e.channels)
	c.envFile = c.envFile.overlaidWith(filepath.Join(filepath.Dir(e.file), EnvFileName))
	return c, c.apply(&e.source, true)
}

// reload is load for text that has been changed, whose line numbers the user has never seen.
func (e *editor) reload() (*Config, error) {
	c, err := e.load()
	if fault, ok := errors.AsType[*Error](err); ok {
		return nil, &Error{File: e.file, Message: "nothing was changed, since the result would be wrong: " + fault.Message}
	}
	if len(e.text) > MaxFileSize {
		return nil, &Error{File: e.file, Message: "nothing was changed, since the result would be over the limit of 4 MiB"}
	}
	return c, nil
}

func (e *editor) setAll(table keyPath, values map[string]any) error {
	for _, key := range sortedKeys(values) {
		if _, isTable := values[key].(map[string]any); isTable { // which may be written under a header, or with dotted keys
			if err := e.unset(table.key(key)); err != nil {
				return err
			}
		}
		if err := e.set(table, key, values[key]); err != nil {
			return err
		}
	}
	return nil
}

// unset is remove for a path that may lie inside an inline table.
func (e *editor) unset(path keyPath) error {
	for _, st := range e.statements() {
		if !st.header && len(st.path) < len(path) && path.hasPrefix(st.path) {
			return e.errorAt(st.path, fmt.Sprintf("%s is written in a form that cannot be edited for you: change it by hand", st.path))
		}
	}
	if slices.ContainsFunc(e.statements(), func(st statement) bool { return st.path.hasPrefix(path) }) {
		e.remove(path)
	}
	return nil
}

func (e *editor) set(table keyPath, key string, value any) error {
	path := table.key(key)
	if value == nil {
		return e.unset(path)
	}
	var last *statement // of those that are written for the table
	var header, lastHeader keyPath
	for _, st := range e.statements() {
		switch {
		case st.header && st.path.hasPrefix(path), !st.header && len(st.path) < len(path) && path.hasPrefix(st.path):
			return e.errorAt(st.path, fmt.Sprintf("%s is written in a form that cannot be edited for you: set it by hand", path))
		case st.header:
			header = st.path
		case st.path.hasPrefix(path) && len(st.path) == len(path):
			e.text = e.text[:st.valueStart] + encodeValue(value) + e.text[st.valueEnd:]
			return nil
		}
		if st.path.hasPrefix(table) && table.hasPrefix(header) {
			last, lastHeader = &st, header
		}
	}
	if last == nil {
		e.appendBlock("["+table.String()+"]", assignment(keyPath{key}, value))
	} else {
		e.insert(last.end, assignment(path[len(lastHeader):], value))
	}
	return nil
}

// insert puts lines at an offset that begins a line or ends the text.
func (e *editor) insert(offset int, lines ...string) {
	before, after := e.text[:offset], e.text[offset:]
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += e.newline
	}
	e.text = before + strings.Join(lines, e.newline) + e.newline + after
}

func (e *editor) appendBlock(lines ...string) {
	if e.text != "" && !strings.HasSuffix(e.text, e.newline+e.newline) {
		lines = append([]string{""}, lines...)
	}
	e.insert(len(e.text), lines...)
}

// remove deletes the statements under a path. Comments on lines of their own stay.
func (e *editor) remove(path keyPath) {
	var kept strings.Builder
	offset := 0
	for _, st := range e.statements() {
		if st.path.hasPrefix(path) {
			kept.WriteString(e.text[offset:st.start])
			offset = st.end
		}
	}
	before, after := kept.String(), e.text[offset:]
	if strings.HasSuffix(before, e.newline+e.newline) {
		before = strings.TrimRight(before, "\r\n") + e.newline
		if after != "" && !strings.HasPrefix(after, e.newline) {
			before += e.newline
		}
	}
	e.text = before + after
}

// removeEntry is remove for an entry of an array of tables. The comments among and right below its keys go too, since
// they may quote its secrets. Those that lead into the next header are that one's.
func (e *editor) removeEntry(path keyPath) {
	statements := e.statements()
	for i, st := range slices.Backward(statements) {
		if !st.path.hasPrefix(path) {
			continue
		}
		next, nextIsOwn := len(e.text), false
		if i+1 < len(statements) {
			next, nextIsOwn = statements[i+1].start, statements[i+1].path.hasPrefix(path)
		}
		end := st.end
		for line := range strings.Lines(e.text[st.end:next]) {
			if strings.TrimSpace(line) == "" && !nextIsOwn {
				break
			}
			end += len(line)
		}
		if end < next || nextIsOwn || i+1 == len(statements) {
			e.text = e.text[:st.end] + e.text[end:]
		}
	}
	e.remove(path)
}

// hasBlocks reports an array of tables that is written with [[headers]].
func (e *editor) hasBlocks(array keyPath) bool {
	return slices.ContainsFunc(e.statements(), func(st statement) bool { return st.header && st.path.hasPrefix(array) })
}

// tablesAt returns an array of tables as it is written, or nil if it is not.
func (e *editor) tablesAt(array keyPath) []map[string]any {
	tree, _ := e.parse() // it has loaded
	for _, key := range array[:len(array)-1] {
		tree, _ = tree[key].(map[string]any)
	}
	raw, ok := tree[array[len(array)-1]]
	if !ok {
		return nil
	}
	return append([]map[string]any{}, (&decoder{source: &e.source}).tables(raw, array)...)
}

// takeInline removes an array of tables that is written in brackets, and returns it. It returns nil if there is none.
func (e *editor) takeInline(array keyPath) ([]map[string]any, error) {
	for _, st := range e.statements() {
		if st.header || !array.hasPrefix(st.path) {
			continue
		}
		if st.commented {
			return nil, e.errorAt(st.path, fmt.Sprintf("an edit would lose the comments in this list: change it by hand, or write each entry under [[%s]]", array))
		}
		tables := e.tablesAt(array)
		e.text = e.text[:st.start] + strings.TrimLeft(e.text[st.valueEnd:], " \t")
		return tables, nil
	}
	return nil, nil
}
