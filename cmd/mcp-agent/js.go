package main

import (
	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/tools"
)

func scriptWorkerKinds() map[string]func() sandbox.Handler { return nil }

func scriptCommands(*config.Options) []*cobra.Command { return nil }

func (a *app) newNodejs([]string) (tools.Server, error) { return tools.Server{}, nil }
