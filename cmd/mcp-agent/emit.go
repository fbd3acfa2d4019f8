package main

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
	"mcp-agent/scripts/policy"
)

func emitCommand(files *config.Options) *cobra.Command {
	var dry, asJSON bool
	command := &cobra.Command{
		Use:     "emit TYPE [JSON]",
		Short:   "Add the event webhook.TYPE and print its id; JSON may be - for standard input",
		Example: `  mcp-agent emit backup '{"ok": true}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			text, err := jsonArgument(args[1:], events.MaxSize)
			if err != nil {
				return err
			}
			event := store.Event{Type: events.WebhookType(args[0]), Query: "{}", Files: "[]"}
			if event.Data, err = events.Data(text); err != nil {
				return usagef(`%w; write the data in single quotes, such as '{"ok": true}'`, err)
			}
			if rest, doubled := strings.CutPrefix(args[0], "webhook."); doubled {
				slog.Warn(fmt.Sprintf("the prefix is always added, so this event is %s; for %s, emit %s", event.Type, args[0], rest))
			}
			if dry {
				return withRehearsal(command.Context(), *files, func(a *app.Core, program *policy.Program) error {
					return dryRun(command.Context(), a, program, event, asJSON)
				})
			}
			return withCore(*files, nil, func(a *app.Core) error {
				id, _, err := a.Queue.Accept(command.Context(), event)
				if err != nil {
					return err
				}
				if asJSON {
					return printJSON(map[string]int64{"id": id})
				}
				fmt.Println(id)
				return nil
			})
		},
	}
	command.Flags().BoolVar(&dry, "dry-run", false, "show what the policy would do, and do nothing")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
