package store

import (
	"cmp"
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
}

// Listed returns the event with this id.
func (tx *Tx) Listed(id int64) (Listed, bool) {
	event, found := tx.Event(id)
	listed := Listed{Event: event, Runs: tx.Runs(id)}
	listed.Status = statusOf(listed.Runs)
	for _, run := range listed.Runs {
		listed.Result = cmp.Or(listed.Result, run.Result)
		if listed.Error == nil && run.Error != "" {
			listed.Error = &run.Error
		}
	}
	if len(listed.Runs) == 0 {
		listed.Due = Time(tx.number("SELECT due FROM unrouted WHERE event = ?", id))
	}
	return listed, found
}

// EventStatus is the Status that Listed would give, for much less reading.
func (tx *Tx) EventStatus(id int64) Status {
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

// EventIDs returns, oldest first, the last limit events after the given id that have the status.
// No status means any, and no limit all.
func (tx *Tx) EventIDs(status Status, after int64, limit int) []int64 {
	query, args := "SELECT id FROM events WHERE id > ?1 ORDER BY id DESC", []any{after}
	if status != "" {
		// An event has a status if one of its runs has, and none has one of higher precedence.
		query = `SELECT DISTINCT event FROM runs r WHERE event > ?1 AND status = ?2 AND NOT EXISTS (
			SELECT 1 FROM runs WHERE event = r.event AND instr(?3, status))`
		if !status.Finished() {
			query = `SELECT event FROM runs r INDEXED BY runs_unfinished WHERE finished IS NULL AND event > ?1 AND status = ?2
				AND NOT EXISTS (SELECT 1 FROM runs WHERE event = r.event AND instr(?3, status))
				UNION SELECT event FROM unrouted WHERE event > ?1 AND ?2 = 'pending'`
		}
		query += " ORDER BY event DESC"
		args = append(args, status, string(Encode(Statuses[:slices.Index(Statuses, status)])))
	}
	var ids []int64
	var id int64
	tx.each(query, args, single(&id), func() bool {
		ids = append(ids, id)
		return len(ids) != limit
	})
	slices.Reverse(ids)
	return ids
}

// LastEventID returns the id of the newest event, or 0.
func (tx *Tx) LastEventID() int64 { return tx.number("SELECT max(id) FROM events") }

// HandledEvent is an event with the time at which it met its handlers.
type HandledEvent struct {
	ID     int64
	Queued Time
}

// HandledSince returns the events with a run that was done or failed since then, in the order that they were queued.
func (tx *Tx) HandledSince(since Time) []HandledEvent {
	return all(tx, func(e *HandledEvent) []any { return []any{&e.ID, &e.Queued} },
		"SELECT event, min(queued) FROM runs WHERE finished >= ? AND status != 'dropped' GROUP BY event ORDER BY min(id)", since)
}
