// Command echo is the smallest MCP server, so that a benchmark of calls measures the client, or has a floor for `serve`.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	copies := flag.Int("copies", 0, "how many more tools to list")
	address := flag.String("http", "", "serve Streamable HTTP here, and not stdio")
	flag.Parse()
	s := server.NewMCPServer("echo", "1")
	add := func(name string) {
		s.AddTool(mcp.NewTool(name, mcp.WithDescription("Returns its text."), mcp.WithReadOnlyHintAnnotation(true), mcp.WithString("text")),
			func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return mcp.NewToolResultText(request.GetString("text", "")), nil
			})
	}
	add("echo")
	for i := range *copies {
		add(fmt.Sprint("echo", i))
	}
	if *address != "" {
		slog.Error("serving", "error", server.NewStreamableHTTPServer(s).Start(*address))
	} else if err := server.ServeStdio(s); err != nil {
		slog.Error("serving", "error", err)
	}
}
