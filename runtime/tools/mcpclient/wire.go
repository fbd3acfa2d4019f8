package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// wire stands between mcp-go's client and a transport, and mends what the client would get wrong.
type wire struct {
	transport.BidirectionalInterface
	conn *connection
	// probeErr is why the first server/discover got no answer. The client drops it, and tries the older handshake.
	probeErr error
	// probeTaken is set once server/discover has had a result, as from a server that gives any request one.
	probeTaken bool
}

// errProbeTaken asks for a new connection without the probe. At that result, Streamable HTTP has already given up on
// its listening stream, or opened it with no session.
var errProbeTaken = errors.New("it answered the probe for a newer revision, but speaks none")

type rawResultKey struct{}

// emptyCursorKey marks the request for the page whose cursor is "", which the client would leave out.
type emptyCursorKey struct{}

// emptyResult satisfies each of the client's decoders.
var emptyResult = json.RawMessage(`{"content":[],"contents":[],"messages":[]}`)

// rawResult returns the result of the request that send makes, as the server wrote it. The client's own decoding
// fails a whole result on one odd schema or unknown content type, and rounds large integers.
func rawResult(ctx context.Context, send func(context.Context) error) (json.RawMessage, error) {
	var result json.RawMessage
	err := send(context.WithValue(ctx, rawResultKey{}, &result))
	return result, err
}

func (w *wire) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	if request.Method == string(mcp.MethodInitialize) && w.probeTaken && w.conn.http != nil {
		return nil, errProbeTaken
	}
	if ctx.Value(emptyCursorKey{}) != nil {
		request.Params = withEmptyCursor(request.Params)
	}
	response, err := w.BidirectionalInterface.SendRequest(ctx, request)
	if request.Method == string(mcp.MethodServerDiscover) && !w.conn.client.IsInitialized() {
		w.probeErr, w.probeTaken = cmp.Or(err, w.probeErr), err == nil && response.Error == nil
	}
	if err != nil {
		if ctx.Err() != nil {
			w.cancel(request)
		}
		return nil, err
	}
	markReceived(ctx)
	result, raw := ctx.Value(rawResultKey{}).(*json.RawMessage)
	switch {
	case !raw:
	case !asksForInput(response.Result):
		*result, response.Result = response.Result, emptyResult
	case asksForSampling(response.Result):
		return nil, errSampling
	}
	return response, nil
}

func withEmptyCursor(params any) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	encoded, _ := json.Marshal(params) // the client's own
	if json.Unmarshal(encoded, &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{}
	}
	fields["cursor"] = json.RawMessage(`""`)
	return fields
}

func asksForSampling(interim json.RawMessage) bool {
	var result struct {
		InputRequests map[string]struct{ Method mcp.MCPMethod }
	}
	_ = json.Unmarshal(interim, &result) // the client reports a malformed one
	for _, request := range result.InputRequests {
		if request.Method == mcp.MethodSamplingCreateMessage {
			return true
		}
	}
	return false
}

// asksForInput reports an interim result, which the client answers by itself.
func asksForInput(result json.RawMessage) bool {
	var header struct{ ResultType mcp.ResultType }
	return bytes.Contains(result, []byte(mcp.ResultTypeInputRequired)) &&
		json.Unmarshal(result, &header) == nil && header.ResultType == mcp.ResultTypeInputRequired
}

// cancel tells the server to drop a request. The client leaves that out over HTTP, where only the stateless
// revisions take a closed stream to mean it.
func (w *wire) cancel(request transport.JSONRPCRequest) {
	conn := w.conn
	if conn.ctx.Err() != nil || !conn.client.IsInitialized() || conn.http != nil && conn.modern() {
		return
	}
	notification := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notification.Method = string(mcp.MethodNotificationCancelled)
	notification.Params.AdditionalFields = map[string]any{"requestId": request.ID}
	// It is sent before the call returns, since the agent may be about to exit; but stopping must stay quick.
	ctx, stop := context.WithTimeout(conn.ctx, 500*time.Millisecond)
	defer stop()
	_ = w.SendNotification(ctx, notification)
}

func (w *wire) SetProtocolVersion(version string) {
	if overHTTP, ok := w.BidirectionalInterface.(transport.HTTPConnection); ok {
		overHTTP.SetProtocolVersion(version)
	}
}

// SetRequestHandler answers requests over Streamable HTTP itself: the transport gives a person only 30 seconds.
func (w *wire) SetRequestHandler(client transport.RequestHandler) {
	handle := func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		if request.Method == string(mcp.MethodSamplingCreateMessage) {
			return nil, errSampling // servers pass the text on in their result
		}
		return client(ctx, request)
	}
	if w.conn.http == nil {
		w.BidirectionalInterface.SetRequestHandler(handle)
		return
	}
	w.BidirectionalInterface.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		reply := answerRequest(context.WithoutCancel(ctx), handle, request)
		return nil, w.conn.postReply(reply, w.GetSessionId())
	})
}

// answerRequest returns the encoded response to a request from the server.
func answerRequest(ctx context.Context, handle transport.RequestHandler, request transport.JSONRPCRequest) []byte {
	response, err := handle(ctx, request)
	if err != nil {
		code := mcp.METHOD_NOT_FOUND
		if request.Method == string(mcp.MethodElicitationCreate) {
			code = mcp.INVALID_PARAMS
		}
		response = transport.NewJSONRPCErrorResponse(request.ID, code, err.Error(), nil)
	}
	encoded, _ := json.Marshal(response) // an id, and a result that is already JSON
	return encoded
}
