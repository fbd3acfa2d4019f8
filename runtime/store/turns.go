package store

// LastMessageID returns the id of a session's latest message, or 0.
func (tx *Tx) LastMessageID(session int64) int64 {
	return tx.number("SELECT ifnull(max(id), 0) FROM messages WHERE session = ?", session)
}

// HasLongResults reports whether the session keeps any long result.
func (tx *Tx) HasLongResults(session int64) bool {
	return tx.number("SELECT EXISTS (SELECT 1 FROM long_results WHERE session = ?)", session) != 0
}

// MoveTurnToEnd gives a turn's messages new ids, so that they follow all others of their session.
func (tx *Tx) MoveTurnToEnd(session int64, turn string) {
	for _, message := range tx.TurnMessages(session, turn, -1) {
		tx.AddMessage(session, message)
		tx.exec("DELETE FROM message_words WHERE rowid = ?", message.ID)
		tx.exec("DELETE FROM messages WHERE id = ?", message.ID)
	}
}
