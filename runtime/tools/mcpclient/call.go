package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// activeCall is a request in flight on behalf of a caller.
type activeCall struct {
	id      int64 // also its progress token
	ctx     context.Context
	timeout *time.Timer
	// received is set once the server has taken any message of the call, which may need several.
	received atomic.Bool
}

type activeCallKey struct{}

// markReceived notes that the server has heard from ctx's call, if there is one.
func markReceived(ctx context.Context) {
	if call, ok := ctx.Value(activeCallKey{}).(*activeCall); ok {
		call.received.Store(true)
	}
}

// activeCalls lets progress and questions from a server find their caller.
type activeCalls struct {
	mu     sync.Mutex
	lastID int64
	byID   map[int64]*activeCall
}

func (a *activeCalls) add(call *activeCall) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byID == nil {
		a.byID = map[int64]*activeCall{}
	}
	a.lastID++
	call.id = a.lastID
	a.byID[call.id] = call
}

func (a *activeCalls) remove(call *activeCall) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byID, call.id)
}

func (a *activeCalls) find(id int64) *activeCall {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byID[id]
}

// request runs send on a live connection. It is repeated, once, only when the server cannot have acted on it.
// If the server has had no part of it, the error is a notSent.
func (s *server) request(ctx context.Context, send func(*connection, *activeCall) error) error {
	const unfinished = "did not finish the call, which may or may not have run"
	for attempt := 0; ; attempt++ {
		conn, release, err := s.acquire(ctx)
		if err != nil {
			return notSent{err}
		}
		call := &activeCall{}
		err = conn.run(ctx, call, send)
		release()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case s.ctx.Err() != nil:
			return s.describe(unfinished, errStopped)
		case errors.Is(err, errSampling):
			return s.describe("failed the call", errSampling)
		case call.received.Load() && (neverRan(err) || unreachable(err)):
			return s.describe(unfinished, err)
		case neverRan(err):
			conn.end(err)
			if attempt == 0 {
				continue
			}
			return notSent{s.describe("failed the call", err)}
		case unreachable(err):
			return notSent{s.describe("could not be reached", err)}
		case isBusy(err):
			return refusedCall{s.describe(unfinished, err)}
		case outcomeUnknown(err):
			return s.describe(unfinished, err)
		}
		return refusedCall{s.describe("failed the call", err)}
	}
}

// refusedCall is a server's own answer that it has failed.
type refusedCall struct{ error }

func (e refusedCall) Unwrap() error { return e.error }

func isBusy(err error) bool {
	status, answered := errors.AsType[*statusError](err)
	return answered && status.code == http.StatusServiceUnavailable
}

// outcomeUnknown reports a call that was sent, or may have been, and got no answer.
func outcomeUnknown(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code >= http.StatusInternalServerError
	}
	_, late := errors.AsType[*timeoutError](err)
	_, broken := errors.AsType[*transport.Error](err)
	return late || broken && !needsLogin(err) && !unreachable(err)
}

// run gives send the server's invoke_timeout.
func (c *connection) run(ctx context.Context, call *activeCall, send func(*connection, *activeCall) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.server.ctx, func() { cancel(errStopped) })()
	limit := c.server.InvokeTimeout
	call.timeout = time.AfterFunc(limit, func() { cancel(&timeoutError{"invoke_timeout", limit}) })
	defer call.timeout.Stop()
	call.ctx = context.WithValue(ctx, activeCallKey{}, call)
	c.calls.add(call)
	defer c.calls.remove(call)

	err := send(c, call)
	if late, ok := errors.AsType[*timeoutError](context.Cause(ctx)); ok && err != nil {
		go c.endIfHung(&timeoutError{"timeout", c.server.Timeout})
		return late
	}
	return err
}

// fetch is request for a tool result, a resource or a prompt.
func (s *server) fetch(ctx context.Context, send func(context.Context, *connection, *mcp.Meta) error) (tools.Result, error) {
	if s = s.beginCall(ctx); s == nil {
		return tools.Result{NotSent: true}, errStopped
	}
	defer s.endCall()
	var raw json.RawMessage
	err := s.request(ctx, func(conn *connection, call *activeCall) (err error) {
		var meta *mcp.Meta
		if tools.CallbacksOf(ctx).OnProgress != nil {
			meta = &mcp.Meta{ProgressToken: call.id}
		}
		raw, err = rawResult(call.ctx, func(ctx context.Context) error { return send(ctx, conn, meta) })
		return err
	})
	if err != nil {
		_, unsent := errors.AsType[notSent](err)
		_, refused := errors.AsType[refusedCall](err)
		return tools.Result{NotSent: unsent, Cut: !unsent && !refused}, err
	}
	result := ConvertResult(raw)
	if result.IsError { // such as "bad key sk-…". Data is left whole, since it may be written back.
		result.Text, result.Structured = config.Redact(result.Text, s.secrets), nil
	}
	return result, nil
}

func (s *server) callTool(ctx context.Context, tool toolInfo, args json.RawMessage) (tools.Result, error) {
	return s.fetch(ctx, func(ctx context.Context, conn *connection, meta *mcp.Meta) error {
		request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool.Name, Arguments: args, Meta: meta}}
		if definition := conn.mirroredDefinition(tool); definition != nil {
			request.Header = http.Header{}
			for name, value := range mcp.GenerateParamHeaders(definition, fmt.Appendf(nil, `{"arguments":%s}`, args)) {
				request.Header.Set(name, value)
			}
		}
		_, err := conn.client.CallTool(ctx, request)
		return err
	})
}

// mirroredDefinition returns the tool if some of its arguments must also travel as HTTP headers, else nil.
func (c *connection) mirroredDefinition(tool toolInfo) *mcp.Tool {
	if c.http == nil || !c.modern() || !bytes.Contains(tool.InputSchema, []byte("x-mcp-header")) {
		return nil
	}
	return &mcp.Tool{Name: tool.Name, RawInputSchema: tool.InputSchema}
}
