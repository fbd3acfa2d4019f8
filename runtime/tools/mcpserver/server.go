// Package mcpserver offers a hub's tools to MCP clients. Every call passes the hub's gate.
package mcpserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"reflect"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

const (
	maxMessage    = 32 << 20
	tooLarge      = "a message is larger than the limit of 32 MiB"
	parallelCalls = 32
)

// Server is an MCP server whose tools are a hub's.
type Server struct {
	mcp    *server.MCPServer
	hub    *tools.Hub
	caller tools.Caller
	// calling has a token for each call that is running.
	calling chan struct{}

	mu      sync.Mutex
	catalog *tools.Catalog
	offered []mcp.Tool
}

// New returns a server whose clients call as caller. It announces changed tools until ctx ends.
func New(ctx context.Context, hub *tools.Hub, caller tools.Caller, version string) *Server {
	s := &Server{hub: hub, caller: caller, calling: make(chan struct{}, parallelCalls)}
	hooks := &server.Hooks{}
	hooks.AddOnRequestInitialization(noteTaken)
	hooks.AddBeforeListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest) { s.settle(ctx) })
	hooks.AddBeforeCallTool(func(ctx context.Context, _ any, request *mcp.CallToolRequest) {
		if s.mcp.GetTool(request.Params.Name) == nil {
			s.settle(ctx)
		}
	})
	s.mcp = server.NewMCPServer("mcp-agent", version,
		server.WithToolCapabilities(true), server.WithLogging(), server.WithRecovery(), server.WithHooks(hooks))
	go func() {
		for {
			changed := hub.Changed()
			s.sync()
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}()
	return s
}

// settle waits for the servers that are still starting, since many clients list the tools only once.
func (s *Server) settle(ctx context.Context) {
	s.hub.Wait(ctx)
	s.sync()
}

func (s *Server) sync() {
	s.mu.Lock()
	defer s.mu.Unlock()
	catalog := s.hub.Catalog()
	if catalog == s.catalog {
		return
	}
	var offered []mcp.Tool
	var served []server.ServerTool
	for _, entry := range catalog.Tools {
		if s.hub.Denies(entry.FullName) {
			continue
		}
		tool := define(entry)
		if err := mcp.ValidateParamHeaderAnnotations(&tool); err != nil { // SetTools would panic
			slog.Warn("a tool is not served because its schema is invalid", "tool", entry.FullName, "error", err)
			continue
		}
		offered, served = append(offered, tool), append(served, server.ServerTool{Tool: tool, Handler: s.handler(entry.FullName)})
	}
	if !reflect.DeepEqual(offered, s.offered) {
		s.mcp.SetTools(served...)
	}
	s.catalog, s.offered = catalog, offered
}

func define(entry *tools.Entry) mcp.Tool {
	// Clients reject the whole list over one schema that does not say that it is an object's.
	var schema map[string]json.RawMessage
	if json.Unmarshal(entry.Schema, &schema) != nil || schema == nil {
		schema = map[string]json.RawMessage{}
	}
	schema["type"] = json.RawMessage(`"object"`)
	encoded, _ := json.Marshal(schema) // it was just decoded
	tool := mcp.NewToolWithRawSchema(llm.ToolName(entry.Server, entry.Name), entry.Description, encoded)
	tool.Annotations.ReadOnlyHint = new(entry.ReadOnly)
	return tool
}

func (s *Server) handler(name string) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		select {
		case s.calling <- struct{}{}:
			defer func() { <-s.calling }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		result, err := s.hub.Call(tools.WithCaller(ctx, s.caller), name, request.Params.RawArguments)
		if err != nil {
			return mcp.NewToolResultError(err.Error()), nil // a refusal is for the client's model to read
		}
		answer := mcp.NewToolResultText(result.Text)
		answer.IsError = result.IsError
		for _, image := range result.Images {
			answer.Content = append(answer.Content, mcp.NewImageContent(base64.StdEncoding.EncodeToString(image.Data), image.MIME))
		}
		if len(result.Structured) > 0 && result.Structured[0] == '{' {
			answer.StructuredContent = result.Structured
		}
		return answer, nil
	}
}
