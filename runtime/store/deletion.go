package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// ErrSessionDeleted refuses what a turn would add to a session that was deleted under it.
var ErrSessionDeleted = errors.New("the session was deleted")

// DeleteSession durably removes a session with its messages, events, requests for approval, outbox messages and
// attachments. It then erases them from the store's files; if only that fails, the error says so.
func (s *Store) DeleteSession(ctx context.Context, id int64) error {
	if err := s.writeDurably(ctx, func(tx *tx) { tx.deleteConversation(tx.session(id), Now()) }); err != nil {
		return err
	}
	if err := s.reclaim(context.WithoutCancel(ctx), true); err != nil {
		return fmt.Errorf("session %d is deleted, but traces of it stay on disk until the running agent's next hourly clean-up: %w", id, err)
	}
	return nil
}

// deleteConversation deletes a session, and all that holds a copy of what was said in it.
func (tx *tx) deleteConversation(session Session, now Time) {
	if session.ID == 0 {
		return
	}
	until := Time(tx.number("SELECT min(created) FROM sessions WHERE name = ? AND id > ?", session.Name, session.ID))
	if until == 0 {
		until = math.MaxInt64
	}
	events, runs := tx.workOf(session, until)
	eventList, runList := string(Encode(events)), string(Encode(runs))

	messages := tx.outboxOf(session, until, eventList, runList, string(Encode(tx.deleteApprovals(session.ID, runList))))
	tx.forgetQuotes(session, eventList, string(Encode(messages)))
	for _, id := range messages {
		tx.deleteOutboxMessage(id)
	}

	tx.deleteSession(session.ID)
	tx.retireIDs()
	for _, id := range events {
		tx.deleteWork(id, runs, now)
	}
}

// workOf returns the events of a session and, in order, those of their runs that go with it. They are the events that
// began its turns or that it shows, and what was written in its chat up to a time and joined no history.
func (tx *tx) workOf(session Session, until Time) (events, runs []int64) {
	own := all(tx, single[int64], `SELECT id FROM runs WHERE event != 0 AND id IN (SELECT run FROM messages WHERE session = ?1)
		UNION SELECT id FROM runs WHERE batch IN (SELECT run FROM messages WHERE session = ?1)`, session.ID)
	events = all(tx, single[int64], `SELECT event FROM runs WHERE id IN `+idList+`
		UNION SELECT e.id FROM ui_messages u JOIN events e ON e.id = u.event WHERE u.session = ?2
		UNION SELECT id FROM events e WHERE time >= ?4 AND time < ?5 AND `+fromPerson+`
			AND ?3 = CASE WHEN owner THEN chat ELSE chat || '/' || coalesce(nullif(sender, ''), 'guest') END
			AND NOT EXISTS (SELECT 1 FROM ui_messages WHERE event = e.id)
			AND (SELECT min(coalesce(finished, 0) > 0 AND id NOT IN (SELECT run FROM messages)) FROM runs WHERE event = e.id)`,
		string(Encode(own)), session.ID, session.Name, session.Created, until)
	// Another handler's unfinished work on an outside event is no part of the conversation, and must not be lost.
	runs = all(tx, single[int64], `SELECT r.id FROM runs r JOIN events e ON e.id = r.event WHERE e.id IN `+idList+`
		AND (r.id IN (SELECT value FROM json_each(?2)) OR `+fromPerson+` OR r.status IN ('done', 'dropped')) ORDER BY r.id`,
		string(Encode(events)), string(Encode(own)))
	return events, runs
}

// outboxOf returns the outbox messages of some runs, events and requests, and those that were delivered into a session
// up to a time. Before format 6 a send did not name its run, so its text tells.
func (tx *tx) outboxOf(session Session, until Time, eventList, runList, approvalList string) []int64 {
	return all(tx, single[int64], `SELECT id FROM outbox WHERE run IN `+idList+` OR event IN (SELECT value FROM json_each(?2))
		OR approval IN (SELECT value FROM json_each(?3)) OR id IN (SELECT delivered FROM ui_messages WHERE session = ?4)
		OR sent > 0 AND carrier = 0 AND (
			chat = ?5 AND time >= ?6 AND time < ?7 AND event = 0 AND id NOT IN (SELECT delivered FROM ui_messages WHERE delivered IS NOT NULL)
			OR run = 0 AND text IN (SELECT s.value ->> 'text' FROM runs r, json_each(nullif(r.effects, ''), '$.sends') s WHERE r.id IN `+idList+`))`,
		runList, eventList, approvalList, session.ID, session.Name, session.Created, until)
}

