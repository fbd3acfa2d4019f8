package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
)

// logFlags say what this process logs.
type logFlags struct{ level, format string }

func (f *logFlags) addTo(root *cobra.Command) {
	root.PersistentFlags().StringVar(&f.level, "log-level", "", "debug, info, warn or error (default: info in the log, warn on the screen)")
	root.PersistentFlags().StringVar(&f.format, "log-format", "text", "text or json")
}

func (f *logFlags) apply() error {
	if f.format != "text" && f.format != "json" {
		return usagef("there is no --log-format %q: choose text or json", f.format)
	}
	logs.SetJSON(f.format == "json")
	if f.level == "" {
		return nil
	}
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return usagef("there is no --log-level %q: choose debug, info, warn or error", f.level)
	}
	logs.SetLevel(level)
	return nil
}

func logsCommand(files *config.Options) *cobra.Command {
	var follow bool
	var limit int
	command := &cobra.Command{
		Use: "logs", Short: "Print the agent's log", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if limit < 0 {
				return usagef("--limit cannot be negative; 0 prints all")
			}
			cfg, err := config.Locate(*files)
			if err != nil {
				return err
			}
			reader := logs.NewReader(filepath.Join(cfg.StateDir, logs.FileName))
			text, err := reader.Tail(limit)
			if text == "" && err == nil {
				fmt.Fprintln(os.Stderr, "The agent has logged nothing in "+logs.Clean(cfg.StateDir)+" yet.")
			}
			if printText(text); err != nil || !follow {
				return err
			}
			return reader.Follow(command.Context(), printText)
		},
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on, printing each new line")
	command.Flags().IntVar(&limit, "limit", 200, "the last `N` lines; 0 is all")
	return command
}
