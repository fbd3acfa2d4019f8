// Package run takes one handler's work on an event from its claim to its commit. It serves the host API, holds the
// run's state, emits and sends back until the commit, and records its calls so that a repeat makes none twice.
//
// A run is tried in attempts. Start reading at Runner.Execute.
package run

import (
	"context"
	"maps"
	"slices"
	"sync"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Options are what a Runner works with.
type Options struct {
	Config    *config.Live
	Store     *store.Store
	Hub       *tools.Hub
	Approvals *approval.Service
	Outbox    *outbox.Outbox
	// Turn runs a turn of the agent loop.
	Turn func(context.Context, agent.Turn) (agent.Outcome, error)
	// Now is the clock.
	Now func() store.Time
	// StandIn, in a rehearsal, returns what answers in place of a call, or nil to let the call be made.
	StandIn func(work []store.Work, call store.Record) func() ([]byte, error)
}

// Queue is where a run's events go.
type Queue interface {
	// TakeRoom returns an error if no more events may be stored.
	TakeRoom(context.Context) error
	// RouteEmits finds the handlers of the events that a run is about to commit.
	RouteEmits(emits []store.Emit, now store.Time) []store.Emit
	// HearsFailures reports whether the policy has a handler for events.RunFailed.
	HearsFailures() bool
	// Wake says that there may be new work, such as these events, which have been committed.
	Wake(added ...store.Emit)
}

// Runner executes runs, from many goroutines at once.
type Runner struct {
	Options
	Queue Queue

	mu       sync.Mutex
	attempts map[int64]*attempt // by run
	// toldOutage and toldBudget are set while the owner knows that events wait for that reason.
	toldOutage, toldBudget bool
}

// NewRunner returns a runner whose events go to queue.
func NewRunner(options Options, queue Queue) *Runner {
	return &Runner{Options: options, Queue: queue, attempts: map[int64]*attempt{}}
}

// redact keeps the config's secrets out of an error or a record, which reach chats, the monitor and replays.
func (r *Runner) redact(text string) string { return config.Redact(text, r.Config.Secrets()) }

func (r *Runner) running() map[int64]*attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.attempts)
}

// CutDropped ends the attempts of the runs that have been dropped, by this process or another.
func (r *Runner) CutDropped(ctx context.Context) error {
	attempts := r.running()
	if len(attempts) == 0 {
		return nil
	}
	stopped, err := r.Store.StoppedRuns(ctx, slices.Collect(maps.Keys(attempts)))
	for _, run := range stopped {
		attempts[run].cancel(store.ErrLost)
	}
	return err
}

// PeoplesEvents returns the messages and commands whose handlers are running now.
func (r *Runner) PeoplesEvents() (running []*store.Event) {
	for _, a := range r.running() {
		if cause := causeOf(a.claim); events.FromPerson(cause) {
			running = append(running, cause)
		}
	}
	return running
}
