package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	mcpgo "github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

var modelServer = flag.String("model.url", "", "base_url of a real server with all three APIs, such as llama-server")

// ordersHandler serves count tools, each with a union at its schema's root and a description of 1 KB.
func ordersHandler(count int) http.Handler {
	const schema = `{"oneOf":[{"properties":{"id":{"type":"integer"}},"required":["id"]},{"properties":{"name":{"type":"string"}},"required":["name"]}]}`
	s := mcpgo.NewMCPServer("orders", "1")
	for i := range count {
		tool := mcp.NewToolWithRawSchema(fmt.Sprint("find", i), strings.Repeat("Finds. ", 150), []byte(schema))
		tool.Annotations.ReadOnlyHint = new(true)
		s.AddTool(tool, func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(fmt.Sprint("order ", request.GetInt("id", 0))), nil
		})
	}
	return mcpgo.NewStreamableHTTPServer(s)
}

func TestEveryProviderAnswersWithATool(t *testing.T) {
	t.Parallel()
	for _, provider := range harness.Providers {
		t.Run(string(provider), func(t *testing.T) {
			f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fmt.Sprintf(
				"[llm]\napi = %q\nreasoning_effort = 'low'\nstream = true\n[[mcp.servers]]\nname = 'orders'\nendpoint = %q", provider.API(), outsideServer(t, ordersHandler(1)))})
			call := harness.Use("orders__find0", `{"id":7}`)
			call.Reasoning = "I should look."
			f.Model.Imitate(provider).Script(call)
			f.Model.Answer(func(request harness.Request) harness.Reply { return harness.Say(request.Last().Content) })
			mustEqual(t, "the answer", f.Output("ask", "Where is it?"), "order 7")
		})
	}
}

func TestACallWrittenAsTextGoesThroughTheGate(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"a.txt": "secret plans"})
	asText := func(tool, parameters string) harness.Reply {
		return harness.Say("<tool_call><function=filesystem__" + tool + "><parameter=path>a.txt</parameter>" + parameters + "</function></tool_call>")
	}
	f.Model.Answer(func(request harness.Request) harness.Reply { return harness.Say(request.Last().Content) })
	f.Model.Script(asText("read_file", ""))
	wantExit(t, f.Run("ask", "Read it."), 0, "secret plans")
	f.Model.Script(asText("write_file", "<parameter=content>gone</parameter>"))
	f.Run("ask", "Change it.")
	mustEqual(t, "the requests", len(f.Model.Requests()), 4)
	mustEqual(t, "the file", f.Read("a.txt"), "secret plans")
}

func TestAnEmptyAnswerIsAnError(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Model.Script(harness.Say(""), harness.Reply{Reasoning: "Hm."})
	wantExit(t, f.Run("ask", "Hello?"), 1, "gave an empty reply")
}

func TestAModelBehindTLS(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"chat", "responses", "anthropic"} {
		model, certificate := harness.NewTLSModel(t, harness.Say("Safely."))
		f := harness.NewFolder(t, harness.Files{"ca.pem": certificate, "mcp-agent.toml": fmt.Sprintf("[llm]\napi = %q\nstream = true", api)})
		f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+model.URL)
		refused := f.Run("ask", "Hello?")
		wantExit(t, refused, 1, "certificate", "SSL_CERT_FILE")
		if strings.Contains(refused.Stderr, "ollama") {
			t.Error(refused)
		}
		if runtime.GOOS == "linux" { // Only there does Go read the variable.
			f.Env = append(f.Env, "SSL_CERT_FILE="+f.Path("ca.pem"))
			mustEqual(t, "the answer", f.Output("ask", "Hello?"), "Safely.")
			mustEqual(t, "the protocol", model.Requests()[0].Proto, "HTTP/2.0")
		}
	}
}

func TestDoctorSendsTheRealTools(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Output("mcp", "add", "orders", outsideServer(t, ordersHandler(30)))
	f.Model.Imitate(harness.Mistral).Answer(func(harness.Request) harness.Reply { return harness.Use("ping", `{}`) })
	wantExit(t, f.Run("doctor"), 0, "can call tools")
	var sent []string
	for _, request := range f.Model.Requests() {
		sent = append(sent, request.Tools...)
		if len(request.Body) > 24<<10 {
			t.Errorf("a request of %d bytes", len(request.Body))
		}
	}
	if !slices.Contains(sent, "orders__find29") || !slices.Contains(sent, "filesystem__read_file") {
		t.Errorf("sent %q", sent)
	}

	f.Model.Answer(func(request harness.Request) harness.Reply {
		if i := slices.Index(request.Tools, "orders__find9"); i >= 0 {
			return harness.Reply{Status: http.StatusBadRequest, Text: fmt.Sprintf("tools.%d.input_schema: invalid", i)}
		}
		return harness.Use("ping", `{}`)
	})
	wantExit(t, f.Run("doctor"), 1, "the tool orders__find9")
}

func TestDoctorListsTheModelsWhenOursIsMissing(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[llm]\nmodel = 'qwen'"})
	f.Model.Script(harness.Reply{Status: http.StatusNotFound, Text: "model not found"})
	wantExit(t, f.Run("doctor"), 1, "The server has: qwen3.5")
}

// Each API continues the conversation of the others, so the server reads every kind of message that we write.
func TestARealServerAnswersEachAPI(t *testing.T) {
	if *modelServer == "" {
		t.Skip("needs -model.url")
	}
	f := harness.NewFolder(t, harness.Files{"a.txt": "The capital of France is Paris."})
	f.Write("mcp-agent.toml", "[prompt]\nsystem = 'Be brief.'")
	f.Model.Script(harness.Use("filesystem__read_file", `{"path":"a.txt"}`), harness.Say("Read."))
	f.Output("ask", "--session", "real", "Read a.txt.")
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+*modelServer)
	for _, api := range []string{"chat", "responses", "anthropic"} {
		for _, stream := range []bool{false, true} {
			f.Write("mcp-agent.toml", fmt.Sprintf("[prompt]\nsystem = 'Be brief.'\n[llm]\napi = %q\nstream = %t\nmax_tokens = 24\ntemperature = 0", api, stream))
			output := f.Output("ask", "--json", "--session", "real", "What is the capital of France?")
			t.Logf("%s, stream = %t: %s", api, stream, output)
			if !strings.Contains(output, "Paris") {
				t.Errorf("%s, stream = %t: %s", api, stream, output)
			}
		}
	}
}
