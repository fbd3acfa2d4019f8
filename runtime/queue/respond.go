package queue

import (
	"context"
	"time"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// Responder returns the handler whose result answers a webhook of this type, or nil. The policy goes before plugins.
func (q *Queue) Responder(eventType string) *run.Handler {
	for _, h := range q.routing.Load().handlers {
		if h.Answers(eventType) {
			return h
		}
	}
	return nil
}

// AwaitOutcome returns a handler's run on an event once that is neither pending nor running, or as it is when ctx ends.
// Only one caller may wait for an event.
func (q *Queue) AwaitOutcome(ctx context.Context, event int64, h *run.Handler) (store.Run, error) {
	ended := make(chan struct{}, 1)
	q.senders.Store(event, ended)
	defer q.senders.Delete(event)
	for {
		outcome, err := q.Outcome(context.WithoutCancel(ctx), event, h)
		if err != nil || ctx.Err() != nil || outcome.Status != store.Pending && outcome.Status != store.Running {
			return outcome, err
		}
		select {
		case <-ended:
		case <-ctx.Done():
		case <-time.After(pollTime): // another process may have ended it
		}
	}
}

// Outcome returns a handler's run on an event. If that is done, it is on disk, so no repeat can come to another result.
func (q *Queue) Outcome(ctx context.Context, event int64, h *run.Handler) (store.Run, error) {
	outcome, err := q.store.RunOutcome(ctx, event, h.ID)
	if err == nil && outcome.Status == store.Done {
		err = q.store.Sync(ctx)
	}
	if err != nil {
		return store.Run{}, err
	}
	return outcome, nil
}

// wakeSender has whoever waits for an event look at its run again.
func (q *Queue) wakeSender(event int64) {
	if ended, waits := q.senders.Load(event); waits {
		select {
		case ended.(chan struct{}) <- struct{}{}:
		default:
		}
	}
}

// ValueAt is the text of the value at a path into the event, or its hash if that is long. It is "" if there is none.
func ValueAt(event *store.Event, path string) string { return laneKey(event, path) }
