package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcp-agent/runtime/tools"
)

const defaultRespondWithin = 10 * time.Second

// Respond makes a webhook's sender wait for the handler's result. Its JSON is true, false or an object.
type Respond struct {
	// Within is how long the sender waits. It is 0 for a handler that does not respond.
	Within Duration `json:"within"`
	// Get admits GET as well as POST.
	Get bool `json:"get,omitempty"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Respond) UnmarshalJSON(text []byte) error {
	if string(text) == "false" || string(text) == "null" {
		return nil
	}
	type options Respond
	*r = Respond{Within: Duration(defaultRespondWithin)}
	if string(text) == "true" {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if decoder.Decode((*options)(r)) != nil || r.Within <= 0 {
		return errors.New("write true, or {within: '3s', get: true} with either or both")
	}
	return nil
}

// Responds reports whether senders wait for the handler.
func (s Subscription) Responds() bool { return s.Respond.Within > 0 }

// Response is the result of a handler that has made the host call "response". Any other result is only a body.
type Response struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	// Body is text. Any other body is in Bytes.
	Body  string `json:"body"`
	Bytes []byte `json:"base64,omitempty"`
}

// Check refuses a status that cannot end a request.
func (r Response) Check() error {
	if r.Status < http.StatusOK || r.Status > 599 {
		return fmt.Errorf("a Response's status is 200 to 599, not %d", r.Status)
	}
	return nil
}

// markResponse is a call, and no shape of the result, so that a handler which echoes its sender sets no header by it.
func (a *attempt) markResponse() error {
	return a.holdBack(0, func(e *Effects) { e.IsResponse = true })
}

// Answers reports whether the sender of an event of this type waits for the handler. A plugin answers only for its own.
func (h *Handler) Answers(eventType string) bool {
	return h.Responds() && h.Matches(eventType) && (h.Source.Grants == nil || h.Source.owns(eventType))
}

func (h *Handler) checkRespond(earlier []*Handler) error {
	switch {
	case !h.Responds():
		return nil
	case h.Batch > 0:
		return errors.New("it cannot have both respond and batch, since each sender needs an answer of its own")
	case !overlap(h.On, "webhook") && !overlap(h.On, "webhook.*"):
		return errors.New("only a webhook has a sender to respond to; write a pattern such as 'webhook.NAME'")
	}
	for _, other := range earlier {
		if other.Responds() && overlap(h.On, other.On) {
			return fmt.Errorf("%q responds to the same events, and a sender gets one answer; keep respond on one, or narrow a pattern", other.ID)
		}
	}
	return nil
}

// overlap reports whether some type matches both patterns. Where both have a star, only their ends can disagree.
func overlap(a, b string) bool {
	headA, _, starA := strings.Cut(a, "*")
	headB, _, starB := strings.Cut(b, "*")
	if !starA || !starB {
		return tools.Match(a, b) || tools.Match(b, a)
	}
	tailA, tailB := a[strings.LastIndex(a, "*")+1:], b[strings.LastIndex(b, "*")+1:]
	return (strings.HasPrefix(headA, headB) || strings.HasPrefix(headB, headA)) &&
		(strings.HasSuffix(tailA, tailB) || strings.HasSuffix(tailB, tailA))
}
