package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Model is a scripted OpenAI-compatible server on loopback, which streams if asked to. It fails the test on a
// request that real providers refuse, and on one that it has no reply for.
type Model struct {
	// URL is the base_url.
	URL string

	t        testing.TB
	mu       sync.Mutex
	script   []Reply
	answer   func(Request) Reply
	requests []Request
}

// A Reply is one answer of the model.
type Reply struct {
	Text, Reasoning string
	Calls           []Call
	// Status, if set, makes the reply an HTTP error with Text as its message.
	Status int
}

// A Call is a tool call. In a Reply, ID may be left empty.
type Call struct{ ID, Name, Arguments string }

// Say is a reply in words.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls one tool, named as the model knows it (server__tool). args is JSON text, or a value to encode.
func Use(tool string, args any) Reply {
	text, isText := args.(string)
	if !isText {
		text = JSON(args)
	}
	return Reply{Calls: []Call{{Name: tool, Arguments: text}}}
}

// JSON encodes a value that is known to be encodable.
func JSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// NewModel starts a model with these replies.
func NewModel(t testing.TB, replies ...Reply) *Model {
	m := &Model{t: t, script: replies}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", m.serveChat)
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": "qwen3.5", "object": "model"}}})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// Script adds replies, each used once, in order.
func (m *Model) Script(replies ...Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, replies...)
}

// Answer sets what replies once the script has run out. Calls overlap; one that blocks should watch Request.Gone.
func (m *Model) Answer(answer func(Request) Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = answer
}

// Requests returns the chat requests so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *Model) serveChat(w http.ResponseWriter, r *http.Request) {
	request, err := readRequest(r)
	if err != nil {
		if r.Context().Err() == nil {
			m.t.Errorf("the model refused a request: %v\n%s", err, request.Body)
		}
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	number, answer := m.record(request)
	reply := answer(request)
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", number, i))
	}
	reply.write(w, request)
}

// record stores a request, and returns its number and what answers it.
func (m *Model) record(request Request) (int, func(Request) Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	answer := m.answer
	if len(m.script) > 0 {
		next := m.script[0]
		m.script, answer = m.script[1:], func(Request) Reply { return next }
	}
	if answer == nil {
		answer = m.unexpected
	}
	return len(m.requests), answer
}

func (m *Model) unexpected(request Request) Reply {
	m.t.Errorf("the model has no reply for %+v", request.Last())
	return Reply{Status: http.StatusBadRequest, Text: "the script has run out"}
}
