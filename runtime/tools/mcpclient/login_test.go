package mcpclient

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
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
)

// provider is an authorization server in front of an MCP server. Each refresh token is good for one use.
type provider struct {
	url  string
	next http.Handler

	mu                 sync.Mutex
	generation         int // of the tokens that it accepts
	expired, down      bool
	revoked, agreed    bool
	scope, challenge   string
	resource           string
	refreshes, granted int
}

func newProvider(t *testing.T, next http.Handler) *provider {
	p := &provider{next: next, agreed: true}
	p.url = serve(t, p).URL
	p.resource = p.url + "/mcp"
	return p
}

func (p *provider) set(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	admitted := false
	p.set(func() { admitted = p.screen(w, r) })
	if admitted {
		p.next.ServeHTTP(w, r)
	}
}

func (p *provider) screen(w http.ResponseWriter, r *http.Request) bool {
	switch r.URL.Path {
	case "/resource":
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q],"scopes_supported":["read"]}`, p.resource, p.url)
	case "/.well-known/oauth-authorization-server":
		fmt.Fprintf(w, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize?tenant=a","token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register"}`, p.url)
	case "/register":
		fmt.Fprint(w, `{"client_id":"registered"}`)
	case "/authorize":
		outcome := "error=access_denied"
		if p.agreed && r.FormValue("tenant") == "a" {
			outcome, p.scope, p.challenge = "code=c", r.FormValue("scope"), r.FormValue("code_challenge")
		}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+outcome+"&state="+r.FormValue("state"), http.StatusFound)
	case "/token":
		p.grant(w, r)
	default:
		return p.admit(w, r)
	}
	return false
}

func (p *provider) grant(w http.ResponseWriter, r *http.Request) {
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	switch {
	case p.down:
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case base64.RawURLEncoding.EncodeToString(proof[:]) == p.challenge:
		p.granted++
	case r.FormValue("refresh_token") == fmt.Sprint("refresh-", p.generation) && r.FormValue("client_id") == "registered" && !p.revoked:
		p.refreshes++
	default:
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	p.generation, p.expired, p.revoked = p.generation+1, false, false
	fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"bearer"}`, p.generation)
}

func (p *provider) admit(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", p.generation) || p.expired:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/resource"`, p.url))
		w.WriteHeader(http.StatusUnauthorized)
	case r.Header.Get("Mcp-Name") == "grow" && !strings.Contains(p.scope, "write"):
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
		w.WriteHeader(http.StatusForbidden)
	default:
		return true
	}
	return false
}

func (a *agent) login(user oauth.User) error {
	ctx, cancel := context.WithTimeout(a.t.Context(), harness.Patience)
	defer cancel()
	return Login(ctx, a.settings[0], a.options, user)
}

func loggedIn(t *testing.T) (*provider, *agent) {
	p := newProvider(t, mcpgo.NewStreamableHTTPServer(newLibrary()))
	a := newAgent(t, endpoint(p.url+"/mcp"))
	harness.Check(t, a.login(oauth.User{Visit: browse}))
	return p, a.start()
}

func TestRunningAgentPicksUpALogin(t *testing.T) {
	t.Parallel()
	p := newProvider(t, webSocketHandler(newLibrary()))
	a := start(t, endpoint("ws"+strings.TrimPrefix(p.url, "http")+"/mcp"))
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
	p.set(func() { p.expired = true })
	var calls sync.WaitGroup
	for _, each := range []*agent{a, second, a, second, a, second} {
		calls.Go(func() { contains(t, each.try(t.Context(), "echo", `{"n":1}`).Text, `{"n":1}`) })
	}
	calls.Wait()
	p.set(func() {
		if p.refreshes != 1 {
			t.Errorf("%d refreshes, want 1", p.refreshes)
		}
	})
}

func TestOnlyARevokedLoginIsForgotten(t *testing.T) {
	p, a := loggedIn(t)
	p.set(func() { p.expired, p.down = true, true })
	if text := a.fails("echo", `{}`, "could not be renewed"); strings.Contains(text, "may or may not") {
		t.Errorf("a call that was turned away is in doubt: %s", text)
	}
	p.set(func() { p.down = false })
	a.call("echo", `{}`)
	p.set(func() { p.expired, p.revoked = true, true })
	a.fails("echo", `{}`, "needs a login")
}

func TestScopeStepUp(t *testing.T) {
	p, a := loggedIn(t)
	a.fails("grow", `{}`, "more access (write)", "mcp login s")
	p.set(func() { p.agreed = false })
	contains(t, fmt.Sprint(a.login(oauth.User{Visit: browse})), "access_denied")
	a.call("echo", `{}`) // the earlier login stands

	p.set(func() { p.agreed = true })
	harness.Check(t, a.login(oauth.User{Visit: browse}))
	a.call("grow", `{}`)
	p.set(func() { contains(t, p.scope, "read write") })
}

func TestLoginFromAnotherMachine(t *testing.T) {
	p := newProvider(t, mcpgo.NewStreamableHTTPServer(newLibrary()))
	a := newAgent(t, endpoint(p.url+"/mcp"))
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
	p := newProvider(t, nil)
	p.resource = p.url + "/mcp-of-the-bank"
	contains(t, fmt.Sprint(newAgent(t, endpoint(p.url+"/mcp")).login(oauth.User{Visit: browse})), "metadata is for")
	if p.granted > 0 {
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
