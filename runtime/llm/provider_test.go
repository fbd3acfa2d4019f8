package llm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

// provider is a model server on loopback. It plays its replies in order and repeats the last. Like the strictest real
// ones it insists on well-formed requests, and fails the test on any other.
type provider struct {
	t           *testing.T
	url         string
	connections atomic.Int32

	mu       sync.Mutex
	requests []request
}

type request struct {
	*http.Request
	raw      string
	fields   map[string]any
	messages []map[string]any
}

func newProvider(t *testing.T, replies ...http.HandlerFunc) *provider {
	p := &provider{t: t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		got := request{Request: r, raw: string(body)}
		var typed struct{ Messages []map[string]any }
		if err := errors.Join(json.Unmarshal(body, &got.fields), json.Unmarshal(body, &typed), checkShape(typed.Messages)); err != nil || !utf8.Valid(body) {
			t.Errorf("malformed request: %v\n%.2000s", err, body)
		}
		got.messages = typed.Messages
		p.mu.Lock()
		p.requests = append(p.requests, got)
		reply := replies[min(len(p.requests), len(replies))-1]
		p.mu.Unlock()
		r.Body = io.NopCloser(strings.NewReader(got.raw))
		reply(w, r)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			p.connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	p.url = server.URL + "/v1"
	return p
}

func checkShape(messages []map[string]any) error {
	var unanswered []any
	for i, m := range messages {
		calls, _ := m["tool_calls"].([]any)
		answered := slices.Index(unanswered, m["tool_call_id"])
		switch {
		case m["content"] == nil:
			return fmt.Errorf("message %d has no content", i)
		case m["role"] == "system" && i > 0:
			return fmt.Errorf("message %d is a late system message", i)
		case m["role"] == "tool" && answered < 0:
			return fmt.Errorf("message %d answers no call", i)
		case m["role"] == "tool":
			unanswered = slices.Delete(unanswered, answered, answered+1)
		case len(unanswered) > 0:
			return fmt.Errorf("message %d comes before the results of %v", i, unanswered)
		case m["content"] == "" && len(calls) == 0:
			return fmt.Errorf("message %d is empty", i)
		}
		for _, call := range calls {
			call := call.(map[string]any)
			if arguments, _ := call["function"].(map[string]any)["arguments"].(string); !json.Valid([]byte(arguments)) || call["index"] != nil {
				return fmt.Errorf("message %d has the bad call %v", i, call)
			}
			unanswered = append(unanswered, call["id"])
		}
	}
	if len(unanswered) > 0 {
		return fmt.Errorf("no results for %v", unanswered)
	}
	return nil
}

func (p *provider) all() []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *provider) last() request { return p.all()[len(p.all())-1] }

func (p *provider) model() config.Model {
	return config.Model{BaseURL: p.url, Model: "m", MaxParallel: 4, Timeout: time.Minute, AutoCompactThreshold: 102400}
}

func (p *provider) client(changes ...func(*config.Model)) *llm.Client {
	model := p.model()
	for _, change := range changes {
		change(&model)
	}
	return newClient(p.t, model, nil)
}

func newClient(t testing.TB, main config.Model, aliases map[string]config.Model) *llm.Client {
	client := llm.New(main, aliases)
	t.Cleanup(client.Close)
	return client
}

// deadAddress is a loopback address at which nothing listens any more.
func deadAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL + "/v1"
}

func streaming(m *config.Model) { m.Stream = true }
func seeing(m *config.Model)    { m.Vision = true }

func respond(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		io.WriteString(w, body)
	}
}

func document(message string) http.HandlerFunc {
	return respond(http.StatusOK, `{"choices":[{"message":`+message+`,"finish_reason":"stop"}]}`)
}

func say(text string) http.HandlerFunc { return document(`{"content":` + quote(text) + `}`) }

// events is a stream of deltas with no end marker.
func events(deltas ...string) string {
	var body strings.Builder
	for _, delta := range deltas {
		body.WriteString(`data: {"choices":[{"index":0,"delta":` + delta + `,"finish_reason":null}]}` + "\n\n")
	}
	return body.String()
}

func finish(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

const done = "data: [DONE]\n\n"

func stream(deltas ...string) http.HandlerFunc {
	return respond(http.StatusOK, events(deltas...)+finish("stop")+done)
}

// stall sends the beginning of a body, and then nothing.
func stall(beginning string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if beginning != "" {
			io.WriteString(w, beginning)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}

func text(s string) string { return `{"content":` + quote(s) + `}` }

// piece is a delta with one piece of a call. head holds its index and id, each with its comma.
func piece(head, name, arguments string) string {
	return `{"tool_calls":[{` + head + `"function":{"name":` + quote(name) + `,"arguments":` + quote(arguments) + `}}]}`
}

func quote(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func user(content string) llm.Message { return llm.Message{Role: llm.RoleUser, Content: content} }

func assistant(content string, callIDs ...string) llm.Message {
	m := llm.Message{Role: llm.RoleAssistant, Content: content}
	for _, id := range callIDs {
		m.ToolCalls = append(m.ToolCalls, llm.ToolCall{ID: id, Name: "f", Arguments: "{}"})
	}
	return m
}

func result(id, content string) llm.Message {
	return llm.Message{Role: llm.RoleTool, ToolCallID: id, Content: content}
}

func about(messages ...llm.Message) llm.Request {
	return llm.Request{History: llm.NewHistory(messages)}
}

func hello() llm.Request { return about(user("hello")) }

func mustChat(t testing.TB, client *llm.Client, req llm.Request) llm.Reply {
	t.Helper()
	reply, err := client.Chat(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func sameJSON(t testing.TB, got any, want string) {
	t.Helper()
	var a, b any
	if err := errors.Join(json.Unmarshal([]byte(quote(got)), &a), json.Unmarshal([]byte(want), &b)); err != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("got  %s\nwant %s (%v)", quote(got), want, err)
	}
}

func mentions(t testing.TB, got any, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(got), word) {
			t.Errorf("%q is missing from: %v", word, got)
		}
	}
}
