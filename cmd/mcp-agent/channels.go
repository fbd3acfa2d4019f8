package main

import (
	"context"

	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

func channelCommands(*config.Options) []*cobra.Command { return nil }

func (a *app) newChannelServer(config.Server) (tools.Server, error) { return tools.Server{}, nil }

// attachChannels attaches the chat channels, terminals and servers alike, and returns what runs each until its context ends.
func (a *app) attachChannels() ([]func(context.Context) error, error) { return nil, nil }
