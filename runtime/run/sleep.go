package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mcp-agent/runtime/store"
)

// MaxWaits bounds a run's waits, since each wake goes through all those before it.
const MaxWaits = 1000

var (
	// ErrSleeping answers a wait that has no outcome yet. The guest should end at once: nothing more that it does counts.
	ErrSleeping = errors.New("the run has gone to sleep")
	// ErrTooManyWaits is for the wait after MaxWaits.
	ErrTooManyWaits = errors.New("one run may wait 1,000 times; to go on for longer, end it with emit(type, data, {delay}), which starts another")

	errCannotWait = errors.New("only a handler can wait, and no tool; emit an event, and wait in its handler")
)

// openWait is a wait as a guest names it.
type openWait struct {
	number int
	kind   string
	args   json.RawMessage
}

func (w *openWait) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[]any{&w.number, &w.kind, &w.args})
}

// waitAlone is sleep, waitFor and ask, for a guest that makes one call at a time.
func (a *attempt) waitAlone(kind string, args []byte) ([]byte, error) {
	a.mu.Lock()
	a.numbered++
	wait := openWait{a.numbered, kind, args}
	a.mu.Unlock()
	_, value, err := a.wait([]openWait{wait})
	return value, err
}

// waitForAny is the call wait. Its answer has an error, in place of a value, for a wait that is refused.
func (a *attempt) waitForAny(args []byte) ([]byte, error) {
	var waits []openWait
	if err := json.Unmarshal(args, &waits); err != nil || len(waits) == 0 {
		return nil, errors.New("wait takes a list of [number, name, arguments]")
	}
	number, value, err := a.wait(waits)
	switch {
	case err != nil && number == 0:
		return nil, err
	case err != nil:
		return fmt.Appendf(nil, `{"number":%d,"error":%s}`, number, store.Encode(err.Error())), nil
	case value == nil:
		return fmt.Appendf(nil, `{"number":%d}`, number), nil
	}
	return fmt.Appendf(nil, `{"number":%d,"value":%s}`, number, value), nil
}

// wait ends a segment. It returns which wait had ended and its value, or else puts the attempt to sleep.
// An error with a number refuses that wait alone, and the segment goes on.
func (a *attempt) wait(open []openWait) (number int, value []byte, err error) {
	if a.claim == nil || a.source.Code == nil {
		return open[0].number, nil, errCannotWait
	}
	waits := make([]store.NewWait, len(open))
	for i, wait := range open {
		if waits[i], err = a.newWait(wait); err != nil {
			return wait.number, nil, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	h := &a.journal.history
	if a.segment < h.segments {
		if err := a.leaveSegment(); err != nil {
			return 0, nil, a.halt(err)
		}
		if a.segment <= len(h.outcomes) {
			outcome := h.outcomes[a.segment-1]
			if !slices.ContainsFunc(open, func(w openWait) bool { return w.number == outcome.Number && w.kind == outcome.Kind }) {
				return 0, nil, a.halt(errLeftHistory)
			}
			if value, err = a.wake(outcome); err != nil {
				return 0, nil, a.halt(err)
			}
			return outcome.Number, value, nil
		}
	}
	a.waits = waits
	if !a.source.Concurrent { // it gets an error, which it could catch
		_ = a.halt(ErrSleeping)
	}
	return 0, nil, ErrSleeping
}

func (a *attempt) asleep() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.waits != nil
}

// finishSegment is finish for a handler, which may have gone to sleep, or ended before it came to its present segment.
func (a *attempt) finishSegment(guestErr error) error {
	if a.asleep() {
		if err := a.finish(nil); !errors.Is(err, ErrSleeping) {
			return err
		}
		return nil
	}
	err := a.finish(guestErr)
	if err == nil && a.inHistory() {
		return errLeftHistory
	}
	return err
}

// commitSleep commits the segment, with what a repeat needs to go through it again.
func (a *attempt) commitSleep(commit store.Commit) (*store.Claim, error) {
	code, h := a.source.Code, &a.journal.history
	sleep := &store.Sleep{Segment: len(h.outcomes) + 1, Waits: a.waits, Records: a.journal.unsavedMemo(), Unused: a.calls.unusedCalls(), ReadCode: code.Read}
	if sleep.Program.Hash = a.work()[0].Run.Code; sleep.Program.Hash == "" {
		sleep.Program = store.Program{Hash: a.source.version(), Source: a.source.Name, Subscriptions: store.Encode(a.source.Subscriptions)}
	}
	if reads := a.state.allReads(); len(reads) > 0 {
		sleep.Records = append(sleep.Records, recordOfSegment(a.segment, reads))
	}
	commit.Sleep = sleep
	return a.commit(commit)
}

// version names the source's code in the store. Two plugins may have the same.
func (s *Source) version() string { return s.Code.Hash + s.Name }

// IsVersion reports whether the source has the code that a run began on.
func (s *Source) IsVersion(code string) bool { return s.Code != nil && s.version() == code }

// unavailableError makes a run wait for its code.
type unavailableError struct{ error }

// Unavailable stands for a handler whose code cannot be had now. Its run waits, and says why.
func Unavailable(id string, reason error) *Handler {
	return &Handler{ID: id, Source: &Source{Handle: func(context.Context, Job) (json.RawMessage, error) { return nil, unavailableError{reason} }}}
}
