package webhook

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// store stores an event, and waits for its responder, if it has one, while the sender is there and serving lasts.
func (s *Receiver) store(serving context.Context, r *http.Request, event store.Event) (receipt queue.Receipt, err error) {
	responder := s.Queue.Responder(event.Type)
	if responder == nil {
		receipt.ID, receipt.Duplicate, err = s.Queue.Accept(r.Context(), event)
		return receipt, err
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(serving, cancel)()
	return s.Queue.AcceptAndWait(ctx, event, responder)
}

// answer gives the sender its responder's result or, failing that, the event's id.
func answer(w http.ResponseWriter, receipt queue.Receipt) {
	switch receipt.Run.Status {
	case store.Done:
		response, err := responseOf(receipt.Run)
		if err != nil {
			slog.Warn("a handler's response cannot be sent", "event", receipt.ID, "error", err)
			response = failure
		}
		writeResponse(w, response)
	case store.Failed:
		writeResponse(w, failure)
	default:
		w.Header()["Content-Type"] = []string{"application/json"}
		w.WriteHeader(http.StatusAccepted)
		body := strconv.AppendInt(append(make([]byte, 0, 48), `{"id":`...), receipt.ID, 10)
		_, _ = w.Write(append(strconv.AppendBool(append(body, `,"duplicate":`...), receipt.Duplicate), "}\n"...))
	}
}

var failure = run.Response{Status: http.StatusInternalServerError, Headers: jsonType, Body: `{"error":"the handler failed"}` + "\n"}

var jsonType = map[string]string{"Content-Type": "application/json"}

func plainText(text string) run.Response { return run.Response{Status: http.StatusOK, Body: text} }

// responseOf turns the result of a run that is done into its answer.
func responseOf(done store.Run) (response run.Response, err error) {
	var effects run.Effects
	if err := done.Effects.Decode(&effects); err != nil {
		return response, err
	}
	var text string
	switch {
	case effects.IsResponse:
		err := done.Result.Decode(&response)
		return response, errors.Join(err, response.Check())
	case done.Result.Decode(&text) == nil: // a string, or no result
		return plainText(text), nil
	}
	return run.Response{Status: http.StatusOK, Headers: jsonType, Body: string(done.Result)}, nil
}

// reservedHeaders belong to the connection, or would change what a browser holds for the pages, whose origin this is.
var reservedHeaders = []string{
	"connection", "content-length", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
	"set-cookie", "set-cookie2", "clear-site-data", "service-worker-allowed", "strict-transport-security", "alt-svc", "nel", "report-to",
}

func writeResponse(w http.ResponseWriter, response run.Response) {
	header := w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer") // the address may hold the token
	if response.Bytes != nil {
		header.Set("Content-Type", "application/octet-stream")
	}
	for name, value := range response.Headers {
		if !slices.Contains(reservedHeaders, strings.ToLower(name)) {
			header.Set(name, value)
		}
	}
	header.Set("Content-Security-Policy", "sandbox")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(response.Status)
	_, _ = w.Write(append(response.Bytes, response.Body...))
}
