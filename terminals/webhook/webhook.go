// Package webhook turns HTTP requests into events: it checks each sender's proof, reads the request, and answers it.
package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/store"
)

const (
	// bodyTime is for a sender that has shown no token yet.
	bodyTime  = time.Minute
	drainTime = 2 * time.Second
)

var errMethod = errors.New("events are sent with POST; a handler admits GET with {respond: {get: true}}")

// Receiver serves the event routes of one autopilot terminal.
type Receiver struct {
	Config *config.Live
	Queue  *queue.Queue
	// EventToken opens every type of event that has no route under [webhooks].
	EventToken string
	// Attachments returns the folder for uploaded files.
	Attachments func() string

	unverified unverifiedBodies
}

// Register adds the routes. When ctx ends, senders that wait for a result get their 202.
func (s *Receiver) Register(ctx context.Context, mux *http.ServeMux) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		if err := s.serve(ctx, w, r); err != nil {
			drain(w, r)
			refuse(w, err)
		}
	}
	mux.HandleFunc("/event", serve)
	mux.HandleFunc("/event/{type...}", serve)
}

// serve answers a request, unless it refuses it with an error.
func (s *Receiver) serve(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	name := strings.ReplaceAll(strings.Trim(r.PathValue("type"), "/"), "/", ".")
	if r.Method != http.MethodPost && !s.admitsGet(r, name) {
		return errMethod
	}
	cfg := s.Config.Get()
	route, routed := cfg.WebhookOf(events.WebhookType(name))
	if !routed {
		route = config.Webhook{Secrets: []string{s.EventToken}}
	}
	body, err := s.readProven(w, r, route)
	if err != nil {
		return err
	}
	data, uploads, err := eventData(body, r.Header)
	if err != nil {
		return err
	}
	if challenge, asked := slackChallenge(route, data); asked {
		writeResponse(w, plainText(challenge))
		return nil
	}
	if name == "" {
		name = stringMember(data, "type")
	}
	event := store.Event{Type: typeOf(r, name), Data: data}
	if other, taken := cfg.WebhookOf(event.Type); taken && !routed {
		return unproven("events of this type come only by /event/" + other.Name + ", with the proof that [webhooks] asks of it")
	}
	secrets := append(slices.Clip(route.Secrets), s.EventToken)
	event.Headers, event.Query = eventHeaders(r.Header, route.Header, secrets), eventQuery(r.URL.RawQuery, secrets)
	event.Delivery = delivery(route, &event, r.Header)
	event.Verified = routed && !slices.Contains(route.Secrets, s.EventToken)
	return s.accept(ctx, w, r, event, uploads)
}

// accept stores an event with its uploads, which stay only if it does, and answers its sender.
func (s *Receiver) accept(ctx context.Context, w http.ResponseWriter, r *http.Request, event store.Event, uploads []part) error {
	var receipt queue.Receipt
	files, err := s.save(uploads)
	if err == nil {
		event.Files = store.Encode(files)
		receipt, err = s.store(ctx, r, event)
	}
	if receipt.Duplicate || err != nil && !errors.Is(err, queue.ErrUnsynced) {
		discard(files)
	}
	if err == nil {
		answer(w, receipt)
	}
	return err
}

func typeOf(r *http.Request, name string) string {
	return events.WebhookType(name, r.Header.Get("X-Github-Event"))
}

func (s *Receiver) admitsGet(r *http.Request, name string) bool {
	responder := s.Queue.Responder(typeOf(r, name))
	// With no name or length, the type cannot turn out to be another.
	return r.Method == http.MethodGet && responder != nil && responder.Respond.Get && (name != "" || r.ContentLength == 0)
}

// stringMember is "" unless the data is an object with such a string.
func stringMember(data store.JSON, name string) (text string) {
	var members map[string]json.RawMessage
	if data.Decode(&members) == nil {
		_ = json.Unmarshal(members[name], &text)
	}
	return text
}

// slackChallenge returns what Slack wants to hear when it tries out an address.
func slackChallenge(route config.Webhook, data store.JSON) (challenge string, asked bool) {
	if route.Verify != config.VerifySlack || stringMember(data, "type") != "url_verification" {
		return "", false
	}
	return stringMember(data, "challenge"), true
}

// delivery is what tells a repeat, or "". A route's begins with its name and a line break, which no header can hold, so
// that no other sender can take its place or get its answer.
func delivery(route config.Webhook, event *store.Event, header http.Header) (id string) {
	switch path := cmp.Or(route.ID, schemes[route.Verify].id); {
	case path != "":
		id = queue.ValueAt(event, path)
	case route.Verify == config.VerifyStandard: // only the id that is signed, or a copy could pass for a new delivery
		id = standardHeader(header, "Id")
	default:
		id = cmp.Or(header.Get("Idempotency-Key"), header.Get("X-Github-Delivery"), standardHeader(header, "Id"))
	}
	if id == "" || route.Name == "" {
		return id
	}
	return "[" + route.Name + "]\n" + id
}

// drain reads on for a moment, because a sender that is still writing would see a broken connection and not the refusal.
func drain(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Expect") == "" && http.NewResponseController(w).SetReadDeadline(time.Now().Add(drainTime)) == nil {
		_, _ = io.CopyN(io.Discard, r.Body, 2*maxForm)
	}
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch _, isUnproven := errors.AsType[unproven](err); {
	case isUnproven:
		status = http.StatusUnauthorized
		w.Header()["Www-Authenticate"] = []string{"Bearer", `Basic realm="events"`} // some senders give a password only when asked
	case errors.Is(err, errMethod):
		status = http.StatusMethodNotAllowed
		w.Header().Set("Allow", http.MethodPost)
	case errors.Is(err, events.ErrMalformed):
		status = http.StatusBadRequest
	case errors.Is(err, events.ErrTooLarge), errors.Is(err, errLargeForm):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, queue.ErrFull):
		status = http.StatusTooManyRequests
	case errors.Is(err, queue.ErrUnsynced): // a 503 promises that it was not stored
		slog.Error("a sender got no answer", "error", err)
		status, err = http.StatusInternalServerError, queue.ErrUnsynced
	case errors.Is(err, errCrowdedOut): // anyone can cause it, so it stays out of the log
	default:
		slog.Error("an event was refused", "error", err)
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", strconv.Itoa(int(queue.RecountTime.Seconds())))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, string(store.Encode(map[string]string{"error": err.Error()}))+"\n")
}
