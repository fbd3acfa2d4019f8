package store

import (
	"cmp"
	"strconv"
)

// Event is something that arrived. Its JSON is what handlers get.
type Event struct {
	ID      int64  `json:"id"`
	Type    string `json:"type"`
	Time    Time   `json:"time"`
	Data    JSON   `json:"data"`
	Headers JSON   `json:"headers,omitempty"`
	Chat    string `json:"chat,omitempty"`
	Sender  string `json:"sender,omitempty"`
	Owner   bool   `json:"owner"`
	Group   bool   `json:"group"`

	// Origin is "" for an outside event, and otherwise says what made it.
	Origin string `json:"-"`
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

const eventColumns = "e.id, e.type, e.time, e.origin, e.chat, e.sender, e.owner, e.in_group, e.depth, e.headers, e.data"

func (e *Event) columns() []any {
	return []any{&e.ID, &e.Type, (*int64)(&e.Time), &e.Origin, &e.Chat, &e.Sender, &e.Owner, &e.Group, &e.Depth,
		(*string)(&e.Headers), (*string)(&e.Data)}
}

// AddEvent stores an event and returns its id, which is new unless it has one. It needs runs, or to be left Unrouted.
func (tx *Tx) AddEvent(e *Event) int64 {
	_, id := tx.exec("INSERT INTO events VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		e.ID, e.Type, int64(e.Time), e.Origin, e.Chat, e.Sender, e.Owner, e.Group, int64(e.Depth),
		nullable(e.Key), nullable(e.Delivery), string(e.Headers), string(e.Data))
	return id
}

// Event returns the event with this id.
func (tx *Tx) Event(id int64) (Event, bool) {
	return first(tx, (*Event).columns, "SELECT "+eventColumns+" FROM events e WHERE id = ?", id)
}

// Delivered returns the id of the event that came with this delivery id since the given time, or 0.
func (tx *Tx) Delivered(delivery string, since Time) int64 {
	return tx.number("SELECT id FROM events WHERE delivery = ? AND time >= ?", delivery, since)
}

// KeyedEvent returns the id of the latest event with this key, or 0.
func (tx *Tx) KeyedEvent(key string) int64 {
	return tx.number("SELECT id FROM events WHERE key = ? ORDER BY id DESC LIMIT 1", key)
}

// LeaveUnrouted has the event matched with handlers when it is due.
func (tx *Tx) LeaveUnrouted(event int64, due Time) {
	tx.exec("INSERT INTO unrouted VALUES (?, ?)", event, due)
}

// TakeUnrouted returns the ids of up to limit unrouted events that are due, which the caller must route.
func (tx *Tx) TakeUnrouted(now Time, limit int) []int64 {
	ids := all(tx, single[int64], "SELECT event FROM unrouted WHERE due <= ? ORDER BY due, event LIMIT ? + 0", now, limit)
	for _, id := range ids {
		tx.exec("DELETE FROM unrouted WHERE event = ?", id)
	}
	return ids
}

// StoredEvents is at least the number of events, and is quick however many there are.
func (tx *Tx) StoredEvents() int64 {
	return tx.number("SELECT (SELECT max(id) FROM events) - (SELECT min(id) FROM events) + 1")
}

// UnfinishedEvents counts the events that are pending, running or waiting.
func (tx *Tx) UnfinishedEvents() int64 {
	return tx.number(`SELECT (SELECT count(*) FROM unrouted) +
		(SELECT count(DISTINCT event) FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL)`)
}

// NextDue returns the first time after now at which a lane, delayed event, schedule or timer is due, or 0.
func (tx *Tx) NextDue(now Time) Time {
	return Time(tx.number(`SELECT min(due) FROM (
		SELECT min(due) due FROM lanes WHERE due > ?1 UNION ALL SELECT min(due) FROM unrouted WHERE due > ?1 UNION ALL
		SELECT min(due) FROM schedules WHERE due > ?1 UNION ALL SELECT min(due) FROM timers WHERE due > ?1)`, now))
}
