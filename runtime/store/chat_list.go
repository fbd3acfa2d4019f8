package store

import (
	"context"
	"strings"
)

// ChatRow is a session in a list of conversations.
type ChatRow struct {
	ID      int64  `json:"id"`
	Name    string `json:"chat"`
	Title   string `json:"title"`
	Updated Time   `json:"updated"`
	// Delivered is the id of the last outbox message that it got.
	Delivered int64 `json:"delivered"`
	// InUse is false once its name has gone on to another session.
	InUse bool `json:"-"`
}

// ChatSearch selects among a terminal's sessions.
type ChatSearch struct {
	Terminal string
	// Words, if any, are in the title or in a delivered message as they stand, or all in one message of the history.
	Words string
	Limit int
}

// ChatRows returns the sessions that have a title or anything to show, the most recently used first.
// The one in use under the terminal's own name is never beyond the limit.
func (s *Store) ChatRows(ctx context.Context, search ChatSearch) ([]ChatRow, error) {
	condition, args := "TRUE", []any{search.Terminal, search.Limit}
	if words := strings.TrimSpace(search.Words); words != "" {
		if err := s.updateIndex(ctx); err != nil {
			return nil, err
		}
		condition, args = `(instr(lower(title), lower(?3))
			OR id IN (SELECT m.session FROM message_words w JOIN messages m ON m.id = w.rowid WHERE message_words MATCH ?4)
			OR id IN (SELECT u.session FROM ui_messages u JOIN outbox o ON o.id = u.delivered WHERE u.echo IS NULL AND instr(lower(o.text), lower(?3))))`,
			append(args, words, allPrefixes(words))
	}
	return query(ctx, s, func(tx *tx) []ChatRow {
		return all(tx, func(c *ChatRow) []any { return []any{&c.ID, &c.Name, &c.Title, &c.Updated, &c.Delivered, &c.InUse} }, `
			SELECT id, name, title, used, coalesce((SELECT delivered FROM ui_messages WHERE session = c.id AND delivered IS NOT NULL ORDER BY id DESC LIMIT 1), 0),
				NOT EXISTS (SELECT 1 FROM sessions WHERE name = c.name AND rank > c.rank)
			FROM (SELECT id, name, title, rank, max(updated, coalesce((SELECT time FROM ui_messages WHERE session = s.id ORDER BY id DESC LIMIT 1), 0)) used
				FROM sessions s WHERE (name = ?1 OR name > ?1 || ':' AND name < ?1 || ';') AND NOT guest AND `+condition+`
					AND (title != '' OR EXISTS (SELECT 1 FROM messages WHERE session = s.id) OR EXISTS (SELECT 1 FROM ui_messages WHERE session = s.id))
				ORDER BY id = (SELECT id FROM sessions WHERE name = ?1 ORDER BY rank DESC LIMIT 1) DESC, used DESC, id DESC LIMIT ?2) c
			ORDER BY used DESC, id DESC`, args...)
	})
}

// allPrefixes is an FTS5 query for a text with every one of the words, each of which may still be half typed.
func allPrefixes(words string) string {
	var terms []string
	for word := range strings.FieldsSeq(words) {
		terms = append(terms, `"`+strings.ReplaceAll(spaceOut(word), `"`, `""`)+`"*`)
	}
	return strings.ReplaceAll(strings.Join(terms, " "), "\x00", " ")
}
