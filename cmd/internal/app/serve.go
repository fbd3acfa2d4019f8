package app

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
)

// ServersToServe returns the servers that `serve` connects: the config's, less any that is that same command.
func ServersToServe(cfg *config.Config) []config.Server {
	return slices.DeleteFunc(slices.Clone(cfg.Servers), func(server config.Server) bool { return servesItself(cfg, server) })
}

// servesItself finds this very command among the servers, as after importing the list of a client that uses it.
// Each copy would start another.
func servesItself(cfg *config.Config, server config.Server) bool {
	if server.Kind != config.Stdio || !slices.Contains(server.Command, "serve") ||
		strings.TrimSuffix(filepath.Base(server.Command[0]), ".exe") != strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") {
		return false
	}
	file := cfg.File
	for i, argument := range server.Command {
		if value, ok := strings.CutPrefix(argument, "--config-file="); ok {
			file = value
		} else if argument == "--config-file" && i+1 < len(server.Command) {
			file = server.Command[i+1]
		}
	}
	if file, _ = filepath.Abs(file); file != cfg.File {
		return false
	}
	slog.Warn("a server is left out, since it would serve this same config again", "server", server.Name)
	return true
}
