package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

// haltGrace is how long a halted handler may take to end by itself. Interrupting it can cost its worker.
const haltGrace = 200 * time.Millisecond

// attempt is one try of a run. Its state, emits and sends are held back until it commits.
type attempt struct {
	*Runner
	source *Source
	claim  *store.Claim // nil outside any event, as for a plugin's tool
	// cause is the event whose sender's rights the run has. A wait may change it while an aborted call is still in flight.
	cause   atomic.Pointer[store.Event]
	journal *journal
	state   *stateView
	calls   *callTracker

	// ctx ends the guest and its calls. guestCtx ends only the guest, and leaves its calls to finish.
	ctx, guestCtx     context.Context
	cancel, stopGuest context.CancelCauseFunc
	timeLeft          *countdown

	mu      sync.Mutex
	effects Effects
	progress
}

func (r *Runner) newAttempt(ctx context.Context, source *Source, claim *store.Claim, journal *journal) *attempt {
	a := &attempt{Runner: r, source: source, claim: claim, journal: journal, calls: newCallTracker(journal.calls())}
	journal.keepMemo(nil) // this attempt starts from the stored one
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.guestCtx, a.stopGuest = context.WithCancelCause(a.ctx)
	a.state = newStateView(r.Store, source.Name, journal, a.persist)
	if claim == nil {
		a.cause.Store(&store.Event{Origin: source.origin()})
		return a
	}
	a.cause.Store(causeOf(claim))
	a.state.begin(journal.history.reads[0])
	r.mu.Lock()
	r.attempts[claim.Run()] = a
	r.mu.Unlock()
	return a
}

func (a *attempt) close() {
	a.cancel(nil)
	if a.claim == nil {
		return
	}
	a.Runner.mu.Lock()
	defer a.Runner.mu.Unlock()
	if a.attempts[a.claim.Run()] == a {
		delete(a.attempts, a.claim.Run())
	}
}

// causeOf is the run's event, or the last of its batch. A guest's goes first, so that it gains nothing from its company.
func causeOf(claim *store.Claim) *store.Event {
	work := claim.Work
	for i := range slices.Backward(work) {
		if events.FromGuest(&work[i].Event) {
			return &work[i].Event
		}
	}
	return &work[len(work)-1].Event
}

func (a *attempt) work() []store.Work {
	if a.claim == nil {
		return nil
	}
	return a.claim.Work
}

func (a *attempt) eventByID(id int64) *store.Event {
	if taken := a.takenEvent(func(event *store.Event) bool { return event.ID == id }); taken != nil {
		return taken
	}
	work := a.work()
	if index := slices.IndexFunc(work, func(w store.Work) bool { return w.Event.ID == id }); index >= 0 {
		return &work[index].Event
	}
	return a.cause.Load()
}

func (a *attempt) job() Job {
	return Job{
		Host: a.host, Record: a.fetch, Abort: a.cancel, Memo: a.journal.memo(), KeepMemo: a.journal.keepMemo,
		Repeat: a.calls.repeat, Idle: a.calls.guestIdle, AwaitHeld: a.calls.awaitHeld, Numbered: a.numberedJob,
		RecordBlocking: a.recordBlocking,
	}
}

// callNumber is the context's key for the number of a call. A call's context may reach another attempt, as a plugin's.
type callNumber struct{ of *attempt }

func (a *attempt) numberedJob(number int) Job {
	job := a.job()
	job.Host = func(ctx context.Context, call string, args []byte) ([]byte, error) {
		return a.host(context.WithValue(ctx, callNumber{a}, number), call, args)
	}
	job.Record = func(args []byte, acts bool, fetch func(context.Context) ([]byte, error)) ([]byte, error) {
		return a.recordFetch(context.WithValue(a.ctx, callNumber{a}, number), args, acts, fetch)
	}
	return job
}

func (a *attempt) runHandler(h *Handler, alone bool) (json.RawMessage, error) {
	limit := a.Config.Get().Policy.Timeout
	a.timeLeft = startCountdown(limit, func() {
		a.cancel(fmt.Errorf("the run passed its time limit of %s (timeout under [policy])", config.FormatDuration(limit)))
	})
	defer a.timeLeft.pause()
	job := a.job()
	job.Handler, job.Input, job.Alone = h.index, a.input(h.Batch > 0), alone
	job.Woken = len(a.journal.history.outcomes)
	if a.work()[0].Run.Started == 0 { // or else the journal may have its reads
		job.ReadAhead = a.claim.State
	}
	job.NoteRead = func(key string) { a.state.noteRead(key, store.JSON(job.ReadAhead[key])) }
	a.claim.State = nil // another attempt needs newer values
	job.Pause = func() (resume func()) {
		a.timeLeft.pause()
		return a.timeLeft.resume
	}
	result, err := a.source.Handle(a.guestCtx, job)
	return result, a.finishSegment(err)
}

// finish waits for the calls in flight, and returns why the attempt cannot commit, given the guest's own error.
func (a *attempt) finish(guestErr error) error {
	if halted := a.calls.drain(); halted != nil {
		return halted
	}
	if cause := context.Cause(a.ctx); cause != nil && (guestErr != nil || errors.Is(cause, store.ErrLost)) {
		return cause
	}
	return guestErr
}

// halt ends the attempt for a reason that its handler cannot catch. Calls in flight go on, and no new one begins.
func (a *attempt) halt(reason error) error {
	a.calls.refuse(reason)
	time.AfterFunc(haltGrace, func() { a.stopGuest(reason) })
	return reason
}

func (a *attempt) input(batch bool) json.RawMessage {
	work := a.claim.Work
	if !batch {
		return work[0].Event.AppendJSON(nil)
	}
	input := []byte{'['}
	for i := range work {
		input = append(work[i].Event.AppendJSON(input), ',')
	}
	input[len(input)-1] = ']'
	return input
}

// persist waits out a failing store, which costs the run none of its time. Outside an event, someone is waiting for an
// answer, and gets the error.
func (a *attempt) persist(operation func(context.Context) error) error {
	err := operation(context.WithoutCancel(a.ctx))
	if _, failed := errors.AsType[*store.Error](err); !failed || a.claim == nil {
		return err
	}
	a.timeLeft.pause()
	defer a.timeLeft.resume()
	return store.Retry(a.ctx, operation)
}

// commit stores the end of the run with all that the attempt has held back.
func (a *attempt) commit(commit store.Commit) (next *store.Claim, err error) {
	commit.State, commit.Effects = a.stateChange(), a.effects.encode()
	commit.Emits, commit.Messages, commit.Arrivals = a.emits(a.Now()), a.messages(), a.arrivals()
	if a.claim != nil {
		return a.commitRun(a.ctx, commit)
	}
	if commit.Effects == "" && len(commit.State.Writes) == 0 {
		return nil, nil
	}
	once, stop := context.WithCancel(a.ctx)
	stop() // so that a failing store is not waited for
	return a.commitRun(once, commit)
}
