package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// searchedEvents is how far back a search by type looks from where it starts.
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
	// Filter is "unfinished" (pending, running or waiting), "sleeping", "failed", "model", or anything else for all.
	Filter, Type string
	Before       int64
	Limit        int
}

// EventRows lists events, newest first. unsearched, unless 0, is the newest stored event that a search has not looked at.
func (s *Store) EventRows(ctx context.Context, query EventQuery) (rows []EventRow, unsearched int64, err error) {
	err = s.view(ctx, func(tx *tx) { rows, unsearched = tx.eventRows(query) })
	return rows, unsearched, err
}

// eventFilters select what the Backlog and the Chart count.
var eventFilters = map[string]string{
	"unfinished": "id IN (SELECT event FROM (" + activeRuns + "))",
	"sleeping":   "id IN (SELECT event FROM (" + sleepingRuns + ")) AND NOT EXISTS (SELECT 1 FROM runs WHERE event = e.id AND finished IS NULL)",
	"failed": "id IN (SELECT event FROM (" + failedRuns + `)) AND NOT EXISTS (SELECT 1 FROM runs WHERE event = e.id AND coalesce(finished, 0) = 0)
		AND id NOT IN (SELECT event FROM unrouted)`,
	"model": "id IN (SELECT event FROM model_events)",
}

func (tx *tx) eventRows(query EventQuery) (rows []EventRow, unsearched int64) {
	before := tx.lastEventID() + 1
	if query.Before > 0 {
		before = min(before, query.Before)
	}
	condition, filtered := eventFilters[query.Filter]
	if !filtered {
		condition = "TRUE"
	}
	if !filtered && query.Type != "" {
		unsearched = tx.number("SELECT max(id) FROM events WHERE id < ?", before-searchedEvents)
	}
	var row EventRow
	var statuses string
	tx.each(`SELECT id, type, time, CASE WHEN instr(substr(data, 1, 200), char(30)) THEN data ELSE substr(data, 1, 200) END,
			EXISTS (SELECT 1 FROM model_events WHERE event = e.id),
			coalesce((SELECT group_concat(status) FROM runs WHERE event = e.id), 'pending'),
			coalesce((SELECT CASE WHEN min(coalesce(finished, 0)) > 0 THEN max(finished) END FROM runs WHERE event = e.id), 0)
		FROM events e WHERE id > ? AND id < ? AND instr(lower(type), lower(?)) AND `+condition+` ORDER BY id DESC LIMIT ?`,
		[]any{unsearched, before, query.Type, query.Limit}, []any{&row.ID, &row.Type, &row.Time, &row.Preview, &row.Model, &statuses, &row.Finished},
		func() bool {
			row.Status = Statuses[slices.IndexFunc(Statuses, func(s Status) bool { return strings.Contains(statuses, string(s)) })]
			if tx.unpack((*JSON)(&row.Preview)); len(row.Preview) > previewRunes {
				row.Preview = fmt.Sprintf("%.*s", previewRunes, row.Preview)
			}
			rows = append(rows, row)
			return true
		})
	return rows, unsearched
}

// EventName is enough to tell the owner which event is meant.
type EventName struct {
	ID   int64  `json:"id"`
	Type string `json:"type"`
}

// RequestEvents returns, by request, the event whose handler first asked for each open approval. It leaves out people's messages.
func (s *Store) RequestEvents(ctx context.Context) (map[int64]EventName, error) {
	return query(ctx, s, func(tx *tx) map[int64]EventName {
		names := map[int64]EventName{}
		var request int64
		var name EventName
		tx.each(`SELECT a.id, e.id, e.type FROM approvals a JOIN askers k ON k.approval = a.id JOIN runs r ON r.id = k.run JOIN events e ON e.id = r.event
			WHERE a.status = 'asked' AND NOT `+fromPerson+" ORDER BY e.id DESC", nil, []any{&request, &name.ID, &name.Type}, func() bool {
			names[request] = name
			return true
		})
		return names
	})
}

// QuestionRow is an open question with when it was asked, and the type of its event.
type QuestionRow struct {
	Question
	Time Time   `json:"time"`
	Type string `json:"type"`
}

// QuestionRows returns the first limit of Questions.
func (s *Store) QuestionRows(ctx context.Context, limit int, now Time) ([]QuestionRow, error) {
	return query(ctx, s, func(tx *tx) (rows []QuestionRow) {
		const firstFew = "w.id IN (SELECT id FROM waits INDEXED BY waits_questions WHERE open AND kind = 'ask' AND due >= ?1 ORDER BY id LIMIT ?2)"
		for _, question := range tx.questions(firstFew, now, limit) {
			row, _ := first(tx, func(r *QuestionRow) []any { return []any{&r.Time, &r.Type} },
				"SELECT started, type FROM waits w, events e WHERE w.id = ? AND e.id = ?", question.ID, question.Event)
			row.Question = question
			rows = append(rows, row)
		}
		return rows
	})
}

