package store

import "time"

// Session is one conversation.
type Session struct {
	ID int64 `json:"id"`
	// Name is the chat, or whatever else the conversation belongs to. Starting anew makes another of the same name.
	Name             string `json:"name"`
	Title            string `json:"title"`
	Guest            bool   `json:"guest,omitempty"`
	Created          Time   `json:"created"`
	Updated          Time   `json:"updated"`
	PromptTokens     int    `json:"prompt_tokens"`
	CompletionTokens int    `json:"completion_tokens"`
	Settings         JSON   `json:"-"`
	// Summary stands for the messages before the id FirstMessage.
	FirstMessage int64  `json:"-"`
	Summary      string `json:"-"`
}

const sessionColumns = "id, name, title, guest, created, updated, prompt_tokens, completion_tokens, settings, first_message, summary"

func (s *Session) columns() []any {
	return []any{&s.ID, &s.Name, &s.Title, &s.Guest, &s.Created, &s.Updated, &s.PromptTokens, &s.CompletionTokens, &s.Settings, &s.FirstMessage, &s.Summary}
}

// Message is an entry of a session's history.
type Message struct {
	ID   int64
	Turn string
	Time Time
	Body JSON
}

// AddSession starts a session, which is then the one in use under its name.
func (tx *Tx) AddSession(name string, guest bool, now Time) Session {
	_, id := tx.exec(`INSERT INTO sessions (name, rank, guest, created, updated)
		VALUES (?1, (SELECT ifnull(max(rank), 0) + 1 FROM sessions WHERE name = ?1), ?2, ?3, ?3)`, name, guest, now)
	return Session{ID: id, Name: name, Guest: guest, Created: now, Updated: now}
}

// CurrentSession returns the session in use under a name.
func (tx *Tx) CurrentSession(name string) (Session, bool) {
	return first(tx, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions WHERE name = ? ORDER BY rank DESC LIMIT 1", name)
}

// EnsureSession returns the session in use under a name, and starts one if there is none.
func (tx *Tx) EnsureSession(name string, guest bool, now Time) Session {
	if session, found := tx.CurrentSession(name); found {
		return session
	}
	return tx.AddSession(name, guest, now)
}

// Session returns the session with this id.
func (tx *Tx) Session(id int64) (Session, bool) {
	return first(tx, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions WHERE id = ?", id)
}

// Sessions returns the limit most recently used sessions whose names match a glob, but for those of runs; -1 is all.
func (tx *Tx) Sessions(glob string, limit int) []Session {
	return all(tx, (*Session).columns, "SELECT "+sessionColumns+` FROM sessions WHERE name GLOB ? AND name NOT GLOB 'run/*'
		ORDER BY updated DESC, id DESC LIMIT ?`, glob, limit)
}

// NamedSessions returns the limit most recently used sessions of one name.
func (tx *Tx) NamedSessions(name string, limit int) []Session {
	return all(tx, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions WHERE name = ? ORDER BY rank DESC LIMIT ?", name, limit)
}

// ResumeSession makes a session the one in use under a name.
func (tx *Tx) ResumeSession(id int64, name string) {
	tx.exec("UPDATE sessions SET name = ?1, rank = (SELECT ifnull(max(rank), 0) + 1 FROM sessions WHERE name = ?1) WHERE id = ?2", name, id)
}

// TouchSession notes a turn: its time and tokens, and a title if the session has none.
func (tx *Tx) TouchSession(id int64, title string, promptTokens, completionTokens int, now Time) {
	tx.exec(`UPDATE sessions SET title = iif(title = '', ?, title), prompt_tokens = prompt_tokens + ?,
		completion_tokens = completion_tokens + ?, updated = ? WHERE id = ?`, title, promptTokens, completionTokens, now, id)
}

// SetSessionSettings stores what has been chosen for a session.
func (tx *Tx) SetSessionSettings(id int64, settings JSON) {
	tx.exec("UPDATE sessions SET settings = ? WHERE id = ?", settings, id)
}

// Summarise lets summary stand for all but the last kept messages of a session. They all stay stored.
func (tx *Tx) Summarise(session int64, summary string, kept int) {
	tx.exec(`UPDATE sessions SET summary = ?2, first_message = ifnull(
		(SELECT id + 1 FROM messages WHERE session = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?3), first_message) WHERE id = ?1`, session, summary, kept)
}

// DeleteSession removes a session with all that belongs to it, and reports whether there was one.
func (tx *Tx) DeleteSession(id int64) bool {
	if id == 0 { // which would take the grants for "always"
		return false
	}
	tx.exec("DELETE FROM message_words WHERE rowid IN (SELECT id FROM messages WHERE session = ?)", id)
	for _, table := range []string{"messages", "long_results", "grants"} {
		tx.exec("DELETE FROM "+table+" WHERE session = ?", id)
	}
	rows, _ := tx.exec("DELETE FROM sessions WHERE id = ?", id)
	return rows > 0
}

// AddMessage appends to a session's history.
func (tx *Tx) AddMessage(session int64, m Message) (id int64) {
	_, id = tx.exec("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)", session, m.Turn, int64(m.Time), string(m.Body))
	return id
}

// Messages returns a session's history from the id from.
func (tx *Tx) Messages(session, from int64) []Message {
	return all(tx, (*Message).columns, "SELECT id, turn, time, body FROM messages WHERE session = ? AND id >= ? ORDER BY id", session, from)
}

// LastOfTurn returns the latest message of a turn.
func (tx *Tx) LastOfTurn(session int64, turn string) (Message, bool) {
	return first(tx, (*Message).columns, "SELECT id, turn, time, body FROM messages WHERE session = ? AND turn = ? ORDER BY id DESC LIMIT 1", session, turn)
}

func (m *Message) columns() []any {
	return []any{&m.ID, &m.Turn, (*int64)(&m.Time), (*string)(&m.Body)}
}

// AddLongResult keeps the whole text of a tool result and returns its id.
func (tx *Tx) AddLongResult(session int64, text string) int64 {
	_, id := tx.exec("INSERT INTO long_results VALUES (NULL, ?, ?)", session, text)
	return id
}

// LongResultPart returns up to size bytes of a session's long result from offset, and its whole length, or 0.
func (tx *Tx) LongResultPart(session, id int64, offset, size int) (part []byte, length int) {
	tx.each("SELECT substr(CAST(text AS BLOB), ? + 1, ?), octet_length(text) FROM long_results WHERE id = ? AND session = ?",
		[]any{offset, size, id, session}, []any{&part, &length}, func() bool { return false })
	return part, length
}

// AddUsage counts one model call.
func (tx *Tx) AddUsage(now Time, tokens int, unattended bool) {
	tx.exec(`INSERT INTO usage VALUES (?1, 1, ?2, ?2 * ?3) ON CONFLICT DO UPDATE
		SET calls = calls + 1, tokens = tokens + ?2, unattended_tokens = unattended_tokens + ?2 * ?3`,
		int64(now-now%Time((15*time.Minute).Milliseconds())), tokens, unattended)
}

// Usage is what the model has been used for.
type Usage struct {
	Calls, Tokens, UnattendedTokens int
}

// UsageSince sums the usage from a time, which is rounded up to a quarter of an hour.
func (tx *Tx) UsageSince(since Time) Usage {
	usage, _ := first(tx, func(u *Usage) []any { return []any{&u.Calls, &u.Tokens, &u.UnattendedTokens} },
		"SELECT ifnull(sum(calls), 0), ifnull(sum(tokens), 0), ifnull(sum(unattended_tokens), 0) FROM usage WHERE time >= ?", since)
	return usage
}
