package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// markAfter is when a run that has called nothing is stored as running. Most are done long before, and spare the write.
const markAfter = 200 * time.Millisecond

// attempt is one try of a run. Its state, emits and sends are held back until it commits.
type attempt struct {
	in     *Inbox
	source *Source
	work   []store.Work // empty for a plugin's tool
	// cause is the event whose sender's rights the run has.
	cause   *store.Event
	journal *journal
	state   *stateView
	// ctx outlives the guest's own context, so that a call in flight is finished and recorded even if the worker dies.
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu        sync.Mutex
	effects   Effects
	callCount map[string]int
	failures  []error // of its turns, and the obstacles that its calls met
	turnActed bool
	marked    bool
	timeLeft  *countdown

	undone bool // set by the store's writer
}

func (in *Inbox) newAttempt(ctx context.Context, source *Source, work []store.Work, journal *journal, contended []store.StateKey) *attempt {
	a := &attempt{in: in, source: source, work: work, cause: causeOf(source, work), journal: journal, state: in.state.view(source.Name, contended)}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	if len(work) > 0 {
		in.laneMu.Lock()
		in.attempts[work[0].Run.ID] = a
		in.laneMu.Unlock()
	}
	return a
}

func (a *attempt) end() {
	a.state.close()
	a.cancel(nil)
	if len(a.work) > 0 {
		a.in.laneMu.Lock()
		delete(a.in.attempts, a.work[0].Run.ID)
		a.in.laneMu.Unlock()
	}
}

func (a *attempt) runHandler(h *handler, alone bool) (json.RawMessage, error) {
	limit := a.in.Config.Policy.Timeout
	a.timeLeft = startCountdown(limit, func() {
		a.cancel(fmt.Errorf("the run passed its time limit of %s (timeout under [policy])", config.FormatDuration(limit)))
	})
	marker := time.AfterFunc(markAfter, a.markRunning)
	result, err := h.source.Handle(a.ctx, Job{
		Handler: h.index, Input: a.input(h.Batch > 0), Alone: alone, Host: a.host, Record: a.fetch, Abort: a.cancel,
		Memo: a.journal.memo(), KeepMemo: a.keepMemo,
		Pause: func() func() {
			a.timeLeft.pause()
			return a.timeLeft.resume
		},
	})
	marker.Stop()
	a.timeLeft.pause()
	a.mu.Lock()
	a.marked = true // a marker that has just fired must not follow the run's end
	a.mu.Unlock()
	if err != nil && a.ctx.Err() != nil {
		err = context.Cause(a.ctx)
	}
	return result, err
}

func (a *attempt) input(batch bool) json.RawMessage {
	if !batch {
		return a.work[0].Event.AppendJSON(nil)
	}
	input := []byte{'['}
	for i := range a.work {
		input = append(a.work[i].Event.AppendJSON(input), ',')
	}
	input[len(input)-1] = ']'
	return input
}

func (a *attempt) markRunning() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.marked || len(a.work) == 0 {
		return
	}
	a.marked = true
	tries, now := a.work[0].Run.Tries, a.in.now()
	ids := make([]int64, len(a.work))
	for i := range a.work {
		ids[i] = a.work[i].Run.ID
	}
	a.in.Store.Queue(func(tx *store.Tx) { tx.StartRuns(ids, tries, now) })
}

// commit stores the run's end with all its effects, or returns a conflictError.
func (a *attempt) commit(result json.RawMessage) error {
	if cause := context.Cause(a.ctx); errors.Is(cause, errDropped) {
		return cause
	}
	if len(result) > MaxEventSize {
		return errors.New("the handler's result is over the limit of 4 MiB; return a summary")
	}
	end := store.Run{Status: store.Done, Finished: a.in.now(), Effects: a.effects.encode()}
	if string(result) != "null" {
		end.Result = store.JSON(result)
	}
	if len(a.work) == 0 && end.Effects == "" && len(a.state.writes) == 0 {
		return nil // a plugin's tool that changed nothing need not wake the writer
	}
	err := a.state.commit(end.Finished, func(tx *store.Tx) {
		if a.undone = len(a.work) > 0 && a.in.undone[a.work[0].Run.Lane] || !a.state.save(tx); a.undone {
			a.undo(tx)
			return
		}
		for i := range a.work {
			run := end
			run.ID, run.Tries = a.work[i].Run.ID, a.work[0].Run.Tries
			if i > 0 {
				run.Effects = ""
			}
			tx.FinishRun(&run)
		}
		a.applyEffects(tx, end.Finished)
	})
	if err == nil && end.Effects != "" {
		if slices.ContainsFunc(a.effects.Emits, func(emit Emit) bool { return emit.Key != "" }) {
			a.in.cancels.Add(1)
		}
		a.in.Wake()
	}
	return err
}

// undo takes back a commit that the store has refused. The run is repeated, and so are those that its lane has gone on to.
func (a *attempt) undo(tx *store.Tx) {
	a.in.state.forget()
	a.in.epoch.Add(1)
	for _, w := range a.work {
		a.in.undone[w.Run.Lane] = true
		tx.PostponeRun(store.Run{ID: w.Run.ID, Status: store.Pending, Tries: a.work[0].Run.Tries, Due: w.Run.Due})
	}
}

// causeOf is the run's event, or the last of its batch. A guest's goes first, so that it gains nothing from its company.
func causeOf(source *Source, work []store.Work) *store.Event {
	if len(work) == 0 {
		return &store.Event{Origin: source.origin()}
	}
	for i := range slices.Backward(work) {
		if fromGuest(&work[i].Event) {
			return &work[i].Event
		}
	}
	return &work[len(work)-1].Event
}

func fromGuest(event *store.Event) bool { return event.Chat != "" && !event.Owner }

func (a *attempt) eventByID(id int64) *store.Event {
	if index := slices.IndexFunc(a.work, func(w store.Work) bool { return w.Event.ID == id }); index >= 0 {
		return &a.work[index].Event
	}
	return a.cause
}

func begunByPerson(event *store.Event) bool {
	return event.Origin == "" && (event.Type == ChatMessage || strings.HasPrefix(event.Type, "command."))
}

func (a *attempt) begunByPerson() bool { return begunByPerson(a.cause) }

func (a *attempt) acted() bool { return a.turnActed || a.journal.acted() }

func (a *attempt) noteFailure(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failures = append(a.failures, err)
}

// failureIn returns the failed turn, obstacle or denial that the handler let through, if that is what err is.
// Errors come back from a guest only as text.
func (a *attempt) failureIn(err error) error {
	for _, failure := range a.failures {
		if strings.Contains(err.Error(), failure.Error()) {
			return failure
		}
	}
	return nil
}

func isDenial(err error) bool {
	refusal, refused := errors.AsType[*tools.Refusal](err)
	return refused && refusal.ByOwner
}

func isObstacle(err error) bool {
	_, pending := errors.AsType[*tools.Pending](err)
	return pending || errors.Is(err, llm.ErrUnavailable) || errors.Is(err, agent.ErrBudget)
}
