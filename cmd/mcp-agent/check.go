package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/wasm"
)

func checkCommand(files *config.Options) *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Validate the config, policy, plugins and skills, without starting any server", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := loadConfig(*files, config.Sections...)
			if err != nil {
				return err
			}
			a := &app{}
			a.Config, a.Hub = cfg, tools.NewHub(tools.RulesOf(cfg.Approval), nil)
			defer a.close()
			if err := a.check(command.Context()); err != nil {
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

func (a *app) check(ctx context.Context) error {
	_, promptErr := a.Config.SystemPrompt()
	_, policyErr := a.savedPolicy(ctx)
	warnings, problems := wasm.Check(ctx, a.Config)
	for _, warning := range warnings {
		slog.Warn(warning)
	}
	return errors.Join(promptErr, policyErr, a.startBuiltins(), a.checkChannels(), errors.Join(problems...))
}
