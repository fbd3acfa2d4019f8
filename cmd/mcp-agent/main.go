// Command mcp-agent runs a personal AI agent on any OpenAI-compatible model and any MCP server.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/cmd/internal/setup"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/memory"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/wasm"
)

// version is set by release builds.
var version = "dev"

// usageError is a mistake in the command line or in the owner's files. The command exits with 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errShown ends a command with 1 when it has said why itself.
var errShown = errors.New("failed")

func main() {
	kinds := wasm.WorkerKinds()
	maps.Copy(kinds, scriptWorkerKinds())
	kinds[documents.WorkerKind] = documents.Worker
	sandbox.Main(kinds)
	os.Exit(execute())
}

func execute() int {
	memory.SetGCPercent()
	go memory.ReleaseWhenIdle()
	logs.Install()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	root, began := rootCommand(), false
	var logging logFlags
	logging.addTo(root)
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		began = true
		catchSignals(cancel)
		return logging.apply()
	}
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errShown):
		return 1
	case !began:
		err = usagef("%w\nSee '%s --help'", err, command.CommandPath())
	}
	logs.Fatal(err)
	_, usage := errors.AsType[usageError](err)
	_, badPolicy := errors.AsType[app.PolicyError](err)
	if _, badConfig := errors.AsType[*config.Error](err); usage || badConfig || badPolicy {
		return 2
	}
	return 1
}

func rootCommand() *cobra.Command {
	files, options := &config.Options{}, app.RunOptions{Version: version, Models: setup.ForPages}
	root := &cobra.Command{
		Use:   "mcp-agent",
		Short: "A personal AI agent on any OpenAI-compatible model and any MCP server",
		Long: "A personal AI agent on any OpenAI-compatible model and any MCP server.\n\n" +
			"With no command it runs the terminals of its config. With no config yet, it prints a link to a page that connects a model.",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := app.LoadConfig(*files, config.Sections...)
			if err != nil {
				return err
			}
			return app.Run(command.Context(), cfg, options)
		},
	}
	root.PersistentFlags().StringVar(&files.File, "config-file", "", "the config (default ./mcp-agent.toml, then ~/.mcp-agent/mcp-agent.toml)")
	root.PersistentFlags().StringVar(&files.StateDir, "state-dir", "", "the state folder (default .mcp-agent beside the config)")
	root.Flags().BoolVar(&options.NoConsole, "no-console", false, "leave the console out, as a service must")
	root.AddCommand(slices.Concat(
		[]*cobra.Command{
			initCommand(), askCommand(files), checkCommand(files), toolsCommand(files), callCommand(files),
			emitCommand(files), eventsCommand(files), policyCommand(files), sessionsCommand(files), approveCommand(files), denyCommand(files), answerCommand(files),
			usageCommand(files), statusCommand(files), logsCommand(files), backupCommand(files), restoreCommand(files), resumeCommand(files),
			serviceCommand(files),
		},
		scriptCommands(files), pluginCommands(files), serverCommands(files), channelCommands(files),
	)...)
	return root
}
