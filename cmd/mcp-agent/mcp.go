package main

import (
	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
)

func serverCommands(*config.Options) []*cobra.Command { return nil }
