package app

import (
	"context"
	"fmt"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/terminals/web"
)

// listen opens a web or autopilot terminal, and returns what runs it until its context ends.
func (t *Tools) listen(ctx context.Context, terminal config.Terminal, name string, options RunOptions) (func(context.Context) error, error) {
	server, err := web.Listen(ctx, t.builtins.Service, web.Options{
		Terminal: terminal, Name: name, Attachments: t.builtins.attachmentDir,
		Save: t.saveFromPage, Plugins: pagePlugins{t}, Policy: pagePolicy{t},
		Models: options.Models(t.Live, t.saveFromPage), Platforms: Channels, Channels: pageChannels{t},
	})
	if err != nil {
		return nil, err
	}
	server.Greet(logs.Greeting)
	return server.Run, nil
}

// terminalName numbers a second terminal of one type, such as web2, so that each has its own sessions.
func terminalName(terminal config.Terminal, earlier []config.Terminal) string {
	number := 1
	for _, other := range earlier {
		if other.Type == terminal.Type && !other.Headless() {
			number++
		}
	}
	if number == 1 {
		return terminal.Type
	}
	return fmt.Sprint(terminal.Type, number)
}

func handlerNames(subscriptions []run.Subscription) (names []string) {
	for _, subscription := range subscriptions {
		names = append(names, run.Source{}.HandlerName(subscription))
	}
	return names
}
