package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
)

// sessionServer is a Streamable HTTP server of an older revision.
type sessionServer struct {
	session     atomic.Int64
	staleStatus int
	requests    record
}

func (s *sessionServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m rpcMessage
	_ = json.NewDecoder(r.Body).Decode(&m)
	current := fmt.Sprint(s.session.Load())
	switch {
	case r.Method == http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case m.Method != "initialize" && r.Header.Get("Mcp-Session-Id") != current:
		w.WriteHeader(s.staleStatus)
		fmt.Fprint(w, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"Bad Request: No valid session ID provided"},"id":null}`)
		return
	}
	s.requests.add(strings.Join([]string{r.Method, m.Method, m.Params.Name, r.Header.Get("X-Key")}, " "))
	result := `{"content":[{"type":"text","text":"session ` + current + `"}]}`
	switch {
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
		return
	case m.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", current)
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`
	case m.Method == "tools/list":
		result = `{"tools":[{"name":"which"},{"name":"silent"},{"name":"cut"},{"name":"gateway"}]}`
	case m.Params.Name == "silent":
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return
	case m.Params.Name == "cut":
		panic(http.ErrAbortHandler)
	case m.Params.Name == "gateway":
		http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result)
}

func TestStaleSessionIsRenewed(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		s := &sessionServer{staleStatus: status}
		a := start(t, endpoint(serve(t, s).URL))
		a.call("which", `{}`, "session 0")
		s.session.Add(1)
		a.call("which", `{}`, "session 1")
		if calls := s.requests.count("tools/call"); calls != 2 {
			t.Errorf("%d: %d calls ran, want 2", status, calls)
		}
	}
}

func TestCallThatMayHaveRunIsNotRepeated(t *testing.T) {
	s := &sessionServer{staleStatus: http.StatusBadRequest}
	a := start(t, endpoint(serve(t, s).URL)+"sse_read_timeout = 1")
	a.fails("cut", `{}`, "may or may not have run")
	a.fails("gateway", `{}`, "may or may not have run", "502")
	a.fails("silent", `{}`, "may or may not have run", "sse_read_timeout")
	a.call("which", `{}`)
	if calls := s.requests.count("tools/call"); calls != 4 {
		t.Errorf("%d calls ran, want 4", calls)
	}
}

func TestHeadersGoWithEveryRequest(t *testing.T) {
	s := &sessionServer{staleStatus: http.StatusBadRequest}
	a := start(t, endpoint(serve(t, s).URL)+"headers = { X-Key = 'sesame' }")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		s.requests.await(t, "silent")
		cancel()
	}()
	a.try(ctx, "silent", `{}`)
	s.requests.await(t, "notifications/cancelled")
	a.clients.Close()
	s.requests.await(t, "DELETE")
	if all := s.requests.all(); s.requests.count("sesame") != len(all) {
		t.Errorf("requests: %q", all)
	}
}

func TestHTTPFailuresAreExplainedWithoutSecrets(t *testing.T) {
	var elsewhere record
	other := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { elsewhere.add(r.Method) }))
	status := func(code int) string {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "no use: "+r.URL.RawQuery, code)
		})).URL
	}
	sseElsewhere := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\r\ndata: %s/messages\r\n\r\n", other.URL)
	}))
	for address, want := range map[string]string{
		fmt.Sprint("http://127.0.0.1:", harness.FreePort(t)):                        "that it is running",
		fmt.Sprint("ws://127.0.0.1:", harness.FreePort(t)):                          "that it is running",
		status(http.StatusNotFound):                                                 "check the path",
		status(http.StatusForbidden):                                                "check the credentials",
		status(http.StatusUnauthorized):                                             "mcp-agent mcp login s",
		status(http.StatusInternalServerError):                                      "HTTP 500",
		"sse " + status(http.StatusOK):                                              "no SSE stream",
		"sse " + sseElsewhere.URL:                                                   "another host",
		serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect)).URL: "redirects to " + other.URL,
	} {
		text := start(t, endpoint(address+"/hidden-path?key=hidden-key")).fails("any", `{}`, want)
		if strings.Contains(text, "hidden") {
			t.Errorf("a secret shows: %s", text)
		}
	}
	if got := elsewhere.all(); len(got) > 0 {
		t.Errorf("another host got %q", got)
	}
}

func TestServerThatAnswersAnyRequestIsListenedTo(t *testing.T) {
	t.Parallel()
	var streams record
	legacy := &sessionServer{}
	start(t, endpoint(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			streams.add("session " + r.Header.Get("Mcp-Session-Id") + ".")
		}
		if r.Header.Get("Mcp-Method") != "server/discover" {
			legacy.ServeHTTP(w, r)
			return
		}
		var probe rpcMessage
		_ = json.NewDecoder(r.Body).Decode(&probe)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{}}`, probe.ID)
	})).URL))
	streams.await(t, "session 0.")
}
