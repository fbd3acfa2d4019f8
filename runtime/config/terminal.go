package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Terminal is one of [[terminals]]. Each type takes only its own keys.
type Terminal struct {
	Type    string `toml:"type"`
	BaseURL string `toml:"base_url"`

	Host       string `toml:"host"`
	Port       int    `toml:"port,min=0"` // with a Host, 0 is any free port
	Token      string `toml:"token"`
	EventToken string `toml:"event_token"`

	AllowAnyone bool `toml:"allow_anyone"`
	// Keys are those that a channel's ChannelType declares, where they are given.
	Keys map[string]string
	// Implied marks the pages that a first run opens, which no file names.
	Implied bool
}

// ChannelType is what the config knows of a chat platform. Its name is both a type of terminal and a built-in server.
type ChannelType struct {
	Name string
	// Keys are those of its terminal, besides type and allow_anyone. Each takes text.
	Keys []string
	// SecretKeys are those of the Keys whose values must stay out of logs and errors.
	SecretKeys []string
	// NumberKeys are those of the Keys that also take a whole number, with no quotes.
	NumberKeys []string
}

// channelTypes are the platforms that a config may name.
type channelTypes []ChannelType

func (types channelTypes) find(name string) (ChannelType, bool) {
	if i := slices.IndexFunc(types, func(t ChannelType) bool { return t.Name == name }); i >= 0 {
		return types[i], true
	}
	return ChannelType{}, false
}

// after returns the names with those of the channels appended.
func (types channelTypes) after(names ...string) []string {
	for _, t := range types {
		names = append(names, t.Name)
	}
	return names
}

// Headless reports an autopilot that opens no port.
func (t Terminal) Headless() bool {
	return t.Type == "autopilot" && t.Host == "" && t.Port == 0
}

// TerminalTypes lists the types that a terminal may have.
func (c *Config) TerminalTypes() []string { return c.channels.after("console", "web", "autopilot") }

// terminalKeys returns the keys of a type of terminal; of an unknown type, those of all.
func (types channelTypes) terminalKeys(terminalType string) []string {
	switch terminalType {
	case "console":
		return []string{"type"}
	case "web":
		return strings.Fields("type host port base_url token")
	case "autopilot":
		return strings.Fields("type host port base_url token event_token")
	}
	if channel, ok := types.find(terminalType); ok {
		return slices.Concat([]string{"type"}, channel.Keys, []string{"allow_anyone"})
	}
	keys := keysOf(reflect.TypeFor[Terminal]())
	for _, channel := range types {
		keys = append(keys, channel.Keys...)
	}
	return keys
}

func (c *Config) readTerminals(d *decoder, raw any) {
	if raw == nil {
		return
	}
	at := keyPath{"terminals"}
	var terminals []Terminal
	for i, table := range d.tables(raw, at) {
		terminal := d.terminal(table, at.element(i), c.TerminalTypes())
		if terminal.Type == "console" && slices.ContainsFunc(terminals, func(t Terminal) bool { return t.Type == "console" }) {
			d.fail(at.element(i), "there can be only one console: remove this one")
		}
		terminals = append(terminals, terminal)
	}
	if terminals != nil {
		c.Terminals = terminals
	}
}

func (d *decoder) terminal(table map[string]any, at keyPath, terminalTypes []string) Terminal {
	if port, ok := table["port"].(string); ok {
		if expanded, _ := d.expandVariables(port); expanded == "" {
			delete(table, "port")
		}
	}
	var t Terminal
	t.Type, _ = table["type"].(string)
	d.table(table, at, d.channels.terminalKeys(t.Type)...)
	t.Keys = d.channelKeys(t.Type, table, at)
	fields, common := keysOf(reflect.TypeFor[Terminal]()), maps.Clone(table)
	maps.DeleteFunc(common, func(key string, _ any) bool {
		_, taken := t.Keys[key]
		return taken || !slices.Contains(fields, key)
	})
	d.fill(&t, common, at)
	d.check(t.Type != "", at.key("type"), "is missing: it is one of %s", strings.Join(terminalTypes, ", "))
	d.checkChoice(t.Type, at.key("type"), terminalTypes)
	d.check(t.Port <= 65535, at.key("port"), "must be at most 65535")
	baseURL := cmp.Or(t.BaseURL, t.Keys["base_url"])
	d.check(baseURL == "" || isURL(baseURL, "http", "https"), at.key("base_url"), "must begin with http:// or https://")
	if t.Type == "web" || t.Type == "autopilot" && !t.Headless() {
		t.Host = cmp.Or(t.Host, "127.0.0.1")
		if table["port"] == nil {
			t.Port = 8088
		}
	}
	return t
}

// channelKeys reads the keys that a channel declares. It returns nil for any other terminal.
func (d *decoder) channelKeys(writtenType string, table map[string]any, at keyPath) map[string]string {
	name, _ := d.expandVariables(writtenType)
	channel, ok := d.channels.find(name)
	if !ok {
		return nil
	}
	keys := map[string]string{}
	for _, key := range channel.Keys {
		if id, unquoted := table[key].(int64); unquoted && slices.Contains(channel.NumberKeys, key) {
			keys[key] = strconv.FormatInt(id, 10)
		} else if value, given := table[key]; given {
			keys[key] = d.text(value, at.key(key), false)
		}
	}
	return keys
}
