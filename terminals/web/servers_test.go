package web_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/oauthtest"
)

// once double-clicks a control, and wants exactly one request to that path of the API for it.
func (b *tab) once(selector, text, path string) {
	b.t.Helper()
	eval[bool](b, `window.sent = []; window.realFetch ??= fetch
		window.fetch = (address, options) => { sent.push(address.split('?')[0]); return realFetch.call(window, address, options) }; true`)
	b.doubleClick(selector, text)
	if sent := eval[[]string](b, `sent.filter((address) => address !== 'api/logins/state')`); len(sent) != 1 || sent[0] != "api/"+path {
		b.t.Errorf("a double click on %s with %q sent %q", selector, text, sent)
	}
}

// submit is once for the open dialog, which it waits to close.
func (b *tab) submit(path string) {
	b.t.Helper()
	b.once("dialog footer .primary", "", path)
	b.gone("dialog")
}

func wantTexts(t *testing.T, text string, held map[string]bool) {
	t.Helper()
	for part, want := range held {
		if strings.Contains(text, part) != want {
			t.Errorf("%q should be there: %v, in:\n%s", part, want, text)
		}
	}
}

func TestAServerIsEditedInTwoTabsAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	address := greeter(t)
	f := newWeb(t, `[[mcp.servers]]
name = "postgres"
endpoint = "`+address+`-typo"
denied_tools = ["drop_*"]
timeout = "7s"
[mcp.servers.env]
PGPASSWORD = "postgres"
DSN = "short"
`, nil)
	f.Start()
	b, other := open(t, f.URL, "#/tools"), open(t, f.URL, "#/tools")
	other.click("[data-name=postgres] [data-action=pencil]", "")
	other.write("[name=description]", "From the other tab")

	b.once("[data-name=postgres] [data-action=pencil]", "", "servers/open")
	shown := eval[string](b, `document.querySelector('[name=env]').value`)
	wantTexts(t, shown, map[string]bool{"DSN=***": true, "postgres": false, "short": false})
	b.write("[name=endpoint]", address)
	b.write("[name=env]", strings.Replace(shown, "DSN", "DATABASE", 1)+"\nexport A=\"b c\" # pasted\nB='${HOME}'")
	b.write("[name=headers]", `"Authorization": "Bearer from-some-json",`)
	b.submit("servers/edit")
	b.see("[data-name=postgres].ready", "denied_tools: drop_*")
	saved := f.Read("mcp-agent.toml")
	wantTexts(t, saved, map[string]bool{
		`env = { A = "b c", B = "${HOME}", DATABASE = "short", PGPASSWORD = "postgres" }`: true,
		`{ Authorization = "Bearer from-some-json" }`:                                     true, `timeout = "7s"`: true, "typo": false, "***": false,
	})

	other.click("dialog .primary", "")
	other.see("dialog .alert", "edited elsewhere")
	other.do(chromedp.Reload())
	other.once("[data-name=postgres] .switch", "", "servers/enable")
	b.see("[data-name=postgres]", "Off")
	b.click("[data-name=postgres] [data-action=trash]", "")
	b.see("dialog", "denied_tools: drop_*")
	b.submit("servers/remove")
	other.gone("[data-name=postgres]")
}

func TestARenameThatWouldEscapeARuleIsRefused(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "[approval]\ndeny = ['time.set_*']", nil)
	f.Start()
	for name, status := range map[string]int{"time": http.StatusBadRequest, "fetch": http.StatusOK} {
		form := harness.Lines[object](t, post(t, f, "servers/open", object{"name": name}).Body)[0]
		form["values"] = object{"name": name + "2"}
		if response := post(t, f, "servers/edit", form); response.Status != status {
			t.Errorf("renaming %s gave %v", name, response)
		}
	}
	wantTexts(t, f.Output("tools"), map[string]bool{"time.now": true, "fetch2.fetch_url": true})
}

func TestAnImportIsReportedAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	address := greeter(t)
	f := newWeb(t, "[[mcp.servers]]\nname = 'old'\nendpoint = '"+address+"/old'\ndenied_tools = ['drop_*']\n"+
		"[[mcp.servers]]\nname = 'same'\nendpoint = '"+address+"'\ndenied_tools = ['greet']\n# my comment", nil)
	f.Start()
	b := open(t, f.URL, "#/tools")
	b.click("#import", "")
	b.write("[name=text]", strings.ReplaceAll(`{"mcpServers": {"old": {"url": "URL"}, "same": {"url": "URL"}, "broken": {},
		"new": {"url": "URL", "apiKey": "a-secret-in-a-comment"}}}`, "URL", address))
	b.once("dialog .primary", "", "servers/import")
	for name, text := range map[string]string{"old": "Name taken", "same": "Already there", "broken": "has neither", "new": "Ignored: apiKey"} {
		b.see(".imported [data-name="+name+"]", text)
	}
	b.once("dialog button", "Update mine", "servers/import")
	b.see(".imported [data-name=old]", "Updated")
	b.write("[name=text]", `{"old": {"url": "`+address+`/other"}}`)
	b.click("dialog .primary", "")
	b.once("dialog button", "Keep both", "servers/import")
	b.see(".imported [data-name=old-2]", "another server is named old")
	b.click("dialog button", "Close")
	b.see(".servers [data-name=old]", "denied_tools: drop_*")

	post(t, f, "servers/enable", object{"name": "new", "on": false})
	post(t, f, "servers/remove", object{"name": "new"})
	wantTexts(t, f.Read("mcp-agent.toml"), map[string]bool{"a-secret-in-a-comment": false, "/old": false, "same-2": false, "# my comment": true})
}

func TestHealthIsTrueAndATryCanBeStopped(t *testing.T) {
	t.Parallel()
	var hung, cancelled atomic.Bool
	tools := server.NewMCPServer("slow", "1")
	tools.AddTool(mcp.NewTool("wait", mcp.WithBoolean("long")), func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if call.GetBool("long", false) {
			<-ctx.Done()
			cancelled.Store(true)
		}
		return mcp.NewToolResultText("the first result"), nil
	})
	handler := server.NewStreamableHTTPServer(tools)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hung.Load() {
			handler.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(listener.Close)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	f := newWeb(t, "[[mcp.servers]]\nname = 's'\nendpoint = '"+listener.URL+"'\n[[mcp.servers]]\nname = 'slow'\ntimeout = '10m'\nendpoint = '"+silent.URL+"'", nil)
	agent := f.Start()
	b := open(t, f.URL, "#/tools")

	b.click("[data-name=s].ready summary", "")
	b.click("[data-name=wait] button", "Try")
	b.once("dialog .primary", "", "tools/call")
	b.see(".outcome", "the first result")
	b.write("[name=args]", `{"long": true}`)
	b.click("dialog .primary", "")
	b.see(".outcome", "Running")
	wantTexts(t, eval[string](b, `document.querySelector('.outcome').textContent`), map[string]bool{"the first result": false})
	b.click(".outcome button", "Stop")
	b.see(".outcome", "Stopped")
	harness.Eventually(t, "the call to be cancelled", cancelled.Load)
	b.click("dialog button", "Close")

	hung.Store(true)
	b.see("[data-name=s]", "Not answering")
	b.once("[data-name=s] button", "Retry", "servers/retry")
	b.see("[data-name=s].starting", "1 tool") // its cached tools do not make it ready
	agent.Expect("slow to start")
	b.do(chromedp.Reload())
	b.see("[data-name=slow].starting", "Starting")
}

func TestAnOAuthServerIsAddedAndLoggedInTo(t *testing.T) {
	t.Parallel()
	tools := server.NewMCPServer("private", "1")
	tools.AddTool(mcp.NewTool("whoami"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("Ada"), nil
	})
	provider := oauthtest.New(t, server.NewStreamableHTTPServer(tools))
	provider.Set(func() { provider.Agreed = false })
	f := newWeb(t, "", nil)
	f.Start()
	b, visitor := open(t, f.URL, "#/tools"), newTab(t)
	b.click("#add", "")
	b.write("[name=endpoint]", provider.URL+"/mcp")
	b.write("[name=name]", "private")
	b.submit("servers/add")
	link := func() string {
		b.see("dialog .visit", "")
		return eval[string](b, `document.querySelector('.visit').href`)
	}

	b.once("[data-name=private].login button", "Log in", "servers/login")
	visitor.do(chromedp.Navigate(link()))
	b.see("dialog .alert", "access_denied")
	provider.Set(func() { provider.Agreed = true })
	b.click("dialog button", "Close")

	b.click("[data-name=private] button", "Log in")
	before := link()
	b.do(chromedp.Reload())
	b.click("[data-name=private] button", "Log in")
	if after := link(); after != before {
		t.Errorf("a reload began another login: %s after %s", after, before)
	}
	visitor.do(chromedp.Navigate(before))
	b.gone("dialog")
	b.see("[data-name=private].ready", "whoami")
	wantTexts(t, post(t, f, "tools/call", object{"name": "private.whoami"}).Body, map[string]bool{"Ada": true})
}
