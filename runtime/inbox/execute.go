package inbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// ActedNote ends the error of a run that had acted.
const ActedNote = " (not tried again, because it had already acted)"

var (
	// retryDelays are the waits after each try but the last.
	retryDelays = []time.Duration{time.Second, 5 * time.Second}

	errDropped = errors.New("the event was dropped")
	errCut     = errors.New("the agent stopped in the middle of it")
)

// execute takes a run, or the runs of a batch, to its end or to a wait. It reports whether the lane may go on.
func (in *Inbox) execute(ctx context.Context, h *handler, work []store.Work) bool {
	journal, err := in.openJournal(work)
	if err != nil {
		return false
	}
	if work[0].Run.Status == store.Running {
		return in.tryAgainOrFail(work, journal, errCut, journal.acted())
	}
	var contended []store.StateKey
	for alone := false; ; {
		a := in.newAttempt(ctx, h.source, work, journal, contended)
		result, err := a.runHandler(h, alone)
		if err == nil {
			err = a.commit(result)
		}
		a.end()
		conflict, conflicted := errors.AsType[conflictError](err)
		switch {
		case err == nil:
			return true
		case ctx.Err() != nil:
			in.interrupt(work, journal)
			return false
		case errors.Is(err, errDropped):
			return false
		case conflicted:
			contended = append(contended, conflict.keys...)
		case errors.Is(err, ErrNeighbour) && !alone:
			alone = true
		default:
			return in.afterFailure(a, err)
		}
	}
}

// interrupt leaves a run for the next start. An orderly stop costs it no try, unless the outcome of an act is unknown.
func (in *Inbox) interrupt(work []store.Work, journal *journal) {
	if !journal.unknownOutcome() {
		in.postpone(work, store.Pending, 0, "")
	}
}

func (in *Inbox) afterFailure(a *attempt, err error) (laneGoesOn bool) {
	failure := a.failureIn(err)
	_, pending := errors.AsType[*tools.Pending](failure)
	switch {
	case pending, isObstacle(failure) && !a.begunByPerson():
		in.wait(a.work, failure)
		return false
	case failure != nil && a.begunByPerson(): // their turn has had its retries, and they are waiting for a plain answer
		return in.tryAgainOrFail(a.work, a.journal, failure, true)
	}
	// After a denial, another try would only ask the owner again.
	return in.tryAgainOrFail(a.work, a.journal, err, a.acted() || isDenial(failure))
}

func (in *Inbox) tryAgainOrFail(work []store.Work, journal *journal, cause error, final bool) (laneGoesOn bool) {
	run := &work[0].Run
	if run.Tries++; final || run.Tries > len(retryDelays) {
		in.fail(work, journal, cause)
		return true
	}
	in.postpone(work, store.Pending, retryDelays[run.Tries-1], cause.Error())
	return false
}

// wait holds a lane until the model, the budget or an approval is there. It looks again ever less often.
func (in *Inbox) wait(work []store.Work, obstacle error) {
	age := in.now().Time().Sub(work[0].Run.Queued.Time())
	in.postpone(work, store.Waiting, min(max(age/2, time.Second), time.Minute), obstacle.Error())
	if _, pending := errors.AsType[*tools.Pending](obstacle); pending {
		return // the request itself has told the owner
	}
	if _, told := in.told.LoadOrStore(errors.Is(obstacle, agent.ErrBudget), true); !told {
		slog.Warn("events are waiting for the model", "reason", obstacle)
		text := "Events that need the model are waiting, and will go on by themselves. " + obstacle.Error()
		in.Store.Queue(func(tx *store.Tx) { in.outbox.post(tx, store.Letter{Kind: KindNotice, Text: text}, false) })
	}
}

// modelAnswered ends a wait that the owner was told of.
func (in *Inbox) modelAnswered(unattended bool) {
	_, outage := in.told.LoadAndDelete(false)
	if unattended {
		in.told.Delete(true)
	}
	if outage {
		in.wakeWaitingRuns()
	}
}

func (in *Inbox) postpone(work []store.Work, status store.Status, delay time.Duration, reason string) {
	tries, due := work[0].Run.Tries, in.now().Add(delay)
	in.Store.Queue(func(tx *store.Tx) {
		for _, w := range work {
			tx.PostponeRun(store.Run{ID: w.Run.ID, Status: status, Tries: tries, Due: due, Error: in.redact(reason)})
		}
	})
}

func (in *Inbox) fail(work []store.Work, journal *journal, cause error) {
	first, now := work[0], in.now()
	reason := in.redact(cause.Error())
	if journal.acted() {
		reason += ActedNote
	}
	slog.Info("an event failed", "event", first.Event.ID, "handler", first.Run.Handler, "error", reason)
	letters := failureLetters(first, reason)
	in.Store.Queue(func(tx *store.Tx) {
		for _, w := range work {
			tx.FinishRun(&store.Run{ID: w.Run.ID, Status: store.Failed, Tries: first.Run.Tries, Finished: now, Error: reason})
		}
		for _, letter := range letters {
			in.outbox.post(tx, letter, false)
		}
	})
}

func failureLetters(work store.Work, reason string) []store.Letter {
	event := work.Event
	if begunByPerson(&event) && event.Owner {
		return []store.Letter{{Kind: KindReply, Chat: event.Chat, Event: event.ID, Text: reason}}
	}
	// It counts as a send, so that a storm of failures ends up in one digest.
	letters := []store.Letter{{Kind: KindSend, Text: fmt.Sprintf("Event %d (%s) failed in %q: %s\nTo try again: mcp-agent events retry %[1]d",
		event.ID, event.Type, work.Run.Handler, reason)}}
	if begunByPerson(&event) {
		letters = slices.Insert(letters, 0, store.Letter{Kind: KindReply, Chat: event.Chat, Event: event.ID, Text: "Sorry, I could not answer that. The owner has been told."})
	}
	return letters
}
