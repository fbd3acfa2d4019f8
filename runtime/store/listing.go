package store

import (
	"cmp"
	"context"
	"slices"
)

// Listed is an event with what became of it.
type Listed struct {
	Event
	Status Status `json:"status"`
	// Result and Error are the first that any of its runs has.
	Result JSON    `json:"result"`
	Error  *string `json:"error"`
	// Due is when a delayed event will be handled.
	Due  Time  `json:"due,omitempty"`
	Runs []Run `json:"-"`
	// Quiet marks a tick that has done nothing so far. See EventFilter.HideQuietTicks.
	Quiet bool `json:"-"`
}

// Listed returns the event with this id, or ErrNotFound.
func (s *Store) Listed(ctx context.Context, id int64) (listed Listed, err error) {
	err = s.view(ctx, func(tx *tx) { listed = tx.listed(id) })
	return listed, err
}

func (tx *tx) listed(id int64) Listed {
	listed := Listed{Event: tx.event(id), Runs: tx.runs(id)}
	listed.Status = statusOf(listed.Runs)
	for i := range listed.Runs {
		run := &listed.Runs[i]
		if run.Status == Waiting {
			if run.WaitsFor = tx.awaitedBy(run.leader); run.WaitsFor != nil {
				run.Error = run.WaitsFor.String()
			}
		}
		listed.Result = cmp.Or(listed.Result, run.Result)
		if listed.Error == nil && run.Error != "" {
			listed.Error = &run.Error
		}
	}
	if len(listed.Runs) == 0 {
		listed.Due = Time(tx.number("SELECT due FROM unrouted WHERE event = ?", id))
	}
	return listed
}

// EventWithCalls returns an event and, for each of its runs, the calls that it made. It may return ErrNotFound.
func (s *Store) EventWithCalls(ctx context.Context, id int64) (listed Listed, calls [][]Record, err error) {
	err = s.view(ctx, func(tx *tx) {
		listed = tx.listed(id)
		for _, run := range listed.Runs {
			calls = append(calls, slices.DeleteFunc(tx.records(run.ID), func(r Record) bool { return !r.IsCall() }))
		}
	})
	return listed, calls, err
}

func (tx *tx) eventStatus(id int64) Status {
	return statusOf(all(tx, func(r *Run) []any { return []any{(*string)(&r.Status)} }, "SELECT status FROM runs WHERE event = ?", id))
}

func statusOf(runs []Run) Status {
	for _, status := range Statuses {
		if slices.ContainsFunc(runs, func(run Run) bool { return run.Status == status }) {
			return status
		}
	}
	return Pending
}

// EventFilter selects the last Limit events after an id that have the Status. No status means any, and no limit all.
type EventFilter struct {
	Status Status
	After  int64
	Limit  int
	// Changed also selects each of these events if its status is no longer the one given.
	Changed map[int64]Status
	// Type, if set, says which types to select.
	Type func(string) bool
	// HideQuietTicks leaves out the ticks that are done and did nothing, and sets Listed.Quiet.
	HideQuietTicks bool
}

// EachEvent visits the selected events, oldest first, and returns the id of the newest event in the store.
// visit runs inside the read, so it must not use the store.
func (s *Store) EachEvent(ctx context.Context, filter EventFilter, visit func(Listed)) (newest int64, err error) {
	err = s.view(ctx, func(tx *tx) {
		ids := tx.eventIDs(filter)
		for id, status := range filter.Changed {
			if tx.eventStatus(id) != status && tx.exists("SELECT 1 FROM events WHERE id = ?", id) {
				ids = append(ids, id)
			}
		}
		slices.Sort(ids)
		for _, id := range ids {
			listed := tx.listed(id)
			if listed.Quiet = filter.HideQuietTicks && tx.quietTick(id); tx.err == nil {
				visit(listed)
			}
		}
		newest = tx.lastEventID()
	})
	return newest, err
}

func (tx *tx) eventIDs(filter EventFilter) (ids []int64) {
	query, args := "SELECT id FROM events WHERE id > ?1 ORDER BY id DESC", []any{filter.After}
	if status := filter.Status; status != "" {
		// An event has a status if one of its runs has, and none has one of higher precedence.
		query = `SELECT DISTINCT event FROM runs r WHERE event > ?1 AND status = ?2 AND NOT EXISTS (
			SELECT 1 FROM runs WHERE event = r.event AND instr(?3, status))`
		if status == Sleeping {
			query = `SELECT DISTINCT event FROM runs r INDEXED BY runs_sleeping WHERE finished = 0 AND event > ?1 AND status = ?2
				AND NOT EXISTS (SELECT 1 FROM runs WHERE event = r.event AND instr(?3, status))`
		} else if !status.Finished() {
			query = `SELECT event FROM runs r INDEXED BY runs_unfinished WHERE finished IS NULL AND event > ?1 AND status = ?2
				AND NOT EXISTS (SELECT 1 FROM runs WHERE event = r.event AND instr(?3, status))
				UNION SELECT event FROM unrouted WHERE event > ?1 AND ?2 = 'pending'`
		}
		query += " ORDER BY event DESC"
		args = append(args, status, string(Encode(Statuses[:slices.Index(Statuses, status)])))
	}
	var id int64
	tx.each(query, args, single(&id), func() bool {
		if !tx.selects(filter, id) {
			return true
		}
		ids = append(ids, id)
		return len(ids) != filter.Limit
	})
	return ids
}

func (tx *tx) selects(filter EventFilter, id int64) bool {
	if filter.Type != nil {
		if eventType, _ := first(tx, single[string], "SELECT type FROM events WHERE id = ?", id); !filter.Type(eventType) {
			return false
		}
	}
	return !filter.HideQuietTicks || !tx.quietTick(id) || tx.eventStatus(id) != Done
}

// LastEventID returns the id of the newest event, which is also how many there have ever been.
func (s *Store) LastEventID(ctx context.Context) (int64, error) {
	return query(ctx, s, (*tx).lastEventID)
}

func (tx *tx) lastEventID() int64 {
	return tx.number("SELECT coalesce(" + nextEventID + " - 1, (SELECT max(id) FROM events))")
}

// HandledEvent is an event with the time at which it met its handlers.
type HandledEvent struct {
	ID     int64
	Queued Time
}

// HandledSince returns the events with a run that was done or failed since then, and those that no handler took, in
// the order that they were queued. A run that has slept counts from its beginning.
func (s *Store) HandledSince(ctx context.Context, since Time) ([]HandledEvent, error) {
	return query(ctx, s, func(tx *tx) []HandledEvent {
		return all(tx, func(e *HandledEvent) []any { return []any{&e.ID, &e.Queued} },
			`SELECT event, min(queued) FROM runs WHERE CASE WHEN segment > 0 THEN queued ELSE finished END >= ?
			AND (status != 'dropped' OR handler = '' AND started != 0) GROUP BY event ORDER BY min(id)`, since)
	})
}
