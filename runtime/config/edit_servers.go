package config

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// Entry is a server as it is to be written under [[mcp.servers]].
type Entry struct {
	// Keys are the config's keys. A table is a map[string]any.
	Keys map[string]any
	// Comments are written below them, one to a line.
	Comments []string
}

// Added is what AddServers did with an entry.
type Added struct {
	Name    string // as it now stands in the config
	Existed bool   // the same server was there already
}

var serversPath = keyPath{"mcp", "servers"}

// AddServers appends servers to the config, after writing out the default ones if it relied on those. An entry whose
// name belongs to a different server gets a number after it if renumber is set, and is an error if not.
func (f File) AddServers(entries []Entry, renumber bool) (added []Added, err error) {
	err = f.edit(func(e *editor) error {
		existing, err := e.spellOutServers()
		if err != nil {
			return err
		}
		byName := map[string]Server{}
		for _, server := range existing {
			byName[server.Name] = server
		}
		var lines []string
		for _, entry := range entries {
			server, err := entry.load(f)
			if err != nil {
				return err
			}
			wanted := server.Name
			server.Name = freeName(wanted, map[string]int{}, func(name string) bool {
				other, taken := byName[name]
				return taken && !sameServer(other, server)
			})
			if server.Name != wanted && !renumber {
				return &Error{File: f.Path, Message: fmt.Sprintf("there is a server named %q already: choose another name, or remove that one", wanted)}
			}
			_, existed := byName[server.Name]
			if added = append(added, Added{server.Name, existed}); !existed {
				byName[server.Name] = server
				lines = append(append(lines, ""), entry.lines(server.Name)...)
			}
		}
		if lines == nil {
			return errUnchanged
		}
		e.appendBlock(lines[1:]...)
		return e.keepNames(existing)
	})
	return added, err
}

// RemoveServer takes a server out of the config. Removing the last leaves an empty list, and not the defaults.
func (f File) RemoveServer(name string) error {
	return f.editServer(name, func(e *editor, servers []Server, i int) error {
		e.removeEntry(serversPath.element(i))
		if len(servers) == 1 {
			return e.set(keyPath{"mcp"}, "servers", []string{})
		}
		return e.keepNames(slices.Delete(servers, i, i+1))
	})
}

// SetServerKeys is SetKeys for the named server. No name changes but by the key "name".
func (f File) SetServerKeys(name string, values map[string]any) error {
	return f.editServer(name, func(e *editor, servers []Server, i int) error {
		if err := e.setAll(serversPath.element(i), values); err != nil {
			return err
		}
		if renamed, ok := values["name"].(string); ok {
			servers[i].Name = renamed
		}
		return e.keepNames(servers)
	})
}

// SetServerFlags puts --KEY=VALUE into the named server's args, in place of any --KEY=… or --KEY … that it has.
// Its other arguments stay as they are written.
func (f File) SetServerFlags(name string, flags map[string]string) error {
	return f.editServer(name, func(e *editor, servers []Server, i int) error {
		words, _ := splitWords(servers[i].Endpoint) // it has loaded
		args, values := withoutFlags(words[1:], flags), map[string]any{}
		if len(args) == len(words)-1 {
			args = nil
		} else {
			values["endpoint"] = words[0]
		}
		written, _ := e.tablesAt(serversPath)[i]["args"].([]any)
		args = append(args, withoutFlags(importWords(written, false), flags)...)
		for _, key := range sortedKeys(flags) {
			args = append(args, "--"+key+"="+flags[key])
		}
		values["args"] = args
		return e.setAll(serversPath.element(i), values)
	})
}

func withoutFlags(args []string, flags map[string]string) (kept []string) {
	for i := 0; i < len(args); i++ {
		key, _, hasValue := strings.Cut(args[i], "=")
		if _, replaced := flags[strings.TrimPrefix(key, "--")]; !replaced || !strings.HasPrefix(key, "--") {
			kept = append(kept, args[i])
		} else if !hasValue {
			i++
		}
	}
	return kept
}

func (f File) editServer(name string, change func(e *editor, servers []Server, index int) error) error {
	return f.edit(func(e *editor) error {
		servers, err := e.spellOutServers()
		if err != nil {
			return err
		}
		index, err := FindServer(servers, name)
		if err != nil {
			return err
		}
		return change(e, servers, index)
	})
}

// FindServer returns the position of the named server, or an *Error that lists the names.
func FindServer(servers []Server, name string) (int, error) {
	var names []string
	for i, server := range servers {
		if server.Name == name {
			return i, nil
		}
		names = append(names, server.Name)
	}
	return 0, &Error{Message: fmt.Sprintf("there is no server %q; the servers are: %s", name, strings.Join(names, ", "))}
}

// spellOutServers gives each server a [[mcp.servers]] block of its own, if it has none, and returns them.
func (e *editor) spellOutServers() ([]Server, error) {
	c, err := e.load()
	if err != nil {
		return nil, err
	}
	tables, err := e.takeInline(serversPath)
	if err != nil {
		return nil, err
	}
	if tables == nil && !e.hasBlocks(serversPath) {
		for _, server := range c.Servers {
			tables = append(tables, map[string]any{"endpoint": server.Endpoint})
		}
	}
	for i, table := range tables {
		e.appendBlock(Entry{Keys: table}.lines(c.Servers[i].Name)...)
	}
	return c.Servers, nil
}

// keepNames writes out any name that was a default and would now change, since rules and policies use it.
func (e *editor) keepNames(before []Server) error {
	for {
		c, err := e.reload()
		if err != nil {
			return err
		}
		i := 0
		for i < len(before) && before[i].Name == c.Servers[i].Name {
			i++
		}
		if i == len(before) {
			return nil
		}
		if err := e.set(serversPath.element(i), "name", before[i].Name); err != nil {
			return err
		}
	}
}

func (entry Entry) lines(name string) []string {
	table := map[string]any{}
	maps.Copy(table, entry.Keys)
	table["name"] = name
	lines := blockLines(serversPath, keysOf(reflect.TypeFor[Server]()), table)
	for _, comment := range entry.Comments {
		lines = append(lines, "# "+strings.Join(strings.FieldsFunc(comment, unicode.IsControl), " "))
	}
	return lines
}

// load reads the entry back as the config would.
func (entry Entry) load(file File) (Server, error) {
	name, _ := entry.Keys["name"].(string)
	alone := &editor{source: source{file.Path, strings.Join(entry.lines(name), "\n")}, channels: file.channels}
	c, err := alone.reload()
	if err != nil {
		return Server{}, fmt.Errorf("%w (in the server %q)", err, name)
	}
	return c.Servers[0], nil
}

// sameServer reports whether a new entry would add nothing to an old one. It overlooks the name, the switch, and what the
// owner may have added since, for a second copy would be without their limits.
func sameServer(old, entry Server) bool {
	entry.Name, entry.Enabled, entry.Description = old.Name, old.Enabled, cmp.Or(entry.Description, old.Description)
	if entry.AllowedTools == nil && entry.DeniedTools == nil {
		entry.AllowedTools, entry.DeniedTools = old.AllowedTools, old.DeniedTools
	}
	return reflect.DeepEqual(old, entry)
}
