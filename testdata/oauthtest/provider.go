// Package oauthtest has a fake OAuth provider on loopback.
package oauthtest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Provider is an authorization server in front of an MCP server. Each refresh token is good for one use.
type Provider struct {
	URL  string
	next http.Handler

	mu         sync.Mutex
	generation int // of the tokens that it accepts
	challenge  string
	// These are read and changed inside Set.
	Expired, Down      bool
	Revoked, Agreed    bool
	Scope, Resource    string
	Refreshes, Granted int
	// Metadata is more members of the authorization server's, each with its comma.
	Metadata string
}

// New starts a provider whose user agrees to everything. The MCP server is at URL/mcp.
func New(t *testing.T, next http.Handler) *Provider {
	p := &Provider{next: next, Agreed: true}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.URL = server.URL
	p.Resource = p.URL + "/mcp"
	return p
}

// Set runs change between requests.
func (p *Provider) Set(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	admitted := false
	p.Set(func() { admitted = p.screen(w, r) })
	if admitted {
		p.next.ServeHTTP(w, r)
	}
}

func (p *Provider) screen(w http.ResponseWriter, r *http.Request) bool {
	switch r.URL.Path {
	case "/resource":
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q],"scopes_supported":["read"]}`, p.Resource, p.URL)
	case "/.well-known/oauth-authorization-server":
		fmt.Fprintf(w, `{%[2]s"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize?tenant=a","token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register"}`, p.URL, p.Metadata)
	case "/register":
		fmt.Fprint(w, `{"client_id":"registered"}`)
	case "/authorize":
		outcome := "error=access_denied"
		if p.Agreed && r.FormValue("tenant") == "a" {
			outcome, p.Scope, p.challenge = "code=c", r.FormValue("scope"), r.FormValue("code_challenge")
		}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+outcome+"&state="+r.FormValue("state"), http.StatusFound)
	case "/token":
		p.grant(w, r)
	default:
		return p.admit(w, r)
	}
	return false
}

func (p *Provider) grant(w http.ResponseWriter, r *http.Request) {
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	switch {
	case p.Down:
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case base64.RawURLEncoding.EncodeToString(proof[:]) == p.challenge:
		p.Granted++
	case r.FormValue("refresh_token") == fmt.Sprint("refresh-", p.generation) && r.FormValue("client_id") == "registered" && !p.Revoked:
		p.Refreshes++
	default:
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	p.generation, p.Expired, p.Revoked = p.generation+1, false, false
	fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"bearer"}`, p.generation)
}

func (p *Provider) admit(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", p.generation) || p.Expired:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/resource"`, p.URL))
		w.WriteHeader(http.StatusUnauthorized)
	case r.Header.Get("Mcp-Name") == "grow" && !strings.Contains(p.Scope, "write"):
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
		w.WriteHeader(http.StatusForbidden)
	default:
		return true
	}
	return false
}
