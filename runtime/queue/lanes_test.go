package queue

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// step is an event of the property test. Its handler throws the first Throws times that it is tried.
type step struct {
	N, Lane, Throws int
	Shared          bool
}

// laneChecker appends each step to its lane's list, and counts the shared ones under one key for all lanes.
type laneChecker struct {
	mu       sync.Mutex
	tries    map[int]int
	inLane   map[int]bool
	overlaps int
}

func (c *laneChecker) handle(ctx context.Context, job run.Job) (json.RawMessage, error) {
	var event struct{ Data step }
	must(0, json.Unmarshal(job.Input, &event))
	s := event.Data
	c.mu.Lock()
	if c.inLane[s.Lane] {
		c.overlaps++
	}
	c.inLane[s.Lane] = true
	c.tries[s.N]++
	throws := c.tries[s.N] <= s.Throws
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.inLane[s.Lane] = false
	}()

	keys := []string{fmt.Sprint("lane", s.Lane)}
	if s.Shared {
		keys = append(keys, "shared")
	}
	for _, key := range keys {
		var list []int
		must(0, store.JSON(must(job.Host(ctx, "state.get", []byte(store.Encode([]any{key}))))).Decode(&list))
		runtime.Gosched()
		must(job.Host(ctx, "state.set", []byte(store.Encode([]any{key, append(list, s.N)}))))
	}
	if throws {
		return nil, errors.New("thrown")
	}
	return nil, nil
}

func TestLanesAgreeWithASimpleModel(t *testing.T) {
	must(0, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30"), flag.Set("rapid.nofailfile", "true")))
	rapid.Check(t, func(r *rapid.T) {
		w, checker := newWorld(t), &laneChecker{tries: map[int]int{}, inLane: map[int]bool{}}
		start := func() func() {
			w.restart()
			must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{On: "step", Key: "data.Lane"}}, Handle: checker.handle}))
			return must(w.Start(t.Context()))
		}
		stop, want := start(), map[string][]int{}
		defer func() { stop() }()
		count := rapid.IntRange(1, 120).Draw(r, "events")
		for n := range count {
			s := step{n, rapid.IntRange(0, 5).Draw(r, "lane"), rapid.SampledFrom([]int{0, 0, 0, 0, 1, 2, 3}).Draw(r, "throws"), rapid.Bool().Draw(r, "shared")}
			if _, _, err := w.Accept(t.Context(), store.Event{Type: "step", Data: store.Encode(s)}); err != nil {
				r.Fatal(err)
			}
			if lane := fmt.Sprint("lane", s.Lane); s.Throws < 3 {
				if want[lane] = append(want[lane], n); s.Shared {
					want["shared"] = append(want["shared"], n)
				}
			}
			switch rapid.IntRange(0, 20).Draw(r, "then") {
			case 0:
				stop()
				stop = start()
			case 1, 2:
				w.clock.Set(w.clock.Now().Add(5 * time.Second))
			}
		}
		for ; w.unfinished() > 0; w.Wake() {
			w.clock.Set(w.clock.Now().Add(5 * time.Second))
			time.Sleep(time.Millisecond)
		}
		got := map[string][]int{}
		for _, entry := range must(w.db.AllState(t.Context())) {
			var list []int
			must(0, entry.Value.Decode(&list))
			got[entry.Key] = list
		}
		slices.Sort(got["shared"]) // lanes have no order among them
		if fmt.Sprint(got) != fmt.Sprint(want) || checker.overlaps > 0 {
			r.Fatalf("got %v with %d overlaps, want %v", got, checker.overlaps, want)
		}
	})
}

func TestCancelReachesAnEventOfTheSameLane(t *testing.T) {
	w, ran := newWorld(t), 0
	w.play(run.Source{Subscriptions: []run.Subscription{{On: "x"}}, Handle: func(ctx context.Context, job run.Job) (json.RawMessage, error) {
		ran++
		return job.Host(ctx, "cancel", []byte(`["k"]`))
	}}, store.Event{Type: "x"}, store.Event{Type: "x", Origin: "policy", Key: "policy:k"})
	if status := w.trace(2).Status; ran != 1 || status != store.Dropped {
		t.Errorf("the handler ran %d times, and the cancelled event is %s", ran, status)
	}
}

