package config

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
)

// Stamp sums up the state of a config's files: the config itself, and the .env beside it. It differs after an edit.
type Stamp string

// Stamp returns that of the files as they are now.
func (c *Config) Stamp() Stamp {
	var sum strings.Builder
	for _, path := range []string{c.FileToEdit().Path, c.EnvFile()} {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprint(&sum, info.Size(), info.ModTime().UnixNano(), uint32(info.Mode()))
		}
		sum.WriteByte(';')
	}
	return Stamp(sum.String())
}

// LoadedStamp returns that of the files just before c was read from them.
func (c *Config) LoadedStamp() Stamp { return c.loaded }

// Reload reads the config's files as they are now, into a new Config with the same folders. It refuses a config that
// has gone missing or lost its text, as happens for a moment in a change of branch: the defaults are seldom what is meant.
func (c *Config) Reload() (*Config, error) {
	edited := defaults(c.channels)
	edited.Dir, edited.StateDir, edited.stateDirChosen = c.Dir, c.StateDir, c.stateDirChosen
	edited.File = c.File
	if c.File == "" {
		edited.File = firstExisting(c.FileToEdit().Path)
	}
	if err := edited.read(); err != nil {
		return nil, err
	}
	if c.hasText && !edited.hasText {
		return nil, &Error{File: c.File, Message: "the file is empty; if that is meant, put a comment in it"}
	}
	return edited, nil
}

// KeepFixed gives c, which is not yet in use, the running config's time zone and terminals other than channels, which only a start can change.
// It returns the names of those settings that differed.
func (c *Config) KeepFixed(running *Config) (zone, terminals []string) {
	if c.Agent.Location.String() != running.Agent.Location.String() {
		zone = []string{"timezone"}
	}
	c.Agent.Timezone, c.Agent.Location = running.Agent.Timezone, running.Agent.Location

	isChannel := func(t Terminal) bool { return t.Keys != nil }
	added, kept := slices.DeleteFunc(slices.Clone(c.Terminals), isChannel), slices.DeleteFunc(slices.Clone(running.Terminals), isChannel)
	for _, terminal := range kept {
		at := slices.IndexFunc(added, func(t Terminal) bool { return t.Type == terminal.Type })
		if at < 0 {
			if !terminal.Implied {
				terminals = append(terminals, "the removed "+terminal.Type+" terminal")
			}
			continue
		}
		if keys := differingKeys(terminal, added[at]); len(keys) > 0 {
			terminals = append(terminals, fmt.Sprintf("the %s terminal's %s", terminal.Type, strings.Join(keys, " and ")))
		}
		added = slices.Delete(added, at, at+1)
	}
	for _, terminal := range added {
		terminals = append(terminals, "the new "+terminal.Type+" terminal")
	}
	c.Terminals = slices.Concat(kept, slices.DeleteFunc(c.Terminals, func(t Terminal) bool { return !isChannel(t) }))
	return zone, terminals
}

func differingKeys(a, b Terminal) []string {
	valuesA, valuesB := a.values(), b.values()
	return slices.DeleteFunc(sortedKeys(valuesA), func(key string) bool { return valuesA[key] == valuesB[key] })
}

// values returns the terminal's settings by their keys.
func (t Terminal) values() map[string]string {
	values := map[string]string{}
	for field, value := range reflect.ValueOf(t).Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "" {
			values[key] = fmt.Sprint(value)
		}
	}
	return values
}
