package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

// world is a real inbox and store on a clock that the test moves.
type world struct {
	*Inbox
	clock atomic.Int64
}

func newWorld(t *testing.T) *world { return worldIn(t, t.TempDir()) }

func worldIn(t *testing.T, dir string) *world {
	w := &world{}
	w.clock.Store(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC).UnixMilli())
	db, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	w.restart(db)
	return w
}

func (w *world) restart(db *store.Store) {
	cfg := &config.Config{Agent: config.Agent{Location: time.UTC}, Policy: config.Policy{Timeout: time.Minute, HourlySends: 60, Keep: 30 * 24 * time.Hour}}
	w.Inbox = New(Options{Config: cfg, Store: db, Rehearsal: &Rehearsal{Now: func() time.Time { return time.UnixMilli(w.clock.Load()) }}})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) read(view func(*store.Tx)) { must(0, w.Store.Write(view)) }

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

func (c *laneChecker) handle(ctx context.Context, job Job) (json.RawMessage, error) {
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
			w.restart(w.Store)
			must(0, w.SetSource(Source{Subscriptions: []Subscription{{On: "step", Key: "data.Lane"}}, Handle: checker.handle}))
			return must(w.Start())
		}
		stop, want := start(), map[string][]int{}
		defer func() { stop() }()
		count := rapid.IntRange(1, 120).Draw(r, "events")
		for n := range count {
			s := step{n, rapid.IntRange(0, 5).Draw(r, "lane"), rapid.SampledFrom([]int{0, 0, 0, 0, 1, 2, 3}).Draw(r, "throws"), rapid.Bool().Draw(r, "shared")}
			if _, _, err := w.Accept(store.Event{Type: "step", Data: store.Encode(s)}); err != nil {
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
				w.clock.Add(5000)
			}
		}
		for unfinished := int64(1); unfinished > 0; w.wakeLanes() {
			w.clock.Add(5000)
			w.read(func(tx *store.Tx) { unfinished = tx.UnfinishedEvents() })
		}
		got := map[string][]int{}
		w.read(func(tx *store.Tx) {
			for _, entry := range tx.AllState() {
				var list []int
				must(0, entry.Value.Decode(&list))
				got[entry.Key] = list
			}
		})
		slices.Sort(got["shared"]) // lanes have no order among them
		if fmt.Sprint(got) != fmt.Sprint(want) || checker.overlaps > 0 {
			r.Fatalf("got %v with %d overlaps, want %v", got, checker.overlaps, want)
		}
	})
}

func TestCancelReachesAnEventOfTheSameLane(t *testing.T) {
	w, ran := newWorld(t), 0
	w.play(t, Source{Subscriptions: []Subscription{{On: "x"}}, Handle: func(ctx context.Context, job Job) (json.RawMessage, error) {
		ran++
		return job.Host(ctx, "cancel", []byte(`["k"]`))
	}}, store.Event{Type: "x"}, store.Event{Type: "x", Origin: "policy", Key: "policy:k"})
	if status := must(w.Trace(2)).Status; ran != 1 || status != store.Dropped {
		t.Errorf("the handler ran %d times, and the cancelled event is %s", ran, status)
	}
}

func TestRematchKeepsARunThatIsStillInItsPlace(t *testing.T) {
	w := newWorld(t)
	id := must(w.Inject(store.Event{Type: "x"}))
	w.read(func(tx *store.Tx) { w.rematch(tx, tx.Runs(id)[0]) })
	if status := must(w.Trace(id)).Status; status != store.Pending {
		t.Errorf("the event is %s", status)
	}
}

func TestEmptyLaneOfARemovedHandlerGoes(t *testing.T) {
	w := newWorld(t)
	w.read(func(tx *store.Tx) {
		tx.AddRun(1, store.Lane{Handler: "on gone"}, 1, 1)
		tx.FinishRun(&store.Run{ID: 1, Status: store.Done, Finished: 1})
	})
	must(w.Settle(t.Context()))
	w.read(func(tx *store.Tx) {
		if busy := tx.BusyHandlers(); len(busy) > 0 {
			t.Errorf("%q are still looked through at every tick", busy)
		}
	})
}

func TestStateReadUnderWayDoesNotUndoACommit(t *testing.T) {
	w, key := newWorld(t), store.StateKey{Key: "k"}
	held, release := make(chan struct{}), make(chan struct{})
	w.Store.Queue(func(*store.Tx) { close(held); <-release })
	<-held
	var reading sync.WaitGroup
	reading.Go(func() { _, _, _ = w.state.read(key) })
	for begun := false; !begun; time.Sleep(10 * time.Millisecond) {
		w.state.mu.Lock()
		begun = w.state.entries[key] != nil
		w.state.mu.Unlock()
	}
	view := w.state.view("", nil)
	must(0, errors.Join(view.set("k", "1"), view.commit(w.now(), func(tx *store.Tx) { view.save(tx) })))
	w.state.forget()
	close(release)
	reading.Wait()
	if value, _, err := w.state.read(key); value != "1" {
		t.Errorf("the key holds %q, %v", value, err)
	}
}

func TestAnotherProcessesUpdateIsNotLost(t *testing.T) {
	w, key, tries := newWorld(t), store.StateKey{Key: "n"}, 0
	must(0, w.Transact(t.Context(), Source{}, func(ctx context.Context, job Job) error {
		var n int
		must(0, store.JSON(must(job.Host(ctx, "state.get", []byte(`["n"]`)))).Decode(&n))
		if tries++; tries == 1 {
			w.read(func(tx *store.Tx) { tx.SetState(key, "10") })
		}
		_, err := job.Host(ctx, "state.set", []byte(store.Encode([]any{"n", n + 1})))
		return err
	}))
	w.read(func(tx *store.Tx) {
		if value := tx.State(key); value != "11" {
			t.Errorf("n is %s", value)
		}
	})
}
