package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/setup"
	"mcp-agent/runtime/config"
	"mcp-agent/scripts/policy"
	"mcp-agent/scripts/starter"
	"mcp-agent/wasm/templates"
)

func initCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use: "init [DIR]", Short: "Write a starter agent folder, and connect a model; overwrites nothing", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = config.ExpandHome(args[0])
			}
			return initFolder(command.Context(), dir, !yes && isTerminal(os.Stdin) && isTerminal(os.Stdout) && isTerminal(os.Stderr))
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "ask nothing, and keep the starter's model")
	return command
}

// initFolder asks for a model only while the config is the starter's, so that it changes nothing of the owner's.
func initFolder(ctx context.Context, dir string, mayAsk bool) error {
	wrote, err := writeStarter(dir)
	if err != nil {
		return err
	}
	file, connected := filepath.Join(dir, config.FileName), false
	if text, _ := os.ReadFile(file); mayAsk && string(text) == starter.Files()[config.FileName] {
		cfg, err := app.LoadConfig(config.Options{File: file})
		if err != nil {
			return err
		}
		if connected, err = setup.ConnectModel(ctx, cfg); err != nil {
			return err
		}
	}
	if connected {
		fmt.Fprintln(os.Stderr, "The model is connected. Start the agent by running mcp-agent in that folder.")
	} else if wrote {
		fmt.Fprintln(os.Stderr, "Start the agent by running mcp-agent in that folder. Its mcp-agent.toml says how to connect a model.")
	}
	return nil
}

func writeStarter(dir string) (wrote bool, err error) {
	files := starter.Files()
	files[policy.DeclarationsName] = policy.Declarations
	for name, content := range templates.Starter() {
		files["plugins/"+name] = content
	}
	if _, err := os.Stat(filepath.Join(dir, "autopilot.ts")); err == nil { // a second policy would hide it
		delete(files, "autopilot.js")
		delete(files, "autopilot.test.js")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := writeNew(path, files[name]); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return wrote, err
		}
		wrote = true
		printText("wrote " + path)
	}
	return wrote, nil
}

func writeNew(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("cannot make the folder: %v", err) //nolint:errorlint // it must not pass for a file that is kept
	}
	mode := fs.FileMode(0o644)
	if filepath.Base(path) == config.FileName {
		mode = 0o600 // it will hold keys
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
