package main

import (
	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/scripts/policy"
	"mcp-agent/wasm"
)

func pluginTestCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "test [NAME...]", Short: "Run the tests of JavaScript plugins, with a fake clock, and scripted tools, pages and model",
		RunE: func(command *cobra.Command, names []string) error {
			cfg, err := app.LoadConfig(*files, "agent", "approval", "plugins")
			if err == nil && len(names) == 0 {
				names, err = wasm.Tested(cfg)
			}
			if err != nil {
				return err
			}
			if len(names) == 0 {
				return usagef("no plugin in %s has tests; those of NAME.ts go in NAME.test.ts", wasm.Dir(cfg))
			}
			var all []policy.TestResult
			for _, name := range names {
				name = pluginName(name)
				results, err := wasm.Test(command.Context(), cfg, name, logs.Say)
				if err != nil {
					return usageError{err}
				}
				for _, result := range results {
					result.Name = name + ": " + result.Name
					all = append(all, result)
				}
			}
			return printTestResults(all, asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	return command
}
