package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"mcp-agent/testdata/harness"
)

// startTLSServer starts a server that the folder's commands trust. Only on Linux does Go read SSL_CERT_FILE.
func startTLSServer(t *testing.T, f *harness.Folder, http2 bool, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = http2
	server.StartTLS()
	t.Cleanup(server.Close)
	f.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	f.Env = append(f.Env, "SSL_CERT_FILE="+f.Path("ca.pem"))
	return server
}

func TestHTTP2IsUsedWhereAServerOffersIt(t *testing.T) {
	t.Parallel()
	for protocol, http2 := range map[string]bool{"HTTP/2.0": true, "HTTP/1.1": false} {
		f := harness.NewFolder(t, nil)
		model, err := url.Parse(f.Model.URL)
		harness.Check(t, err)
		toModel := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: model.Scheme, Host: model.Host})
		server := startTLSServer(t, f, http2, func(w http.ResponseWriter, r *http.Request) {
			if r.Proto != protocol {
				t.Errorf("%s came by %s, want %s", r.URL.Path, r.Proto, protocol)
			}
			if r.URL.Path == "/echo" {
				body, _ := io.ReadAll(r.Body)
				w.Write(body)
			} else {
				toModel.ServeHTTP(w, r)
			}
		})
		f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+server.URL+model.Path)
		f.Model.Script(harness.Say("Hello."))
		mustEqual(t, "the model's answer", f.Output("ask", "Hello?"), "Hello.")

		script := fmt.Sprintf(`console.log(await (await fetch('%s/echo', { method: 'POST', body: 'sent', headers: { connection: 'keep-alive' } })).text())`, server.URL)
		mustEqual(t, "the fetched text", f.Output("js", "--allow-host=127.0.0.1", "-e", script), "sent")
	}
}
