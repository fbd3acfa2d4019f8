package inbox

import (
	"context"
	"time"

	"mcp-agent/runtime/store"
)

// Rehearsal cuts an inbox off from the world.
type Rehearsal struct {
	Now func() time.Time
	// Stand returns what answers in place of a call, or nil to let the call be made.
	Stand func(work []store.Work, call store.Record) func() ([]byte, error)
	// Inert keeps schedules from ticking and emits from becoming events.
	Inert bool
}

// Inject routes an event as it is, and returns its id.
func (in *Inbox) Inject(event store.Event) (id int64, err error) {
	err = in.Store.Write(func(tx *store.Tx) {
		id = tx.AddEvent(&event)
		in.enqueue(tx, id, in.routes().match(&event))
	})
	return id, err
}

// Settle takes the place of Start in a rehearsal. It does all that is due, one lane at a time so that the order is
// always the same, and returns when the next thing will be due, or 0.
func (in *Inbox) Settle(ctx context.Context) (next store.Time, err error) {
	in.working.Store(true)
	d := &dispatcher{Inbox: in, rematched: map[string]int64{}}
	for ctx.Err() == nil {
		found, err := d.pass(true)
		if err != nil {
			return 0, err
		}
		for _, stint := range found.stints {
			in.workLane(ctx, stint)
		}
		for _, chat := range found.chats {
			in.outbox.deliver(ctx, chat)
		}
		if len(found.stints) == 0 && len(found.chats) == 0 && !found.more {
			err = in.Store.Write(func(tx *store.Tx) { next = tx.NextDue(in.now()) })
			return next, err
		}
	}
	return 0, context.Cause(ctx)
}
