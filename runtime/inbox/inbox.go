package inbox

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Options are what an Inbox works with.
type Options struct {
	Config *config.Config
	Store  *store.Store
	Hub    *tools.Hub
	// Desk has the outcomes of the calls that were left pending.
	Desk *approval.Desk
	// Turn runs a turn of the agent loop.
	Turn func(context.Context, agent.Turn) (agent.Outcome, error)
	// Rehearsal is set when the Store is a scratch one, for a test or a replay of the policy.
	Rehearsal *Rehearsal
}

// Inbox takes events in any process. It handles them only while Work runs, which one process at a time may do.
type Inbox struct {
	Options
	state    *stateCache
	capacity capacity
	outbox   *outbox
	secrets  func() []string

	routeMu sync.Mutex
	sources map[string][]*handler
	routing *routing // nil when out of date

	working, paused atomic.Bool
	// epoch rises whenever runs that a lane has fetched may have been dropped, or have another handler.
	epoch atomic.Int64
	// cancels counts the commits that may drop a keyed event. The epoch follows only when the store gets to them.
	cancels atomic.Int64
	wake    chan struct{}
	// told holds the reasons for waiting that the owner has heard of.
	told sync.Map
	// undone holds the lanes in whose stint a commit was taken back. It belongs to the store's writer.
	undone map[store.Lane]bool

	laneMu   sync.Mutex
	lanes    map[store.Lane]bool // those being worked
	attempts map[int64]*attempt  // by run
}

// New returns an inbox with no handlers, in which the model handles every outside event.
func New(options Options) *Inbox {
	in := &Inbox{
		Options:  options,
		secrets:  sync.OnceValue(options.Config.Secrets),
		state:    newStateCache(options.Store),
		sources:  map[string][]*handler{},
		wake:     make(chan struct{}, 1),
		undone:   map[store.Lane]bool{},
		lanes:    map[store.Lane]bool{},
		attempts: map[int64]*attempt{},
	}
	in.outbox = newOutbox(in)
	return in
}

func (in *Inbox) now() store.Time {
	if in.Rehearsal != nil {
		return store.At(in.Rehearsal.Now())
	}
	return store.Now()
}

// redact keeps the config's secrets out of an error or a record, which reach chats, the monitor and replays.
func (in *Inbox) redact(text string) string { return config.Redact(text, in.secrets()) }

// Wake has the inbox look at once for work and letters that were put straight into the store.
func (in *Inbox) Wake() {
	in.outbox.changed.Store(true)
	in.wakeLanes()
}

func (in *Inbox) wakeLanes() {
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

// Pause stops or resumes the starting of runs. Events are still taken, and the owner's chat is still answered.
func (in *Inbox) Pause(paused bool) {
	in.paused.Store(paused)
	in.epoch.Add(1)
	in.wakeLanes()
}

// Paused reports whether the inbox is paused.
func (in *Inbox) Paused() bool { return in.paused.Load() }

// Await returns the event once it is finished or waiting, and what it had for its chat has been delivered.
func (in *Inbox) Await(ctx context.Context, id int64) (store.Listed, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		var event store.Listed
		var underway bool
		err := in.Store.Write(func(tx *store.Tx) {
			event, _ = tx.Listed(id)
			letter, found := tx.NextLetter(event.Chat)
			underway = found && event.Chat != "" && letter.Error == ""
		})
		settled := event.Status.Finished() || event.Status == store.Waiting
		if err != nil || settled && !underway {
			return event, err
		}
		select {
		case <-ctx.Done():
			return event, ctx.Err()
		case <-time.After(pause):
		}
	}
}
