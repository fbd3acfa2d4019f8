package store

import "slices"

// Letter is a message on its way to a chat.
type Letter struct {
	ID   int64  `json:"id"`
	Time Time   `json:"time"`
	Kind string `json:"kind"`
	// Chat is "" for the owner, until there is a way to them.
	Chat string `json:"chat"`
	// Session is the history that the text has yet to join: a session's name, OwnersSession, or "" for none.
	Session string `json:"-"`
	// Error is why the last try at delivering it failed.
	Error string `json:"error,omitempty"`
	Text  string `json:"text"`
	// Event is the one that the letter answers, if any.
	Event int64 `json:"event,omitempty"`
	// Files is a list of paths, which only chat channels deliver.
	Files JSON `json:"files,omitempty"`
	// Progress is how much has been delivered: the bytes of Text, and then one for each file.
	Progress int `json:"-"`
}

// OwnersSession stands for the session of whichever chat turns out to reach the owner.
const OwnersSession = "*"

const letterColumns = "id, time, kind, chat, session, error, text, event, files, progress"

func (l *Letter) columns() []any {
	return []any{&l.ID, &l.Time, &l.Kind, &l.Chat, &l.Session, &l.Error, &l.Text, &l.Event, &l.Files, &l.Progress}
}

// AddLetter puts a letter in the outbox, and returns its id.
func (tx *Tx) AddLetter(l Letter) int64 {
	_, id := tx.exec("INSERT INTO outbox (time, kind, chat, session, text, event, files) VALUES (?, ?, ?, ?, ?, ?, ?)",
		l.Time, l.Kind, l.Chat, l.Session, l.Text, l.Event, l.Files)
	return id
}

// AddressLetters gives the owner's chat and its session to the letters that were waiting for one.
func (tx *Tx) AddressLetters(chat, session string) {
	tx.exec("UPDATE outbox SET chat = ?1, session = iif(session = ?3, ?2, session) WHERE chat = '' AND sent IS NULL", chat, session, OwnersSession)
}

// UnsentChats returns the chats that have letters waiting.
func (tx *Tx) UnsentChats() []string {
	return all(tx, single[string], `WITH RECURSIVE waiting (name) AS (
			SELECT min(chat) FROM outbox WHERE sent IS NULL
			UNION ALL SELECT (SELECT min(chat) FROM outbox WHERE sent IS NULL AND chat > name) FROM waiting WHERE name IS NOT NULL)
		SELECT name FROM waiting WHERE name IS NOT NULL`)
}

// NextLetter returns the first letter that waits for a chat.
func (tx *Tx) NextLetter(chat string) (Letter, bool) {
	return first(tx, (*Letter).columns, "SELECT "+letterColumns+" FROM outbox WHERE chat = ? AND sent IS NULL ORDER BY id LIMIT 1", chat)
}

// HoldSends sets a chat's waiting sends aside for a digest.
func (tx *Tx) HoldSends(chat string) {
	tx.exec("UPDATE outbox SET sent = 0 WHERE chat = ? AND sent IS NULL AND kind = 'send' AND files = '' AND progress = 0", chat)
}

// TakeLastTexts marks as sent the letters at the end of a chat's queue that are whole and only text, if there are
// several, and returns their texts. A request for approval always stands alone.
func (tx *Tx) TakeLastTexts(chat string, now Time) []string {
	const waiting = " WHERE chat = ?1 AND sent IS NULL"
	after := tx.number("SELECT max(id) FROM outbox"+waiting+" AND (files != '' OR progress > 0 OR kind = 'approval')", chat)
	texts := all(tx, single[string], "SELECT text FROM outbox"+waiting+" AND id > ?2 ORDER BY id", chat, after)
	if len(texts) < 2 {
		return nil
	}
	tx.exec("UPDATE outbox SET sent = ?3, error = ''"+waiting+" AND id > ?2", chat, after, now)
	return texts
}

// FirstHeld returns the oldest held letter of one of the chats that have any.
func (tx *Tx) FirstHeld() (Letter, bool) {
	return first(tx, (*Letter).columns, "SELECT "+letterColumns+" FROM outbox INDEXED BY outbox_held WHERE sent = 0 LIMIT 1")
}

// TakeHeld marks a chat's held sends as sent. It returns the texts of the first limit, and how many there were.
func (tx *Tx) TakeHeld(chat string, limit int, now Time) (texts []string, count int64) {
	texts = all(tx, single[string], "SELECT text FROM outbox WHERE chat = ? AND sent = 0 ORDER BY id LIMIT ?", chat, limit)
	count, _ = tx.exec("UPDATE outbox SET sent = ?, kind = 'digested' WHERE chat = ? AND sent = 0", now, chat)
	return texts, count
}

// MarkSent notes that a letter was delivered.
func (tx *Tx) MarkSent(id int64, now Time) {
	tx.exec("UPDATE outbox SET sent = ?, error = '' WHERE id = ?", now, id)
}

// MarkProgress notes how much of a letter was delivered.
func (tx *Tx) MarkProgress(id int64, progress int) {
	tx.exec("UPDATE outbox SET progress = ? WHERE id = ?", progress, id)
}

// Fate tells whether a letter still waits, and why it was not delivered, if so.
func (tx *Tx) Fate(id int64) (waiting bool, reason string) {
	tx.each("SELECT ifnull(sent, 0) = 0, iif(sent = 0, 'hourly_sends is spent', error) FROM outbox WHERE id = ?", []any{id}, []any{&waiting, &reason}, func() bool { return false })
	return waiting, reason
}

// MarkUndelivered notes why a letter could not be delivered.
func (tx *Tx) MarkUndelivered(id int64, reason string) {
	tx.exec("UPDATE outbox SET error = ? WHERE id = ?", reason, id)
}

// SendsSince counts the letters of the kind "send" that were delivered after a time.
func (tx *Tx) SendsSince(since Time) int {
	return int(tx.number("SELECT count(*) FROM outbox WHERE kind = 'send' AND sent > ?", since))
}

// Unnoted returns the last limit letters that have yet to join a session's history, oldest first.
func (tx *Tx) Unnoted(session string, limit int) []Letter {
	letters := all(tx, (*Letter).columns, "SELECT "+letterColumns+" FROM outbox WHERE session = ? AND session != '' ORDER BY id DESC LIMIT ? + 0", session, limit)
	slices.Reverse(letters)
	return letters
}

// MarkNoted notes that the letters up to an id have joined a session's history.
func (tx *Tx) MarkNoted(session string, upTo int64) {
	tx.exec("UPDATE outbox SET session = '' WHERE session = ? AND session != '' AND id <= ?", session, upTo)
}
