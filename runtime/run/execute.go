package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// ActedNote ends the error of a run that had acted.
const ActedNote = i18n.Text(" (not tried again, because it had already acted)")

// maxCuts gives up on a run that was under way whenever the agent ended, since it may be the cause.
const maxCuts = 10

var (
	errCutInAct    = errors.New("the agent stopped in the middle of a call that acts, so its outcome is unknown; check whether it took effect, since a retry makes it again")
	errCutOften    = fmt.Errorf("the agent stopped in the middle of it %d times running", maxCuts)
	errBrokenBatch = errors.New("it acted as part of a batch, and its handler no longer takes that batch; put batch and key back as they were")
)

// Load is what the queue says of a lane as one of its runs commits.
type Load struct {
	// KeepLane has the commit claim the lane's next run.
	KeepLane bool
	// Crowded is set while many other lanes of the handler are at work.
	Crowded bool
}

// execution is the work on one claim.
type execution struct {
	*Runner
	// ctx ends when the agent stops.
	ctx     context.Context
	handler *Handler
	claim   *store.Claim
	journal *journal
	// load is asked at the commit.
	load func() Load
	// inLine is set once the run has asked for a state key.
	inLine bool
}

// Execute takes a claimed run to its commit, or postpones it. If it commits and load says KeepLane, it returns the
// lane's next claim. Otherwise the lane is released, or else left to the next start if the store fails until ctx ends.
func (r *Runner) Execute(ctx context.Context, h *Handler, claim *store.Claim, load func() Load) (next *store.Claim) {
	e := &execution{Runner: r, ctx: ctx, handler: h, claim: claim, load: load}
	var err error
	if e.journal, err = r.openJournal(ctx, claim); err != nil {
		return nil
	}
	defer func() {
		if e.mayHoldKeys() { // which it has handed on
			r.Queue.Wake()
		}
	}()
	switch cuts := claim.Work[0].Run.Cuts; {
	case h.Task != nil:
		return e.doTask()
	case claim.BrokenBatch:
		return e.fail(errBrokenBatch)
	case cuts > 0 && e.journal.cutInAct():
		return e.fail(errCutInAct)
	case cuts >= maxCuts:
		return e.fail(errCutOften)
	}
	if next, err = e.tryUntilSettled(); err != nil {
		return e.afterFailure(err)
	}
	return next
}

// tryUntilSettled repeats at once an attempt that failed through no fault of its own.
func (e *execution) tryUntilSettled() (*store.Claim, error) {
	for alone := false; ; {
		next, err := e.try(alone)
		if conflict, conflicted := errors.AsType[*store.Conflict](err); conflicted {
			if granted, lineErr := e.awaitKey(conflict); !granted {
				return nil, cmp.Or(lineErr, err)
			}
			continue
		}
		if alone || !errors.Is(err, ErrNeighbour) || e.ctx.Err() != nil {
			return next, err
		}
		alone = true
	}
}

// try makes one attempt, and commits it if the handler returns.
func (e *execution) try(alone bool) (next *store.Claim, err error) {
	a := e.newAttempt(e.ctx, e.handler.Source, e.claim, e.journal)
	defer a.close()
	result, err := a.runHandler(e.handler, alone)
	if err != nil {
		return nil, err
	}
	if len(result) > events.MaxSize {
		return nil, errors.New("the handler's result is over the limit of 4 MiB; return a summary")
	}
	if a.asleep() {
		return a.commitSleep(e.ending(store.Sleeping, nil))
	}
	commit := e.ending(store.Done, result)
	if !e.inLine { // a key that others contend for would only be stale
		commit.ReadAhead = a.state.worthReadingAhead()
	}
	return a.commit(commit)
}

func (e *execution) ending(status store.Status, result json.RawMessage) store.Commit {
	load := e.load()
	commit := store.Commit{
		Claim: e.claim, Status: status, Tries: e.tries(), KeepLane: load.KeepLane, Batch: time.Duration(e.handler.Batch),
		SavedReads: e.journal.hasReads(), CanWait: load.Crowded && !e.mayHoldKeys(), RecoveryNotice: e.recoveryNotice,
	}
	if string(result) != "null" {
		commit.Result = store.JSON(result)
	}
	return commit
}

// mayHoldKeys reports whether other runs may be waiting for this one.
func (e *execution) mayHoldKeys() bool {
	return e.claim.Work[0].Run.Started != 0 || e.inLine || e.journal.bound()
}

// cause is the run's after all its waits.
func (e *execution) cause() *store.Event {
	cause := causeOf(e.claim)
	for _, outcome := range e.journal.history.outcomes {
		cause = causeAfter(cause, outcome)
	}
	return cause
}

func (e *execution) tries() int { return e.claim.Work[0].Run.Tries }

