package store

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// addTraffic stores events that are done, one every step up to a time. Every tenth has used the model for 7 tokens.
func addTraffic(t testing.TB, db *Store, events int, step time.Duration, end Time) {
	t.Helper()
	err := db.write(t.Context(), func(tx *tx) {
		for i := range events {
			moment := end.Add(-time.Duration(events-1-i) * step)
			id := tx.addEvent(&RoutedEvent{Event: Event{Type: "ping", Time: moment, Data: "{}"}, RouteAt: moment}, moment)
			tx.exec("DELETE FROM unrouted WHERE event = ?", id)
			if run := tx.endUnhandled(id, Done, "", moment, moment); i%10 == 0 {
				tx.addUsage(0, ModelCall{Run: run, Spend: Spend{Calls: 1, InputTokens: 5, OutputTokens: 2, Cost: 0.5}}, moment)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOldDelayedEventsAreNoPartOfTheChart(t *testing.T) {
	t.Parallel()
	db, now := openIn(t, t.TempDir()), Now()
	defer db.Close()
	delay := func(moment Time) {
		_, _, err := db.AddEvent(t.Context(), RoutedEvent{Event: Event{Type: "later", Time: moment, Data: "{}"}, RouteAt: now.Add(time.Hour)})
		check(t, err)
	}
	for range 12 {
		delay(now.Add(-8 * 24 * time.Hour))
	}
	addTraffic(t, db, 20, time.Minute, now)
	delay(now)
	for _, span := range []time.Duration{time.Hour, 5 * time.Hour, 7 * 24 * time.Hour} {
		chart, err := db.Chart(t.Context(), span, now)
		check(t, err)
		want := Bucket{Time: chart.Total.Time, Events: 21, Model: 2, Spend: Spend{Calls: 2, InputTokens: 10, OutputTokens: 4, Cost: 1}}
		if chart.Total != want || chart.Undecided != 1 || chart.Total.Time < now.Add(-span) {
			t.Errorf("for %v, got %+v with %d undecided", span, chart.Total, chart.Undecided)
		}
	}
}

func TestTheOutboxListsOldMessagesThatWereNotDelivered(t *testing.T) {
	t.Parallel()
	db := openIn(t, t.TempDir())
	defer db.Close()
	check(t, db.write(t.Context(), func(tx *tx) {
		for range 30 {
			tx.addOutboxMessage(OutboxMessage{Kind: KindSend, Chat: "slack:C1", Text: "hi"})
		}
		tx.exec("UPDATE outbox SET sent = CASE id WHEN 1 THEN NULL WHEN 2 THEN 0 ELSE 5 END, error = CASE id WHEN 1 THEN 'offline' WHEN 3 THEN 'muted' ELSE '' END")
	}))
	for filter, want := range map[string]string{
		"":       "2 held hourly_sends is spent;1 waiting offline;30 sent ;",
		"unsent": "2 held hourly_sends is spent;1 waiting offline;",
		"failed": "3 failed muted;",
	} {
		list, err := db.OutboxRows(t.Context(), filter, 3)
		check(t, err)
		var lines []string
		for _, row := range list.Rows {
			lines = append(lines, fmt.Sprintf("%d %s %s;", row.ID, row.State, row.Reason))
		}
		if got := strings.Join(lines, ""); got != want || list.Unsent != 2 || list.Failed != 1 {
			t.Errorf("the filter %q gave %q, %d unsent and %d failed", filter, got, list.Unsent, list.Failed)
		}
	}
}

func TestARetriedFailureGoesWithItsEvent(t *testing.T) {
	t.Parallel()
	db, ctx, now := openIn(t, t.TempDir()), t.Context(), Now()
	defer db.Close()
	id, _, err := db.AddEvent(ctx, RoutedEvent{Event: Event{Type: "ping", Time: now, Data: "{}"}, Routes: []Route{{Lane: Lane{Handler: "on ping"}}}})
	check(t, err)
	check(t, db.write(ctx, func(tx *tx) {
		run := tx.number("UPDATE runs SET status = 'failed', error = 'no', finished = ? RETURNING id", now)
		tx.saveRecords(run, []Record{{Key: "a", Kind: TurnRecord, Args: `["why?"]`, Answer: Encode(strings.Repeat("x", keptBytes)), Finished: now}})
	}))
	check(t, db.RetryEvent(ctx, id, true, now))
	kept, err := db.RetriedFailures(ctx, id)
	if len(kept) != 1 || kept[0].Error != "no" || kept[0].Calls[0].Args != `["why?"]` || kept[0].Calls[0].Answer != `"(65538 bytes, not kept)"` {
		t.Fatalf("kept %+v, %v", kept, err)
	}
	check(t, db.DropEvent(ctx, id, "", now))
	check(t, db.Prune(ctx, now.Add(time.Hour), now))
	left, err := query(ctx, db, func(tx *tx) int64 {
		return tx.number("SELECT (SELECT count(*) FROM retried_failures) + (SELECT count(*) FROM model_events) + (SELECT count(*) FROM model_minutes)")
	})
	if left != 0 || err != nil {
		t.Errorf("%d rows are left, %v", left, err)
	}
}

// All that the monitor counts, as a week of stored events grows tenfold.
func BenchmarkCounters(b *testing.B) {
	const week = 7 * 24 * time.Hour
	for _, events := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			db, err := Open(b.TempDir())
			if err != nil {
				b.Fatal(err)
			}
			defer db.Close()
			now := Now()
			addTraffic(b, db, events, week/time.Duration(events), now)
			for _, span := range []time.Duration{time.Hour, week} {
				b.Run(span.String(), func(b *testing.B) {
					for b.Loop() {
						_, countersErr := db.Counters(b.Context(), now.Add(-24*time.Hour), now)
						if _, err := db.Chart(b.Context(), span, now); err != nil || countersErr != nil {
							b.Fatal(err, countersErr)
						}
					}
				})
			}
		})
	}
}
