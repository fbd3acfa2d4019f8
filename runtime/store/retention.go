package store

import (
	"context"
	"fmt"
	"slices"
)

// RunSessionPrefix starts the names of the sessions that belong to one run, and go when it does.
func RunSessionPrefix(run int64) string {
	return fmt.Sprintf("run/%d/", run)
}

// pruneRows bounds the work of one transaction.
const pruneRows = 200

// Prune deletes the events that were done or dropped before a time, the ticks that failed before it, and the sent
// messages, answered requests and state history from before it. It spares the events that a run which has waited could
// still take. Reclaim then gives their space back.
// Unlike other operations it is many short transactions, so that others go between.
func (s *Store) Prune(ctx context.Context, before, now Time) error {
	var waiter int64
	err := s.write(ctx, func(tx *tx) {
		waiter = tx.oldestWaiter()
		repeats := now.Add(-DuplicateWindow)
		// A send that still counts towards hourly_sends loses only its text.
		tx.exec("DELETE FROM outbox WHERE sent BETWEEN 1 AND ? AND (kind != 'send' OR sent <= ?)", before, now.Add(-SendWindow))
		tx.exec("UPDATE outbox SET text = '', files = '', session = '' WHERE kind = 'send' AND sent BETWEEN 1 AND ? AND text != ''", before)
		tx.exec(`DELETE FROM ui_messages WHERE time < ? AND event IS NULL AND echo IS NULL
			AND NOT EXISTS (SELECT 1 FROM outbox WHERE id = delivered AND (text != '' OR files != ''))`, before)
		tx.exec(`DELETE FROM approvals WHERE time < ? AND status IN ('denied', 'ran') AND (time < ? OR
			NOT EXISTS (SELECT 1 FROM askers WHERE approval = approvals.id) AND NOT EXISTS (SELECT 1 FROM runs WHERE id = approvals.run AND coalesce(finished, 0) = 0))`,
			before, repeats)
		tx.exec("DELETE FROM askers WHERE approval NOT IN (SELECT id FROM approvals)")
		tx.exec("DELETE FROM model_minutes WHERE time < ?", before-minute)
		tx.exec("DELETE FROM state_history WHERE hour < ?", before.Hour())
		tx.exec("DELETE FROM channel_messages WHERE time < ? AND seq < (SELECT max(seq) FROM channel_messages)", repeats)
		tx.exec("DELETE FROM deleted_deliveries WHERE time < ?", repeats)
	})
	for last, more := (pruneCandidate{}), true; more && err == nil; {
		err = s.write(ctx, func(tx *tx) { last, more = tx.pruneEvents(last, waiter, before, now) })
	}
	for last, more := int64(0), true; more && err == nil; {
		err = s.write(ctx, func(tx *tx) { last, more = tx.pruneShapes(last) })
	}
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *tx) {
		tx.prunePrograms()
		tx.exec(`UPDATE channel_messages SET body = '' WHERE time < ? AND body != ''
			AND NOT EXISTS (SELECT 1 FROM events WHERE delivery = channel || char(10) || channel_messages.id)`, before)
	})
}

type pruneCandidate struct {
	id      int64
	time    Time
	expired bool
}

// pruneEvents looks at some old events after the last one. It spares all but ticks from the run waiter on, and those
// that a run has taken and would need for a retry.
func (tx *tx) pruneEvents(last pruneCandidate, waiter int64, before, now Time) (_ pruneCandidate, more bool) {
	candidates := all(tx, func(c *pruneCandidate) []any { return []any{&c.id, &c.time, &c.expired} }, `
		SELECT id, time, coalesce((SELECT min(coalesce(finished BETWEEN 1 AND ?3 - 1 AND (e.origin = ?4 OR status != 'failed' AND id < ?6), FALSE))
			FROM runs WHERE event = e.id), FALSE)
			AND NOT EXISTS (SELECT 1 FROM waits w CROSS JOIN runs r ON r.id = w.run WHERE w.event = e.id AND w.event != 0 AND r.status != 'done')
		FROM events e WHERE (time, id) > (?1, ?2) AND time < ?3 ORDER BY time, id LIMIT ?5`, last.time, last.id, before, TickOrigin, pruneRows, waiter)
	if slices.ContainsFunc(candidates, func(c pruneCandidate) bool { return c.expired }) {
		tx.retireIDs()
	}
	for _, last = range candidates {
		if last.expired {
			tx.deleteEvent(last.id, now)
		}
	}
	return last, len(candidates) > 0
}

