package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/wasm"
)

// pluginGrants are the keys of [plugins.NAME] that say what a plugin is trusted with.
type pluginGrants struct {
	Hosts  []string `json:"hosts,omitempty"`
	Read   []string `json:"read,omitempty"`
	Write  []string `json:"write,omitempty"`
	Tools  []string `json:"tools,omitempty"`
	Events []string `json:"events,omitempty"`
	Send   bool     `json:"send,omitempty"`
	Model  bool     `json:"model,omitempty"`
	SHA256 string   `json:"sha256,omitempty"`
}

func grantsOf(p config.Plugin) *pluginGrants {
	return &pluginGrants{p.Hosts, p.Read, p.Write, p.Tools, p.Events, p.Send, p.Model, p.SHA256}
}

func (g *pluginGrants) lists() map[string][]string {
	return map[string][]string{"hosts": g.Hosts, "read": g.Read, "write": g.Write, "tools": g.Tools, "events": g.Events}
}

func (g *pluginGrants) switches() map[string]bool {
	return map[string]bool{"send": g.Send, "model": g.Model}
}

func (g *pluginGrants) String() string {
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

func pluginGrantCommand(files *config.Options) *cobra.Command {
	var wanted pluginGrants
	var pin bool
	command := &cobra.Command{
		Use: "grant NAME", Short: "Add to a plugin's grants in the config", Args: cobra.ExactArgs(1),
		Example: "  mcp-agent plugin grant weather --hosts api.example.com --write reports --pin",
		RunE: func(_ *cobra.Command, args []string) error {
			if !pin && reflect.ValueOf(wanted).IsZero() {
				return usagef("say what to grant: --hosts, --read, --write, --tools, --events, --send, --model or --pin")
			}
			cfg, err := app.LoadConfig(*files)
			if err != nil {
				return err
			}
			name := strings.TrimSuffix(args[0], ".wasm")
			hash, err := wasm.Hash(cfg, name)
			if err != nil {
				return usageError{err}
			}
			if pin {
				wanted.SHA256 = hash
			}
			return grantPlugin(cfg, name, &wanted)
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&wanted.Hosts, "hosts", nil, "`HOSTS` that it may make requests to, as globs")
	flags.StringSliceVar(&wanted.Read, "read", nil, "`PATHS` that it may read")
	flags.StringSliceVar(&wanted.Write, "write", nil, "`PATHS` that it may read and write")
	flags.StringSliceVar(&wanted.Tools, "tools", nil, "`TOOLS` that it may call, as globs on server.tool")
	flags.StringSliceVar(&wanted.Events, "events", nil, "`TYPES` of further events that it may handle, as globs")
	flags.BoolVar(&wanted.Send, "send", false, "it may write to the owner")
	flags.BoolVar(&wanted.Model, "model", false, "it may run turns of the model")
	flags.BoolVar(&pin, "pin", false, "load only the file as it is now")
	return command
}

func grantPlugin(cfg *config.Config, name string, wanted *pluginGrants) error {
	// The lists grow from what is written, so that their variables and relative paths stay as they are.
	var written struct{ Plugins map[string]pluginGrants }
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
				return usagef("--%s has an empty value", key) // as a path, it would grant the current folder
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
	if err := cfg.FileToEdit().SetKeys([]string{"plugins", name}, changes); err != nil {
		return err
	}
	edited, err := cfg.Reload()
	if err == nil {
		printText(fmt.Sprintf("%s: %s", name, grantsOf(edited.Plugin(name))))
	}
	return err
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
