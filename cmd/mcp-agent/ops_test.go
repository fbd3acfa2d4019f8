package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

// opsServer is an outside MCP server that notes its calls. logs and watch are read-only; restart and drain act.
// watch and drain return only when released.
type opsServer struct {
	config  string
	release func()

	mu    sync.Mutex
	calls []string
}

func newOpsServer(t *testing.T) *opsServer {
	ops, released := &opsServer{}, make(chan struct{})
	ops.release = sync.OnceFunc(func() { close(released) })
	mcpServer := server.NewMCPServer("ops", "1")
	for _, name := range []string{"logs", "watch", "restart", "drain"} {
		tool := mcp.NewTool(name, mcp.WithReadOnlyHintAnnotation(name == "logs" || name == "watch"), mcp.WithString("service"))
		mcpServer.AddTool(tool, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			call := strings.TrimSpace(name + " " + request.GetString("service", ""))
			ops.mu.Lock()
			ops.calls = append(ops.calls, call)
			ops.mu.Unlock()
			if name == "watch" || name == "drain" {
				select {
				case <-released:
				case <-ctx.Done():
				}
			}
			return mcp.NewToolResultText("did " + call), nil
		})
	}
	listener := httptest.NewServer(server.NewStreamableHTTPServer(mcpServer, server.WithStateLess(true)))
	t.Cleanup(func() {
		ops.release()
		listener.CloseClientConnections()
		listener.Close()
	})
	ops.config = fmt.Sprintf("[[mcp.servers]]\nname = 'ops'\nendpoint = %q\n", listener.URL)
	return ops
}

func (o *opsServer) made() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.calls)
}

func (o *opsServer) await(t *testing.T, count int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " calls of ops"), func() bool { return len(o.made()) >= count })
}

func (o *opsServer) expect(t *testing.T, calls ...string) {
	t.Helper()
	if made := o.made(); !slices.Equal(made, calls) {
		t.Errorf("ops got the calls %q, want %q", made, calls)
	}
}

const consoleTerminal = "[[terminals]]\ntype = 'console'\n"

func serversAt(endpoints ...string) (config string) {
	for _, endpoint := range endpoints {
		config += fmt.Sprintf("[[mcp.servers]]\nendpoint = %q\n", endpoint)
	}
	return config
}

func mustHold(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func mustEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func mustFail(t *testing.T, result harness.Result, code int, parts ...string) {
	t.Helper()
	mustEqual(t, "the exit code of "+result.String(), result.Code, code)
	mustHold(t, result.Stderr, parts...)
}
