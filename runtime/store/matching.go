package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Waits and events find each other by an index, whichever comes first. A shape is a pattern with the paths that a
// waitFor compares. Once a shape is known, each event that fits it is stored under the digest of its values there, and
// so is each open wait.

// Filter says which events end a wait.
type Filter struct {
	Patterns []string
	// Match has the value that each path must have: a string, a number, a boolean or null.
	Match map[string]json.RawMessage
	// Watches leaves the event to otherwise too.
	Watches bool
}

type shape struct {
	id    int64
	paths JSON
}

// IsWild reports whether a pattern may match more than itself.
func IsWild(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// digest returns nil if a value is missing. A number equals the string that spells it, since forms, queries and integers
// too large for JavaScript all arrive as strings.
func digest(paths []string, at func(path string) json.RawMessage) []byte {
	values := make([]any, len(paths))
	for i, path := range paths {
		raw := at(path)
		if json.Unmarshal(raw, &values[i]) != nil {
			return nil
		}
		if number, isNumber := values[i].(float64); isNumber && strings.ContainsAny(string(raw), ".eE") {
			values[i] = string(Encode(number))
		} else if isNumber {
			values[i] = string(raw)
		}
	}
	sum := sha256.Sum256([]byte(Encode(values)))
	return sum[:16]
}

func (s shape) digestOf(event *Event) []byte {
	var paths []string
	_ = s.paths.Decode(&paths) // only shapeFor writes them
	return digest(paths, event.At)
}

func (tx *tx) shapesOf(eventType string) []shape {
	return all(tx, func(s *shape) []any { return []any{&s.id, (*string)(&s.paths)} },
		"SELECT id, paths FROM shapes WHERE wild = FALSE AND pattern = ?1 UNION ALL SELECT id, paths FROM shapes WHERE wild = TRUE AND ?1 GLOB pattern", eventType)
}

// shapeFor returns the id of a shape whose index has every event since a run.
func (tx *tx) shapeFor(pattern string, paths JSON, run int64) int64 {
	s, indexedAfter := shape{paths: paths}, int64(0)
	tx.each("SELECT id, indexed_after FROM shapes WHERE wild = ? AND pattern = ? AND paths = ?", []any{IsWild(pattern), pattern, string(paths)},
		[]any{&s.id, &indexedAfter}, func() bool { return false })
	switch {
	case s.id == 0:
		s.id = tx.insert("INSERT INTO shapes (wild, pattern, paths, indexed_after) VALUES (?, ?, ?, ?)", IsWild(pattern), pattern, paths, run)
		tx.indexEvents(s, pattern, run, int64(Never))
	case run < indexedAfter:
		tx.exec("UPDATE shapes SET indexed_after = ? WHERE id = ?", run, s.id)
		tx.indexEvents(s, pattern, run, indexedAfter)
	}
	return s.id
}

// indexEvents adds the stored events between two positions to a shape's index.
func (tx *tx) indexEvents(s shape, pattern string, after, upTo int64) {
	var event Event
	var position int64
	var arrived Time
	tx.each("SELECT r.id, r.queued, "+eventColumns+` FROM runs r CROSS JOIN events e ON e.id = r.event
		WHERE r.id > ?1 AND r.id <= ?2 AND (e.type = ?3 OR e.type GLOB ?3) AND (r.handler != '' OR r.started != 0)
		AND r.id = (SELECT min(id) FROM runs WHERE event = e.id)`,
		[]any{after, upTo, pattern}, append([]any{&position, &arrived}, event.columns()...), func() bool {
			tx.unpack(&event.Data)
			if sum := s.digestOf(&event); sum != nil && !event.forOneHandler() {
				tx.addEventKey(s.id, sum, position, event.ID, arrived)
			}
			return true
		})
}

func (tx *tx) addEventKey(shape int64, digest []byte, position, event int64, arrived Time) {
	tx.exec("INSERT INTO event_keys VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", shape, digest, position, event, int64(arrived))
}

// listenForEvent ends a wait with the first event since the run's own that the run has not taken, or else has the next
// one end it.
func (tx *tx) listenForEvent(run, wait int64, filter Filter) (ended bool) {
	type early struct {
		position, event int64
		arrived         Time
	}
	paths := slices.Sorted(maps.Keys(filter.Match))
	sum := digest(paths, func(path string) json.RawMessage { return filter.Match[path] })
	var earliest early
	shapes := make([]int64, len(filter.Patterns))
	for i, pattern := range filter.Patterns {
		shapes[i] = tx.shapeFor(pattern, Encode(paths), run)
		next, found := first(tx, func(e *early) []any { return []any{&e.position, &e.event, (*int64)(&e.arrived)} },
			`SELECT position, event, arrived FROM event_keys k WHERE shape = ?1 AND digest = ?2 AND position > ?3
			AND arrived <= (SELECT due FROM waits WHERE id = ?4) AND EXISTS (SELECT 1 FROM events WHERE id = k.event)
			AND k.event NOT IN (SELECT event FROM waits WHERE run = ?3)
			AND NOT EXISTS (SELECT 1 FROM runs WHERE event = k.event AND (id = ?3 OR batch = ?3)) ORDER BY position LIMIT 1`, shapes[i], sum, run, wait)
		if found && (earliest.event == 0 || next.position < earliest.position) {
			earliest = next
		}
	}
	if earliest.event != 0 {
		tx.endWait(Wait{ID: wait, Kind: EventWait, Ended: earliest.arrived, Event: earliest.event})
		tx.exec("UPDATE runs SET status = 'done', error = '' WHERE event = ? AND handler = ''", earliest.event)
		return true
	}
	for _, shape := range shapes {
		tx.exec("INSERT INTO wait_keys VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", shape, sum, wait, filter.Watches)
	}
	return false
}

// eventKey is where an event goes in a shape's index.
type eventKey struct {
	shape  int64
	digest []byte
}

// endWaitsFor gives an event to the open waits that it matches, one for each run, and wakes those runs.
// It returns the event's keys, and whether a wait has taken it away from otherwise.
func (tx *tx) endWaitsFor(event *Event, arrived, now Time) (keys []eventKey, taken bool) {
	if event.forOneHandler() {
		return nil, false
	}
	type listener struct {
		wait, run int64
		watches   bool
	}
	var listeners []listener
	for _, s := range tx.shapesOf(event.Type) {
		if sum := s.digestOf(event); sum != nil {
			keys = append(keys, eventKey{s.id, sum})
			listeners = append(listeners, all(tx, func(l *listener) []any { return []any{&l.wait, &l.run, &l.watches} },
				`SELECT w.id, w.run, k.watches FROM wait_keys k JOIN waits w ON w.id = k.wait WHERE k.shape = ? AND k.digest = ? AND w.due >= ?
				AND NOT EXISTS (SELECT 1 FROM waits WHERE run = w.run AND event + 0 = ?)`, s.id, sum, int64(arrived), event.ID)...)
		}
	}
	slices.SortFunc(listeners, func(a, b listener) int { return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.wait, b.wait)) })
	for _, l := range slices.CompactFunc(listeners, func(a, b listener) bool { return a.run == b.run }) {
		tx.endWait(Wait{ID: l.wait, Kind: EventWait, Ended: arrived, Event: event.ID})
		tx.wakeIfReady(l.run, min(arrived, tx.settledUntil(now)), now)
		taken = taken || !l.watches
	}
	return keys, taken
}

