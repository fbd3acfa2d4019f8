package harness

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Model is a scripted server on loopback. It speaks chat completions, Responses and Anthropic's Messages, and streams
// if asked to. It fails the test on a request that every provider refuses, and on one that it has no reply for.
// Imitate adds the rules of one provider.
type Model struct {
	// URL is the base_url.
	URL string

	t        testing.TB
	mu       sync.Mutex
	script   []Reply
	answer   func(Request) Reply
	requests []Request

	provider Provider
	secret   string // signs reasoning
	refusals []Refusal
	ledger   ledger
}

// A Reply is one answer of the model.
type Reply struct {
	Text, Reasoning string
	Calls           []Call
	// Status, if set, makes the reply an HTTP error with Text as its message.
	Status int
	// Truncated ends it at the token limit. Cut drops the connection before its end.
	Truncated, Cut bool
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
	m, server := newModel(t, replies)
	server.Start()
	m.URL = server.URL + "/v1"
	return m
}

// NewTLSModel starts a model that serves HTTPS and HTTP/2. It also returns its certificate, in PEM.
func NewTLSModel(t testing.TB, replies ...Reply) (*Model, string) {
	m, server := newModel(t, replies)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // A client may refuse the certificate.
	server.StartTLS()
	m.URL = server.URL + "/v1"
	return m, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func newModel(t testing.TB, replies []Reply) (*Model, *httptest.Server) {
	m := &Model{t: t, script: replies, secret: rand.Text()}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", m.serve(chatAPI))
	mux.HandleFunc("POST /v1/responses", m.serve(responsesAPI))
	mux.HandleFunc("POST /v1/messages", m.serve(messagesAPI))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": "qwen3.5", "object": "model"}}})
	})
	server := httptest.NewUnstartedServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return m, server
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

// Requests returns the requests so far, but for those that it refused.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// An api is one wire protocol. read fills in a request from its Body, and fails on what that API never takes.
type api struct {
	name  string
	read  func(*Request) error
	write func(http.ResponseWriter, response)
}

// A response is a Reply with all that an API needs to write it.
type response struct {
	Reply
	request Request
	number  int
	tokens  tokens
	// signature covers the reasoning. filtered makes the reply a refusal.
	signature string
	provider  Provider
	filtered  bool
}

func (m *Model) serve(protocol api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		request := Request{API: protocol.name, Proto: r.Proto, Header: r.Header, Body: string(body), Gone: r.Context().Done()}
		if err == nil {
			err = request.read(protocol)
		}
		if err != nil {
			if r.Context().Err() == nil {
				m.t.Errorf("the model refused a request: %v\n%s", err, request.Body)
			}
			writeError(w, http.StatusBadRequest, err.Error())
			return
		}
		if refusal := m.judge(request); refusal != nil && refusal.Status == http.StatusOK {
			protocol.write(w, m.respond(request, 0, Reply{}, true))
			return
		} else if refusal != nil {
			writeJSON(w, refusal.Status, object{"type": "error", "error": object{"type": "invalid_request_error", "code": refusal.Code, "message": refusal.Message}})
			return
		}
		number, answer := m.record(request)
		if reply := answer(request); reply.Status != 0 {
			writeError(w, reply.Status, reply.Text)
		} else {
			protocol.write(w, m.respond(request, number, reply, false))
		}
	}
}

// respond gives a reply its ids and signature, and bills it.
func (m *Model) respond(request Request, number int, reply Reply, filtered bool) response {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(call.ID, m.provider.callID(number, i))
	}
	r := response{Reply: reply, request: request, number: number, provider: m.provider, filtered: filtered}
	r.tokens = tokens{uncached: len(request.Body) / 4, output: len(reply.Text)/4 + 1}
	if m.provider != "" || request.API != "chat" {
		blocks := promptBlocks(request)
		r.tokens = m.ledger.bill(blocks, reply)
		r.signature = m.sign(request.API, reply.Reasoning, blocks[len(blocks)-1].prefix)
	}
	return r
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
