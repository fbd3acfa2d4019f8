package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

const soakLanes = 8

// soakPolicy takes its version, which the hook tells.
const soakPolicy = `
const add = (key) => state.set(key, (state.get(key) ?? 0) + 1)
const insist = async (call) => { for (let tries = 1; ; tries++) try { return await call() } catch (error) { if (tries === 20) throw error } }

on('webhook.order', { key: 'data.lane' }, async ({ data }) => {
  if (data.number %% 10 === 1) await insist(() => tools.remote.look(data))
  if (data.number %% 10 === 2) await insist(() => tools.local.look(data))
  if (data.number %% 25 === 0) {
    send('note on order ' + data.number + ': ' + await agent.run('Comment on this order.', { data }), { to: 'console' })
    add('notes')
  }
  if (data.turn === (state.get('lane' + data.lane) ?? 0)) add('inOrder')
  add('lane' + data.lane)
  add('orders')
  emit('receipt', {}, { delay: 0.1 })
})
on('receipt', { batch: 0.2 }, (events) => events.forEach(() => add('receipts')))
on('webhook.report', () => Object.fromEntries(state.keys().map((key) => [key, state.get(key)])))
every('2s', () => add('ticks'))
hook('beforeTool', (call) => (call.name === 'filesystem.delete_file' ? { deny: 'no' } : undefined))
hook('afterTool', (call) => (call.name === 'time.now' ? { text: 'policy %d.' } : undefined))
`

// soakConfig takes the remote server's address, the local server's program, and the web terminal's port and token.
const soakConfig = `
[llm]
stream = true
retry_count = -1
timeout = 10
auto_compact_threshold = 16384
[policy]
daily_tokens = 1_000_000_000
hourly_sends = 1_000_000
[[mcp.servers]]
name = "remote"
endpoint = %q
[[mcp.servers]]
name = "local"
endpoint = "'%s' -test.run=^TestSoakServer$"
env.SOAK_SERVER = "1"
[[mcp.servers]]
endpoint = "nodejs --memory=64"
[[mcp.servers]]
endpoint = "time"
[[mcp.servers]]
endpoint = "filesystem"
[[terminals]]
type = "console"
[[terminals]]
type = "web"
port = %d
token = %q
`

// A soakWorld is an agent with a model and two MCP servers that keep failing.
type soakWorld struct {
	t       *testing.T
	f       *harness.Folder
	agent   *harness.Process
	webPort int

	modelRequests, serverCalls atomic.Int64
}

func newSoakWorld(t *testing.T) *soakWorld {
	w := &soakWorld{t: t, webPort: harness.FreePort(t)}
	self, err := os.Executable()
	harness.Check(t, err)
	files := libraryFiles(t, fmt.Sprintf(soakConfig, w.startRemoteServer(), self, w.webPort, harness.Token))
	files["autopilot.js"], files["plugins/swapped.wasm"] = fmt.Sprintf(soakPolicy, -1), string(swappedPlugin(-1))
	files["notes.txt"] = strings.Repeat("a line of notes\n", 50)
	w.f = harness.NewAutopilot(t, files)
	w.f.Model.Answer(w.answer)
	w.agent = w.f.Start()
	w.agent.Until("the plugins", func() bool {
		metrics := w.metrics()
		return metrics[`server_up{server="lib"}`]+metrics[`server_up{server="swapped"}`] == 2
	})
	return w
}

// answer plays the model. A chat's turn is one tool call and then words; one request in twelve fails.
func (w *soakWorld) answer(request harness.Request) harness.Reply {
	number := w.modelRequests.Add(1)
	switch {
	case number%500 == 499:
		<-request.Gone
	case number%36 == 11:
		return harness.Reply{Status: http.StatusServiceUnavailable, Text: "overloaded"}
	case number%36 == 23:
		return harness.Reply{Status: http.StatusTooManyRequests, Text: "slow down"}
	case number%36 == 35:
		panic(http.ErrAbortHandler)
	}
	if len(request.Tools) == 0 {
		return harness.Say("A few words.")
	}
	if request.Last().Role == "user" {
		uses := []harness.Reply{
			harness.Use("nodejs__run", `{"code": "(await tools.filesystem.read_file({path: 'notes.txt'})).length"}`),
			harness.Use("remote__look", `{}`), harness.Use("local__look", `{}`), harness.Use("swapped__version", `{"input": ""}`),
			harness.Use("lib__echo", `{"text": "hello"}`), harness.Use("filesystem__read_file", `{"path": "notes.txt"}`),
			harness.Use("filesystem__delete_file", `{"path": "notes.txt"}`),
		}
		return uses[int(number)%len(uses)]
	}
	question := soakQuestion.FindAllString(request.Body, -1)
	return harness.Say(strings.Repeat("Some **words**. ", 20) + "Answered " + question[len(question)-1])
}

func lookServer(look func()) *server.MCPServer {
	mcpServer := server.NewMCPServer("flaky", "1")
	mcpServer.AddTool(mcp.NewTool("look", mcp.WithReadOnlyHintAnnotation(true)), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		look()
		return mcp.NewToolResultText("all is well"), nil
	})
	return mcpServer
}

// startRemoteServer returns the address of a server that now and then fails, hangs up or forgets the session.
func (w *soakWorld) startRemoteServer() string {
	var requests atomic.Int64
	working := server.NewStreamableHTTPServer(lookServer(func() { w.serverCalls.Add(1) }))
	listener := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		switch requests.Add(1) % 30 {
		case 9:
			http.Error(response, "out of order", http.StatusBadGateway)
		case 19:
			panic(http.ErrAbortHandler)
		case 29:
			http.NotFound(response, request)
		default:
			working.ServeHTTP(response, request)
		}
	}))
	w.t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return listener.URL
}

// TestSoakServer is the soak's stdio server, which dies in the middle of a call every few seconds.
func TestSoakServer(t *testing.T) {
	if os.Getenv("SOAK_SERVER") == "" {
		t.Skip("runs as a child of the soak's agent")
	}
	end := time.Now().Add(4 * time.Second)
	var calls atomic.Int64
	harness.Check(t, server.ServeStdio(lookServer(func() {
		if calls.Add(1) > 3 && time.Now().After(end) {
			os.Exit(1)
		}
	})))
}
