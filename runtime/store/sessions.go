package store

import "context"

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
	// Private is set once the conversation has held private data.
	Private bool `json:"-"`
	// Summary stands for the messages before the id FirstMessage.
	FirstMessage int64  `json:"-"`
	Summary      string `json:"-"`
	// Revision counts the times that messages were taken out of the history.
	Revision int64 `json:"-"`
}

const sessionColumns = "id, name, title, guest, created, updated, prompt_tokens, completion_tokens, settings, first_message, summary, revision, private"

func (s *Session) columns() []any {
	return []any{&s.ID, &s.Name, &s.Title, &s.Guest, &s.Created, &s.Updated, &s.PromptTokens, &s.CompletionTokens, &s.Settings, &s.FirstMessage, &s.Summary, &s.Revision, &s.Private}
}

// AddSession starts a session, which is then the one in use under its name.
func (s *Store) AddSession(ctx context.Context, name string, guest bool, now Time) (session Session, err error) {
	err = s.write(ctx, func(tx *tx) { session = tx.addSession(name, guest, now) })
	return session, err
}

func (tx *tx) addSession(name string, guest bool, now Time) Session {
	id := tx.insert(`INSERT INTO sessions (name, rank, guest, created, updated)
		VALUES (?1, (SELECT coalesce(max(rank), 0) + 1 FROM sessions WHERE name = ?1), ?2, ?3, ?3)`, name, guest, now)
	return Session{ID: id, Name: name, Guest: guest, Created: now, Updated: now}
}

// CurrentSession returns the session in use under a name. Its ID is 0 if there is none.
func (s *Store) CurrentSession(ctx context.Context, name string) (Session, error) {
	return query(ctx, s, func(tx *tx) Session { return tx.currentSession(name) })
}

func (tx *tx) currentSession(name string) Session {
	session, _ := first(tx, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions WHERE name = ? ORDER BY rank DESC LIMIT 1", name)
	return session
}

// ensureSession returns the session in use under a name, and starts one if there is none.
func (tx *tx) ensureSession(name string, guest bool, now Time) Session {
	if session := tx.currentSession(name); session.ID != 0 {
		return session
	}
	return tx.addSession(name, guest, now)
}

// Session returns the session with this id. Its ID is 0 if there is none.
func (s *Store) Session(ctx context.Context, id int64) (Session, error) {
	return query(ctx, s, func(tx *tx) Session { return tx.session(id) })
}

func (tx *tx) session(id int64) Session {
	session, _ := first(tx, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions WHERE id = ?", id)
	return session
}

// Sessions returns all sessions but those of runs, the most recently used first.
func (s *Store) Sessions(ctx context.Context) ([]Session, error) {
	return query(ctx, s, func(tx *tx) []Session {
		return all(tx, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions WHERE substr(name, 1, 4) != 'run/' ORDER BY updated DESC, id DESC")
	})
}

// NamedSessions returns the last limit sessions of one name, beginning with the one in use.
func (s *Store) NamedSessions(ctx context.Context, name string, limit int) ([]Session, error) {
	return query(ctx, s, func(tx *tx) []Session { return tx.namedSessions(name, limit) })
}

func (tx *tx) namedSessions(name string, limit int) []Session {
	return all(tx, (*Session).columns, "SELECT "+sessionColumns+" FROM sessions WHERE name = ? ORDER BY rank DESC LIMIT ? + 0", name, limit)
}

// ResumeSession makes a session the one in use under a name.
func (s *Store) ResumeSession(ctx context.Context, id int64, name string) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("UPDATE sessions SET name = ?1, rank = (SELECT coalesce(max(rank), 0) + 1 FROM sessions WHERE name = ?1) WHERE id = ?2", name, id)
	})
}

// RenameSession sets a session's title.
func (s *Store) RenameSession(ctx context.Context, id int64, title string) error {
	return s.write(ctx, func(tx *tx) { tx.exec("UPDATE sessions SET title = ? WHERE id = ?", title, id) })
}

// ChangeSessionSettings replaces the settings of the session in use under a name, starting one if need be.
func (s *Store) ChangeSessionSettings(ctx context.Context, name string, change func(Session) JSON, now Time) error {
	return s.write(ctx, func(tx *tx) {
		session := tx.ensureSession(name, false, now)
		tx.exec("UPDATE sessions SET settings = ? WHERE id = ?", change(session), session.ID)
	})
}
