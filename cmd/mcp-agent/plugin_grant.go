package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/wasm"
)

func pluginGrantCommand(files *config.Options) *cobra.Command {
	var wanted wasm.Grants
	var pin bool
	command := &cobra.Command{
		Use: "grant NAME", Short: "Add to a plugin's grants in the config", Args: cobra.ExactArgs(1),
		Example: "  mcp-agent plugin grant weather --hosts api.example.com --write reports --pin",
		RunE: func(command *cobra.Command, args []string) error {
			if !pin && reflect.ValueOf(wanted).IsZero() {
				return usagef("say what to grant: --hosts, --read, --write, --tools, --events, --send, --model or --pin")
			}
			cfg, err := app.LoadConfig(*files)
			if err != nil {
				return err
			}
			name := pluginName(args[0])
			hash, err := wasm.Hash(command.Context(), cfg, name)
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
	flags.BoolVar(&pin, "pin", false, "load only the file, and what it imports, as it is now")
	return command
}

// pluginName also takes the name of the plugin's file.
func pluginName(arg string) string {
	if extension := filepath.Ext(arg); slices.Contains(wasm.Extensions, extension) {
		return strings.TrimSuffix(filepath.Base(arg), extension)
	}
	return arg
}

func grantPlugin(cfg *config.Config, name string, wanted *wasm.Grants) error {
	err := wasm.Grant(cfg, name, wanted)
	if _, empty := errors.AsType[wasm.EmptyGrantError](err); empty {
		return usagef("--%w", err) // each key has a flag of its name
	} else if err != nil {
		return err
	}
	edited, err := cfg.Reload()
	if err == nil {
		printText(fmt.Sprintf("%s: %s", name, wasm.GrantsOf(edited.Plugin(name))))
	}
	return err
}
