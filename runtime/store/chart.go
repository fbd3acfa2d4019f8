package store

import (
	"context"
	"sort"
	"time"
)

const minute = Time(time.Minute / time.Millisecond)

// Chart is the traffic of the latest stretch of time.
type Chart struct {
	Buckets []Bucket `json:"buckets"`
	// Total is their sum.
	Total Bucket `json:"total"`
	// Undecided is how many of those events are unfinished, and so may yet need the model.
	Undecided int64 `json:"undecided"`
}

// Bucket is a stretch of time: the events that came in it, how many of those needed the model, and all that was billed in it.
type Bucket struct {
	Time   Time  `json:"time"`
	Events int64 `json:"events"`
	Model  int64 `json:"model"`
	Spend
}

// Chart goes back by at most span, but for at least the current minute. It reads sums, and not each event.
func (s *Store) Chart(ctx context.Context, span time.Duration, now Time) (Chart, error) {
	width := 8 * quarter
	if span <= 2*time.Hour {
		width = minute
	} else if span <= 24*time.Hour {
		width = quarter
	}
	count := max(Time(span.Milliseconds())/width, 1)
	return query(ctx, s, func(tx *tx) Chart { return tx.chart(now-now%width-(count-1)*width, width, int(count)) })
}

func (tx *tx) chart(from, width Time, count int) Chart {
	chart := Chart{Buckets: make([]Bucket, count), Total: Bucket{Time: from}}
	next := tx.lastEventID() + 1
	for i := count - 1; i >= 0; i-- {
		start := from + Time(i)*width
		firstID := tx.firstEventSince(start, next)
		chart.Buckets[i], next = Bucket{Time: start, Events: next - firstID}, firstID
	}
	chart.Undecided = tx.number("SELECT count(DISTINCT event) FROM ("+activeRuns+" UNION ALL "+sleepingRuns+`)
		WHERE event >= ? AND event NOT IN (SELECT event FROM model_events)`, next)

	var index int
	var part Bucket
	add := func() bool {
		bucket := &chart.Buckets[min(index, count-1)] // the clock may have been set back
		bucket.Model += part.Model
		bucket.Add(part.Spend)
		return true
	}
	tx.each("SELECT (time - ?1) / ?2, sum(events) FROM model_minutes WHERE time >= ?1 GROUP BY 1", []any{from, width}, []any{&index, &part.Model}, add)
	calls := "model_calls"
	if width%quarter == 0 {
		calls = quarterSpend
	}
	part = Bucket{}
	tx.each("SELECT (m.time - ?1) / ?2, "+spendSums+" FROM "+calls+" m WHERE m.time >= ?1 GROUP BY 1", []any{from, width}, append([]any{&index}, part.columns()...), add)

	for _, bucket := range chart.Buckets {
		chart.Total.Events += bucket.Events
		chart.Total.Model += bucket.Model
		chart.Total.Add(bucket.Spend)
	}
	return chart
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

// noteModelUse counts the event of a run, or all those of its batch, as having needed the model. Each counts once.
func (tx *tx) noteModelUse(run int64) {
	for _, event := range all(tx, single[int64], `INSERT INTO model_events SELECT event FROM runs WHERE (id = ?1 OR batch = ?1) AND event != 0
		ON CONFLICT DO NOTHING RETURNING event`, run) {
		tx.exec(`INSERT INTO model_minutes SELECT time - time % ?2, 1 FROM events WHERE id = ?1
			ON CONFLICT (time) DO UPDATE SET events = model_minutes.events + 1`, event, minute)
	}
}
