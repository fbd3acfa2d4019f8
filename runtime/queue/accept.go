package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

const (
	// MaxUnfinished is how many events may be pending, running or waiting.
	MaxUnfinished = 1_000_000
	// RecountTime is how long a full queue refuses events before it looks again.
	RecountTime = 5 * time.Second
)

// ErrFull refuses an event while MaxUnfinished are stored.
var ErrFull = errors.New("the inbox is full: it holds 1,000,000 unfinished events; try again later, and see what holds them with `mcp-agent events --status waiting`")

// Accept stores an outside event, and returns once a power cut would not lose it. After an error it is not stored.
// An event whose Delivery came before is not stored again: the id is then the earlier one's.
func (q *Queue) Accept(ctx context.Context, event store.Event) (id int64, duplicate bool, err error) {
	return q.accept(ctx, event, q.store.AddEvent)
}

func (q *Queue) accept(ctx context.Context, event store.Event, add func(context.Context, store.RoutedEvent) (int64, bool, error)) (id int64, duplicate bool, err error) {
	if err := events.CheckType(event.Type); err != nil {
		return 0, false, err
	}
	if err := q.refuseIfHeld(ctx, &event); err != nil {
		return 0, false, err
	}
	event.Time = q.now()
	switch err := q.TakeRoom(ctx); {
	case errors.Is(err, ErrFull) && event.Owner: // who must still be able to talk to the agent
	case errors.Is(err, ErrFull):
		if id, _ := q.store.Delivered(ctx, event.Delivery, event.Time); id != 0 {
			return id, true, nil
		}
		return 0, false, err
	case err != nil:
		return 0, false, err
	}
	if err := q.Runs.Outbox.HeardFrom(ctx, &event); err != nil {
		return 0, false, err
	}
	routed := q.route(event, event.Time)
	id, duplicate, err = add(ctx, routed)
	if slices.ContainsFunc(routed.Routes, q.hasRoom) { // otherwise the next lane to end wakes it
		q.Wake()
	}
	return id, duplicate, err
}

// Route readies an outside event for a caller that stores it in an operation of its own, and then calls Wake.
// It returns nil if the event must go through Accept, which has more to store for it or may refuse it.
func (q *Queue) Route(ctx context.Context, event store.Event) *store.RoutedEvent {
	if events.CheckType(event.Type) != nil || q.Runs.Outbox.MovesOwner(&event) || q.TakeRoom(ctx) != nil {
		return nil
	}
	event.Time = q.now()
	return new(q.route(event, event.Time))
}

// capacity knows an upper bound on the unfinished events, and counts them only when that reaches the limit.
type capacity struct {
	mu      sync.Mutex
	known   bool
	bound   int64
	counted time.Time
}

// TakeRoom counts one more event, or returns ErrFull.
func (q *Queue) TakeRoom(ctx context.Context) (err error) {
	c := &q.capacity
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.known {
		if c.bound, err = q.store.StoredEvents(ctx); err != nil {
			return err
		}
		c.known = true
	}
	if c.bound >= MaxUnfinished && time.Since(c.counted) > RecountTime {
		unfinished, err := q.store.UnfinishedEvents(ctx)
		if err != nil {
			return err
		}
		c.bound, c.counted = unfinished, time.Now()
	}
	if c.bound >= MaxUnfinished {
		return ErrFull
	}
	c.bound++
	return nil
}
