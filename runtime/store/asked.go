package store

import "context"

// SkillMessages returns the last limit of a session's messages that hold a skill's instructions, the latest first.
// Those that a summary stands for count too.
func (s *Store) SkillMessages(ctx context.Context, session int64, limit int) ([]Message, error) {
	return query(ctx, s, func(tx *tx) []Message {
		return all(tx, (*Message).columns, "SELECT "+messageColumns+` FROM messages m
			WHERE session = ? AND body LIKE '%"skill":{%' ORDER BY id DESC LIMIT ? + 0`, session, limit)
	})
}

// LastAsked returns the type and data of the last event that a person wrote to a session. The Type is "" if there is
// none, or it is no longer kept.
func (s *Store) LastAsked(ctx context.Context, session int64) (Event, error) {
	return query(ctx, s, func(tx *tx) Event {
		event, _ := first(tx, func(e *Event) []any { return []any{&e.Type, &e.Data} }, `SELECT e.type, e.data FROM messages m
			JOIN runs r ON r.id = m.run JOIN events e ON e.id = r.event WHERE m.session = ? AND `+fromPerson+` ORDER BY m.id DESC LIMIT 1`, session)
		tx.unpack(&event.Data)
		return event
	})
}
