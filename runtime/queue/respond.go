package queue

import (
	"context"
	"errors"
	"fmt"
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

// Receipt says that an event is stored.
type Receipt struct {
	ID        int64
	Duplicate bool
	// Run is the responder's, as it was when the wait ended. It has no Status if there is none.
	Run store.Run
}

// ErrUnsynced is for an event that was stored, and may be handled, but that a power cut could still lose.
var ErrUnsynced = errors.New("the event could not be synced to disk, so it may or may not be handled")

// AcceptAndWait is Accept for an event that has a Responder. Unless it is a duplicate, it waits until the run has ended or
// begun to wait, the handler's time is up, or ctx ends. One sync at the end covers both the event and the result,
// and any act has had its own. After an error other than ErrUnsynced the event is not stored.
func (q *Queue) AcceptAndWait(ctx context.Context, event store.Event, h *run.Handler) (r Receipt, err error) {
	lasting := context.WithoutCancel(ctx)
	if r.ID, r.Duplicate, err = q.accept(lasting, event, q.store.AddEventUnsynced); err != nil {
		return r, err
	}
	if !r.Duplicate {
		q.awaitRun(ctx, r.ID, h)
	}
	if r.Run, err = q.store.SyncedOutcome(lasting, r.ID, h.ID); err != nil {
		return r, fmt.Errorf("%w: %w", ErrUnsynced, err)
	}
	return r, nil
}

func (q *Queue) awaitRun(ctx context.Context, event int64, h *run.Handler) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(h.Respond.Within))
	defer cancel()
	ended := make(chan struct{}, 1)
	q.senders.Store(event, ended)
	defer q.senders.Delete(event)
	for {
		if active, err := q.store.RunIsActive(ctx, event, h.ID); !active || err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-ended:
		case <-time.After(pollTime): // another process may have ended it
		}
	}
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
