package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
)

func checkCommand(files *config.Options) *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Validate the config, policy, plugins and skills, without starting any server", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := app.LoadConfig(*files, config.Sections...)
			if err != nil {
				return err
			}
			if _, err := app.Check(command.Context(), cfg); err != nil {
				return usageError{err}
			}
			if cfg.File == "" {
				fmt.Println("There is no config, so the defaults apply. `mcp-agent init` writes one.")
			} else {
				printText(cfg.File + " is valid.")
			}
			return nil
		},
	}
}
