package store

import (
	"fmt"
	"time"
)

// DuplicateWindow is how long a sender's delivery id marks a repeat.
const DuplicateWindow = 72 * time.Hour

// RunSessionPrefix starts the names of the sessions that belong to one run, and go when it does.
func RunSessionPrefix(run int64) string {
	return fmt.Sprintf("run/%d/", run)
}

// PruneEvents looks at some hundred events after an id, and deletes those that were done or dropped before a time.
// It returns the id to go on from, or 0 at the end. The newest event and run stay, so that no id is used twice.
func (tx *Tx) PruneEvents(after int64, before, now Time) (next int64) {
	type candidate struct {
		id      int64
		time    Time
		expired bool
	}
	candidates := all(tx, func(c *candidate) []any { return []any{&c.id, &c.time, &c.expired} }, `
		SELECT id, time, ifnull((delivery IS NULL OR time < ?3) AND (
			SELECT min(status IN ('done', 'dropped') AND finished < ?2 AND id < (SELECT max(id) FROM runs)) FROM runs WHERE event = e.id), 0)
		FROM events e WHERE id > ?1 AND id < (SELECT max(id) FROM events) ORDER BY id LIMIT 200`, after, before, now.Add(-DuplicateWindow))
	for _, event := range candidates {
		if event.time >= before {
			return 0
		}
		if next = event.id; event.expired {
			tx.deleteEvent(event.id)
		}
	}
	return next
}

func (tx *Tx) deleteEvent(id int64) {
	for _, run := range all(tx, single[int64], "DELETE FROM runs WHERE event = ? RETURNING id", id) {
		if records, _ := tx.exec("DELETE FROM records WHERE run = ?", run); records == 0 {
			continue
		}
		for _, session := range all(tx, single[int64], "SELECT id FROM sessions WHERE name >= ?1 AND name < ?1 || x'ff'", RunSessionPrefix(run)) {
			tx.DeleteSession(session)
		}
	}
	tx.exec("DELETE FROM events WHERE id = ?", id)
}

// PruneLogs deletes the sent letters, answered requests and state history from before a time.
func (tx *Tx) PruneLogs(before Time) {
	tx.exec("DELETE FROM outbox WHERE sent BETWEEN 1 AND ?", before)
	tx.exec("DELETE FROM approvals WHERE time < ? AND status IN ('denied', 'ran')", before)
	tx.exec("DELETE FROM askers WHERE approval NOT IN (SELECT id FROM approvals)")
	tx.exec("DELETE FROM state_history WHERE hour < ?", before.Hour())
}