func TestAStaleValueThatWasReadAheadIsNotWrittenBack(t *testing.T) {
	w := newWorld(t)
	var offered []string
	w.play(run.Source{Subscriptions: []run.Subscription{{On: "x"}}, Handle: func(ctx context.Context, job run.Job) (json.RawMessage, error) {
		value, ahead := job.ReadAhead["n"]
		if offered = append(offered, value); ahead {
			job.NoteRead("n")
			must(0, w.db.ImportState(ctx, []store.StateEntry{{StateKey: store.StateKey{Key: "n"}, Value: "7"}}))
		} else {
			value = string(must(job.Host(ctx, "state.get", []byte(`["n"]`))))
		}
		return job.Host(ctx, "state.set", []byte(`["n",`+value+`1]`))
	}}, store.Event{Type: "x"}, store.Event{Type: "x"})
	if got := must(w.db.State(t.Context(), store.StateKey{Key: "n"})); got != "71" || !slices.Equal(offered, []string{"", "1", ""}) {
		t.Errorf("the state is %s, and the attempts were offered %q", got, offered)
	}
}

func TestStateUpdatesFromTwoProcessesAllApply(t *testing.T) {
	dir := t.TempDir()
	agent, other := worldIn(t, dir), worldIn(t, dir)
	checker := &laneChecker{tries: map[int]int{}, inLane: map[int]bool{}}
	must(0, agent.SetSource(run.Source{Subscriptions: []run.Subscription{{On: "step"}}, Handle: checker.handle}))
	defer must(agent.Start(t.Context()))()

	var events, all []int
	for n := range 300 {
		all = append(all, n)
		if n%3 > 0 {
			events = append(events, n)
			_, _, err := agent.Accept(t.Context(), store.Event{Type: "step", Data: store.Encode(step{N: n, Shared: true})})
			must(0, err)
			continue
		}
		must(0, other.Runs.Transact(t.Context(), run.Source{Grants: &run.Grants{}}, func(ctx context.Context, job run.Job) (err error) {
			job.Input = []byte(store.Encode(map[string]step{"data": {N: n, Lane: 1, Shared: true}}))
			_, err = checker.handle(ctx, job)
			return err
		}))
	}
	var lane, shared []int
	for agent.unfinished() > 0 {
		time.Sleep(time.Millisecond)
	}
	must(0, must(agent.db.State(t.Context(), store.StateKey{Key: "lane0"})).Decode(&lane))
	must(0, must(agent.db.State(t.Context(), store.StateKey{Key: "shared"})).Decode(&shared))
	if slices.Sort(shared); !slices.Equal(shared, all) {
		t.Errorf("the shared list has %d of %d updates: %v", len(shared), len(all), shared)
	}
	if !slices.Equal(lane, events) {
		t.Errorf("the lane ran as %v", lane)
	}
}

func TestEventsKeepTheirOrderWhenTheirHandlerIsRenamed(t *testing.T) {
	w, running, release := newWorld(t), make(chan struct{}), make(chan struct{})
	checker := &laneChecker{tries: map[int]int{}, inLane: map[int]bool{}}
	hold := sync.OnceFunc(func() { close(running); <-release })
	source := run.Source{Subscriptions: []run.Subscription{{On: "step"}}, Handle: func(ctx context.Context, job run.Job) (json.RawMessage, error) {
		hold()
		return checker.handle(ctx, job)
	}}
	must(0, w.SetSource(source))
	defer must(w.Start(t.Context()))()
	w.accept(store.Event{Type: "step", Data: store.Encode(step{N: 1})})
	w.accept(store.Event{Type: "step", Data: store.Encode(step{N: 2})})
	<-running
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{On: "st*"}}, Handle: checker.handle}))
	last := w.accept(store.Event{Type: "step", Data: store.Encode(step{N: 3})})
	w.accept(store.Event{Type: "step", Data: store.Encode(step{N: 4})}) // by which time the third could have been claimed
	close(release)
	must(w.Await(t.Context(), last+1))
	if got := must(w.db.State(t.Context(), store.StateKey{Key: "lane0"})); got != "[1,2,3,4]" {
		t.Errorf("they ran as %s", got)
	}
}
