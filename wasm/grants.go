package wasm

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"mcp-agent/runtime/config"
)

// Grants are the keys of [plugins.NAME] that say what a plugin is trusted with.
type Grants struct {
	Hosts  []string `json:"hosts,omitempty"`
	Read   []string `json:"read,omitempty"`
	Write  []string `json:"write,omitempty"`
	Tools  []string `json:"tools,omitempty"`
	Events []string `json:"events,omitempty"`
	Send   bool     `json:"send,omitempty"`
	Model  bool     `json:"model,omitempty"`
	SHA256 string   `json:"sha256,omitempty"`
}

// GrantsOf returns the grants among a plugin's settings.
func GrantsOf(p config.Plugin) *Grants {
	return &Grants{p.Hosts, p.Read, p.Write, p.Tools, p.Events, p.Send, p.Model, p.SHA256}
}

func (g *Grants) lists() map[string][]string {
	return map[string][]string{"hosts": g.Hosts, "read": g.Read, "write": g.Write, "tools": g.Tools, "events": g.Events}
}

func (g *Grants) switches() map[string]bool {
	return map[string]bool{"send": g.Send, "model": g.Model}
}

// String lists the grants on one line.
func (g *Grants) String() string {
	var words []string
	for key, values := range g.lists() {
		if len(values) > 0 {
			words = append(words, key+"="+strings.Join(values, ","))
		}
	}
	for key, on := range g.switches() {
		if on {
			words = append(words, key)
		}
	}
	slices.Sort(words)
	text := cmp.Or(strings.Join(words, " "), "no grants")
	if g.SHA256 != "" {
		text += ", pinned"
	}
	return text
}

// inWords says what each grant allows. The values are quoted, since a model may have written them.
func (g *Grants) inWords() (grants []string) {
	for _, kind := range []struct {
		allows string
		values []string
	}{
		{"send requests to", g.Hosts}, {"read", g.Read}, {"read and write", g.Write}, {"call the tools", g.Tools}, {"hear the events", g.Events},
	} {
		for _, value := range kind.values {
			grants = append(grants, fmt.Sprintf("%s %q", kind.allows, value))
		}
	}
	if g.Send {
		grants = append(grants, "send you messages")
	}
	if g.Model {
		grants = append(grants, "run the model")
	}
	return grants
}

// addedTo returns the settings with these grants too.
func (g *Grants) addedTo(p config.Plugin) config.Plugin {
	p.Hosts, p.Read, p.Write = slices.Concat(p.Hosts, g.Hosts), slices.Concat(p.Read, g.Read), slices.Concat(p.Write, g.Write)
	p.Tools, p.Events = slices.Concat(p.Tools, g.Tools), slices.Concat(p.Events, g.Events)
	p.Send, p.Model = p.Send || g.Send, p.Model || g.Model
	return p
}

// EmptyGrantError is the key of a list that was to be granted an empty value.
type EmptyGrantError string

func (key EmptyGrantError) Error() string { return string(key) + " has an empty value" }

// Grant adds to a plugin's grants in the config's file. Relative paths in wanted start from the current folder.
func Grant(cfg *config.Config, name string, wanted *Grants) error {
	// The lists grow from what is written, so that their variables and relative paths stay as they are.
	var written struct{ Plugins map[string]Grants }
	if cfg.File != "" {
		text, err := config.ReadText(cfg.File)
		if err == nil {
			_, err = toml.Decode(text, &written)
		}
		if err != nil {
			return err
		}
	}
	had, changes := written.Plugins[name], map[string]any{}
	for key, values := range wanted.lists() {
		list := had.lists()[key]
		for _, value := range values {
			if value = strings.TrimSpace(value); value == "" {
				return EmptyGrantError(key) // as a path, it would grant the current folder
			}
			if key == "read" || key == "write" {
				value = fromAgentFolder(cfg, value)
			}
			if !slices.Contains(list, value) {
				list = append(list, value)
				changes[key] = list
			}
		}
	}
	for key, on := range wanted.switches() {
		if on {
			changes[key] = true
		}
	}
	if wanted.SHA256 != "" {
		changes["sha256"] = wanted.SHA256
	}
	return cfg.FileToEdit().SetKeys([]string{"plugins", name}, changes)
}

// fromAgentFolder spells a path of the command line for the config, where it is relative to the agent folder.
func fromAgentFolder(cfg *config.Config, path string) string {
	if absolute, err := filepath.Abs(config.ExpandHome(path)); err == nil {
		path = absolute
	}
	if relative, err := filepath.Rel(cfg.Dir, path); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return path
}
