package main

import (
	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
)

func pluginCommands(*config.Options) []*cobra.Command { return nil }