// DelayedEvent is an emit whose time has not come.
type DelayedEvent struct {
	EventName
	Key string `json:"key,omitempty"`
	Due Time   `json:"due"`
}

// DelayedEvents returns the limit that are due first.
func (s *Store) DelayedEvents(ctx context.Context, limit int, now Time) ([]DelayedEvent, error) {
	return query(ctx, s, func(tx *tx) []DelayedEvent {
		return all(tx, func(e *DelayedEvent) []any { return []any{&e.ID, &e.Type, &e.Key, &e.Due} },
			"SELECT e.id, e.type, coalesce(e.key, ''), u.due FROM unrouted u JOIN events e ON e.id = u.event WHERE u.due > ? ORDER BY u.due, u.event LIMIT ?", now, limit)
	})
}

// Batch is the events that one run of a handler took together.
type Batch struct {
	// First is the one with whose run the calls, waits and effects are kept.
	First  int64 `json:"first"`
	Events int   `json:"events"`
}

// BatchOf returns the zero Batch for a run that took one event.
func (s *Store) BatchOf(ctx context.Context, run Run) (Batch, error) {
	return query(ctx, s, func(tx *tx) Batch {
		batch, _ := first(tx, func(b *Batch) []any { return []any{&b.First, &b.Events} },
			"SELECT event, size FROM runs, (SELECT count(*) AS size FROM runs WHERE batch = ?1) WHERE id = ?1 AND size > 1", run.leader)
		return batch
	})
}

// OutboxRow is an outbox message in a list, with the beginning of its text.
type OutboxRow struct {
	ID   int64  `json:"id"`
	Time Time   `json:"time"`
	Chat string `json:"chat"`
	Text string `json:"text"`
	// Cut is set if there is more text.
	Cut bool `json:"cut,omitempty"`
	// Event is the one that it answers or whose handler wrote it, if any.
	Event int64 `json:"event,omitempty"`
	Delivery
}

// OutboxList is some of the outbox, with how many of all its messages have yet to go out, and how many were given up.
type OutboxList struct {
	Rows   []OutboxRow `json:"rows"`
	Unsent int64       `json:"unsent"`
	Failed int64       `json:"failed"`
}

// OutboxRows lists up to limit messages: first those that wait or are held, then the others, each newest first.
// The filter "unsent" has only the first kind, and "failed" only those that were given up.
func (s *Store) OutboxRows(ctx context.Context, filter string, limit int) (OutboxList, error) {
	const (
		unsent = "id IN (SELECT id FROM outbox WHERE sent IS NULL UNION ALL SELECT id FROM outbox WHERE sent = 0)"
		failed = "sent > 0 AND error != ''"
	)
	conditions, filtered := map[string][]string{"unsent": {unsent}, "failed": {failed}}[filter]
	if !filtered {
		conditions = []string{unsent, "sent > 0"}
	}
	return query(ctx, s, func(tx *tx) OutboxList {
		list := OutboxList{Unsent: tx.unsent(), Failed: tx.number("SELECT count(*) FROM outbox WHERE " + failed)}
		for _, condition := range conditions {
			list.Rows = append(list.Rows, all(tx, func(m *OutboxRow) []any { return []any{&m.ID, &m.Time, &m.Chat, &m.Text, &m.Cut, &m.Event} },
				`SELECT id, time, chat, substr(text, 1, 500), substr(text, 501, 1) != '', coalesce((SELECT event FROM runs WHERE id = o.run), event)
				FROM outbox o WHERE `+condition+" ORDER BY id DESC LIMIT ?", limit-len(list.Rows))...)
		}
		for i := range list.Rows {
			list.Rows[i].Delivery = tx.delivery(list.Rows[i].ID)
		}
		return list
	})
}

// OutboxText returns the whole text of a message, or "" if there is none.
func (s *Store) OutboxText(ctx context.Context, id int64) (string, error) {
	return query(ctx, s, func(tx *tx) string {
		text, _ := first(tx, single[string], "SELECT text FROM outbox WHERE id = ?", id)
		return text
	})
}

// StateRow is a key with the beginning of its value.
type StateRow struct {
	StateKey
	Value string `json:"value"`
	// Cut is set if there is more of the value.
	Cut     bool `json:"cut,omitempty"`
	Expires Time `json:"expires,omitempty"`
}

// StateRows returns the first limit entries whose keys contain a text.
func (s *Store) StateRows(ctx context.Context, search string, limit int) ([]StateRow, error) {
	return query(ctx, s, func(tx *tx) []StateRow {
		return all(tx, func(r *StateRow) []any { return []any{&r.Space, &r.Key, &r.Value, &r.Cut, &r.Expires} },
			`SELECT space, key, substr(value, 1, 2000), substr(value, 2001, 1) != '', expires FROM state
			WHERE instr(lower(key), lower(?)) ORDER BY space, key LIMIT ?`, search, limit)
	})
}
