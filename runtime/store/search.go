package store

import (
	"context"
	"strings"
	"unicode"
)

// Hit is a past message that matches a search.
type Hit struct {
	Session    int64
	Time       Time
	Role, Text string
}

// SearchMessages returns the best matches for any of the words among what the owner and the model have said.
// The index is brought up to date here and not at each step, where it would cost more than the step.
func (s *Store) SearchMessages(ctx context.Context, words string, limit int) ([]Hit, error) {
	var terms []string
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
		terms = append(terms, phrases(word)...)
	}
	if len(terms) == 0 {
		return nil, nil
	}
	if err := s.updateIndex(ctx); err != nil {
		return nil, err
	}
	return query(ctx, s, func(tx *tx) []Hit {
		return all(tx, func(h *Hit) []any { return []any{&h.Session, &h.Time, &h.Role, &h.Text} },
			`SELECT m.session, m.time, m.body ->> 'role', m.body ->> 'content' FROM message_words w JOIN messages m ON m.id = w.rowid
			WHERE message_words MATCH ? ORDER BY w.rank LIMIT ?`, strings.Join(terms, " OR "), limit)
	})
}

func (s *Store) updateIndex(ctx context.Context) error {
	for {
		more, err := query(ctx, s, func(tx *tx) bool { return tx.exists("SELECT 1 FROM unindexed_messages") })
		if err != nil || !more {
			return err
		}
		if err := s.write(ctx, (*tx).indexMessages); err != nil {
			return err
		}
	}
}

// indexMessages indexes a page of the messages that are new.
func (tx *tx) indexMessages() {
	type unindexed struct {
		id   int64
		text string
	}
	messages := all(tx, func(m *unindexed) []any { return []any{&m.id, &m.text} },
		`SELECT u.id, CASE WHEN s.guest OR m.body ->> 'role' = 'tool' THEN '' ELSE coalesce(m.body ->> 'content', '') END
		FROM unindexed_messages u LEFT JOIN messages m ON m.id = u.id LEFT JOIN sessions s ON s.id = m.session ORDER BY u.id LIMIT ?`, pageRows)
	for _, message := range messages {
		tx.exec("DELETE FROM unindexed_messages WHERE id = ?", message.id)
		if message.text != "" {
			tx.exec("INSERT INTO message_words (rowid, words) VALUES (?, ?)", message.id, spaceOut(message.text))
		}
	}
}

// spaceOut makes each character of a script without spaces a word of its own.
func spaceOut(text string) string {
	var spaced strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	return spaced.String()
}

// phrases quotes a word for FTS5. A run of Chinese becomes its pairs of characters, since most words are two long.
func phrases(word string) []string {
	parts := strings.Fields(spaceOut(word))
	if len(parts) == 1 {
		return []string{`"` + parts[0] + `"`}
	}
	var pairs []string
	for i := range parts[1:] {
		pairs = append(pairs, `"`+parts[i]+" "+parts[i+1]+`"`)
	}
	return pairs
}
