package queue

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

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
		source := run.Source{Subscriptions: []run.Subscription{{Every: c.every}}, Handle: doNothing}
		must(0, w.SetSource(source))
		w.jump(0)
		w.restart()
		must(0, w.SetSource(source))
		w.jump(c.down)
		if events := w.events(); len(events) != min(len(c.want), 1) || !strings.Contains(strings.Join(events, ""), c.want) {
			t.Errorf("every %s, down for %s: %v", c.every, c.down, events)
		}
	}
}

func TestTicksNeverPileUp(t *testing.T) {
	w := newWorld(t)
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{Every: "1s"}}, Handle: doNothing}))
	w.Pause(true)
	for range 10 {
		w.jump(time.Second)
	}
	if events := w.events(); len(events) != 1 || !strings.HasPrefix(events[0], "pending") {
		t.Errorf("the events are %v", events)
	}
}

func TestMissedTimersFireOnceMarkedLate(t *testing.T) {
	w := newWorld(t)
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{On: events.TimerFired}}, Handle: doNothing}))
	must(w.db.AddTimer(t.Context(), store.Timer{Due: w.now().Add(time.Minute), Zone: "UTC", Message: "once"}))
	must(w.db.AddTimer(t.Context(), store.Timer{Due: w.now().Add(time.Hour), Zone: "Asia/Shanghai", Cron: "0 9 * * *", Message: "daily"}))
	w.jump(20 * 24 * time.Hour)
	timers := must(w.db.Timers(t.Context(), "", 10))
	if events := w.events(); len(events) != 2 || strings.Count(strings.Join(events, ""), `"late":true`) != 2 {
		t.Errorf("the events are %v", events)
	}
	if list := DescribeTimers(timers); list != "2. Sun 2030-01-27 09:00:00 CST (cron 0 9 * * *): daily" {
		t.Errorf("the timers are %s", list)
	}
}

func TestRetentionKeepsFailuresAndRecentDeliveries(t *testing.T) {
	w := newWorld(t)
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{On: "*"}}, Handle: func(_ context.Context, job run.Job) (json.RawMessage, error) {
		if strings.Contains(string(job.Input), "failing") {
			return nil, errors.New("thrown")
		}
		return nil, nil
	}}))
	for _, event := range []store.Event{{Data: `"old"`}, {Data: `"delivered"`, Delivery: "d"}, {Data: `"failing"`}, {Data: `"newest"`}} {
		event.Type = "x"
		_, _, err := w.Accept(t.Context(), event)
		must(0, err)
	}
	for range 4 {
		w.jump(time.Minute)
	}
	for _, wantRepeat := range []bool{true, false} {
		w.jump(48 * time.Hour)
		must(0, w.db.Prune(t.Context(), w.now().Add(-time.Hour), w.now()))
		if got := strings.Join(w.events(), ", "); got != `failed "failing"` {
			t.Errorf("the events are %s", got)
		}
		id, repeat, err := w.Accept(t.Context(), store.Event{Type: "x", Delivery: "d"})
		if want := map[bool]int64{true: 2, false: 5}[wantRepeat]; id != want || repeat != wantRepeat || err != nil {
			t.Errorf("the delivery came again as event %d (a repeat: %t, %v), want %d", id, repeat, err, want)
		}
	}
}

func TestFullQueueRefusesAllButRepeatsAndTheOwner(t *testing.T) {
	w := newWorld(t)
	first, _, err := w.Accept(t.Context(), store.Event{Type: "x", Delivery: "d"})
	must(0, err)
	w.capacity.bound, w.capacity.counted = MaxUnfinished, time.Now().Add(time.Hour)
	for _, event := range []store.Event{{Type: "x"}, {Type: "x", Delivery: "new"}} {
		if _, _, err := w.Accept(t.Context(), event); !errors.Is(err, ErrFull) {
			t.Errorf("%+v gave %v", event, err)
		}
	}
	if id, duplicate, err := w.Accept(t.Context(), store.Event{Type: "x", Delivery: "d"}); id != first || !duplicate || err != nil {
		t.Errorf("a repeat gave %d, %t, %v", id, duplicate, err)
	}
	if _, _, err := w.Accept(t.Context(), store.Event{Type: events.ChatMessage, Owner: true}); err != nil {
		t.Errorf("the owner's message gave %v", err)
	}
	w.capacity.counted = time.Time{} // the count then finds room
	if _, _, err := w.Accept(t.Context(), store.Event{Type: "x"}); err != nil {
		t.Errorf("after a recount: %v", err)
	}
}

func TestWorkGoesOnAfterTheClockIsSetBack(t *testing.T) {
	const day = 24 * time.Hour
	w := newWorld(t)
	source := run.Source{Subscriptions: []run.Subscription{{Every: "1m"}, {Every: "* * * * *"}, {On: "*"}}, Handle: doNothing}
	must(0, w.SetSource(source))
	w.pass(0)
	must(w.db.AddTimer(t.Context(), store.Timer{Due: w.now().Add(time.Minute), Zone: "UTC", Cron: "* * * * *", Message: "drink"}))
	w.accept(store.Event{Type: "x", Data: `"queued"`})

	w.clock.Set(w.clock.Now().Add(-day))
	w.restart()
	must(0, w.SetSource(source))
	w.pass(3 * time.Minute)
	all := strings.Join(w.events(), "\n")
	for text, want := range map[string]int{`done "queued"`: 1, "every 1m": 3, "every * * * * *": 3, "drink": 3} {
		if got := strings.Count(all, text); got != want {
			t.Errorf("%q is there %d times, want %d:\n%s", text, got, want, all)
		}
	}
}

func TestSmallCorrectionOfTheClockRepeatsNoTick(t *testing.T) {
	w := newWorld(t)
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{Every: "0 8 * * *"}}, Handle: doNothing}))
	w.pass(8 * time.Hour)
	w.jump(-time.Minute)
	w.pass(time.Hour)
	if got := w.events(); len(got) != 1 {
		t.Errorf("the events are %v", got)
	}
}

func TestEventFromTheFutureDoesNotStopPruning(t *testing.T) {
	w := newWorld(t)
	w.play(run.Source{Subscriptions: []run.Subscription{{On: "x"}}, Handle: doNothing},
		store.Event{Type: "x", Data: `"future"`, Time: w.now().Add(365 * 24 * time.Hour)},
		store.Event{Type: "x", Data: `"old"`, Time: w.now()}, store.Event{Type: "x", Data: `"newest"`, Time: w.now()})
	w.jump(48 * time.Hour)
	must(0, w.db.Prune(t.Context(), w.now().Add(-time.Hour), w.now()))
	if got := strings.Join(w.events(), ", "); got != `done "future"` {
		t.Errorf("the events are %s", got)
	}
}
