package store

import (
	"strconv"
	"strings"
	"unicode"
)

// Hit is a past message that matches a search.
type Hit struct {
	Session    int64
	Time       Time
	Role, Text string
}

// SearchMessages returns the best matches for any of the query's words among what the owner and the model have said.
// The index is brought up to date here and not at each step, where it would cost more than the step.
func (s *Store) SearchMessages(query string, limit int) (hits []Hit, err error) {
	var terms []string
	for word := range strings.FieldsFuncSeq(query, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
		terms = append(terms, phrases(word)...)
	}
	if len(terms) == 0 {
		return nil, nil
	}
	for more := true; more && err == nil; {
		err = s.Write(func(tx *Tx) { more = tx.indexMessages() })
	}
	if err != nil {
		return nil, err
	}
	err = s.Read(func(tx *Tx) {
		hits = all(tx, func(h *Hit) []any { return []any{&h.Session, &h.Time, &h.Role, &h.Text} },
			`SELECT m.session, m.time, m.body ->> 'role', m.body ->> 'content' FROM message_words w JOIN messages m ON m.id = w.rowid
			WHERE message_words MATCH ? ORDER BY w.rank LIMIT ?`, strings.Join(terms, " OR "), limit)
	})
	return hits, err
}

// indexMessages indexes some of the messages that are new, and reports whether there may be more.
func (tx *Tx) indexMessages() bool {
	type unindexed struct {
		id   int64
		text string
	}
	last, _ := strconv.ParseInt(tx.Setting("indexed_message"), 10, 64)
	messages := all(tx, func(m *unindexed) []any { return []any{&m.id, &m.text} },
		`SELECT m.id, iif(s.guest OR m.body ->> 'role' = 'tool', '', ifnull(m.body ->> 'content', ''))
		FROM messages m JOIN sessions s ON s.id = m.session WHERE m.id > ? ORDER BY m.id LIMIT 500`, last)
	for _, message := range messages {
		if last = message.id; message.text != "" {
			tx.exec("INSERT INTO message_words (rowid, words) VALUES (?, ?)", message.id, spaceOut(message.text))
		}
	}
	tx.SetSetting("indexed_message", strconv.FormatInt(last, 10))
	return len(messages) > 0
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
