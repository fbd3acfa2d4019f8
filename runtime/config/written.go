package config

import "maps"

// Written is a table as the config's file spells it: with no defaults, and its variables not expanded. An edit that
// starts from it keeps keys out of the file.
type Written map[string]any

// Written returns the whole file. Server and Terminal find their entries in it.
func (f File) Written() (written Written, err error) {
	err = f.edit(func(e *editor) error {
		c, err := e.load()
		if err != nil {
			return err
		}
		servers, terminals := e.tablesAt(serversPath), e.tablesAt(terminalsPath)
		byName := map[string]any{}
		for i, server := range c.Servers {
			table := map[string]any{"endpoint": server.Endpoint}
			if servers != nil {
				table = servers[i]
			}
			table["name"], byName[server.Name] = server.Name, table
		}
		tree, _ := e.parse() // it has loaded
		written = Written{}
		maps.Copy(written, tree)
		written["mcp"], written["terminals"] = byName, terminals
		return errUnchanged
	})
	return written, err
}

// Table returns the table under these keys, or nil.
func (w Written) Table(keys ...string) Written {
	for _, key := range keys {
		w, _ = w[key].(map[string]any)
	}
	return w
}

// Server returns the named server's entry, with its name, or nil.
func (w Written) Server(name string) Written { return w.Table("mcp", name) }

// Terminal returns the entry of Config.Terminals[index], or nil.
func (w Written) Terminal(index int) Written {
	if terminals, _ := w["terminals"].([]map[string]any); index >= 0 && index < len(terminals) {
		return terminals[index]
	}
	return nil
}

// Text returns a key's value as text, or "".
func (w Written) Text(key string) string { return scalarText(w[key]) }

// List returns a key's values as texts.
func (w Written) List(key string) (texts []string) {
	values, _ := w[key].([]any)
	for _, value := range values {
		texts = append(texts, scalarText(value))
	}
	return texts
}
