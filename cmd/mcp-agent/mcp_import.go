package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
)

func mcpImportCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "import FILE", Short: "Add the servers of another client's config; FILE may be - for standard input", Args: cobra.ExactArgs(1),
		Example: "  mcp-agent mcp import .vscode/mcp.json\n  mcp-agent mcp import ~/.codex/config.toml",
		RunE: func(_ *cobra.Command, args []string) error {
			source, err := readImport(config.ExpandHome(args[0]))
			if err != nil {
				return usageError{err}
			}
			cfg, err := app.LoadConfig(*files)
			if err != nil {
				return err
			}
			report, err := cfg.Import(cfg.FileToEdit(), source)
			if err != nil {
				return err
			}
			return printImport(cfg, report, asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object for each server")
	return command
}

func readImport(path string) (source config.ImportSource, err error) {
	if path == "-" {
		source.Name = "standard input"
		source.Text, err = config.DecodeText(source.Name, os.Stdin)
		return source, err
	}
	source.Name, source.Path = path, path
	source.Text, err = config.ReadText(path)
	return source, err
}

func printImport(cfg *config.Config, report []config.Imported, asJSON bool) error {
	for _, server := range report {
		if asJSON {
			if err := printJSON(server); err != nil {
				return err
			}
			continue
		}
		if server.Status != config.ImportSkipped {
			printAdded(cfg, config.Added{Name: server.Name, Existed: server.Status == config.ImportExisted})
		}
		for _, warning := range server.Warnings() {
			slog.Warn(warning)
		}
	}
	return nil
}
