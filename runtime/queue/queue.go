// Package queue stores every event, gives it to its handlers' lanes, and has package run execute the front of each
// lane that is due. It also turns schedules and timers into events.
//
// All that it knows of the backlog is in the store, so its memory does not grow with that.
package queue

import (
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// Queue takes events in any process. It handles them only after Start, which one process at a time may call.
type Queue struct {
	// Runs executes what the queue claims, and has all that the queue works with.
	Runs     *run.Runner
	store    *store.Store
	now      func() store.Time
	capacity capacity
	// replaying keeps schedules from ticking and emits from becoming events.
	replaying bool

	sourceMu sync.Mutex
	sources  map[string][]*run.Handler
	// current has each source by its name, also one with no handlers.
	current  map[string]run.Source
	versions versions
	routing  atomic.Pointer[routing]

	node            store.Node
	working, paused atomic.Bool
	wake            chan struct{}
	// senders has a channel for each event whose sender waits for a result.
	senders sync.Map

	mu sync.Mutex
	// busy counts the lanes of each handler that are being worked.
	busy map[string]int
	// unhandled are the types of emitted event that the owner has been told no handler takes. untold has yet to be posted.
	unhandled map[string]bool
	untold    []string
}

// New returns a queue with no handlers, in which the model handles every outside event.
func New(options run.Options) *Queue {
	q := &Queue{
		store: options.Store, now: options.Now, wake: make(chan struct{}, 1),
		sources: map[string][]*run.Handler{}, current: map[string]run.Source{}, busy: map[string]int{}, unhandled: map[string]bool{},
	}
	q.Runs = run.NewRunner(options, q)
	q.routing.Store(newRouting(nil))
	return q
}

// Wake has the queue look for work at once. added are events that have just been stored.
func (q *Queue) Wake(added ...store.Emit) {
	for i := range added {
		q.noteIfUnhandled(&added[i])
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Pause stops or resumes the starting of runs. Events are still taken, tasks are done, and the owner's chat is answered.
func (q *Queue) Pause(paused bool) {
	q.paused.Store(paused)
	q.Wake()
}

// Paused reports whether the queue is paused.
func (q *Queue) Paused() bool { return q.paused.Load() }
