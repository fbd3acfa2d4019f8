package store

import "slices"

// recentRows bounds the searches that only need to look at the end of a conversation.
const recentRows = "50"

// Span selects the last Limit rows whose ids are between After and Before. A Limit of -1 is all.
type Span struct {
	After, Before int64
	Limit         int
}

// ChatRow is a session in a list of conversations.
type ChatRow struct {
	ID      int64  `json:"id"`
	Name    string `json:"chat"`
	Title   string `json:"title"`
	Updated Time   `json:"updated"`
	// Letter is the id of the last letter that it got.
	Letter int64 `json:"letter"`
}

// ChatRows returns the limit most recently used sessions of a terminal's chats.
func (tx *Tx) ChatRows(terminal string, limit int) []ChatRow {
	return all(tx, func(c *ChatRow) []any { return []any{&c.ID, &c.Name, &c.Title, &c.Updated, &c.Letter} }, `
		SELECT id, name, title, max(updated, ifnull((SELECT time FROM asides WHERE session = s.id ORDER BY id DESC LIMIT 1), 0)) used,
			ifnull((SELECT letter FROM asides WHERE session = s.id AND letter IS NOT NULL ORDER BY id DESC LIMIT 1), 0)
		FROM sessions s WHERE (name = ?1 OR name > ?1 || ':' AND name < ?1 || ';') AND NOT guest ORDER BY used DESC, id DESC LIMIT ?2`, terminal, limit)
}

// RenameSession sets a session's title.
func (tx *Tx) RenameSession(id int64, title string) {
	tx.exec("UPDATE sessions SET title = ? WHERE id = ?", title, id)
}

// AddEventAside shows a person's message in a session, once.
func (tx *Tx) AddEventAside(session, event int64, now Time) {
	tx.exec("INSERT OR IGNORE INTO asides (session, time, event) VALUES (?, ?, ?)", session, now, event)
}

// AddLetterAside shows a letter in a session, once. With an echo it only notes that this message stands for it.
func (tx *Tx) AddLetterAside(session, letter, echo int64, now Time) {
	tx.exec("INSERT OR IGNORE INTO asides (session, time, letter, echo) VALUES (?, ?, ?, nullif(?, 0))", session, now, letter, echo)
}

// EchoedBy returns the id of a recent answer that has the letter's text and stands for no other letter, or 0.
// Recent is counted from when the letter was written, since its delivery may lag many turns behind.
func (tx *Tx) EchoedBy(session int64, letter Letter) int64 {
	return tx.number(`SELECT id FROM messages m WHERE session = ?1 AND time <= ?2
		AND id >= ifnull((SELECT id FROM messages WHERE session = ?1 AND time <= ?2 ORDER BY id DESC LIMIT 1 OFFSET `+recentRows+`), 0)
		AND body ->> 'role' = 'assistant' AND body ->> 'content' = ?3 AND body -> 'tool_calls' IS NULL
		AND NOT EXISTS (SELECT 1 FROM asides WHERE echo = m.id) ORDER BY id DESC LIMIT 1`, session, letter.Time, letter.Text)
}

// Line is a message of a session's history, or an aside.
type Line struct {
	Message
	// Cause is the event behind a user's message, while that is stored. It has Data only if a person wrote it in a chat.
	Cause Event
	// Letter is set for a letter. If it tells of a person's message that failed, Cause.ID is that event.
	Letter Letter
}

const causeColumns = "ifnull(e.id, 0), ifnull(e.type, ''), iif(e.origin = '' AND (e.type = 'chat.message' OR e.type GLOB 'command.*'), e.data, '')"

func (l *Line) columns() []any {
	return append(l.Message.columns(), &l.Cause.ID, &l.Cause.Type, &l.Cause.Data, &l.Letter.Kind, &l.Letter.Text)
}

// History returns a part of a session's history, oldest first.
func (tx *Tx) History(session int64, span Span) []Line {
	return tx.lines(`SELECT m.id, m.turn, m.time, m.body, `+causeColumns+`, '', '' FROM messages m
		LEFT JOIN runs r ON r.id = iif(m.turn GLOB '[0-9]*/turn-*' AND m.body ->> 'role' = 'user', CAST(m.turn AS INTEGER), 0)
		LEFT JOIN events e ON e.id = r.event
		WHERE m.session = ? AND m.id > ? AND m.id < ? ORDER BY m.id DESC LIMIT ?`, session, span)
}

// Asides returns a part of a session's asides, oldest first. They last as long as their events and letters.
func (tx *Tx) Asides(session int64, span Span) []Line {
	return tx.lines(`SELECT a.id, '', a.time, '', `+causeColumns+`, ifnull(o.kind, ''), ifnull(o.text, '') FROM asides a
		LEFT JOIN outbox o ON o.id = a.letter
		LEFT JOIN events e ON e.id = ifnull(a.event, (SELECT event FROM runs WHERE event = o.event AND status = 'failed' AND error = o.text))
		WHERE a.session = ? AND a.id > ? AND a.id < ? AND a.echo IS NULL AND ifnull(e.id, o.id) IS NOT NULL ORDER BY a.id DESC LIMIT ?`, session, span)
}

func (tx *Tx) lines(query string, session int64, span Span) []Line {
	lines := all(tx, (*Line).columns, query, session, span.After, span.Before, span.Limit)
	slices.Reverse(lines)
	return lines
}

// Unanswered returns the ids of the events among a session's recent asides that are not finished.
func (tx *Tx) Unanswered(session int64) []int64 {
	return all(tx, single[int64], `SELECT DISTINCT event FROM runs INDEXED BY runs_event WHERE finished IS NULL AND event IN (
		SELECT event FROM asides WHERE session = ? ORDER BY id DESC LIMIT `+recentRows+`)`, session)
}

// MessageBody returns a stored message, or "".
func (tx *Tx) MessageBody(id int64) JSON {
	body, _ := first(tx, single[string], "SELECT body FROM messages WHERE id = ?", id)
	return JSON(body)
}

// TurnMessages returns the first limit messages of a turn. With no session, it looks among the latest of all sessions.
func (tx *Tx) TurnMessages(session int64, turn string, limit int) []Message {
	if session == 0 {
		return all(tx, (*Message).columns, `SELECT id, turn, time, body FROM messages
			WHERE id > (SELECT max(id) FROM messages) - 5000 AND turn = ? ORDER BY id LIMIT ?`, turn, limit)
	}
	return all(tx, (*Message).columns, "SELECT id, turn, time, body FROM messages WHERE session = ? AND turn = ? ORDER BY id LIMIT ?", session, turn, limit)
}
