package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// link carries whole messages both ways: a program's pipes, a WebSocket, or an SSE stream with its POST address.
type link interface {
	// send may block, and may be called from several goroutines.
	send(ctx context.Context, message []byte) error
	// receive returns the next message, which is valid until the next call, or why there will be none.
	receive() ([]byte, error)
	close()
}

// stream is mcp-go's transport over a link. The library's own has no WebSocket, drops a server's requests over SSE,
// and over stdio neither bounds a line nor gives up a blocked write.
type stream struct {
	conn   *connection
	link   link
	closed sync.Once

	reading        sync.Once
	onNotification func(mcp.JSONRPCNotification)
	onRequest      transport.RequestHandler
	answering      atomic.Int32

	mu      sync.Mutex
	pending map[string]chan outcome
}

// maxAnswering bounds the requests of a server that asks on and on, and reads no answer.
const maxAnswering = 1000

type outcome struct {
	response *transport.JSONRPCResponse
	err      error
}

func newStream(conn *connection, link link) *stream {
	return &stream{conn: conn, link: link, pending: map[string]chan outcome{}}
}

// Start leaves reading to the first request, by when the client has set its handlers.
func (s *stream) Start(context.Context) error { return nil }

func (s *stream) SetNotificationHandler(handle func(mcp.JSONRPCNotification)) {
	s.onNotification = handle
}

func (s *stream) SetRequestHandler(handle transport.RequestHandler) { s.onRequest = handle }

func (s *stream) GetSessionId() string { return "" } //nolint:revive // mcp-go's name

func (s *stream) Close() error {
	s.closed.Do(s.link.close)
	return nil
}

func (s *stream) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	s.reading.Do(func() { go s.read() })
	id, done := request.ID.String(), make(chan outcome, 2)
	s.mu.Lock()
	s.pending[id] = done
	s.mu.Unlock()
	defer s.take(id)
	return s.exchange(ctx, request, done, true)
}

func (s *stream) SendNotification(ctx context.Context, notification mcp.JSONRPCNotification) error {
	_, err := s.exchange(ctx, notification, make(chan outcome, 1), false)
	return err
}

// exchange sends on another goroutine, so that a server which has stopped reading cannot hold the caller.
func (s *stream) exchange(ctx context.Context, message any, done chan outcome, awaitResponse bool) (*transport.JSONRPCResponse, error) {
	encoded, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	if s.conn.ctx.Err() != nil {
		return nil, errNotSent
	}
	go func() {
		if err := s.link.send(ctx, encoded); err != nil || !awaitResponse {
			done <- outcome{err: err}
		}
	}()
	select {
	case result := <-done:
		if errors.Is(result.err, errNotSent) {
			s.awaitEnd(ctx)
		}
		return result.response, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.conn.ctx.Done():
	}
	select {
	case result := <-done: // the server answered, and then left
		return result.response, result.err
	default:
		// Only the text is kept: that another request never ran says nothing of this one.
		return nil, errors.New(plainCause(context.Cause(s.conn.ctx)))
	}
}

// awaitEnd closes a link that can no longer be written to, and waits for the reader, which learns the real cause.
func (s *stream) awaitEnd(ctx context.Context) {
	go func() { _ = s.Close() }()
	select {
	case <-s.conn.ctx.Done():
	case <-ctx.Done():
	}
}

func (s *stream) take(id string) chan outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	done := s.pending[id]
	delete(s.pending, id)
	return done
}

func (s *stream) read() {
	for {
		message, err := s.link.receive()
		if err != nil {
			s.conn.end(err)
			return
		}
		s.dispatch(message)
	}
}

// dispatch ignores what is not JSON-RPC, since many servers log on stdout.
func (s *stream) dispatch(encoded []byte) {
	var message struct {
		transport.JSONRPCResponse
		Method string          `json:"method"`
		Params json.RawMessage `json:"params"`
	}
	if encoded = bytes.TrimLeft(encoded, "\uFEFF \t\r\n"); !bytes.HasPrefix(encoded, []byte("{")) {
		return
	}
	_ = json.Unmarshal(encoded, &message) // an answer with an odd part, such as an error's code, is still the answer
	if message.JSONRPC == "" {
		return
	}
	switch {
	case message.Method == "":
		if done := s.take(message.ID.String()); done != nil {
			done <- outcome{response: &message.JSONRPCResponse}
		}
	case message.ID.IsNil():
		var notification mcp.JSONRPCNotification
		if json.Unmarshal(encoded, &notification) == nil {
			s.onNotification(notification)
		}
	default:
		request := transport.JSONRPCRequest{ID: message.ID, Method: message.Method, Params: message.Params}
		if s.answering.Add(1) > maxAnswering {
			s.conn.end(errFlood)
			return
		}
		go func() {
			defer s.answering.Add(-1)
			_ = s.link.send(s.conn.ctx, answerRequest(s.conn.ctx, s.onRequest, request))
		}()
	}
}
