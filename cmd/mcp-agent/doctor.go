package main

import (
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/doctor"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
)

func doctorCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "doctor", Short: "Try the models, each server and channel, and the sandbox, and say how to mend what fails", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := app.LoadConfig(*files)
			if err != nil {
				return err
			}
			return report(doctor.Examine(command.Context(), cfg, version), asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	return command
}

func report(findings iter.Seq[doctor.Finding], asJSON bool) (err error) {
	for line := range findings {
		line.Detail = logs.Clean(line.Detail)
		if asJSON {
			_ = printJSON(line)
		} else {
			printText(fmt.Sprintf("%-8s %s: %s", line.Status, line.Name, strings.ReplaceAll(line.Detail, "\n", "\n           ")))
		}
		if line.Status == doctor.Failing {
			err = errShown
		}
	}
	return err
}
