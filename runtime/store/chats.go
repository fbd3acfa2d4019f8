package store

import (
	"context"
	"slices"
)

// A web chat shows a session's history and its UI messages: a person's message before it has joined the history, and
// what the outbox has delivered.

// recentRows bounds the searches that only need to look at the end of a conversation.
const recentRows = "50"

// titledSession returns the session in use under a name. It gets a title from its first words on, and not only after its first turn.
func (tx *tx) titledSession(name, title string, now Time) int64 {
	session := tx.ensureSession(name, false, now)
	tx.exec("UPDATE sessions SET title = ? WHERE id = ? AND title = ''", title, session.ID)
	return session.ID
}

// ShowEvent shows a person's message, once, in the session in use under a name.
func (s *Store) ShowEvent(ctx context.Context, name, title string, event int64, now Time) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("INSERT INTO ui_messages (session, time, event) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", tx.titledSession(name, title, now), now, event)
	})
}

// ShowDelivered does the same for an outbox message. If that only repeats an answer of the history, the answer stands for it.
func (s *Store) ShowDelivered(ctx context.Context, name, title string, message OutboxMessage, now Time) error {
	return s.write(ctx, func(tx *tx) {
		session, echo := tx.findEcho(name, message)
		if echo == 0 && message.Event != 0 { // it goes with the message that it answers, in a session that /new has left too
			session = tx.number("SELECT session FROM ui_messages u JOIN sessions s ON s.id = u.session WHERE event = ? AND name = ?", message.Event, name)
		}
		if session == 0 {
			session = tx.titledSession(name, title, now)
		}
		tx.exec("INSERT INTO ui_messages (session, time, delivered, echo) VALUES (?, ?, ?, nullif(?, 0)) ON CONFLICT DO NOTHING", session, now, message.ID, echo)
	})
}

// findEcho returns a recent answer that has the message's text and stands for no other, or 0. Recent is counted from
// when the message was written, since its delivery may lag many turns, or a new session, behind.
func (tx *tx) findEcho(name string, message OutboxMessage) (session, echo int64) {
	if message.Session != "" { // it has yet to join the history
		return 0, 0
	}
	for _, candidate := range tx.namedSessions(name, 2) {
		echo = tx.number(`SELECT id FROM messages m WHERE session = ?1 AND time <= ?2
			AND id >= coalesce((SELECT id FROM messages WHERE session = ?1 AND time <= ?2 ORDER BY id DESC LIMIT 1 OFFSET `+recentRows+`), 0)
			AND body ->> 'role' = 'assistant' AND body ->> 'content' = ?3 AND body -> 'tool_calls' IS NULL
			AND NOT EXISTS (SELECT 1 FROM ui_messages WHERE echo = m.id) ORDER BY id DESC LIMIT 1`, candidate.ID, message.Time, message.Text)
		if echo != 0 {
			return candidate.ID, echo
		}
	}
	return 0, 0
}

// Line is a message of a session's history, or a UI message, which has no Body.
type Line struct {
	Message
	// Cause is the event behind a user's message, while that is stored. It has Data only if a person wrote it in a chat.
	Cause Event
	// Delivered is set for an outbox message. If that tells of a person's message that failed, Cause.ID is that event.
	Delivered OutboxMessage
	// Question is set for an outbox message that asks one.
	Question *QuestionState
}

const causeColumns = `coalesce(e.id, 0), coalesce(e.type, ''),
	CASE WHEN ` + fromPerson + ` THEN e.data ELSE '' END`

func (l *Line) columns() []any {
	return append(l.Message.columns(), &l.Cause.ID, &l.Cause.Type, &l.Cause.Data, &l.Delivered.Kind, &l.Delivered.Text, &l.Delivered.Question)
}

// ChatCursor is a place in a conversation, which is two lists.
type ChatCursor struct {
	Message int64 `json:"message"`
	UI      int64 `json:"ui"`
}

// ChatPart is a part of a conversation, each list oldest first.
type ChatPart struct {
	History, UI []Line
	// Unanswered are the events among the recent UI messages that are not finished.
	Unanswered []int64
	// Questions are all the session's that are open, in order.
	Questions []int64
	// Requests are its requests for approval that may yet run.
	Requests map[int64]ApprovalStatus
}

// ChatPart returns the last limit lines of each list that lie between two cursors. A limit of -1 is all.
func (s *Store) ChatPart(ctx context.Context, session int64, after, before ChatCursor, limit int) (part ChatPart, err error) {
	now := Now()
	err = s.view(ctx, func(tx *tx) {
		part.History = all(tx, (*Line).columns, `SELECT `+messageColumns+`, `+causeColumns+`, '', '', 0 FROM messages m
			LEFT JOIN runs r ON r.id = m.run AND m.turn != '' AND m.body ->> 'role' = 'user'
			LEFT JOIN events e ON e.id = r.event
			WHERE m.session = ? AND m.id > ? AND m.id < ? ORDER BY m.id DESC LIMIT ?`, session, after.Message, before.Message, limit)
		// UI messages last as long as their events and outbox messages.
		part.UI = all(tx, (*Line).columns, `SELECT u.id, '', 0, u.time, '', FALSE, `+causeColumns+`, coalesce(o.kind, ''), coalesce(o.text, ''),
			coalesce(o.question, 0) FROM ui_messages u
			LEFT JOIN outbox o ON o.id = u.delivered
			LEFT JOIN events e ON e.id = coalesce(u.event, (SELECT event FROM runs WHERE o.failure AND event = o.event AND status = 'failed'))
			WHERE u.session = ? AND u.id > ? AND u.id < ? AND u.echo IS NULL AND coalesce(e.id, o.id) IS NOT NULL ORDER BY u.id DESC LIMIT ?`,
			session, after.UI, before.UI, limit)
		for _, lines := range [][]Line{part.History, part.UI} {
			for i := range lines {
				tx.unpack(&lines[i].Cause.Data)
				if id := lines[i].Delivered.Question; id != 0 {
					lines[i].Question = new(tx.questionState(id, now))
				}
			}
		}
		part.Requests = tx.unsettledRequests(session, now)
		part.Questions = all(tx, single[int64], "SELECT w.id FROM "+shownQuestions+" AND u.session = ?2 ORDER BY w.id", now, session)
		part.Unanswered = all(tx, single[int64], `SELECT DISTINCT event FROM runs INDEXED BY runs_event WHERE finished IS NULL AND event IN (
			SELECT event FROM ui_messages WHERE session = ? ORDER BY id DESC LIMIT `+recentRows+`)`, session)
	})
	slices.Reverse(part.History)
	slices.Reverse(part.UI)
	return part, err
}
