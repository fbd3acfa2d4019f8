package store

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// searchedEvents is how far back a search by type, or for the model's turns, looks from where it starts.
const searchedEvents = 200_000

// previewRunes is how much of an event's data a list has.
const previewRunes = 200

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
func (s *Store) EventRows(ctx context.Context, query EventQuery) (rows []EventRow, err error) {
	err = s.view(ctx, func(tx *tx) { rows = tx.eventRows(query) })
	return rows, err
}

func (tx *tx) eventRows(query EventQuery) []EventRow {
	before := tx.lastEventID() + 1
	if query.Before > 0 {
		before = min(before, query.Before)
	}
	condition, after := "1", before-searchedEvents
	switch query.Filter {
	case "unfinished":
		condition, after = `id IN (SELECT event FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL UNION ALL SELECT event FROM unrouted
			UNION ALL SELECT event FROM runs INDEXED BY runs_sleeping WHERE finished = 0)`, 0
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
	tx.each(`SELECT id, type, time, CASE WHEN instr(substr(data, 1, 200), char(30)) THEN data ELSE substr(data, 1, 200) END, `+usedModel+`,
			coalesce((SELECT group_concat(status) FROM runs WHERE event = e.id), 'pending'),
			coalesce((SELECT max(finished) FROM runs WHERE event = e.id), 0)
		FROM events e WHERE id > ? AND id < ? AND instr(lower(type), lower(?)) AND `+condition+` ORDER BY id DESC LIMIT ?`,
		[]any{after, before, query.Type, query.Limit}, []any{&row.ID, &row.Type, &row.Time, &row.Preview, &row.Model, &statuses, &row.Finished},
		func() bool {
			row.Status = Statuses[slices.IndexFunc(Statuses, func(s Status) bool { return strings.Contains(statuses, string(s)) })]
			if tx.unpack((*JSON)(&row.Preview)); len(row.Preview) > previewRunes {
				row.Preview = fmt.Sprintf("%.*s", previewRunes, row.Preview)
			}
			rows = append(rows, row)
			return true
		})
	return rows
}

// Backlog counts what is not done.
type Backlog struct {
	Pending  int64 `json:"pending"`
	Running  int64 `json:"running"`
	Waiting  int64 `json:"waiting"`
	Sleeping int64 `json:"sleeping"`
	Failed   int64 `json:"failed"`
	Unsent   int64 `json:"unsent"`
}

// Backlog counts the runs by status, with each delayed event as a pending one, and the messages that have not gone out.
func (s *Store) Backlog(ctx context.Context) (Backlog, error) { return query(ctx, s, (*tx).backlog) }

func (tx *tx) backlog() Backlog {
	backlog, _ := first(tx, func(b *Backlog) []any {
		return []any{&b.Pending, &b.Running, &b.Waiting, &b.Sleeping, &b.Failed, &b.Unsent}
	}, `
		SELECT count(*) FILTER (WHERE status = 'pending') + (SELECT count(*) FROM unrouted),
			count(*) FILTER (WHERE status = 'running'), count(*) FILTER (WHERE status = 'waiting'),
			(SELECT count(*) FROM runs WHERE finished = 0), (SELECT count(*) FROM runs WHERE status = 'failed'),
			(SELECT count(*) FROM outbox WHERE sent IS NULL) + (SELECT count(*) FROM outbox WHERE sent = 0)
		FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL AND event != 0`)
	return backlog
}

// Bucket is a stretch of time: the events that came in it, how many of them needed the model, and what that took.
type Bucket struct {
	Time   Time    `json:"time"`
	Events int64   `json:"events"`
	Model  int64   `json:"model"`
	Tokens int64   `json:"tokens"`
	Cost   float64 `json:"cost"`
}

// Buckets divides the time from a moment into count stretches. Its cost does not grow with the number of events.
func (s *Store) Buckets(ctx context.Context, from, width Time, count int) (buckets []Bucket, err error) {
	err = s.view(ctx, func(tx *tx) { buckets = tx.buckets(from, width, count) })
	return buckets, err
}

func (tx *tx) buckets(from, width Time, count int) []Bucket {
	buckets := make([]Bucket, count)
	next := tx.lastEventID() + 1
	for i := count - 1; i >= 0; i-- {
		start := from + Time(i)*width
		firstID := tx.firstEventSince(start, next)
		buckets[i], next = Bucket{Time: start, Events: next - firstID}, firstID
	}
	var index, events, tokens int64
	var cost float64
	tx.each(`SELECT (e.time - ?1) / ?2, count(DISTINCT e.id), coalesce(sum(m.input_tokens + m.output_tokens), 0), coalesce(sum(m.cost), 0)
		FROM (SELECT DISTINCT run FROM records INDEXED BY records_turns WHERE kind = 'turn' AND started >= ?1) c
		JOIN runs r ON r.id = c.run JOIN events e ON e.id = r.event LEFT JOIN model_calls m ON `+ofRun+`
		WHERE e.time >= ?1 GROUP BY 1`, []any{from, width}, []any{&index, &events, &tokens, &cost}, func() bool {
		if index < int64(count) {
			buckets[index].Model, buckets[index].Tokens, buckets[index].Cost = events, tokens, cost
		}
		return true
	})
	return buckets
}

// firstEventSince searches the ids below end, which rise with time.
func (tx *tx) firstEventSince(moment Time, end int64) int64 {
	since := func(id int64) bool {
		return Time(tx.number("SELECT time FROM events WHERE id <= ? ORDER BY id DESC LIMIT 1", id)) >= moment
	}
	if !since(end - 1) {
		return end
	}
	return int64(sort.Search(int(end), func(id int) bool { return since(int64(id)) }))
}

// OutboxRow is an outbox message in a list, with the beginning of its text.
type OutboxRow struct {
	OutboxMessage
	Status DeliveryState `json:"status"`
}

// OutboxRows returns up to limit messages that wait, and the last limit of all, newest first.
func (s *Store) OutboxRows(ctx context.Context, limit int) (rows []OutboxRow, err error) {
	err = s.view(ctx, func(tx *tx) {
		rows = all(tx, func(m *OutboxRow) []any { return []any{&m.ID, &m.Time, &m.Kind, &m.Chat, &m.Error, &m.Text} }, `
			SELECT id, time, kind, chat, error, substr(text, 1, 500) FROM outbox
			WHERE id IN (SELECT * FROM (SELECT id FROM outbox WHERE sent IS NULL LIMIT ?1) UNION SELECT * FROM (SELECT id FROM outbox ORDER BY id DESC LIMIT ?1))
			ORDER BY id DESC`, limit)
		for i := range rows {
			rows[i].Status = tx.delivery(rows[i].ID).State
		}
	})
	return rows, err
}

// StateRow is a key with the beginning of its value.
type StateRow struct {
	StateKey
	Value string `json:"value"`
}

// StateRows returns the first limit entries whose keys contain a text.
func (s *Store) StateRows(ctx context.Context, search string, limit int) ([]StateRow, error) {
	return query(ctx, s, func(tx *tx) []StateRow {
		return all(tx, func(r *StateRow) []any { return []any{&r.Space, &r.Key, &r.Value} },
			"SELECT space, key, substr(value, 1, 2000) FROM state WHERE instr(lower(key), lower(?)) ORDER BY space, key LIMIT ?", search, limit)
	})
}
