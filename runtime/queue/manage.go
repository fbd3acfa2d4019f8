package queue

import (
	"context"
	"slices"
	"time"

	"mcp-agent/runtime/store"
)

// Retry has an event's failed, waiting and dropped handlers run again. With fresh they forget the calls that they have made.
func (q *Queue) Retry(ctx context.Context, id int64, fresh bool) error {
	defer q.Wake()
	return q.store.RetryEvent(ctx, id, fresh, q.now())
}

// Drop gives up an event's handlers that are not done. One that is running is cut.
func (q *Queue) Drop(ctx context.Context, id int64) error {
	if err := q.store.DropEvent(ctx, id, "dropped by the owner", q.now()); err != nil {
		return err
	}
	q.Wake()
	return q.Runs.CutDropped(ctx)
}

// Answer gives an open question the owner's answer, and returns that as the handler gets it.
func (q *Queue) Answer(ctx context.Context, id int64, text string) (string, error) {
	defer q.Wake()
	return q.store.AnswerQuestion(ctx, id, text, q.now())
}

// StopChat cuts and drops the running handlers of what a person has written in a chat, and reports whether there were any.
// The owner stops everyone's.
func (q *Queue) StopChat(ctx context.Context, chat, sender string, owner bool) (stopped bool) {
	for _, event := range q.Runs.PeoplesEvents() {
		if event.Chat == chat && (owner || event.Sender == sender) {
			stopped = q.Drop(ctx, event.ID) == nil || stopped
		}
	}
	return stopped
}

// Await returns the event once it is finished, waiting or sleeping, and what it had for its chat has been delivered.
func (q *Queue) Await(ctx context.Context, id int64) (store.Listed, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		event, err := q.store.Listed(ctx, id)
		if err != nil {
			return event, err
		}
		if q.settled(ctx, event) {
			message, err := q.store.NextOutboxMessage(ctx, event.Chat)
			if underway := message.ID != 0 && event.Chat != "" && message.Error == ""; !underway {
				return event, err
			}
		}
		select {
		case <-ctx.Done():
			return event, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// settled is false for an event that only waits its turn for a state key, behind one that is at work.
func (q *Queue) settled(ctx context.Context, event store.Listed) bool {
	if event.Status != store.Waiting {
		return event.Status.Finished() || event.Status == store.Sleeping
	}
	return slices.ContainsFunc(event.Runs, func(run store.Run) bool {
		if run.WaitsFor != nil {
			holder, err := q.store.Listed(ctx, run.WaitsFor.Event)
			return err != nil || holder.Status == store.Waiting && holder.Error != nil
		}
		return run.Status == store.Waiting && run.Error != ""
	})
}
