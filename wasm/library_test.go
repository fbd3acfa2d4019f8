package wasm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcp-agent/runtime/tools"
	"mcp-agent/wasm/testdata/guests"
)

func library(t *testing.T) []byte { return guests.Library(t, "testdata/library") }

func api(calls ...[]any) object { return object{"calls": calls} }

func TestTypedTools(t *testing.T) {
	r := loadRig(t, library(t), "")
	for _, text := range []string{"", `"<中>\` + "\n", strings.Repeat("large", 1<<20)} {
		r.wantText("p.echo", object{"text": text}, text)
	}
	r.wantError("p.echo", object{"text": 1}, "bad arguments")
	r.wantError("p.echo", nil, `"text" is required`)
	r.wantError("p.echo", object{"text": "seen", "TEXT": "unseen"}, `spelled "text"`)
	r.wantError("p.panic", object{"text": "out of cheese"}, "panic: out of cheese")
	r.wantError("p.exit", nil, "status 7")
	r.wantText("p.count", nil, "1")
	r.wantText("p.count", nil, "1")
	want := `{"properties":{"text":{"description":"Any text","type":"string"}},"required":["text"],"type":"object"}`
	if schema := r.hub.Catalog().Find("p.echo").Schema; string(schema) != want {
		t.Errorf("the schema is %s, want %s", schema, want)
	}
}

// The kit hands long strings to the host. Its author must get just what encoding/json gives.
func TestLongStringsAreCodedAsShortOnes(t *testing.T) {
	r := loadRig(t, library(t), "persistent = true")
	fill := strings.NewReplacer("~", strings.Repeat(`a \"b\" <阿达>\n\u00e9\ud83d\ude00\ud83d`+"\xff", 300), "^", strings.Repeat("QUJD", 2000))
	for _, args := range []string{
		`{"plain":"~","pointer":"1~","list":[{"text":"2~"},{"text":"short"}],"table":{"~":{"text":"3~"}}}`,
		`{"any":["~",{"a":["1~",2]}],"nested":{"a":{"b":"2~"}},"next":{"plain":"3~"}}`,
		`{"plain":"~","raw":["^"]}`, `{"plain":"~","bytes":"^"}`, `{"quoted":"\"^\""}`, `{"own":"~"}`, `{"promoted":"~"}`,
		`{"plain":"~","unknown":"1~"}`, `{"plain":"~","plain":"1~"}`, `{"any":[` + strings.Repeat(`1,`, 5000) + `"~"]}`,
	} {
		args = fill.Replace(args)
		want := r.call("p.recode", object{"text": args})
		if want.IsError {
			t.Fatalf("%.100s: %s", args, want.Text)
		}
		r.wantText("p.keep", json.RawMessage(args), want.Text)
		r.wantText("p.keep", nil, want.Text) // encoding has left the author's value as it was
	}
	r.wantError("p.keep", json.RawMessage(fill.Replace(`{"list":"~"}`)), "cannot unmarshal string")
	r.wantError("p.keep", object{"plain": "cycle"}, "cycle")
	long := strings.Repeat("阿达\n", 2000)
	r.wantText("p.api", api([]any{"state.set", "k", long}, []any{"state.get", "k"}), string(encode([]any{nil, long})))
}

func TestPersistentInstance(t *testing.T) {
	r := loadRig(t, library(t), "persistent = true\ntools = ['p.*']")
	r.mode = tools.FullAccess
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { r.call("p.count", nil) })
	}
	calls.Wait()
	r.wantText("p.count", nil, "21")
	r.wantError("p.api", api([]any{"tools.call", "p.count"}), "within its own call")
	r.wantText("p.count", nil, "22")
	r.wantError("p.exit", nil, "status 7")
	r.wantText("p.count", nil, "1")
}

func TestStateOfTools(t *testing.T) {
	r := newRig(t, "")
	r.write("plugins/a.wasm", library(t))
	r.write("plugins/b.wasm", library(t))
	r.start()
	get := api([]any{"state.get", "k"})
	r.wantText("a.api", api([]any{"state.set", "k", object{"n": 1}}), "[null]")
	r.wantError("a.api", object{"calls": [][]any{{"state.set", "k", 2}}, "fail": true}, "failing as told")
	r.wantText("a.api", get, `[{"n":1}]`)
	r.wantText("b.api", get, "[null]")
}

