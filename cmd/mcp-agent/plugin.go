package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/wasm"
	"mcp-agent/wasm/templates"
)

func pluginCommands(files *config.Options) []*cobra.Command {
	plugin := &cobra.Command{
		Use: "plugin", Short: "Make, list, inspect and grant WASM plugins", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	plugin.AddCommand(pluginNewCommand(files), pluginListCommand(files), pluginInspectCommand(), pluginGrantCommand(files))
	return []*cobra.Command{plugin, serveCommand(files)}
}

func pluginNewCommand(files *config.Options) *cobra.Command {
	var language string
	command := &cobra.Command{
		Use: "new NAME", Short: "Write a plugin's project, with one tool and one handler, to ./NAME", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			name := args[0]
			project, err := templates.New(strings.ToLower(language), name)
			if err == nil {
				err = wasm.CheckName(name)
			}
			if err != nil {
				return usageError{err}
			}
			if err := writeProject(name, project.Files); err != nil {
				return err
			}
			destination := "AGENT_FOLDER/plugins"
			if cfg, err := app.LoadConfig(*files); err == nil {
				destination = wasm.Dir(cfg)
			}
			printText(fmt.Sprintf("Wrote %s. Build it with:\n  cd %[1]s\n  %s\nThen copy %s to %s.\nTry it with:\n  mcp-agent call %[1]s.greet '{\"name\": \"Ada\"}'",
				name, project.Build, project.Output, filepath.Join(destination, name+".wasm")))
			return nil
		},
	}
	command.Flags().StringVar(&language, "lang", "go", "the `LANGUAGE`: "+strings.Join(templates.Languages, ", "))
	_ = command.RegisterFlagCompletionFunc("lang", cobra.FixedCompletions(templates.Languages, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return command
}

func writeProject(dir string, files templates.Files) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // any other trouble shows when writing
		return usagef("the folder %s already has files; choose another name", dir)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := writeNew(filepath.Join(dir, filepath.FromSlash(name)), files[name]); err != nil {
			return err
		}
	}
	return nil
}
