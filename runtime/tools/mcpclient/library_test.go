package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/mark3labs/mcp-go/mcp"
	mcpgo "github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

// newLibrary returns a server on mcp-go, which speaks the stateless revision too.
func newLibrary() *mcpgo.MCPServer {
	s := mcpgo.NewMCPServer("library", "1", mcpgo.WithToolCapabilities(true), mcpgo.WithResourceCapabilities(true, true),
		mcpgo.WithElicitation(), mcpgo.WithLogging())
	echo := func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(harness.JSON(request.GetArguments()) + request.Header.Get("Mcp-Param-Region")), nil
	}
	s.AddTool(mcp.NewTool("echo"), echo)
	s.AddTool(mcp.NewToolWithRawSchema("routed", "", json.RawMessage(
		`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)), echo)
	s.AddTool(mcp.NewTool("grow"), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.AddTool(mcp.NewTool("grown"), echo)
		s.SendNotificationToAllClients("notifications/resources/updated", map[string]any{"uri": "note://today"})
		return echo(ctx, request)
	})
	s.AddTool(mcp.NewTool("greet"), greet)
	s.AddResource(mcp.NewResource("note://today", "today"), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: "note://today", Text: "Water the plants."}}, nil
	})
	s.AddPrompt(mcp.NewPrompt("count", mcp.WithArgument("to", mcp.RequiredArgument()), mcp.WithArgument("by")),
		func(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := mcp.NewTextContent("Count to " + request.Params.Arguments["to"])
			return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, text)}), nil
		})
	return s
}

// greet asks for a name, as a stateless server does: by an interim result.
func greet(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if answer, ok := request.Params.InputResponses["who"]; ok {
		return mcp.NewToolResultText(harness.JSON(answer)), nil
	}
	result := &mcp.CallToolResult{}
	result.ResultType = mcp.ResultTypeInputRequired
	result.InputRequests = mcp.InputRequests{"who": {Method: mcp.MethodElicitationCreate, Elicitation: &mcp.ElicitationParams{
		Message:         "Who are you?",
		RequestedSchema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"title":{"type":"string","default":"Dr"}}}`),
	}}}
	return result, nil
}

func runLibrary([]string) { _ = mcpgo.ServeStdio(newLibrary()) }

func serve(t testing.TB, handler http.Handler) *httptest.Server {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return web
}

func webSocketHandler(s *mcpgo.MCPServer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		socket, err := (&websocket.Upgrader{Subprotocols: []string{"mcp"}}).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer socket.Close()
		for silent := false; ; {
			_, message, err := socket.ReadMessage()
			if err != nil || strings.Contains(string(message), "hang up") {
				return
			}
			silent = silent || strings.Contains(string(message), "fall silent")
			if silent || strings.Contains(string(message), "subscriptions/listen") { // which would hold this loop
				continue
			}
			if reply := s.HandleMessage(r.Context(), message); reply != nil {
				indented, _ := json.MarshalIndent(reply, "", " ")
				_ = socket.WriteMessage(websocket.TextMessage, indented)
			}
		}
	}
}

func webSocketEndpoint(web *httptest.Server) string {
	return endpoint("ws" + strings.TrimPrefix(web.URL, "http"))
}

func TestStatelessRevision(t *testing.T) {
	for name, keys := range map[string]string{
		"stdio":     self("library"),
		"http":      endpoint(serve(t, mcpgo.NewStreamableHTTPServer(newLibrary())).URL),
		"websocket": webSocketEndpoint(serve(t, webSocketHandler(newLibrary()))),
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t, keys+"events = true")
			a.call("echo", `{"word":"你好"}`, `{"word":"你好"}`)
			if got := a.clients.Protocol("s"); got != "2026-07-28" {
				t.Errorf("protocol = %q", got)
			}
			a.call("list_resources", `{}`, "note://today (today)")
			a.call("read_resource", `{"uri":"note://today"}`, "Water the plants.")
			a.fails("read_resource", `{"uri":"note://never"}`, "note://never")
			a.call("list_prompts", `{}`, "count(to, by?)")
			a.call("get_prompt", `{"name":"count","arguments":{"to":3}}`, "Count to 3")

			a.call("greet", `{}`, "decline")
			a.callbacks.Elicit = func(_ context.Context, message string, _ json.RawMessage) (json.RawMessage, error) {
				contains(t, message, "s: Who are you?")
				return json.RawMessage(`{"name":"Lin"}`), nil
			}
			a.call("greet", `{}`, "accept", `"name":"Lin"`, `"title":"Dr"`)
			if name == "websocket" {
				return
			}
			a.call("grow", `{}`)
			harness.Eventually(t, "the new tool", func() bool { return a.has("grown") })
			if name == "stdio" { // mcp-go's HTTP server sends no such notification
				harness.Eventually(t, "the event", func() bool {
					a.call("grow", `{}`) // until the stream of notifications is open
					return a.events.count(`mcp.s.resource_updated {"uri":"note://today"}`) > 0
				})
			}
		})
	}
}

func TestArgumentsAreMirroredIntoHeaders(t *testing.T) {
	a := start(t, endpoint(serve(t, mcpgo.NewStreamableHTTPServer(newLibrary())).URL))
	a.call("routed", `{"region":"eu"}`, `{"region":"eu"}eu`)
}

func TestPromptsAndResourcesOfAllServers(t *testing.T) {
	a := start(t, self("library")+"[[mcp.servers]]\n"+self("scripted")+"[[mcp.servers]]\nname = 'other'\n"+self("library"))
	prompts, err := a.clients.Prompts(t.Context())
	harness.Check(t, err)
	resources, err := a.clients.Resources(t.Context())
	harness.Check(t, err)
	if got := fmt.Sprint(prompts, resources); got != "[other/count(to, by?) s/count(to, by?)] [other note://today (today) s note://today (today)]" {
		t.Error(got)
	}
}

func TestWebSocketReconnects(t *testing.T) {
	handler := webSocketHandler(newLibrary())
	web := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "sesame" {
			http.Error(w, "no key", http.StatusForbidden)
			return
		}
		handler(w, r)
	}))
	start(t, webSocketEndpoint(web)).fails("echo", `{}`, "403", "no key")
	a := start(t, webSocketEndpoint(web)+"headers = { X-Key = 'sesame' }")
	a.fails("echo", `{"please":"hang up"}`, "may or may not have run")
	a.call("echo", `{}`)
}

func TestSilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	a := start(t, webSocketEndpoint(serve(t, webSocketHandler(newLibrary())))+"sse_read_timeout = 2")
	a.fails("echo", `{"please":"fall silent"}`, "sse_read_timeout")
	a.call("echo", `{}`)
}
