package inbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"mcp-agent/runtime/store"
)

// The limits on events.
const (
	MaxEventSize  = 4 << 20
	MaxNesting    = 256
	MaxUnfinished = 1_000_000
	maxTypeLength = 200
	// RecountTime is how long a full inbox refuses events before it looks again.
	RecountTime = 5 * time.Second
)

// The refusals of an event, for errors.Is.
var (
	ErrTooLarge  = errors.New("the event is over the limit of 4 MiB; send a link or a summary instead")
	ErrFull      = errors.New("the inbox is full: it holds 1,000,000 unfinished events; try again later, and see what holds them with `mcp-agent events --status waiting`")
	ErrMalformed = errors.New("malformed event")
)

// Accept stores an outside event, and returns once a power cut would not lose it.
// An event whose Delivery came before is not stored again: the id is then the earlier one's.
func (in *Inbox) Accept(event store.Event) (id int64, duplicate bool, err error) {
	return in.accept(event, in.Store.Commit)
}

// AcceptKept is Accept without the sync, for a caller that has the event safe in the store and would bring it again.
func (in *Inbox) AcceptKept(event store.Event) (id int64, duplicate bool, err error) {
	return in.accept(event, in.Store.Write)
}

func (in *Inbox) accept(event store.Event, write func(func(*store.Tx)) error) (id int64, duplicate bool, err error) {
	if err := checkType(event.Type); err != nil {
		return 0, false, err
	}
	now := in.now()
	event.Time = now
	full, err := in.capacity.take(in.Store)
	if err != nil {
		return 0, false, err
	}
	if full && event.Delivery == "" && !event.Owner { // the owner must still be able to talk to the agent
		return 0, false, ErrFull
	}
	working := in.working.Load()
	var targets []target
	if working {
		targets = in.routes().match(&event)
	}
	err = write(func(tx *store.Tx) {
		if event.Delivery != "" {
			id = tx.Delivered(event.Delivery, now.Add(-store.DuplicateWindow))
		}
		if duplicate = id != 0; duplicate || full && !event.Owner {
			return
		}
		id = tx.AddEvent(&event)
		if !working {
			tx.LeaveUnrouted(id, now)
			return
		}
		in.enqueue(tx, id, targets)
		in.outbox.heardFrom(tx, &event)
		in.wakeLanes()
	})
	if err == nil && id == 0 {
		err = ErrFull
	}
	return id, duplicate, err
}

// WebhookType is the type of an event from HTTP or the command line. The prefix keeps a sender from posing as anything else.
func WebhookType(parts ...string) string {
	names := append(make([]string, 0, 3), "webhook")
	for _, part := range parts {
		if part != "" {
			names = append(names, part)
		}
	}
	return strings.Join(names, ".")
}

func checkType(name string) error {
	if name == "" || len(name) > maxTypeLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%w: a type is 1 to %d bytes of text on one line", ErrMalformed, maxTypeLength)
	}
	return nil
}

// EventData checks JSON against the limits on events, and returns it in the form that is stored.
func EventData(text []byte) (store.JSON, error) {
	if len(text) > MaxEventSize {
		return "", ErrTooLarge
	}
	if nesting(text) > MaxNesting {
		return "", fmt.Errorf("%w: JSON is nested deeper than the limit of %d", ErrMalformed, MaxNesting)
	}
	if !utf8.Valid(text) {
		return "", fmt.Errorf("%w: JSON must be UTF-8", ErrMalformed)
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(text)))
	if err := json.Compact(compact, text); err != nil {
		return "", fmt.Errorf("%w: not valid JSON: %w", ErrMalformed, err)
	}
	return store.JSON(compact.String()), nil
}

func nesting(text []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}

// capacity knows an upper bound on the unfinished events, and counts them only when that reaches the limit.
type capacity struct {
	mu      sync.Mutex
	known   bool
	bound   int64
	counted time.Time
}

func (c *capacity) take(db *store.Store) (full bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.known {
		if err := db.Write(func(tx *store.Tx) { c.bound = tx.StoredEvents() }); err != nil {
			return false, err
		}
		c.known = true
	}
	if c.bound >= MaxUnfinished && time.Since(c.counted) > RecountTime {
		if err := db.Read(func(tx *store.Tx) { c.bound = tx.UnfinishedEvents() }); err != nil {
			return false, err
		}
		c.counted = time.Now()
	}
	if c.bound >= MaxUnfinished {
		return true, nil
	}
	c.bound++
	return false, nil
}
