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
		Use: "plugin", Short: "Make, test, install, list and grant plugins", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	plugin.AddCommand(pluginNewCommand(files), pluginTestCommand(files), pluginListCommand(files), pluginInspectCommand(), pluginGrantCommand(files))
	plugin.AddCommand(pluginInstallCommand(files), pluginUpdateCommand(files), pluginRemoveCommand(files))
	return []*cobra.Command{plugin, serveCommand(files)}
}

func pluginNewCommand(files *config.Options) *cobra.Command {
	var language string
	command := &cobra.Command{
		Use: "new NAME", Short: "Write a plugin with one tool and one handler: a script into plugins/, or a project to ./NAME", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			name := args[0]
			project, err := templates.New(strings.ToLower(language), name)
			if err == nil {
				err = wasm.CheckName(name)
			}
			if err != nil {
				return usageError{err}
			}
			if project.Build == "" {
				return writeScript(*files, name, project)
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

// writeScript writes into the agent's plugins folder, where a script is live at once.
func writeScript(files config.Options, name string, project templates.Project) error {
	cfg, err := app.LoadConfig(files)
	if err != nil {
		return err
	}
	if err := wasm.CheckUnused(cfg, name); err != nil {
		return usageError{err}
	}
	for _, file := range slices.Sorted(maps.Keys(project.Files)) {
		if _, err := os.Lstat(filepath.Join(wasm.Dir(cfg), file)); err == nil {
			return usagef("%s already exists; choose another name", filepath.Join(wasm.Dir(cfg), file))
		}
	}
	for file, content := range project.Files {
		if err := writeNew(filepath.Join(wasm.Dir(cfg), file), content); err != nil {
			return err
		}
	}
	printText(fmt.Sprintf("Wrote %s and its test. It needs no build. Try it with:\n  mcp-agent plugin test %s\n  mcp-agent call %[2]s.greet '{\"name\": \"Ada\"}'",
		filepath.Join(wasm.Dir(cfg), project.Output), name))
	return nil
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
