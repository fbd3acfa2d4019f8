package store

import (
	"context"
	"fmt"
)

// RunSessionPrefix starts the names of the sessions that belong to one run, and go when it does.
func RunSessionPrefix(run int64) string {
	return fmt.Sprintf("run/%d/", run)
}

// Prune deletes the events that were done or dropped before a time, and the sent messages, answered requests and
// state history from before it, and the channels' messages that are past the DuplicateWindow.
// Unlike other operations it is many short transactions, so that others go between.
func (s *Store) Prune(ctx context.Context, before, now Time) error {
	err := s.write(ctx, func(tx *tx) {
		before := min(before, now.Add(-DuplicateWindow))
		tx.exec("DELETE FROM outbox WHERE sent BETWEEN 1 AND ?", before)
		tx.exec("DELETE FROM approvals WHERE time < ? AND status IN ('denied', 'ran')", before)
		tx.exec("DELETE FROM askers WHERE approval NOT IN (SELECT id FROM approvals)")
		tx.exec("DELETE FROM state_history WHERE hour < ?", before.Hour())
		tx.exec("DELETE FROM channel_messages WHERE time < ? AND seq < (SELECT max(seq) FROM channel_messages)", now.Add(-DuplicateWindow))
	})
	for last, more := (pruneCandidate{}), true; more && err == nil; {
		err = s.write(ctx, func(tx *tx) { last, more = tx.pruneEvents(last, before, now) })
	}
	return err
}

type pruneCandidate struct {
	id      int64
	time    Time
	expired bool
}

// pruneEvents looks at some old events after the last one. The newest event and run stay, so that no id is used twice.
func (tx *tx) pruneEvents(last pruneCandidate, before, now Time) (_ pruneCandidate, more bool) {
	candidates := all(tx, func(c *pruneCandidate) []any { return []any{&c.id, &c.time, &c.expired} }, `
		SELECT id, time, coalesce((delivery IS NULL OR time < ?4) AND id < (SELECT max(id) FROM events) AND (
			SELECT min(status IN ('done', 'dropped') AND finished < ?3 AND id < (SELECT id FROM runs WHERE event != 0 ORDER BY id DESC LIMIT 1))
			FROM runs WHERE event = e.id), FALSE)
		FROM events e WHERE (time, id) > (?1, ?2) AND time < ?3 ORDER BY time, id LIMIT 200`, last.time, last.id, before, now.Add(-DuplicateWindow))
	for _, last = range candidates {
		if !last.expired {
			continue
		}
		for _, run := range all(tx, single[int64], "DELETE FROM runs WHERE event = ? RETURNING id", last.id) {
			tx.deleteRecords(run)
		}
		tx.exec("DELETE FROM events WHERE id = ?", last.id)
	}
	return last, len(candidates) > 0
}
