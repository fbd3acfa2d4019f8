package store

import (
	"context"
	"slices"
)

// Message is an entry of a session's history.
type Message struct {
	ID   int64
	Turn string
	// Run is the one whose turn wrote it, or 0.
	Run  int64
	Time Time
	Body JSON
	// Unattended is set if no person began its turn.
	Unattended bool
	// Unsearchable spares the search index a message that has no words for it. It is not stored.
	Unsearchable bool
}

const messageColumns = "m.id, m.turn, m.run, m.time, m.body, m.unattended"

func (m *Message) columns() []any {
	return []any{&m.ID, &m.Turn, &m.Run, (*int64)(&m.Time), (*string)(&m.Body), &m.Unattended}
}

// HistoryVersion changes whenever a session's history does.
type HistoryVersion struct {
	Session, First, Last, Revision int64
}

// OpenRequest asks for the session of a turn.
type OpenRequest struct {
	Name  string
	Guest bool
	// Fresh starts a new session.
	Fresh bool
	// Resume is a turn that may have begun in one of the name's sessions.
	Resume string
	// Cached is a version whose messages the caller has.
	Cached HistoryVersion
}

// OpenedSession is a session as a turn needs it.
type OpenedSession struct {
	Session
	Version HistoryVersion
	// Resumed is set if the turn had begun. The history then ends with it.
	Resumed bool
	// Messages and HasLongResults are left out if the Version is the cached one.
	Messages       []Message
	HasLongResults bool
	// Sent were sent to the chat, and have yet to join the history.
	Sent []OutboxMessage
}

const (
	// maxSent is how many of the messages sent to a chat since its last turn join its history.
	maxSent = 20
	// resumeWithin is how many of a name's sessions are searched for a turn that has begun.
	resumeWithin = 10
)

// OpenSession returns the session in which a turn is resumed, else the one in use under its name, else a new one.
func (s *Store) OpenSession(ctx context.Context, request OpenRequest, now Time) (opened OpenedSession, err error) {
	if request.Fresh {
		opened.Session, err = s.AddSession(ctx, request.Name, request.Guest, now)
		opened.Version.Session = opened.ID
		return opened, err
	}
	if request.Resume == "" { // the usual turn changes nothing here
		err = s.view(ctx, func(tx *tx) { opened = tx.loadSession(tx.currentSession(request.Name), false, request.Cached) })
		if err != nil || opened.ID != 0 {
			return opened, err
		}
	}
	err = s.write(ctx, func(tx *tx) {
		session, resumed := tx.resumeTurn(request)
		if !resumed {
			session = tx.ensureSession(request.Name, request.Guest, now)
		}
		opened = tx.loadSession(session, resumed, request.Cached)
	})
	return opened, err
}

func (tx *tx) loadSession(session Session, resumed bool, cached HistoryVersion) OpenedSession {
	opened := OpenedSession{Session: session, Resumed: resumed}
	if session.ID == 0 {
		return opened
	}
	if !resumed {
		opened.Sent = tx.unnoted(session.Name, maxSent)
	}
	opened.Version = HistoryVersion{session.ID, session.FirstMessage, tx.lastMessageID(session.ID), session.Revision}
	if opened.Version != cached {
		opened.Messages = tx.messages(session.ID, session.FirstMessage)
		opened.HasLongResults = tx.exists("SELECT 1 FROM long_results WHERE session = ?", session.ID)
	}
	return opened
}

// resumeTurn finds the session in which the turn began, and makes its history end with that turn.
func (tx *tx) resumeTurn(request OpenRequest) (Session, bool) {
	if request.Resume == "" {
		return Session{}, false
	}
	for _, session := range tx.namedSessions(request.Name, resumeWithin) {
		last := tx.number("SELECT id FROM messages WHERE session = ? AND turn = ? ORDER BY id DESC LIMIT 1", session.ID, request.Resume)
		if last == 0 {
			continue
		}
		if last < tx.lastMessageID(session.ID) || last < session.FirstMessage {
			for _, message := range tx.turnMessages(session.ID, request.Resume, -1) {
				tx.addMessage(session.ID, message)
				tx.deleteMessages("id = ?1", message.ID)
			}
		}
		return session, true
	}
	return Session{}, false
}

func (tx *tx) lastMessageID(session int64) int64 {
	return tx.number("SELECT max(id) FROM messages WHERE session = ?", session)
}

// Step is what a turn adds to its session at once.
type Step struct {
	Session  int64
	Messages []Message
	// Calls are those to the model.
	Calls []ModelCall
	// Touch marks the session as used now, gives it the Title if it has none, and marks it as Private if that is set.
	Touch, Private bool
	Title          string
	// The outbox messages for the session SentTo, up to the id SentUpTo, have joined the history with this step.
	SentTo   string
	SentUpTo int64
}

