package store

import (
	"slices"
	"sort"
	"strings"
)

// searchedEvents is how far back a search by type, or for the model's turns, looks from where it starts.
const searchedEvents = 200_000

// EventRow is an event in a list. It is small, whatever the event holds.
type EventRow struct {
	ID       int64  `json:"id"`
	Type     string `json:"type"`
	Time     Time   `json:"time"`
	Status   Status `json:"status"`
	Preview  string `json:"preview"`
	Model    bool   `json:"model"`
	Finished Time   `json:"finished,omitempty"`
}

// EventQuery selects the last Limit events before an id, whose types contain Type.
type EventQuery struct {
	// Filter is "unfinished", "failed", "model", or anything else for all.
	Filter, Type string
	Before       int64
	Limit        int
}

const usedModel = "EXISTS (SELECT 1 FROM runs r JOIN records c ON c.run = r.id WHERE r.event = e.id AND c.kind = 'turn')"

// EventRows lists events, newest first.
func (tx *Tx) EventRows(query EventQuery) []EventRow {
	before := tx.LastEvent() + 1
	if query.Before > 0 {
		before = min(before, query.Before)
	}
	condition, after := "1", before-searchedEvents
	switch query.Filter {
	case "unfinished":
		condition, after = "id IN (SELECT event FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL UNION ALL SELECT event FROM unrouted)", 0
	case "failed":
		condition, after = "id IN (SELECT event FROM runs WHERE status = 'failed')", 0
	case "model":
		condition = usedModel
	default:
		if query.Type == "" {
			after = 0
		}
	}
	var rows []EventRow
	var row EventRow
	var statuses string
	tx.each(`SELECT id, type, time, substr(data, 1, 200), `+usedModel+`,
			ifnull((SELECT group_concat(status) FROM runs WHERE event = e.id), 'pending'),
			ifnull((SELECT max(finished) FROM runs WHERE event = e.id), 0)
		FROM events e WHERE id > ? AND id < ? AND instr(lower(type), lower(?)) AND `+condition+` ORDER BY id DESC LIMIT ?`,
		[]any{after, before, query.Type, query.Limit}, []any{&row.ID, &row.Type, &row.Time, &row.Preview, &row.Model, &statuses, &row.Finished},
		func() bool {
			row.Status = Statuses[slices.IndexFunc(Statuses, func(s Status) bool { return strings.Contains(statuses, string(s)) })]
			rows = append(rows, row)
			return true
		})
	return rows
}

// LastEvent is the id of the newest event, which is also how many there have ever been.
func (tx *Tx) LastEvent() int64 { return tx.number("SELECT max(id) FROM events") }

// Backlog counts what is not done.
type Backlog struct {
	Pending int64 `json:"pending"`
	Running int64 `json:"running"`
	Waiting int64 `json:"waiting"`
	Failed  int64 `json:"failed"`
	Letters int64 `json:"letters"`
}

// Backlog counts the runs by status, with each delayed event as a pending one, and the letters that have not gone out.
func (tx *Tx) Backlog() Backlog {
	backlog, _ := first(tx, func(b *Backlog) []any { return []any{&b.Pending, &b.Running, &b.Waiting, &b.Failed, &b.Letters} }, `
		SELECT count(*) FILTER (WHERE status = 'pending') + (SELECT count(*) FROM unrouted),
			count(*) FILTER (WHERE status = 'running'), count(*) FILTER (WHERE status = 'waiting'),
			(SELECT count(*) FROM runs WHERE status = 'failed'),
			(SELECT count(*) FROM outbox WHERE sent IS NULL) + (SELECT count(*) FROM outbox WHERE sent = 0)
		FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL`)
	return backlog
}

// Bucket is a stretch of time: the events that came in it, how many of them needed the model, and their tokens.
type Bucket struct {
	Time   Time  `json:"time"`
	Events int64 `json:"events"`
	Model  int64 `json:"model"`
	Tokens int64 `json:"tokens"`
}

// Buckets divides the time from a moment into count stretches. Its cost does not grow with the number of events.
func (tx *Tx) Buckets(from, width Time, count int) []Bucket {
	buckets := make([]Bucket, count)
	next := tx.LastEvent() + 1
	for i := count - 1; i >= 0; i-- {
		start := from + Time(i)*width
		firstID := tx.firstEventSince(start, next)
		buckets[i], next = Bucket{Time: start, Events: next - firstID}, firstID
	}
	var index, events, tokens int64
	tx.each(`SELECT (e.time - ?1) / ?2, count(DISTINCT e.id), ifnull(sum(nullif(c.answer, '') ->> 'tokens'), 0)
		FROM records c INDEXED BY records_turns JOIN runs r ON r.id = c.run JOIN events e ON e.id = r.event
		WHERE c.kind = 'turn' AND c.started >= ?1 AND e.time >= ?1 GROUP BY 1`, []any{from, width}, []any{&index, &events, &tokens}, func() bool {
		if index < int64(count) {
			buckets[index].Model, buckets[index].Tokens = events, tokens
		}
		return true
	})
	return buckets
}

// firstEventSince searches the ids below end, which rise with time.
func (tx *Tx) firstEventSince(moment Time, end int64) int64 {
	since := func(id int64) bool {
		return Time(tx.number("SELECT time FROM events WHERE id <= ? ORDER BY id DESC LIMIT 1", id)) >= moment
	}
	if !since(end - 1) {
		return end
	}
	return int64(sort.Search(int(end), func(id int) bool { return since(int64(id)) }))
}

// LetterRow is a letter in a list, with the beginning of its text.
type LetterRow struct {
	Letter
	// Status is "waiting", "held" for a digest, or "sent".
	Status string `json:"status"`
}

// LetterRows returns up to limit letters that wait, and the last limit of all, newest first.
func (tx *Tx) LetterRows(limit int) []LetterRow {
	return all(tx, func(l *LetterRow) []any { return []any{&l.ID, &l.Time, &l.Kind, &l.Chat, &l.Error, &l.Text, &l.Status} }, `
		SELECT id, time, kind, chat, error, substr(text, 1, 500), iif(sent IS NULL, 'waiting', iif(sent = 0, 'held', 'sent')) FROM outbox
		WHERE id IN (SELECT * FROM (SELECT id FROM outbox WHERE sent IS NULL LIMIT ?1) UNION SELECT * FROM (SELECT id FROM outbox ORDER BY id DESC LIMIT ?1))
		ORDER BY id DESC`, limit)
}

// StateRow is a key with the beginning of its value.
type StateRow struct {
	StateKey
	Value string `json:"value"`
}

// StateRows returns the first limit entries whose keys contain a text.
func (tx *Tx) StateRows(search string, limit int) []StateRow {
	return all(tx, func(s *StateRow) []any { return []any{&s.Space, &s.Key, &s.Value} },
		"SELECT space, key, substr(value, 1, 2000) FROM state WHERE instr(lower(key), lower(?)) ORDER BY space, key LIMIT ?", search, limit)
}