// afterFailure decides what becomes of a run whose attempt has not committed.
func (e *execution) afterFailure(err error) (next *store.Claim) {
	conflict, conflicted := errors.AsType[*store.Conflict](err)
	pending, awaitsApproval := errors.AsType[*tools.Pending](err)
	turn, turnFailed := errors.AsType[turnError](err)
	_, differs := errors.AsType[*differsError](err)
	byPerson := events.FromPerson(e.cause())
	delay, tryAgain := e.nextTry()
	switch {
	case errors.Is(err, store.ErrLost):
		e.release()
	case e.ctx.Err() != nil && e.journal.cutInAct():
		return e.fail(errCutInAct)
	case e.ctx.Err() != nil: // an orderly stop costs no try
		e.postpone(store.Postponement{Status: store.Pending, Due: e.claim.Work[0].Run.Due})
	case conflicted:
		e.postpone(store.Postponement{Status: store.Waiting, Due: e.Now().Add(longestWait), StateKey: &conflict.Key})
	case awaitsApproval: // the request itself has told the owner
		e.wait(store.Postponement{Approval: pending.ID}, pending)
	case errors.As(err, new(unavailableError)):
		e.wait(store.Postponement{}, err)
	case turnFailed && byPerson: // they are waiting for a plain answer
		return e.fail(turn.error)
	case turnFailed && errors.Is(turn, llm.ErrRefused): // another try would only be refused again
		return e.fail(err)
	case turnFailed && waitsForModel(turn):
		e.wait(store.Postponement{}, turn.error)
		e.tellOfWait(e.ctx, turn.error)
	case differs, errors.Is(err, errLeftHistory), isDenial(err), !tryAgain:
		return e.fail(err) // after a denial, another try would only ask the owner again
	default:
		e.postpone(store.Postponement{Status: store.Pending, Tries: 1, Due: e.Now().Add(delay), Error: err.Error(), Redo: e.handler.Retry != nil})
	}
	return nil
}

func isDenial(err error) bool {
	refusal, refused := errors.AsType[*tools.Refusal](err)
	return refused && refusal.ByOwner
}

// postpone adds p.Tries to the run's, and releases the lane.
func (e *execution) postpone(p store.Postponement) {
	p.Claim, p.Tries, p.Error = e.claim, e.tries()+p.Tries, e.redact(p.Error)
	err := store.Retry(e.ctx, func(ctx context.Context) error { return e.Store.PostponeRun(ctx, p, e.Now()) })
	if errors.Is(err, store.ErrLost) {
		e.release()
	}
}

func (e *execution) release() {
	// If it fails until the agent stops, the next start ends the lease.
	_ = store.Retry(e.ctx, func(ctx context.Context) error { return e.Store.ReleaseClaim(ctx, e.claim) })
}

// fail ends the run, and tells whoever wrote its event, and a handler of run.failed or else the owner, unless they know
// that the handler fails.
func (e *execution) fail(cause error) (next *store.Claim) {
	first := e.claim.Work[0]
	commit := e.ending(store.Failed, nil)
	commit.Tries++
	commit.Error = e.failureReason(i18n.English, cause)
	if events.FromPerson(&first.Event) {
		language := e.Outbox.Language(first.Event.Chat)
		commit.Messages = append(commit.Messages, e.Outbox.Address(failureReply(language, first.Event, e.failureReason(language, cause)), false))
	}
	if first.Event.Type != events.RunFailed && e.Queue.HearsFailures() {
		commit.Emits = e.Queue.RouteEmits([]store.Emit{{Event: failureEvent(e.claim, e.cause(), commit.Error, e.Now())}}, e.Now())
	} else if !events.FromPerson(&first.Event) || !first.Event.Owner {
		language := e.Outbox.Language("")
		commit.FailureNotice = new(e.Outbox.Address(failureNotice(language, first, e.failureReason(language, cause)), false))
	}
	slog.Info("an event failed", "event", first.Event.ID, "handler", first.Run.Handler, "error", commit.Error)
	next, err := e.commitRun(e.ctx, commit)
	if errors.Is(err, store.ErrLost) {
		e.release()
	}
	return next
}

func (r *Runner) commitRun(ctx context.Context, commit store.Commit) (next *store.Claim, err error) {
	err = store.Retry(ctx, func(ctx context.Context) (err error) {
		next, err = r.Store.CommitRun(ctx, commit, r.Now())
		return err
	})
	if err == nil {
		if len(commit.Emits) > 0 || len(commit.Arrivals) > 0 {
			r.Queue.Wake(commit.Emits...)
		}
		if len(commit.Messages) > 0 || commit.FailureNotice != nil || commit.Sleep.Asks() {
			r.Outbox.Wake()
		}
	}
	return next, err
}
