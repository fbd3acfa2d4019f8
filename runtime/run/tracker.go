package run

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

var errEnded = errors.New("the run has ended")

// differsError fails a repeat that would act otherwise than its record says.
type differsError struct {
	recorded, wanted store.Record
}

func (e *differsError) Error() string {
	describe := func(call store.Record) string { return call.Name + " " + agent.Abridge(string(call.Args), 300) }
	return fmt.Sprintf("a repeat of the run differs from its record, so it made no new call: it would call %s, where it had called %s; "+
		"`mcp-agent events retry --fresh` starts the event anew",
		describe(e.wanted), describe(e.recorded))
}

// callTracker follows the calls of one attempt. In a repeat, it holds a new act back until the guest has gone through
// every recorded one. Only then is it known that the new one comes after them, and does not replace one.
type callTracker struct {
	// repeat is set if an earlier attempt has acted.
	repeat bool

	mu      sync.Mutex
	changed sync.Cond
	counts  map[string]int // of the calls with the same arguments
	// unused are the recorded calls that this attempt has yet to make, and unrepeated those of them that act.
	unused, unrepeated       map[string]store.Record
	inFlight, held, answered int
	// idleBegun and idleAnswered are the guest's counts when it last had nothing to do.
	idleBegun, idleAnswered int
	// halted is why no call may begin. ended is set once the guest has gone.
	halted error
	ended  bool
}

func newCallTracker(recorded map[string]store.Record) *callTracker {
	acts := maps.Clone(recorded)
	maps.DeleteFunc(acts, func(_ string, record store.Record) bool { return !binds(record) })
	t := &callTracker{repeat: len(acts) > 0, unused: recorded, unrepeated: acts}
	t.changed.L = &t.mu
	return t
}

func (t *callTracker) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	t.changed.Broadcast()
}

func (t *callTracker) begin() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.halted != nil || t.ended {
		return cmp.Or(t.halted, errEnded)
	}
	t.inFlight++
	return nil
}

func (t *callTracker) end() {
	t.update(func() { t.inFlight, t.answered = t.inFlight-1, t.answered+1 })
}

func (t *callTracker) guestIdle(begun, answered int) {
	t.update(func() { t.idleBegun, t.idleAnswered = begun, answered })
}

// awaitHeld is Job.AwaitHeld.
func (t *callTracker) awaitHeld(ctx context.Context, begun, received int) error {
	defer context.AfterFunc(ctx, func() { t.update(func() {}) })()
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.unrepeated) == 0 || received < t.answered || begun-received > t.held {
		if ctx.Err() != nil || t.ended {
			return cmp.Or(ctx.Err(), errEnded)
		}
		t.changed.Wait()
	}
	return nil
}

func (t *callTracker) refuse(reason error) {
	t.update(func() { t.halted = cmp.Or(t.halted, reason) })
}

// refusedWith reports whether err is the reason for which the attempt has halted.
func (t *callTracker) refusedWith(err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.halted != nil && errors.Is(err, t.halted)
}

// drain waits for the calls in flight, and returns why the attempt has halted, if it has.
func (t *callTracker) drain() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	t.changed.Broadcast()
	for t.inFlight > 0 {
		t.changed.Wait()
	}
	if errors.Is(t.halted, errEnded) {
		return nil // the guest had gone before, and its own error says why
	}
	return t.halted
}

// identify tells a call by its arguments and not by its place, since calls under Promise.all have no fixed order.
// Calls with the same arguments are counted here, unless they come with a number.
func (t *callTracker) identify(kind string, args []byte, number int) (key string) {
	digest := sha256.Sum256(args)
	same := fmt.Sprintf("%s-%x", kind, digest[:12])
	t.update(func() {
		if t.counts == nil {
			t.counts = map[string]int{}
		}
		if number == 0 {
			t.counts[same]++
			number = t.counts[same]
		}
		key = fmt.Sprintf("%s-%d", same, number)
		delete(t.unused, key)
		delete(t.unrepeated, key)
	})
	return key
}

func (t *callTracker) unusedCalls() []store.Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.unused))
}

// awaitRecordedActs returns nil once every recorded act has been repeated, and a *differsError once none can be.
// A guest that makes its calls one at a time cannot call anything while it waits.
func (t *callTracker) awaitRecordedActs(ctx context.Context, wanted store.Record, concurrent bool) error {
	defer context.AfterFunc(ctx, func() { t.update(func() {}) })()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held++
	t.changed.Broadcast()
	defer func() { t.held-- }()
	for t.halted == nil && len(t.unrepeated) > 0 {
		switch {
		case !concurrent || t.idleAnswered >= t.answered && t.idleBegun-t.idleAnswered == t.held:
			return &differsError{recorded: t.closestTo(wanted), wanted: wanted}
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case t.ended:
			return errEnded
		}
		t.changed.Wait()
	}
	return t.halted
}

// closestTo returns the earliest unrepeated act, preferring one of the same name.
func (t *callTracker) closestTo(wanted store.Record) store.Record {
	acts := slices.SortedFunc(maps.Values(t.unrepeated), func(a, b store.Record) int {
		return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.Key, b.Key))
	})
	return acts[max(0, slices.IndexFunc(acts, func(act store.Record) bool { return act.Name == wanted.Name }))]
}
