package queue

import (
	"context"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

// Health returns why events cannot be stored, or nil.
func (q *Queue) Health(ctx context.Context) error {
	if err := q.store.Health(ctx); err != nil {
		return err
	}
	if err := q.TakeRoom(ctx); err != nil {
		return err
	}
	q.capacity.mu.Lock()
	defer q.capacity.mu.Unlock()
	q.capacity.bound-- // no event has taken it
	return nil
}

// refuseIfHeld tells an owner who writes to a restored agent why no answer would come.
func (q *Queue) refuseIfHeld(ctx context.Context, event *store.Event) error {
	if q.working.Load() || !event.Owner || !events.FromPerson(event) {
		return nil
	}
	held, err := q.store.Held(ctx)
	if held {
		return store.ErrHeld
	}
	return err
}
