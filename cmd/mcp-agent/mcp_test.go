package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	mcpgo "github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

// weatherHandler is an outside server with a tool and a prompt.
func weatherHandler() http.Handler {
	s := mcpgo.NewMCPServer("weather", "1", mcpgo.WithInstructions("Temperatures are in Celsius."))
	s.AddTool(mcp.NewTool("today", mcp.WithReadOnlyHintAnnotation(true), mcp.WithString("city")),
		func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("Rain in " + request.GetString("city", "")), nil
		})
	s.AddPrompt(mcp.NewPrompt("pack", mcp.WithArgument("city")), func(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		text := mcp.NewTextContent("What should I pack for " + request.Params.Arguments["city"] + "?")
		return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, text)}), nil
	})
	return mcpgo.NewStreamableHTTPServer(s)
}

func outsideServer(t *testing.T, handler http.Handler) string {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return web.URL
}

func wantExit(t *testing.T, result harness.Result, code int, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, part) {
			t.Errorf("want exit %d and %q, got %s", code, part, result)
		}
	}
}

func TestMCPAddUseAndRemove(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "# mine\n"})
	f.Output("mcp", "add", "天气.cn", outsideServer(t, weatherHandler())+"/mcp?key=secret-key", "--header", "X-Key: secret-header")
	f.Output("mcp", "add", "--env", "Api_Key=secret-env", "--", "no-such-program", "--token", "secret-flag")
	listed := f.Output("mcp", "list", "--json")
	if servers := harness.Lines[struct{ Name, Transport string }](t, listed); strings.Contains(listed, "secret") ||
		fmt.Sprint(servers[4:]) != "[{fetch builtin} {天气.cn http} {no-such-program stdio}]" {
		t.Errorf("list: %s", listed)
	}

	f.Model.Answer(func(request harness.Request) harness.Reply {
		if request.Last().Role == "tool" {
			return harness.Say(request.Last().Content)
		}
		return harness.Use(request.Tools[len(request.Tools)-3], `{"city":"苏州"}`) // before list_prompts and get_prompt
	})
	wantExit(t, f.Run("ask", "Weather?"), 0, "Rain in 苏州", `"no-such-program" was not found`)
	if system := f.Model.Requests()[0].System(); !strings.Contains(system, "Celsius") {
		t.Errorf("the server's instructions are not in %q", system)
	}
	wantExit(t, f.Run("call", "no-such-program.any"), 1, "was not found")

	wantExit(t, f.Run("mcp", "add", "fetch", "other"), 2, "already")
	wantExit(t, f.Run("mcp", "add", "a", "npx", "-y", "b"), 2, "put -- before")
	wantExit(t, f.Run("mcp", "remove", "weather"), 2, "天气.cn")
	wantExit(t, f.Run("mcp", "login", "fetch"), 2, "not a remote server")
	f.Output("mcp", "remove", "天气.cn")
	if text := f.Read("mcp-agent.toml"); !strings.HasPrefix(text, "# mine\n") || strings.Contains(text, "secret-header") {
		t.Errorf("config: %s", text)
	}
}

func TestMCPImportMakesTheFirstConfig(t *testing.T) {
	f := harness.NewFolder(t, nil)
	harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
	pasted := "\uFEFF\"mcpServers\": {\r\n\"fetch\": {\"command\": \"uvx\", \"args\": [\"${UNSET_PACKAGE}\"], \"apiKey\": \"secret\",},\r\n}"
	result := f.Pipe(pasted, "mcp", "import", "-")
	wantExit(t, result, 0, "Added fetch-2", "apiKey has no meaning here", "UNSET_PACKAGE")
	if strings.Contains(result.Stderr, "secret") {
		t.Errorf("a secret shows: %s", result)
	}
	wantExit(t, f.Pipe(pasted, "mcp", "import", "-"), 0, filepath.Join(f.Home, ".mcp-agent", "mcp-agent.toml")+" already")
	wantExit(t, f.Run("tools"), 0, "filesystem.read_file")
	wantExit(t, f.Run("mcp", "import", "missing.json"), 2, "missing.json")
	wantExit(t, f.Pipe("{\n{", "mcp", "import", "-"), 2, "not valid JSON")
}

func TestMCPLoginWithoutABrowser(t *testing.T) {
	weather := weatherHandler()
	address := outsideServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token" && r.FormValue("code") == "granted" && r.FormValue("client_id") == "mine":
			fmt.Fprint(w, `{"access_token":"the-token"}`)
		case r.Header.Get("Authorization") == "Bearer the-token":
			weather.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": fmt.Sprintf("[[mcp.servers]]\nname = 'w'\nendpoint = '%s/mcp'\noauth = { client_id = 'mine', scopes = ['sky'] }", address),
	})
	wantExit(t, f.Run("call", "w.today"), 1, "mcp-agent mcp login w")
	login := harness.Start(t, f.Command("mcp", "login", "w", "--no-browser", "--port=0"))
	login.Expect("Paste that page's address")
	login.Expect("scope=sky")
	login.Type("http://127.0.0.1/callback?code=granted&" + regexp.MustCompile(`state=\w+`).FindString(login.Stderr.String()))
	wantExit(t, login.Wait(), 0, "Logged in to w")
	wantExit(t, f.Run("call", "w.today", `{"city":"Oslo"}`), 0, "Rain in Oslo")
}

func TestMCPPromptAsASlashCommand(t *testing.T) {
	f := harness.NewFolder(t, nil)
	f.Output("mcp", "add", "w", outsideServer(t, weatherHandler()))
	f.Output("tools") // so that the list is cached, and there from the start
	f.Model.Answer(func(request harness.Request) harness.Reply { return harness.Say("Asked: " + request.Last().Content) })
	console := f.Start()
	console.Type("/prompts")
	console.Expect("w/pack(city?)")
	console.Type("/prompts w/pack city=New York")
	console.Expect("What should I pack for New York?")
}

func TestMCPNotificationsBecomeEvents(t *testing.T) {
	everything := filepath.Join(harness.NeedNPM(t, "@modelcontextprotocol/server-everything"), "dist", "index.js")
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": fmt.Sprintf("[[mcp.servers]]\nname = 'all'\nendpoint = 'node'\nargs = [%q, 'stdio']\nevents = true\n", everything),
		"autopilot.js": `on('webhook.start', () => tools.all['toggle-subscriber-updates']())
			on('mcp.all.*', (event) => event.data.uri)`,
	})
	f.Start()
	f.WaitEvent(f.Post("start", `{}`), "done")
	harness.Eventually(t, "a handled resource update", func() bool {
		for _, event := range f.Events() {
			if event.Type == "mcp.all.resource_updated" && strings.Contains(string(event.Result), "demo://") {
				return true
			}
		}
		return false
	})
}