// deleteWork deletes those of an event's runs that are in a sorted list, and the event unless it has others.
func (tx *tx) deleteWork(event int64, runs []int64, now Time) {
	needed := false
	for _, run := range tx.runs(event) {
		if _, goes := slices.BinarySearch(runs, run.ID); goes {
			tx.deleteRun(run)
			tx.exec("DELETE FROM retried_failures WHERE event = ? AND run = ?", event, run.ID)
		} else {
			needed = true
		}
	}
	if !needed {
		tx.exec("DELETE FROM unrouted WHERE event = ?", event)
		tx.deleteEvent(event, now)
	}
}

// deleteApprovals deletes the requests of a session and some runs, unless someone else waits for them, and returns
// their ids. Answered requests of unknown origin go too.
func (tx *tx) deleteApprovals(session int64, runList string) []int64 {
	asked := all(tx, single[int64], "DELETE FROM askers WHERE run IN "+idList+" OR session = ?2 RETURNING approval", runList, session)
	return all(tx, single[int64], `DELETE FROM approvals WHERE NOT EXISTS (SELECT 1 FROM askers WHERE approval = approvals.id)
		AND (run IN `+idList+` OR session = ?2 OR id IN (SELECT value FROM json_each(?3)) OR run = 0 AND session = 0 AND status IN ('denied', 'ran'))
		RETURNING id`, runList, session, string(Encode(asked)))
}

// forgetQuotes empties the channels' copies of the messages in a session's chats, up to its end. Their ids still tell repeats.
func (tx *tx) forgetQuotes(session Session, eventList, messageList string) {
	const clockSkew = time.Minute // a platform may date a message
	end := Time(tx.number(`SELECT max(time) FROM (SELECT time FROM events WHERE id IN `+idList+`
		UNION ALL SELECT sent FROM outbox WHERE id IN (SELECT value FROM json_each(?2)))`, eventList, messageList))
	tx.exec(`UPDATE channel_messages SET body = '' WHERE body != '' AND time <= ?3
		AND chat IN (SELECT chat FROM events WHERE id IN `+idList+` UNION SELECT chat FROM outbox WHERE id IN (SELECT value FROM json_each(?2)))`,
		eventList, messageList, max(end, session.Updated).Add(clockSkew))
}

// deleteOutboxMessage also deletes the digest that has its text. If that has not gone out, the other texts wait again.
func (tx *tx) deleteOutboxMessage(id int64) {
	if carrier := tx.number("SELECT carrier FROM outbox WHERE id = ?", id); carrier != 0 {
		tx.deleteOutboxMessage(carrier)
	}
	if tx.exists("SELECT 1 FROM outbox WHERE id = ? AND sent IS NULL AND kind = 'digest'", id) {
		tx.exec("UPDATE outbox SET carrier = 0, sent = iif(kind = 'digested', 0, NULL), kind = iif(kind = 'digested', 'send', kind) WHERE carrier = ?", id)
	}
	tx.exec(`INSERT INTO files SELECT f.value, 0 FROM outbox o, json_each(nullif(o.files, '')) f WHERE o.id = ? AND o.sent IS NULL ON CONFLICT DO NOTHING`, id)
	tx.exec("DELETE FROM outbox WHERE id = ?", id)
}

// deleteSession deletes a session's own rows.
func (tx *tx) deleteSession(id int64) {
	if id == 0 { // which would take the grants for "always"
		return
	}
	tx.deleteMessages("session = ?1", id)
	for _, table := range []string{"long_results", "grants", "ui_messages"} {
		tx.exec("DELETE FROM "+table+" WHERE session = ?", id)
	}
	tx.exec("UPDATE files SET session = 0 WHERE session = ?", id)
	tx.exec("DELETE FROM sessions WHERE id = ?", id)
}

// deleteMessages deletes those that meet a condition, with their index entries.
func (tx *tx) deleteMessages(condition string, arg any) {
	if tx.exec("DELETE FROM message_words WHERE rowid IN (SELECT id FROM messages WHERE "+condition+")", arg) > 0 {
		tx.setSetting(indexHasDeleted, "1")
	}
	tx.exec("DELETE FROM unindexed_messages WHERE id IN (SELECT id FROM messages WHERE "+condition+")", arg)
	tx.exec("DELETE FROM messages WHERE "+condition, arg)
}
