package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/testdata/harness"
)

// One call to a stdio server through the gate, beside the same call by a bare mcp-go client.
func BenchmarkStdioCall(b *testing.B) {
	program := harness.Program(b, "cmd/bench/floor/echo")
	for _, row := range []struct{ bytes, calls int }{{100, 200}, {1 << 20, 2}} {
		b.Run(fmt.Sprint(row.bytes, "B"), func(b *testing.B) {
			text := strings.Repeat("x", row.bytes)
			args := json.RawMessage(`{"text":"` + text + `"}`)
			mean := func(call func(json.RawMessage) string) func() time.Duration {
				return func() time.Duration {
					start := time.Now()
					for range row.calls {
						if got := call(args); got != text {
							b.Fatalf("got %.200q", got)
						}
					}
					return time.Since(start) / time.Duration(row.calls)
				}
			}
			compare(b, mean(callThroughHub(b, program)), contender{"mcp-go", mean(callWithBareClient(b, program))})
		})
	}
}

func callThroughHub(b *testing.B, program string) func(json.RawMessage) string {
	f := harness.NewFolder(b, harness.Files{config.FileName: fmt.Sprintf("[[mcp.servers]]\nname = 's'\nendpoint = %q", new(config.Config).QuoteProgram(program))})
	cfg, err := config.Load(config.Options{File: f.Path(config.FileName)})
	harness.Check(b, err)
	hub := tools.NewHub(tools.Rules{}, nil)
	b.Cleanup(mcpclient.Start(hub, cfg.Servers, mcpclient.Options{Fresh: true}).Close)
	// As in a turn, the caller follows progress. As in a script, it takes the result whole.
	ctx := tools.WithResultLimit(b.Context(), tools.ScriptResultLimit)
	return func(args json.RawMessage) string {
		result, err := hub.CallWith(ctx, "s.echo", args, tools.Callbacks{OnProgress: func(string) {}})
		harness.Check(b, err)
		return result.Text
	}
}

func callWithBareClient(b *testing.B, program string) func(json.RawMessage) string {
	bare, err := client.NewStdioMCPClient(program, nil)
	harness.Check(b, err)
	b.Cleanup(func() { _ = bare.Close() })
	_, err = bare.Initialize(b.Context(), mcp.InitializeRequest{})
	harness.Check(b, err)
	return func(args json.RawMessage) string {
		result, err := bare.CallTool(b.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "echo", Arguments: args}})
		harness.Check(b, err)
		return mcp.GetTextFromContent(result.Content[0])
	}
}
