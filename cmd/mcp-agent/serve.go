package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpserver"
)

func serveCommand(files *config.Options) *cobra.Command {
	var address, mode string
	command := &cobra.Command{
		Use: "serve", Short: "Offer the tools as an MCP server, on stdio or HTTP", Args: cobra.NoArgs,
		Example: "  mcp-agent serve\n  mcp-agent serve --http 127.0.0.1:8090",
		RunE: func(command *cobra.Command, _ []string) error {
			if err := checkMode(mode); err != nil {
				return err
			}
			cfg, err := app.LoadConfig(*files, app.ToolSections...)
			if err != nil {
				return err
			}
			ctx := tools.WithResultLimit(command.Context(), tools.ScriptResultLimit) // the client has its own way with long results
			return withTools(ctx, cfg, app.ToolOptions{Outside: app.ServersToServe(cfg)}, func(a *app.Tools) error { return serve(ctx, a, address, mode) })
		},
	}
	command.Flags().StringVar(&address, "http", "", "serve Streamable HTTP at this `ADDRESS`, with a token; a bare port is on loopback")
	command.Flags().StringVar(&mode, "approval", "", "the approval `MODE`: "+strings.Join(tools.Modes, ", "))
	return command
}

func serve(ctx context.Context, a *app.Tools, address, mode string) error {
	defer a.Watch(ctx)()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := mcpserver.New(ctx, a.Hub, tools.Caller{Terminal: "serve", Mode: mode}, version)
	if address == "" {
		if isTerminal(os.Stdin) {
			logs.Say("Serving MCP on standard input and output. This is for an MCP client to start; for a port, add --http 127.0.0.1:8090.")
		}
		return server.ServeStdio(ctx, os.Stdin, os.Stdout)
	}
	configured := os.Getenv("MCP_AGENT_SERVE_TOKEN")
	token, err := a.Store.Token(ctx, "serve", configured)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", onLoopbackByDefault(address))
	if err != nil {
		return fmt.Errorf("cannot serve on %s; choose another --http address, such as 127.0.0.1:8090: %w", address, err)
	}
	shown := token
	if configured != "" {
		shown = "$MCP_AGENT_SERVE_TOKEN"
	}
	fmt.Fprintf(os.Stderr, "Serving MCP at http://%s%s\nAuthorization: Bearer %s\n", listener.Addr(), mcpserver.Path, shown)
	return server.Serve(ctx, listener, token)
}

func onLoopbackByDefault(address string) string {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		return "127.0.0.1:" + port
	}
	return address
}