// AppendMessages stores a step, and returns the id of its last message. It may refuse with ErrSessionDeleted.
func (s *Store) AppendMessages(ctx context.Context, step Step, now Time) (last int64, err error) {
	err = s.write(ctx, func(tx *tx) {
		var prompt, completion int
		for _, call := range step.Calls {
			tx.addUsage(step.Session, call, now)
			prompt, completion = prompt+call.InputTokens, completion+call.OutputTokens
		}
		var found bool
		if step.Touch {
			found = tx.exec(`UPDATE sessions SET title = CASE title WHEN '' THEN ? ELSE title END, prompt_tokens = prompt_tokens + ?,
				completion_tokens = completion_tokens + ?, updated = ?, private = private OR ? WHERE id = ?`,
				step.Title, prompt, completion, int64(now), step.Private, step.Session) > 0
		} else {
			found = tx.exists("SELECT 1 FROM sessions WHERE id = ?", step.Session)
		}
		if !found && len(step.Messages) > 0 { // its calls alone were billed all the same
			tx.refuse(ErrSessionDeleted)
		}
		for _, message := range step.Messages {
			last = tx.addMessage(step.Session, message)
		}
		if step.SentUpTo != 0 {
			tx.exec("UPDATE outbox SET session = '' WHERE session = ? AND session != '' AND id <= ?", step.SentTo, step.SentUpTo)
		}
	})
	return last, err
}

func (tx *tx) addMessage(session int64, m Message) int64 {
	id := tx.insert("INSERT INTO messages (session, turn, run, time, body, unattended) VALUES (?, ?, ?, ?, ?, ?)",
		session, m.Turn, m.Run, int64(m.Time), string(m.Body), m.Unattended)
	if !m.Unsearchable {
		tx.exec("INSERT INTO unindexed_messages VALUES (?)", id)
	}
	return id
}

// insertInSession is insert for a statement that selects its row from a session's. It refuses if there is none.
func (tx *tx) insertInSession(query string, args ...any) int64 {
	before := tx.changes
	id := tx.insert(query, args...)
	if tx.changes == before {
		tx.refuse(ErrSessionDeleted)
	}
	return id
}

// Summarise lets summary stand for all but the last kept messages of a session. They all stay stored.
func (s *Store) Summarise(ctx context.Context, session int64, summary string, kept int) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec(`UPDATE sessions SET summary = ?2, first_message = coalesce(
			(SELECT id + 1 FROM messages WHERE session = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?3), first_message) WHERE id = ?1`, session, summary, kept)
	})
}

// RewriteMessages changes the bodies of some messages, which are counted back from the session's last, at 0.
func (s *Store) RewriteMessages(ctx context.Context, session int64, places []int, rewrite func(place int, body JSON) JSON) error {
	return s.write(ctx, func(tx *tx) {
		ids := all(tx, single[int64], "SELECT id FROM messages WHERE session = ? ORDER BY id DESC LIMIT ? + 1", session, slices.Max(places))
		for _, place := range places {
			if place < len(ids) { // or the session has been deleted
				body, _ := first(tx, single[string], "SELECT body FROM messages WHERE id = ?", ids[place])
				tx.exec("UPDATE messages SET body = ? WHERE id = ?", string(rewrite(place, JSON(body))), ids[place])
			}
		}
	})
}

// Messages returns a session's whole history.
func (s *Store) Messages(ctx context.Context, session int64) ([]Message, error) {
	return query(ctx, s, func(tx *tx) []Message { return tx.messages(session, 0) })
}

func (tx *tx) messages(session, from int64) []Message {
	return all(tx, (*Message).columns, "SELECT "+messageColumns+" FROM messages m WHERE session = ? AND id >= ? ORDER BY id", session, from)
}

// MessageBody returns a stored message, or "".
func (s *Store) MessageBody(ctx context.Context, id int64) (JSON, error) {
	return query(ctx, s, func(tx *tx) JSON {
		body, _ := first(tx, single[string], "SELECT body FROM messages WHERE id = ?", id)
		return JSON(body)
	})
}

// TurnMessages returns the first limit messages of a turn. With no session, it looks among the latest of all sessions.
func (s *Store) TurnMessages(ctx context.Context, session int64, turn string, limit int) ([]Message, error) {
	return query(ctx, s, func(tx *tx) []Message { return tx.turnMessages(session, turn, limit) })
}

func (tx *tx) turnMessages(session int64, turn string, limit int) []Message {
	if session == 0 {
		return all(tx, (*Message).columns, "SELECT "+messageColumns+` FROM messages m
			WHERE id > (SELECT max(id) FROM messages) - 5000 AND turn = ? ORDER BY id LIMIT ?`, turn, limit)
	}
	return all(tx, (*Message).columns, "SELECT "+messageColumns+" FROM messages m WHERE session = ? AND turn = ? ORDER BY id LIMIT ?", session, turn, limit)
}

// AddLongResult keeps the whole text of a tool result or a message, unless the session has it already, and returns its id.
func (s *Store) AddLongResult(ctx context.Context, session int64, text string) (id int64, err error) {
	err = s.write(ctx, func(tx *tx) {
		id = tx.number("SELECT id FROM long_results WHERE session = ? AND octet_length(text) = ? AND text = ?", session, len(text), text)
		if id == 0 {
			id = tx.insertInSession("INSERT INTO long_results (session, text, time) SELECT id, ?, ? FROM sessions WHERE id = ?", text, Now(), session)
		} else {
			tx.exec("UPDATE long_results SET time = ? WHERE id = ?", Now(), id)
		}
	})
	return id, err
}

// LongResultPart returns up to size bytes of a session's long result from offset, and its whole length, or 0.
func (s *Store) LongResultPart(ctx context.Context, session, id int64, offset, size int) (part []byte, length int, err error) {
	err = s.view(ctx, func(tx *tx) {
		tx.each("SELECT substr(CAST(text AS BLOB), ? + 1, ?), octet_length(text) FROM long_results WHERE id = ? AND session = ?",
			[]any{offset, size, id, session}, []any{&part, &length}, func() bool { return false })
	})
	return part, length, err
}
