package mcpclient

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/server"

	"mcp-agent/runtime/tools/mcpclient/oauth"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/oauthtest"
)

// answering serves a server whose answer gives the "result" or "error" member for each request after the handshake.
func answering(t *testing.T, answer func(method string, cursor *string) string) *agent {
	return start(t, endpoint(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor *string }
		}
		if json.NewDecoder(r.Body).Decode(&m) != nil || m.ID == nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		member := `"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		if m.Method != "server/discover" {
			member = answer(m.Method, m.Params.Cursor)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, member)
	})).URL))
}

func TestEmptyCursor(t *testing.T) {
	const firstPage = `"result":{"tools":[{"name":"a"}],"nextCursor":"2"}`
	for name, c := range map[string]struct{ afterEmpty, want string }{
		"is followed":         {`"result":{"tools":[{"name":"c"}],"nextCursor":null}`, "a b c"},
		"begins again":        {firstPage, "a b"},
		"is refused":          {`"error":{"code":-32602,"message":"bad cursor"}`, "a b"},
		"is given every time": {`"result":{"tools":[],"nextCursor":""}`, "a b"},
	} {
		a := answering(t, func(_ string, cursor *string) string {
			switch {
			case cursor == nil:
				return firstPage
			case *cursor == "2":
				return `"result":{"tools":[{"name":"b"}],"nextCursor":""}`
			}
			return c.afterEmpty
		})
		var got []string
		for _, tool := range a.hub.Catalog().Servers[0].Tools {
			got = append(got, tool.Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("where it %s, the tools are %v (%v)", name, got, a.health())
		}
	}
}

func TestToolThatNeedsSampling(t *testing.T) {
	a := answering(t, func(method string, _ *string) string {
		if method == "tools/list" {
			return `"result":{"tools":[{"name":"muse"}]}`
		}
		return `"result":{"resultType":"input_required","inputRequests":{"":{"method":"sampling/createMessage","params":{"messages":[],"maxTokens":9}}}}`
	})
	if text := a.fails("muse", `{}`, "needs sampling"); strings.Contains(text, `""`) || strings.Contains(text, "may or may not") {
		t.Errorf("the error is not plain: %s", text)
	}
}

func TestOfflineAccessIsAskedForWhereItIsListed(t *testing.T) {
	for listed, want := range map[string]string{`"read","offline_access"`: "offline_access read", `"read"`: "read"} {
		p := oauthtest.New(t, mcpgo.NewStreamableHTTPServer(newLibrary()))
		p.Set(func() { p.Metadata = `"scopes_supported":[` + listed + `],` })
		harness.Check(t, newAgent(t, endpoint(p.URL+"/mcp")).login(oauth.User{Visit: browse}))
		p.Set(func() {
			if p.Scope != want {
				t.Errorf("with %s listed, the scope was %q", listed, p.Scope)
			}
		})
	}
}