// retireIDs comes before events or runs are deleted. It notes the highest ids, so that none is used twice.
func (tx *tx) retireIDs() {
	const raise = " ON CONFLICT (name) DO UPDATE SET value = max(settings.value, excluded.value)"
	tx.exec("INSERT INTO settings VALUES ('last_event', coalesce((SELECT max(id) FROM events), 0))" + raise)
	tx.exec("INSERT INTO settings VALUES ('last_run', coalesce((SELECT max(id) FROM runs), 0))" + raise)
}

// These are the id for a new row. They are NULL, which leaves it to SQLite, unless the newest rows were deleted.
const (
	nextEventID = "(SELECT value + 1 FROM settings WHERE name = 'last_event' AND value > coalesce((SELECT max(id) FROM events), 0))"
	nextRunID   = "(SELECT value + 1 FROM settings WHERE name = 'last_run' AND value > coalesce((SELECT max(id) FROM runs), 0))"
)

// deleteEvent deletes an event whose runs hold no lane or key, with their records.
func (tx *tx) deleteEvent(id int64, now Time) {
	tx.releaseAttachments(id)
	for _, run := range all(tx, single[int64], "DELETE FROM runs WHERE event = ? RETURNING id", id) {
		tx.deleteRecords(run)
	}
	tx.exec("DELETE FROM retried_failures WHERE event = ?", id)
	tx.exec("DELETE FROM model_events WHERE event = ?", id)
	tx.exec(`INSERT INTO deleted_deliveries SELECT delivery, id, time FROM events WHERE id = ? AND delivery IS NOT NULL AND time >= ?
		ON CONFLICT (delivery) DO UPDATE SET event = excluded.event, time = excluded.time`, id, now.Add(-DuplicateWindow))
	tx.exec("DELETE FROM ui_messages WHERE event = ?", id)
	tx.exec("DELETE FROM events WHERE id = ?", id)
	tx.releaseBodies(eventOwner, id)
}

// maxUnsummarised is how many bytes of messages may come back into a history, so that its summary can go.
const maxUnsummarised = 64 << 10

// PruneTurns takes out of a name's sessions the turns that no person began and whose events are gone, and the long
// results from before a time. No turn may be under way in them. Like Prune, it is many transactions.
func (s *Store) PruneTurns(ctx context.Context, name string, before Time) error {
	sessions, err := s.NamedSessions(ctx, name, -1)
	for _, session := range sessions {
		for last, more := int64(0), true; more && err == nil; {
			var messages, results []int64
			// The search may go through the whole history, so it holds up no writer.
			err = s.view(ctx, func(tx *tx) {
				messages, more = tx.expiredTurns(session.ID, last)
				results = all(tx, single[int64], `SELECT id FROM long_results WHERE session = ?2 AND (time < ?3
					OR text IN (SELECT body ->> 'content' FROM messages WHERE id IN `+idList+` AND json_valid(body)))`, string(Encode(messages)), session.ID, before)
			})
			if err == nil && len(messages)+len(results) > 0 {
				err = s.write(ctx, func(tx *tx) { tx.deleteTurns(session, messages, results) })
			}
			if more {
				last = messages[len(messages)-1]
			}
		}
	}
	return err
}

// expiredTurns returns a page of such turns' messages after an id. It ends with a whole turn.
func (tx *tx) expiredTurns(session, after int64) (messages []int64, more bool) {
	var id, run, lastRun int64
	tx.each(`SELECT id, run FROM messages m WHERE session = ? AND id > ? AND unattended AND run != 0
		AND NOT EXISTS (SELECT 1 FROM runs WHERE id = m.run) ORDER BY id`, []any{session, after}, []any{&id, &run}, func() bool {
		if more = len(messages) >= pruneRows && run != lastRun; !more {
			messages, lastRun = append(messages, id), run
		}
		return !more
	})
	return messages, more
}

func (tx *tx) deleteTurns(session Session, messages, longResults []int64) {
	tx.exec("DELETE FROM long_results WHERE id IN "+idList, string(Encode(longResults)))
	if len(messages) == 0 {
		return
	}
	list := string(Encode(messages))
	tx.exec("DELETE FROM ui_messages WHERE echo IN "+idList, list)
	tx.deleteMessages("id IN "+idList, list)
	tx.exec("UPDATE sessions SET revision = revision + 1 WHERE id = ?", session.ID)
	if messages[0] < session.FirstMessage { // the summary tells of them
		tx.exec(`UPDATE sessions SET summary = '', first_message = 0 WHERE id = ?1
			AND ?2 >= (SELECT coalesce(sum(octet_length(body)), 0) FROM messages WHERE session = ?1 AND id < first_message)`, session.ID, maxUnsummarised)
	}
}

// idList is the ids that a statement's first argument has as a JSON array.
const idList = "(SELECT value FROM json_each(?1))"
