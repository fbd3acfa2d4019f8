package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAnyValueComesBackAsItWasPacked(t *testing.T) {
	db := openIn(t, t.TempDir())
	defer db.Close()
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{`"`, `"`, `\`, `\"`, bodyMark, bodyMark + "1" + bodyMark, "中", "\x00", "{}", strings.Repeat("x", 600), strings.Repeat("y", 2000)}
	check(t, db.write(t.Context(), func(tx *tx) {
		for run := range int64(500) {
			var value JSON
			for range random.IntN(12) {
				value += JSON(parts[random.IntN(len(parts))])
			}
			got := JSON(tx.packForRun(run, value))
			if tx.unpack(&got); got != value {
				t.Errorf("%.200q came back as %.200q", value, got)
			}
		}
		for run := range int64(500) {
			tx.releaseBodies(runOwner, run)
		}
		if left := tx.number("SELECT count(*) FROM bodies"); left != 0 {
			t.Errorf("%d bodies have outlived their uses", left)
		}
	}))
}

func TestEventsShareABodyUntilTheLastIsPruned(t *testing.T) {
	db, ctx := openIn(t, t.TempDir()), t.Context()
	defer db.Close()
	data := func(n Time) JSON {
		return JSON(fmt.Sprintf(`{"n":%d,"page":"%s"}`, n, strings.Repeat("页", minEventBody)))
	}
	for n := range Time(3) {
		_, _, err := db.AddEvent(ctx, RoutedEvent{Event: Event{Type: "x", Time: n + 1, Data: data(n)}})
		check(t, err)
	}
	wantBodies := func(want int64) {
		t.Helper()
		if got, err := query(ctx, db, func(tx *tx) int64 { return tx.number("SELECT count(*) FROM bodies") }); got != want || err != nil {
			t.Errorf("there are %d bodies (%v), want %d", got, err, want)
		}
	}
	wantBodies(1)
	check(t, db.Prune(ctx, 3, 3))
	if event, err := db.Event(ctx, 3); event.Data != data(2) || err != nil {
		t.Errorf("the last event has %.50s, %v", event.Data, err)
	}
	if rows, _, err := db.EventRows(ctx, EventQuery{Limit: 9}); len(rows) != 1 || rows[0].Preview != string([]rune(data(2))[:previewRunes]) {
		t.Errorf("the list is %v, %v", rows, err)
	}
	check(t, db.Prune(ctx, 4, 4))
	wantBodies(0)
}
