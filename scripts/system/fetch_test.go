package system

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/testdata/harness"
)

func TestErrNotSentIsForRequestsThatNeverLeft(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/redirect":
			w.Header().Set("Location", r.URL.RawQuery)
			w.WriteHeader(http.StatusTemporaryRedirect)
		case "/cut-body":
			w.Header().Set("Content-Length", "10")
		case "/cancel":
			cancel()
			<-r.Context().Done()
		default:
			panic(http.ErrAbortHandler)
		}
	})
	server, untrusted := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer server.Close()
	defer untrusted.Close()
	closed := fmt.Sprint("http://127.0.0.1:", harness.FreePort(t))
	open, onlyServer := guard.Network{Private: true}, guard.Hosts{server.Listener.Addr().String()}
	noSuchName := "http://" + strings.Repeat("a", 64) + ".invalid" // The resolver refuses so long a label by itself.

	for _, c := range []struct {
		name      string
		transport http.RoundTripper
		url       string
		notSent   bool
	}{
		{"a refused connection", open, closed, true},
		{"a failed lookup", open, noSuchName, true},
		{"a failed handshake", open, untrusted.URL, true},
		{"a malformed URL", open, "http://127.0.0.1:port", true},
		{"another scheme", open, "ftp://127.0.0.1", true},
		{"no host", open, "http:///path", true},
		{"a host that is not granted", guard.Network{}, server.URL, true},
		{"a private address", guard.Network{Public: true}, server.URL, true},
		{"a script without a grant", router{&Host{}}, server.URL, true},
		{"a dropped connection", open, server.URL, false},
		{"a cut body", open, server.URL + "/cut-body", false},
		{"a redirect to a closed port", open, server.URL + "/redirect?" + closed, false},
		{"a redirect to a malformed URL", open, server.URL + "/redirect?http://127.0.0.1:port", false},
		{"a redirect that the guard refuses", guard.Network{Hosts: onlyServer}, server.URL + "/redirect?" + closed, false},
		{"a redirect beyond a script's grant", router{&Host{Hosts: onlyServer}}, server.URL + "/redirect?" + closed, false},
		{"cancelled while the server works", open, server.URL + "/cancel", false},
		{"cancelled beforehand", open, closed, true},
	} {
		_, err := Fetch(ctx, c.transport, fmt.Appendf(nil, `["POST", %q, {}]`, c.url))
		if err == nil || errors.Is(err, guard.ErrNotSent) != c.notSent {
			t.Errorf("%s: got %v, want an error for which ErrNotSent is %v", c.name, err, c.notSent)
		}
	}
}
