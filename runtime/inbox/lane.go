package inbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"mcp-agent/runtime/store"
)

const (
	// A stint fetches this much of a lane at once.
	stintRuns, stintBytes = 128, 128 << 10
	// A window with more than this is handed over as several batches.
	batchRuns, batchBytes = 10_000, 8 << 20
)

// stint is the front of a lane, fetched to be worked through without a trip to the store between runs.
type stint struct {
	handler *handler
	lane    store.Lane
	work    []store.Work
	epoch   int64
}

// fetch returns the runs at the front of a lane that are due, or for a handler with a batch, those of the first window.
func fetch(tx *store.Tx, h *handler, lane store.Lane, now store.Time) (work []store.Work) {
	maxRuns, maxBytes := stintRuns, stintBytes
	if h.Batch > 0 {
		maxRuns, maxBytes = batchRuns, batchBytes
	}
	size := 0
	tx.EachInLane(lane, func(next store.Work) bool {
		if h.Batch > 0 && len(work) > 0 {
			if next.Run.Queued >= work[0].Run.Queued.Add(time.Duration(h.Batch)) {
				return false
			}
		} else if next.Run.Due > now {
			return false
		}
		work = append(work, next)
		size += len(next.Event.Data) + len(next.Event.Headers)
		return len(work) < maxRuns && size < maxBytes
	})
	return work
}

func (in *Inbox) workLane(ctx context.Context, s stint) {
	cancels := in.cancels.Load()
	for work := s.work; len(work) > 0 && in.epoch.Load() == s.epoch; {
		count := 1
		if s.handler.Batch > 0 {
			count = len(work)
		}
		first := work[0]
		if s.handler.Otherwise && in.Wants(first.Event.Type) {
			in.Store.Queue(func(tx *store.Tx) { in.rematch(tx, first.Run) })
		} else if !in.execute(ctx, s.handler, work[:count]) {
			break
		}
		if work = work[count:]; len(work) > 0 && work[0].Event.Origin != "" && in.cancels.Load() != cancels {
			break // the next event may be one that has just been cancelled
		}
	}
	in.Store.Queue(func(tx *store.Tx) {
		delete(in.undone, s.lane)
		tx.SettleLane(s.lane)
	})
	in.laneMu.Lock()
	delete(in.lanes, s.lane)
	in.laneMu.Unlock()
	in.wakeLanes()
}

// StopChat cuts and drops the running handlers of what a person has written in a chat, and reports whether there were any.
// The owner stops everyone's.
func (in *Inbox) StopChat(chat, sender string, owner bool) (stopped bool) {
	in.laneMu.Lock()
	attempts := maps.Clone(in.attempts)
	in.laneMu.Unlock()
	for _, a := range attempts {
		if event := a.cause; a.begunByPerson() && event.Chat == chat && (owner || event.Sender == sender) {
			stopped = in.Drop(event.ID) == nil || stopped
		}
	}
	return stopped
}

// Retry has an event's failed, waiting and dropped handlers run again.
func (in *Inbox) Retry(id int64) error {
	return in.changeEvent(id, "retried", func(tx *store.Tx) bool { return tx.RetryEvent(id, in.now()) })
}

// Drop gives up an event's handlers that are not done. One that is running is cut.
func (in *Inbox) Drop(id int64) error {
	return in.changeEvent(id, "dropped", func(tx *store.Tx) bool {
		return tx.DropEvent(id, "dropped by the owner", in.now(), store.Pending, store.Running, store.Waiting, store.Failed)
	})
}

func (in *Inbox) changeEvent(id int64, verb string, change func(*store.Tx) bool) error {
	var refusal error
	err := in.Store.Commit(func(tx *store.Tx) {
		event, found := tx.Listed(id)
		switch {
		case !found:
			refusal = fmt.Errorf("there is no event %d", id)
		case !change(tx):
			refusal = fmt.Errorf("event %d is %s, so it cannot be %s", id, event.Status, verb)
		default:
			in.noticeDrops(tx)
		}
	})
	in.wakeLanes()
	return errors.Join(err, refusal)
}