// Awaited reports whether a wait is open for events of a type, whatever values it asks of them.
func (s *Store) Awaited(ctx context.Context, eventType string) (awaited bool, err error) {
	err = s.view(ctx, func(tx *tx) {
		awaited = slices.ContainsFunc(tx.shapesOf(eventType), func(s shape) bool {
			return tx.exists("SELECT 1 FROM wait_keys WHERE shape = ? AND NOT watches", s.id)
		})
	})
	return awaited, err
}

// oldestWaiter returns the id of the oldest unfinished run that has waited, or Never. It could take any later event.
func (tx *tx) oldestWaiter() int64 {
	return tx.number(`SELECT min(coalesce((SELECT min(id) FROM runs WHERE finished = 0), ?1),
		coalesce((SELECT min(id) FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL AND segment > 0), ?1))`, Never)
}

// pruneShapes drops from the index the events that no unfinished run could take, and the shapes that are left with
// nothing. It returns the last that it looked at. A run that needs them after all has them indexed again.
func (tx *tx) pruneShapes(after int64) (last int64, more bool) {
	shapes := all(tx, single[int64], "SELECT id FROM shapes WHERE id > ? ORDER BY id LIMIT ?", after, pruneRows)
	if len(shapes) == 0 {
		return 0, false
	}
	oldest := tx.number(`SELECT min(coalesce((SELECT min(id) FROM runs WHERE finished = 0), ?1),
		coalesce((SELECT min(id) FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL), ?1))`, Never)
	for _, last = range shapes {
		tx.exec("DELETE FROM event_keys WHERE shape = ? AND position <= ?", last, oldest)
		tx.exec("UPDATE shapes SET indexed_after = ?2 WHERE id = ?1 AND indexed_after < ?2", last, oldest)
		tx.exec(`DELETE FROM shapes WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM wait_keys WHERE shape = ?1)
			AND NOT EXISTS (SELECT 1 FROM event_keys WHERE shape = ?1)`, last)
	}
	return last, true
}
