package main

import (
	"context"
	"os"

	"mcp-agent/runtime/config"
	"mcp-agent/terminals/web"
)

// listen opens a web or autopilot terminal, and returns what runs it until its context ends.
func (a *app) listen(terminal config.Terminal) (func(context.Context) error, error) {
	server, err := web.Listen(&a.Service, terminal)
	if err != nil {
		return nil, err
	}
	server.Greet(os.Stderr)
	return server.Run, nil
}
