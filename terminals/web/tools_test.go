package web_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

// greeter starts an MCP server, whose one tool tells the Authorization that it was called with.
func greeter(t *testing.T) string {
	greeter := server.NewMCPServer("greeter", "1")
	greeter.AddTool(mcp.NewTool("greet", mcp.WithString("name", mcp.Required())), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("Hello " + call.GetString("name", "") + " " + call.Header.Get("Authorization")), nil
	})
	listener := httptest.NewServer(server.NewStreamableHTTPServer(greeter))
	t.Cleanup(listener.Close)
	return listener.URL + "/mcp"
}

func TestServersAreAddedTriedSwitchedAndRemoved(t *testing.T) {
	t.Parallel()
	address := greeter(t)
	f := newWeb(t, "# my comment", nil)
	echoing(f)
	f.Start()
	b := open(t, f.URL, "#/tools")

	b.click("#add", "")
	b.write("[name=endpoint]", address)
	b.write("[name=name]", "byform")
	b.click("dialog summary", "")
	b.write("[name=headers]", "Authorization: Bearer typed-into-the-form")
	b.click("dialog .primary", "")
	b.click("[data-name=byform].ready summary", "1 tool")
	b.click("[data-name=greet] button", "Try")
	b.write("[name=args]", `{"name":"Ada"}`)
	b.click("dialog .primary", "")
	b.see(".outcome", "Hello Ada ***")
	b.click("dialog button", "Close")

	b.click("#import", "")
	b.write("[name=text]", `{"mcpServers": {"byjson": {"url": }}}`)
	b.click("dialog .primary", "")
	b.see("dialog .alert", "JSON")
	b.write("[name=text]", `{"mcpServers": {"byjson": {"url": "`+address+`",}}} // from a README`)
	b.click("dialog .primary", "")
	b.see(".imported [data-name=byjson]", "Added")
	b.click("dialog button", "Close")
	b.see("[data-name=byjson].ready", "greet")

	b.click("[data-name=fetch] .switch", "")
	b.see("[data-name=fetch]", "Off")
	b.click("[data-name=time] .switch", "")
	b.click("[data-name=time].off .switch", "")
	b.see("[data-name=time]", "Ready")
	b.click("[data-name=byform] [data-action=trash]", "")
	b.click("dialog .primary", "Remove")
	b.gone("[data-name=byform]")

	b.click(".sidebar nav a", "Chat")
	b.say("hi")
	b.conversation("hi", "re: hi")
	offered, saved := strings.Join(f.Model.Requests()[0].Tools, " "), f.Output("tools")
	for tool, want := range map[string]bool{"byjson.greet": true, "time.now": true, "byform.greet": false, "fetch.fetch_url": false} {
		if strings.Contains(offered, strings.Replace(tool, ".", "__", 1)) != want || strings.Contains(saved, tool) != want {
			t.Errorf("%s should be there: %v\nthe model got: %s\nthe next start has:\n%s", tool, want, offered, saved)
		}
	}
	if !strings.Contains(f.Read("mcp-agent.toml"), "# my comment") {
		t.Error("the config has lost its comment")
	}
}

func TestAServerThatWouldStopTheNextStartIsNotSaved(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	f.Start()
	before := f.Read("mcp-agent.toml")
	for endpoint, cause := range map[string]string{"git --no-such-flag": "no-such-flag", "run ${NOT_SET}": "NOT_SET", "": "endpoint"} {
		response := post(t, f, "servers/add", object{"endpoint": endpoint})
		if response.Status != http.StatusBadRequest || !strings.Contains(response.Body, cause) || f.Read("mcp-agent.toml") != before {
			t.Errorf("%q got %d %s, and the config is:\n%s", endpoint, response.Status, response.Body, f.Read("mcp-agent.toml"))
		}
	}
}

func TestADroppedPluginBecomesATool(t *testing.T) {
	t.Parallel()
	module := []byte("\x00asm\x01\x00\x00\x00" + // a WASI program that prints a line
		"\x01\x0c\x02\x60\x04\x7f\x7f\x7f\x7f\x01\x7f\x60\x00\x00" + // types
		"\x02\x23\x01\x16wasi_snapshot_preview1\x08fd_write\x00\x00" +
		"\x03\x02\x01\x01\x05\x03\x01\x00\x01" + // one function, one page of memory
		"\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x01" +
		"\x0a\x0f\x01\x0d\x00\x41\x01\x41\x00\x41\x01\x41\x20\x10\x00\x1a\x0b" + // fd_write(1, 0, 1, 32)
		"\x0b\x1d\x01\x00\x41\x00\x0b\x17\x08\x00\x00\x00\x0f\x00\x00\x00from the plugin")
	f := newWeb(t, "[plugins.hello]\ntools = ['time.now']", nil)
	f.Start()
	b := open(t, f.URL, "#/tools")

	b.drop("hello.wasm", module)
	b.see(".plugins [data-name=hello].ready", "tools: time.now")
	b.drop("hello.wasm", []byte("not a module"))
	b.see(".toasts .failed", "hello.wasm was not added")
	b.drop("time.wasm", module)
	b.see(".toasts .failed", "already a server named time")

	b.click("[data-name=hello] summary", "")
	b.click("[data-name=hello] button", "Try")
	b.click("dialog .primary", "")
	b.see(".outcome", "from the plugin")
	if files, _ := os.ReadDir(f.Path("plugins")); len(files) != 1 || f.Read("plugins/hello.wasm") != string(module) {
		t.Errorf("the plugins folder should hold only the first module: %v", files)
	}
}

func TestAServersFormIsFilledInInTheChat(t *testing.T) {
	t.Parallel()
	everything := filepath.Join(harness.NeedNPM(t, "@modelcontextprotocol/server-everything"), "dist", "index.js")
	f := newWeb(t, "[approval]\nmode = 'full-access'\n[[mcp.servers]]\nname = 'all'\ndefer = false\nendpoint = 'node'\nargs = ["+harness.JSON(everything)+", 'stdio']", nil)
	f.Model.Script(harness.Use("all__trigger-elicitation-request", `{}`), harness.Say("Thanks."))
	f.Start()
	b := open(t, f.URL, "#/tools")
	b.see("[data-name=all].ready", "trigger-elicitation-request")
	b.click(".sidebar nav a", "Chat")
	b.say("ask me")
	b.write(".approval [name=name]", "Ada")
	b.write(".approval [name=integer]", "7")
	b.click(".approval button", "Send")
	b.conversation("ask me", "Thanks.")
	b.gone(".approval")
	if result := f.Model.Requests()[1].Last().Content; !strings.Contains(result, `"name": "Ada"`) || !strings.Contains(result, `"integer": 7`) {
		t.Errorf("the server got: %s", result)
	}
}
