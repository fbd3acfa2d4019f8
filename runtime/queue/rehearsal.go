package queue

import (
	"context"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/store"
)

// Clock moves only when it is told to.
type Clock struct{ moment atomic.Int64 }

// Now is the time that was last set.
func (c *Clock) Now() store.Time { return store.Time(c.moment.Load()) }

// Set moves the clock.
func (c *Clock) Set(moment store.Time) { c.moment.Store(int64(moment)) }

// Rehearsal works a queue in place of Start, for a test or a replay of a policy. It works one lane at a time, so that
// the order is always the same.
type Rehearsal struct {
	*Queue
	clock *Clock
	// finishing leaves waits and keys with a ttl as they are.
	finishing bool
}

// Rehearse takes over a queue whose time is clock's. With replay, no schedule ticks and no emit becomes an event,
// since the events that they once gave are injected.
func (q *Queue) Rehearse(ctx context.Context, clock *Clock, replay bool) (*Rehearsal, error) {
	q.replaying = replay
	return &Rehearsal{Queue: q, clock: clock}, q.join(ctx)
}

// Inject routes an event as it is, and returns its id.
func (r *Rehearsal) Inject(ctx context.Context, event store.Event) (int64, error) {
	return r.store.ImportEvent(ctx, r.route(event, r.now()), r.now())
}

// Advance moves the clock to a time, and on the way does all that is due, each thing at its own moment.
func (r *Rehearsal) Advance(ctx context.Context, until store.Time) error {
	for {
		agenda, err := r.store.Agenda(ctx)
		if err != nil {
			return err
		}
		if r.finishing {
			agenda.Waits, agenda.State = 0, 0
		}
		worked, err := r.work(ctx, agenda)
		if !worked && err == nil {
			err = r.Runs.Outbox.FlushAll(ctx)
			next := nextDue(agenda, r.now())
			if next == 0 || next > until || err != nil {
				r.clock.Set(max(until, r.now()))
				return err
			}
			r.clock.Set(next)
			_, err = r.work(ctx, agenda)
		}
		if err != nil {
			return err
		}
	}
}

// Finish runs every batch and retry that has yet to come due, up to its end or its next wait.
func (r *Rehearsal) Finish(ctx context.Context) error {
	const forever = store.Time(1) << 60
	r.finishing = true
	return r.Advance(ctx, forever)
}

// work does what is due now, and reports whether the agenda may have changed.
func (r *Rehearsal) work(ctx context.Context, agenda store.Agenda) (worked bool, err error) {
	due, err := r.advance(ctx, agenda)
	if !due || err != nil {
		return false, err
	}
	claimed, err := r.claimLanes(ctx, func(claim *store.Claim, batch time.Duration) { r.workLane(ctx, claim, batch) })
	return claimed > 0 || !r.Paused(), err // lanes that are paused stay due
}

// nextDue returns the first time on the agenda after now, or 0.
func nextDue(agenda store.Agenda, now store.Time) (next store.Time) {
	consider := func(due store.Time) {
		if due > now && (next == 0 || due < next) {
			next = due
		}
	}
	consider(agenda.Events)
	consider(agenda.Timers)
	consider(agenda.Waits)
	consider(agenda.State)
	for _, lanes := range agenda.Lanes {
		consider(lanes.Due)
	}
	for _, due := range agenda.Schedules {
		consider(due)
	}
	return next
}