func TestAPINeedsGrants(t *testing.T) {
	r := newRig(t, "[plugins.p]\ntools = ['q.echo', 'q.api', 'w.*']\n[plugins.q]\ntools = ['*']\n[plugins.w]\nsend = true")
	for _, name := range []string{"p", "q", "w"} {
		r.write("plugins/"+name+".wasm", library(t))
	}
	r.start()
	r.wantError("p.api", api([]any{"send", "hi"}), "send", "[plugins.p]")
	r.wantError("p.api", api([]any{"agent.run", "hi"}), "model", "[plugins.p]")
	r.wantError("p.api", api([]any{"tools.call", "q.count"}), `tools = ["q.count"]`)
	r.wantError("p.api", api([]any{"tools.call", "w.count"}), "needs approval")

	r.mode = tools.FullAccess
	r.wantText("p.api", api([]any{"tools.call", "q.echo", object{"text": "hi"}}), `["hi"]`)
	r.wantError("p.api", api([]any{"tools.call", "q.api", api([]any{"tools.call", "q.count"})}), "not among the tools")
	endless := api([]any{"tools.call", "q.count"})
	for range maxNesting {
		endless = api([]any{"tools.call", "q.api", endless})
	}
	r.wantError("q.api", endless, "8 deep")
}

func TestWaitingForAToolCountsAsItsTime(t *testing.T) {
	r := newRig(t, "plugins.p.tools = ['stuck.run']\nplugins.p.timeout = 5\nplugins.stuck.timeout = 60")
	r.write("plugins/p.wasm", library(t))
	r.write("plugins/stuck.wasm", guests.Tiny(guests.EndlessLoop))
	r.start()
	began := time.Now()
	r.wantError("p.api", api([]any{"tools.call", "stuck.run"}), "timeout under [plugins.p]")
	if time.Since(began) >= time.Minute {
		t.Error("the call that it made was not ended")
	}
}

func TestRiskFollowsGrants(t *testing.T) {
	// echo claims to be read-only, and count does not.
	for grant, asks := range map[string][2]bool{
		"": {false, false}, "read = ['.']": {false, false}, "hosts = ['a.example']": {false, true},
		"write = ['.']": {true, true}, "send = true": {true, true}, "model = true": {true, true}, "tools = ['*']": {true, true},
	} {
		r := loadRig(t, library(t), grant)
		catalog := r.hub.Catalog()
		if got := [2]bool{r.hub.Asks(catalog.Find("p.echo")), r.hub.Asks(catalog.Find("p.count"))}; got != asks {
			t.Errorf("with %q they ask %v, want %v", grant, got, asks)
		}
	}
}

func TestHTTPWithinGrants(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	granted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s", r.Method, r.Header.Get("X-Key"), body)
	}))
	defer granted.Close()
	r := loadRig(t, library(t), fmt.Sprintf("hosts = [%q]\nconfig.key = 'k1'", granted.Listener.Addr()))
	r.wantText("p.fetch", object{"method": "post", "url": granted.URL, "body": "中"}, "POST k1 中")
	r.wantText("p.fetch", object{"url": granted.URL + "?to=/there"}, "GET k1 ")
	for _, url := range []string{other.URL + "?key=secret", granted.URL + "?key=secret&to=/%3Fto=" + other.URL} {
		r.wantError("p.fetch", object{"url": url}, fmt.Sprintf("add %q to hosts under [plugins.p]", other.Listener.Addr()))
		if text := r.call("p.fetch", object{"url": url}).Text; strings.Contains(text, "secret") {
			t.Errorf("the error shows the query: %s", text)
		}
	}
	if reached.Load() {
		t.Error("a host outside the grant was reached")
	}
}

func TestErrorsHideTheConfigsSecrets(t *testing.T) {
	r := loadRig(t, library(t), "config.key = 'sk-0123456789'")
	r.wantError("p.panic", object{"text": "bad key sk-0123456789"}, "bad key ***")
}

func TestLogIsBounded(t *testing.T) {
	r := loadRig(t, library(t), "")
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	r.wantText("p.chatter", nil, "done")
	if lines := strings.Count(log.String(), "text=again"); lines != maxLogLines {
		t.Errorf("the log got %d lines, want %d", lines, maxLogLines)
	}
}
