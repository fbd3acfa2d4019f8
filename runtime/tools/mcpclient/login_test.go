package mcpclient

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/server"

	"mcp-agent/runtime/tools/mcpclient/oauth"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/oauthtest"
)

func (a *agent) login(user oauth.User) error {
	ctx, cancel := context.WithTimeout(a.t.Context(), harness.Patience)
	defer cancel()
	return Login(ctx, a.settings[0], a.options, user)
}

func loggedIn(t *testing.T) (*oauthtest.Provider, *agent) {
	p := oauthtest.New(t, mcpgo.NewStreamableHTTPServer(newLibrary()))
	a := newAgent(t, endpoint(p.URL+"/mcp"))
	harness.Check(t, a.login(oauth.User{Visit: browse}))
	return p, a.start()
}

func TestRunningAgentPicksUpALogin(t *testing.T) {
	t.Parallel()
	p := oauthtest.New(t, webSocketHandler(newLibrary()))
	a := start(t, endpoint("ws"+strings.TrimPrefix(p.URL, "http")+"/mcp"))
	a.fails("echo", `{}`, "mcp-agent mcp login s")
	harness.Check(t, a.login(oauth.User{Visit: browse}))
	harness.Eventually(t, "the tools", func() bool { return a.has("echo") })
	a.call("echo", `{}`)

	files, _ := filepath.Glob(filepath.Join(a.options.StateDir, "oauth", "*.json"))
	if info, err := os.Stat(files[0]); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the tokens' file: %v, %v", info.Mode(), err)
	}
}

func TestTokenIsRefreshedOnceForAllWhoNeedIt(t *testing.T) {
	p, a := loggedIn(t)
	second := (&agent{t: t, settings: a.settings, options: a.options, caller: a.caller}).start()
	p.Set(func() { p.Expired = true })
	var calls sync.WaitGroup
	for _, each := range []*agent{a, second, a, second, a, second} {
		calls.Go(func() { contains(t, each.try(t.Context(), "echo", `{"n":1}`).Text, `{"n":1}`) })
	}
	calls.Wait()
	p.Set(func() {
		if p.Refreshes != 1 {
			t.Errorf("%d refreshes, want 1", p.Refreshes)
		}
	})
}

func TestOnlyARevokedLoginIsForgotten(t *testing.T) {
	p, a := loggedIn(t)
	p.Set(func() { p.Expired, p.Down = true, true })
	if text := a.fails("echo", `{}`, "could not be renewed"); strings.Contains(text, "may or may not") {
		t.Errorf("a call that was turned away is in doubt: %s", text)
	}
	p.Set(func() { p.Down = false })
	a.call("echo", `{}`)
	p.Set(func() { p.Expired, p.Revoked = true, true })
	a.fails("echo", `{}`, "needs a login")
}

func TestScopeStepUp(t *testing.T) {
	p, a := loggedIn(t)
	a.fails("grow", `{}`, "more access (write)", "mcp login s")
	p.Set(func() { p.Agreed = false })
	contains(t, fmt.Sprint(a.login(oauth.User{Visit: browse})), "access_denied")
	a.call("echo", `{}`) // the earlier login stands

	p.Set(func() { p.Agreed = true })
	harness.Check(t, a.login(oauth.User{Visit: browse}))
	a.call("grow", `{}`)
	p.Set(func() { contains(t, p.Scope, "read write") })
}

func TestLoginFromAnotherMachine(t *testing.T) {
	p := oauthtest.New(t, mcpgo.NewStreamableHTTPServer(newLibrary()))
	a := newAgent(t, endpoint(p.URL+"/mcp"))
	pasted := make(chan string, 1)
	visit := func(address string) {
		// This browser cannot follow the redirect, and a stranger's visit to its address changes nothing.
		request, _ := http.NewRequest(http.MethodGet, address, nil)
		response, err := http.DefaultTransport.RoundTrip(request)
		harness.Check(t, err)
		_ = response.Body.Close()
		final, _ := url.Parse(response.Header.Get("Location"))
		browse("http://" + final.Host + "/callback?code=forged&state=guessed")
		pasted <- " " + final.String() + "\r"
	}
	harness.Check(t, a.login(oauth.User{Visit: visit, Pasted: pasted}))
	a.start().call("echo", `{}`)

	pasted <- "http://127.0.0.1/callback?code=c&state=old"
	contains(t, fmt.Sprint(a.login(oauth.User{Visit: func(string) {}, Pasted: pasted})), "not the address")
}

func TestNoLoginForAnotherResource(t *testing.T) {
	p := oauthtest.New(t, nil)
	p.Resource = p.URL + "/mcp-of-the-bank"
	contains(t, fmt.Sprint(newAgent(t, endpoint(p.URL+"/mcp")).login(oauth.User{Visit: browse})), "metadata is for")
	if p.Granted > 0 {
		t.Error("a token was granted")
	}
}

func TestStatelessServerThatWantsALogin(t *testing.T) {
	web := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "" {
			http.Error(w, "the older handshake is not supported", http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	start(t, endpoint(web.URL)).fails("echo", `{}`, "needs a login")
}
