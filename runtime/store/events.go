package store

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/i18n"
)

// Event is something that arrived. Its JSON is what handlers get.
type Event struct {
	ID      int64  `json:"id"`
	Type    string `json:"type"`
	Time    Time   `json:"time"`
	Data    JSON   `json:"data"`
	Headers JSON   `json:"headers,omitempty"`
	Query   JSON   `json:"query,omitempty"`
	Files   JSON   `json:"files,omitempty"`
	Chat    string `json:"chat,omitempty"`
	Sender  string `json:"sender,omitempty"`
	Owner   bool   `json:"owner"`
	Group   bool   `json:"group"`

	// Origin is "" for an outside event, and otherwise says what made it.
	Origin string `json:"-"`
	// Verified is set only if its sender gave the proof of a route under [webhooks].
	Verified bool `json:"-"`
	// Depth counts the events that led to this one with no delay.
	Depth int `json:"-"`
	// Key lets a later emit replace or cancel it, and Delivery is the sender's id for it. Both are only written.
	Key, Delivery string `json:"-"`
}

// AppendJSON appends what json.Marshal gives, without checking Data again. It is on the path of every event.
func (e *Event) AppendJSON(out []byte) []byte {
	moment, _ := e.Time.MarshalText()
	out = strconv.AppendInt(append(out, `{"id":`...), e.ID, 10)
	out = append(append(out, `,"type":`...), Encode(e.Type)...)
	out = append(append(out, `,"time":"`...), moment...)
	out = append(append(out, `","data":`...), cmp.Or(e.Data, "null")...)
	if e.Headers != "" {
		out = append(append(out, `,"headers":`...), e.Headers...)
	}
	if e.Query != "" {
		out = append(append(out, `,"query":`...), e.Query...)
	}
	if e.Files != "" {
		out = append(append(out, `,"files":`...), e.Files...)
	}
	if e.Chat != "" {
		out = append(append(out, `,"chat":`...), Encode(e.Chat)...)
	}
	if e.Sender != "" {
		out = append(append(out, `,"sender":`...), Encode(e.Sender)...)
	}
	out = strconv.AppendBool(append(out, `,"owner":`...), e.Owner)
	out = strconv.AppendBool(append(out, `,"group":`...), e.Group)
	return append(out, '}')
}

const eventColumns = "e.id, e.type, e.time, e.origin, e.chat, e.sender, e.owner, e.in_group, e.depth, e.headers, e.data, e.query, e.files, e.verified"

func (e *Event) columns() []any {
	return []any{&e.ID, &e.Type, (*int64)(&e.Time), &e.Origin, &e.Chat, &e.Sender, &e.Owner, &e.Group, &e.Depth,
		(*string)(&e.Headers), (*string)(&e.Data), (*string)(&e.Query), (*string)(&e.Files), &e.Verified}
}

// TickOrigin is the Origin of a schedule's tick.
const TickOrigin = "schedule"

// WatchOrigin begins the Origin of a file's event. The name of its handler's source and the handler's id follow, a line each.
const WatchOrigin = "watch\n"

// forOneHandler reports whether no other handler may see the event, and no wait.
func (e *Event) forOneHandler() bool {
	return e.Origin == TickOrigin || strings.HasPrefix(e.Origin, WatchOrigin)
}

// fromPerson holds for an event e that someone wrote in a chat.
const fromPerson = "(e.origin = '' AND (e.type = 'chat.message' OR substr(e.type, 1, 8) = 'command.'))"

// DuplicateWindow is how long a sender's delivery id marks a repeat.
const DuplicateWindow = 72 * time.Hour

// ErrNotFound is for an id or a name that the store does not have.
var ErrNotFound = i18n.Errorf("not found")

// Route is a lane that an event goes to, and when its run there may start.
type Route struct {
	Lane
	Due Time
	// Fallback marks the route to otherwise, which an event does not go by if a wait takes it.
	Fallback bool
}

// RoutedEvent is an event with where it goes.
type RoutedEvent struct {
	Event
	// Routes are its handlers' lanes. With none, the event is dropped until it is retried.
	Routes []Route
	// RouteAt, if set, leaves finding the handlers until then.
	RouteAt Time
	// Taken is set by the store if a wait took the event.
	Taken bool
}

// noHandler is the reason for dropping an event that has no routes.
const noHandler = "no handler takes it; add one, and retry the event"

// AddEvent stores an event durably. If its Delivery came before, it returns the earlier event's id instead.
func (s *Store) AddEvent(ctx context.Context, event RoutedEvent) (id int64, duplicate bool, err error) {
	return s.addOutsideEvent(ctx, event, s.writeDurably)
}

func (s *Store) addOutsideEvent(ctx context.Context, event RoutedEvent, write func(context.Context, func(*tx)) error) (id int64, duplicate bool, err error) {
	err = write(ctx, func(tx *tx) {
		if id = tx.delivered(event.Delivery, event.Time); id != 0 {
			duplicate = true
			return
		}
		id = tx.addEvent(&event, event.Time)
	})
	if err != nil && ctx.Err() == nil {
		s.health.refused.Store(int64(len(event.Data)) + 1)
	}
	return id, duplicate, err
}

// ImportEvent stores an event under its own id, as if it had arrived now.
func (s *Store) ImportEvent(ctx context.Context, event RoutedEvent, now Time) (id int64, err error) {
	err = s.write(ctx, func(tx *tx) { id = tx.addEvent(&event, now) })
	return id, err
}

