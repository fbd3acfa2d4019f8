package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
)

func emitCommand(files *config.Options) *cobra.Command {
	command := &cobra.Command{
		Use:     "emit TYPE [JSON]",
		Short:   "Add the event webhook.TYPE and print its id; JSON may be - for standard input",
		Example: `  mcp-agent emit backup '{"ok": true}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := jsonArgument(args[1:], inbox.MaxEventSize)
			if err != nil {
				return err
			}
			event := store.Event{Type: inbox.WebhookType(args[0])}
			if event.Data, err = inbox.EventData(text); err != nil {
				return usagef(`%w; write the data in single quotes, such as '{"ok": true}'`, err)
			}
			return withApp(*files, nil, func(a *app) error {
				id, _, err := a.Inbox.Accept(event)
				if err == nil {
					fmt.Println(id)
				}
				return err
			})
		},
	}
	return command
}
