package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/store"
)

// sleepFor moves the clock with nothing running, as downtime does, and then lets the inbox catch up.
func (w *world) sleepFor(duration time.Duration) {
	w.clock.Add(duration.Milliseconds())
	must(w.Settle(context.Background()))
}

func (w *world) events() (lines []string) {
	w.read(func(tx *store.Tx) {
		for _, id := range tx.EventIDs("", 0, 0) {
			event, _ := tx.Listed(id)
			lines = append(lines, fmt.Sprint(event.Status, " ", event.Data))
		}
	})
	return lines
}

func doNothing(context.Context, Job) (json.RawMessage, error) { return nil, nil }

func TestMissedTicksFireOnceWithinTheirGrace(t *testing.T) {
	for _, c := range []struct {
		every string
		down  time.Duration
		want  string
	}{
		{"0 8 * * *", 8*time.Hour + 59*time.Minute, `"due":"2030-01-07T08:00:00.000Z","late":true`},
		{"0 8 * * *", 9*time.Hour + time.Minute, ""},
		{"0 8 * * *", 20*24*time.Hour + 8*time.Hour + 30*time.Minute, `"due":"2030-01-27T08:00:00.000Z","late":true`},
		{"10m", 5 * time.Hour, `"due":"2030-01-07T05:00:00.000Z","late":false`},
	} {
		w := newWorld(t)
		source := Source{Subscriptions: []Subscription{{Every: c.every}}, Handle: doNothing}
		must(0, w.SetSource(source))
		w.sleepFor(0)
		w.restart(w.Store)
		must(0, w.SetSource(source))
		w.sleepFor(c.down)
		if events := w.events(); len(events) != min(len(c.want), 1) || !strings.Contains(strings.Join(events, ""), c.want) {
			t.Errorf("every %s, down for %s: %v", c.every, c.down, events)
		}
	}
}

func TestTicksNeverPileUp(t *testing.T) {
	w := newWorld(t)
	must(0, w.SetSource(Source{Subscriptions: []Subscription{{Every: "1s"}}, Handle: doNothing}))
	w.Pause(true)
	for range 10 {
		w.sleepFor(time.Second)
	}
	if events := w.events(); len(events) != 1 || !strings.HasPrefix(events[0], "pending") {
		t.Errorf("the events are %v", events)
	}
}

func TestMissedTimersFireOnceMarkedLate(t *testing.T) {
	w := newWorld(t)
	must(0, w.SetSource(Source{Subscriptions: []Subscription{{On: TimerFired}}, Handle: doNothing}))
	w.read(func(tx *store.Tx) {
		tx.AddTimer(store.Timer{Due: w.now().Add(time.Minute), Zone: "UTC", Message: "once"})
		tx.AddTimer(store.Timer{Due: w.now().Add(time.Hour), Zone: "Asia/Shanghai", Cron: "0 9 * * *", Message: "daily"})
	})
	w.sleepFor(20 * 24 * time.Hour)
	var timers []store.Timer
	w.read(func(tx *store.Tx) { timers = tx.Timers("", 10) })
	if events := w.events(); len(events) != 2 || strings.Count(strings.Join(events, ""), `"late":true`) != 2 {
		t.Errorf("the events are %v", events)
	}
	if list := DescribeTimers(timers); list != "2. Sun 2030-01-27 09:00:00 CST (cron 0 9 * * *): daily" {
		t.Errorf("the timers are %s", list)
	}
}

func TestRetentionKeepsFailuresAndRecentDeliveries(t *testing.T) {
	w := newWorld(t)
	must(0, w.SetSource(Source{Subscriptions: []Subscription{{On: "*"}}, Handle: func(_ context.Context, job Job) (json.RawMessage, error) {
		if strings.Contains(string(job.Input), "failing") {
			return nil, errors.New("thrown")
		}
		return nil, nil
	}}))
	for _, event := range []store.Event{{Data: `"old"`}, {Data: `"delivered"`, Delivery: "d"}, {Data: `"failing"`}, {Data: `"newest"`}} {
		event.Type = "x"
		_, _, err := w.Accept(event)
		must(0, err)
	}
	for range 4 {
		w.sleepFor(time.Minute)
	}
	for _, want := range []string{`done "delivered", failed "failing", done "newest"`, `failed "failing", done "newest"`} {
		w.sleepFor(48 * time.Hour)
		w.read(func(tx *store.Tx) { tx.PruneEvents(0, w.now().Add(-time.Hour), w.now()) })
		if got := strings.Join(w.events(), ", "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFullInboxRefusesAllButRepeatsAndTheOwner(t *testing.T) {
	w := newWorld(t)
	first, _, err := w.Accept(store.Event{Type: "x", Delivery: "d"})
	must(0, err)
	w.capacity.bound, w.capacity.counted = MaxUnfinished, time.Now().Add(time.Hour)
	for _, event := range []store.Event{{Type: "x"}, {Type: "x", Delivery: "new"}} {
		if _, _, err := w.Accept(event); !errors.Is(err, ErrFull) {
			t.Errorf("%+v gave %v", event, err)
		}
	}
	if id, duplicate, err := w.Accept(store.Event{Type: "x", Delivery: "d"}); id != first || !duplicate || err != nil {
		t.Errorf("a repeat gave %d, %t, %v", id, duplicate, err)
	}
	if _, _, err := w.Accept(store.Event{Type: ChatMessage, Owner: true}); err != nil {
		t.Errorf("the owner's message gave %v", err)
	}
	w.capacity.counted = time.Time{} // the count then finds room
	if _, _, err := w.Accept(store.Event{Type: "x"}); err != nil {
		t.Errorf("after a recount: %v", err)
	}
}