// Delivered returns the id of the event that came with a delivery id within the DuplicateWindow, or 0.
func (s *Store) Delivered(ctx context.Context, delivery string, now Time) (int64, error) {
	return query(ctx, s, func(tx *tx) int64 { return tx.delivered(delivery, now) })
}

func (tx *tx) delivered(delivery string, now Time) int64 {
	if delivery == "" {
		return 0
	}
	return tx.number(`SELECT id FROM events WHERE delivery = ?1 AND time >= ?2
		UNION ALL SELECT event FROM deleted_deliveries WHERE delivery = ?1 AND time >= ?2`, delivery, int64(now.Add(-DuplicateWindow)))
}

func (tx *tx) addEvent(e *RoutedEvent, now Time) int64 {
	data, bodies := tx.pack(e.Data, minEventBody)
	id := tx.insert("INSERT INTO events VALUES (coalesce(nullif(?, 0), "+nextEventID+"), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		e.ID, e.Type, int64(e.Time), e.Origin, e.Chat, e.Sender, e.Owner, e.Group, int64(e.Depth),
		nullable(e.Key), nullable(e.Delivery), string(e.Headers), data, string(e.Query), string(e.Files), e.Verified)
	tx.useBodies(eventOwner, id, bodies)
	if e.RouteAt != 0 {
		tx.exec("INSERT INTO unrouted VALUES (?, ?)", id, e.RouteAt)
	} else {
		stored := e.Event
		stored.ID = id
		e.Taken = tx.route(&stored, e.Routes, now, now)
	}
	return id
}

// route gives an event to the waits that it matches and to its handlers, and reports whether a wait took it.
func (tx *tx) route(event *Event, routes []Route, arrived, now Time) (taken bool) {
	keys, taken := tx.endWaitsFor(event, arrived, now)
	var position int64
	for _, route := range routes {
		if !taken || !route.Fallback {
			position = cmp.Or(position, tx.addRun(event.ID, route, now))
		}
	}
	switch {
	case position == 0 && taken:
		position = tx.endUnhandled(event.ID, Done, "", now, now)
	case position == 0:
		position = tx.endUnhandled(event.ID, Dropped, noHandler, now, now)
	}
	for _, key := range keys {
		tx.addEventKey(key.shape, key.digest, position, event.ID, arrived)
	}
	return taken
}

// endUnhandled ends an event that no handler has seen. A run with no handler holds its status, and has started if
// handlers were looked for. It returns that run's id.
func (tx *tx) endUnhandled(event int64, status Status, reason string, started, now Time) int64 {
	return tx.insert(`INSERT INTO runs (id, event, handler, lane, status, queued, due, finished, started, error)
		VALUES (`+nextRunID+`, ?1, '', '', ?5, ?2, ?2, ?2, ?3, ?4)`, event, int64(now), int64(started), reason, string(status))
}

// Event returns the event with this id, or ErrNotFound.
func (s *Store) Event(ctx context.Context, id int64) (Event, error) {
	var event Event
	err := s.view(ctx, func(tx *tx) { event = tx.event(id) })
	return event, err
}

func (tx *tx) event(id int64) Event {
	event, found := tx.findEvent(id)
	if !found {
		tx.refuse(ErrNotFound)
	}
	return event
}

func (tx *tx) findEvent(id int64) (Event, bool) {
	event, found := first(tx, (*Event).columns, "SELECT "+eventColumns+" FROM events e WHERE id = ?", id)
	tx.unpack(&event.Data)
	return event, found
}

// A page of events ends at either of these, which keeps memory and transactions small.
const pageRows, pageBytes = 500, 8 << 20

// DueEvents returns a page of the unrouted events that are due, in order.
func (s *Store) DueEvents(ctx context.Context, now Time) ([]Event, error) {
	return query(ctx, s, func(tx *tx) (events []Event) {
		var event Event
		size := 0
		tx.each("SELECT "+eventColumns+" FROM unrouted u JOIN events e ON e.id = u.event WHERE u.due <= ? ORDER BY u.due, u.event",
			[]any{now}, event.columns(), func() bool {
				tx.unpack(&event.Data)
				events, size = append(events, event), size+len(event.Data)
				return len(events) < pageRows && size < pageBytes
			})
		return events
	})
}

// RouteEvents gives unrouted events their runs. One that has been dropped or routed meanwhile is passed over.
func (s *Store) RouteEvents(ctx context.Context, events []RoutedEvent, now Time) error {
	return s.write(ctx, func(tx *tx) {
		for i := range events {
			event := &events[i]
			if arrived := Time(tx.number("DELETE FROM unrouted WHERE event = ? RETURNING due", event.ID)); arrived != 0 {
				event.Taken = tx.route(&event.Event, event.Routes, arrived, now)
			}
		}
	})
}

// StoredEvents is at least the number of events, and is quick however many there are.
func (s *Store) StoredEvents(ctx context.Context) (int64, error) {
	return query(ctx, s, func(tx *tx) int64 {
		return tx.number("SELECT (SELECT max(id) FROM events) - (SELECT min(id) FROM events) + 1")
	})
}

// UnfinishedEvents counts the events that are pending, running or waiting.
func (s *Store) UnfinishedEvents(ctx context.Context) (int64, error) {
	return query(ctx, s, func(tx *tx) int64 {
		return tx.number(`SELECT (SELECT count(*) FROM unrouted) +
			(SELECT count(DISTINCT event) FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL AND event != 0)`)
	})
}
