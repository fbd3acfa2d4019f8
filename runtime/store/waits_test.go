package store

import (
	"encoding/json"
	"errors"
	"testing"
	"time"
)

func TestKeepSparesWhatASleeperCouldTakeAndThenLeavesNothing(t *testing.T) {
	s, err := OpenScratch()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(err)
	defer s.Close()
	ctx, day := t.Context(), Time(24*time.Hour.Milliseconds())
	node, err := s.Join(ctx, 1)
	check(err)
	add := func(event Event, routes ...Route) int64 {
		event.Time, event.Data = 1, `{"id":7}`
		id, _, err := s.AddEvent(ctx, RoutedEvent{Event: event, Routes: routes})
		check(err)
		return id
	}
	commit := func(now Time, status Status, sleep *Sleep) {
		t.Helper()
		claims, err := s.ClaimLanes(ctx, node, map[string]Demand{"flow": {Lanes: 1}}, now)
		if check(err); len(claims) != 1 {
			t.Fatalf("%d runs are due", len(claims))
		}
		commit := Commit{Claim: claims[0], Status: status, Sleep: sleep}
		if sleep != nil {
			sleep.Program.Hash, sleep.ReadCode = "hash", func() ([]byte, error) { return []byte("code"), nil }
		}
		_, err = s.CommitRun(ctx, commit, now)
		check(err)
	}
	older := add(Event{Type: "paid"})
	order := add(Event{Type: "order"}, Route{Lane: Lane{Handler: "flow"}, Due: 1})
	paid, tick := add(Event{Type: "paid"}), add(Event{Type: "schedule", Origin: TickOrigin})
	commit(1, Sleeping, &Sleep{Segment: 1, Waits: []NewWait{{Wait: Wait{Number: 1, Kind: SleepWait, Due: 100 * day}}}})

	check(s.Prune(ctx, 50*day, 80*day))
	for id, kept := range map[int64]bool{older: false, paid: true, tick: false} {
		if _, err := s.Event(ctx, id); errors.Is(err, ErrNotFound) == kept {
			t.Errorf("event %d: %v", id, err)
		}
	}
	_, err = s.EndDueWaits(ctx, 100*day)
	check(err)
	filter := Filter{Patterns: []string{"paid"}, Match: map[string]json.RawMessage{"data.id": []byte("7.0")}}
	commit(100*day, Sleeping, &Sleep{Segment: 2, Waits: []NewWait{{Wait: Wait{Number: 2, Kind: EventWait, Due: 101 * day}, Filter: filter}}})
	commit(100*day, Failed, nil)

	check(s.Prune(ctx, 150*day, 180*day))
	_, err = s.Event(ctx, paid) // which a retry needs
	check(err)
	check(s.RetryEvent(ctx, order, false, 180*day))
	commit(180*day, Done, nil)

	check(s.Prune(ctx, 200*day, 230*day))
	check(s.view(ctx, func(tx *tx) {
		for _, table := range []string{"events", "runs", "waits", "wait_keys", "event_keys", "shapes", "programs"} {
			if rows := tx.number("SELECT count(*) FROM " + table); rows != 0 {
				t.Errorf("%s still has %d rows", table, rows)
			}
		}
	}))
}
