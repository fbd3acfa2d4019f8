package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
)

const (
	signatureHeader = "X-Hub-Signature-256"
	// bodyTime is for a sender that has shown no token yet.
	bodyTime  = time.Minute
	drainTime = 2 * time.Second
)

var errNoToken = errors.New("the event token is missing or wrong; send it as 'Authorization: Bearer TOKEN', as ?token=TOKEN, or as the secret of " + signatureHeader)

func (s *Server) postEvent(w http.ResponseWriter, r *http.Request) {
	event, err := s.readEvent(w, r)
	var id int64
	var duplicate bool
	if err == nil {
		id, duplicate, err = s.service.Queue.Accept(r.Context(), event)
	}
	w.Header()["Content-Type"] = []string{"application/json"}
	if err != nil {
		drain(w, r)
		refuseEvent(w, err)
		return
	}
	w.WriteHeader(http.StatusAccepted)
	answer := strconv.AppendInt(append(make([]byte, 0, 48), `{"id":`...), id, 10)
	_, _ = w.Write(append(strconv.AppendBool(append(answer, `,"duplicate":`...), duplicate), "}\n"...))
}

// drain reads on for a moment, because a sender that is still writing would see a broken connection and not the refusal.
func drain(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Expect") == "" && http.NewResponseController(w).SetReadDeadline(time.Now().Add(drainTime)) == nil {
		_, _ = io.CopyN(io.Discard, r.Body, 4*events.MaxSize)
	}
}

func refuseEvent(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, errNoToken):
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", "Bearer")
	case errors.Is(err, events.ErrMalformed):
		status = http.StatusBadRequest
	case errors.Is(err, events.ErrTooLarge):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, queue.ErrFull):
		status = http.StatusTooManyRequests
	case errors.Is(err, errCrowdedOut): // anyone can cause it, so it stays out of the log
	default:
		slog.Error("an event was refused", "error", err)
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", strconv.Itoa(int(queue.RecountTime.Seconds())))
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, string(store.Encode(map[string]string{"error": err.Error()}))+"\n")
}

func (s *Server) readEvent(w http.ResponseWriter, r *http.Request) (event store.Event, err error) {
	signature := r.Header.Get(signatureHeader)
	known := guard.HasToken(r, s.eventToken)
	if !known && signature == "" {
		return event, errNoToken
	}
	var body []byte
	if known {
		body, err = readBody(r.Body, r.ContentLength)
	} else {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime))
		body, err = s.readSigned(r, signature)
	}
	if err != nil {
		return event, err
	}
	if event.Data, err = eventData(body, r.Header); err != nil {
		return event, err
	}
	name := strings.ReplaceAll(strings.Trim(r.PathValue("type"), "/"), "/", ".")
	if name == "" {
		var members map[string]json.RawMessage
		if event.Data.Decode(&members) == nil {
			_ = json.Unmarshal(members["type"], &name) // only a string counts
		}
	}
	event.Type = events.WebhookType(name, r.Header.Get("X-Github-Event"))
	event.Headers = s.eventHeaders(r.Header)
	event.Delivery = cmp.Or(r.Header.Get("Idempotency-Key"), r.Header.Get("X-Github-Delivery"), r.Header.Get("Webhook-Id"))
	return event, nil
}

func (s *Server) readSigned(r *http.Request, signature string) ([]byte, error) {
	mac := hmac.New(sha256.New, []byte(s.eventToken))
	pieces, err := s.unverified.read(io.TeeReader(r.Body, mac), r.ContentLength)
	if err != nil {
		return nil, err
	}
	if !guard.SameToken(strings.ToLower(signature), "sha256="+hex.EncodeToString(mac.Sum(nil))) {
		return nil, errNoToken
	}
	return slices.Concat(pieces...), nil
}

var credentialWords = []string{"auth", "cookie", "token", "secret", "signature", "password", "key", "jwt", "hmac", "credential", "session"}

// eventHeaders leaves out credentials, and any header in which a proxy has repeated the URL with its token.
func (s *Server) eventHeaders(header http.Header) store.JSON {
	kept := make(map[string]string, len(header))
	for name, values := range header {
		name, value := strings.ToLower(name), strings.Join(values, ", ")
		secret := name != "idempotency-key" && slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) })
		if !secret && !strings.Contains(value, "token=") && value != s.eventToken {
			kept[name] = value
		}
	}
	return store.Encode(kept)
}
