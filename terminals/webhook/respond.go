package webhook

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// receipt says that an event is stored.
type receipt struct {
	id        int64
	duplicate bool
}

// answer gives the sender of a stored event its responder's result or, failing that, the receipt.
func (s *Receiver) answer(serving context.Context, w http.ResponseWriter, r *http.Request, eventType string, stored receipt) {
	if responder := s.Queue.Responder(eventType); responder != nil {
		// After an error of the store there is no status. The event is safe all the same.
		switch outcome, _ := s.outcome(serving, r, responder, stored); outcome.Status {
		case store.Done:
			response, err := responseOf(outcome)
			if err != nil {
				slog.Warn("a handler's response cannot be sent", "event", stored.id, "handler", responder.ID, "error", err)
				response = failure
			}
			writeResponse(w, response)
			return
		case store.Failed:
			writeResponse(w, failure)
			return
		default:
		}
	}
	w.Header()["Content-Type"] = []string{"application/json"}
	w.WriteHeader(http.StatusAccepted)
	answer := strconv.AppendInt(append(make([]byte, 0, 48), `{"id":`...), stored.id, 10)
	_, _ = w.Write(append(strconv.AppendBool(append(answer, `,"duplicate":`...), stored.duplicate), "}\n"...))
}

// outcome waits only for a first delivery.
func (s *Receiver) outcome(serving context.Context, r *http.Request, responder *run.Handler, stored receipt) (store.Run, error) {
	if stored.duplicate {
		return s.Queue.Outcome(r.Context(), stored.id, responder)
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(responder.Respond.Within))
	defer cancel()
	defer context.AfterFunc(serving, cancel)()
	return s.Queue.AwaitOutcome(ctx, stored.id, responder)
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
