package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// world is a real queue and store on a clock that the test moves.
type world struct {
	*Queue
	t      *testing.T
	db     *store.Store
	config *config.Config
	clock  Clock
	// rehearsal is set once the test works the queue by hand.
	rehearsal *Rehearsal

	turnMu sync.Mutex
	turns  []agent.Turn
}

func newWorld(t *testing.T) *world { return worldIn(t, t.TempDir()) }

func worldIn(t *testing.T, dir string) *world {
	w := &world{t: t, db: must(store.Open(dir)), config: &config.Config{
		Agent: config.Agent{Location: time.UTC}, Policy: config.Policy{Timeout: time.Minute, HourlySends: 60, Keep: 30 * 24 * time.Hour},
	}}
	t.Cleanup(func() { _ = w.db.Close() })
	w.clock.Set(store.At(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)))
	w.restart()
	return w
}

// restart forgets all that is not in the store.
func (w *world) restart() {
	turn := func(_ context.Context, turn agent.Turn) (agent.Outcome, error) {
		w.turnMu.Lock()
		defer w.turnMu.Unlock()
		w.turns = append(w.turns, turn)
		return agent.Outcome{Text: "the answer"}, nil
	}
	w.rehearsal = nil
	w.Queue = New(run.Options{Config: config.NewLive(w.config), Store: w.db, Outbox: outbox.New(config.NewLive(w.config), w.db, w.clock.Now), Turn: turn, Now: w.clock.Now})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) rehearse() *Rehearsal {
	if w.rehearsal == nil {
		w.rehearsal = must(w.Rehearse(w.t.Context(), &w.clock, false))
	}
	return w.rehearsal
}

// jump moves the clock with nothing running, as downtime does, and then lets the queue catch up.
func (w *world) jump(duration time.Duration) {
	w.clock.Set(w.clock.Now().Add(duration))
	w.pass(0)
}

// pass lets time go by with the queue at work.
func (w *world) pass(duration time.Duration) {
	must(0, w.rehearse().Advance(w.t.Context(), w.clock.Now().Add(duration)))
}

// play hands the events to a source, and lets a minute pass.
func (w *world) play(source run.Source, events ...store.Event) {
	must(0, w.SetSource(source))
	for _, event := range events {
		must(w.rehearse().Inject(w.t.Context(), event))
	}
	w.pass(time.Minute)
}

func (w *world) accept(event store.Event) int64 {
	id, _, err := w.Accept(w.t.Context(), event)
	return must(id, err)
}

func (w *world) trace(id int64) run.Trace { return must(run.TraceOf(w.t.Context(), w.db, id)) }

func (w *world) events() (lines []string) {
	must(w.db.EachEvent(w.t.Context(), store.EventFilter{}, func(event store.Listed) {
		lines = append(lines, fmt.Sprint(event.Status, " ", event.Data))
	}))
	return lines
}

func (w *world) unfinished() int64 { return must(w.db.UnfinishedEvents(w.t.Context())) }

func doNothing(context.Context, run.Job) (json.RawMessage, error) { return nil, nil }

// calling is a handler that makes one host call.
func calling(call, args string) func(context.Context, run.Job) (json.RawMessage, error) {
	return func(ctx context.Context, job run.Job) (json.RawMessage, error) {
		return job.Host(ctx, call, []byte(args))
	}
}
