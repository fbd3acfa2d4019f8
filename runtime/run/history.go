package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

// Waits cut a run into segments, each of which commits by itself. A run that wakes starts from the top, and goes through
// its history: there it is given what it got before, and nothing that it does takes effect.

var errLeftHistory = errors.New("the run took another way than before its wait, so it did nothing new; " +
	"has a value of process.env changed? `mcp-agent events retry --fresh` starts the event anew")

// history is the committed segments of a run.
type history struct {
	segments int
	calls    []store.Record
	byKey    map[string]int // index into calls
	// reads has the state that each segment read.
	reads map[int]map[string]store.JSON
	// outcomes ended the segments. The last is missing if the run was dropped in its sleep.
	outcomes []store.Outcome
	size     int
}

// splitHistory also returns the records that are not part of it.
func splitHistory(segments int, records []store.Record, outcomes []store.Outcome) (h history, rest []store.Record) {
	if segments == 0 {
		return h, records
	}
	h = history{segments: segments, outcomes: outcomes, byKey: map[string]int{}, reads: map[int]map[string]store.JSON{}}
	for _, record := range records {
		switch {
		case record.Kind == store.SegmentRecord:
			var texts map[string]string
			_ = record.Answer.Decode(&texts) // only recordOfSegment writes it
			h.reads[record.Segment] = map[string]store.JSON{}
			for key, text := range texts {
				h.reads[record.Segment][key] = store.JSON(text)
			}
		case record.IsCall() && record.Segment < segments:
			h.byKey[record.Key], h.calls = len(h.calls), append(h.calls, record)
		default:
			rest = append(rest, record)
			continue
		}
		h.size += len(record.Args) + len(record.Answer)
	}
	return h, rest
}

// recordOfSegment has the values as strings, since one that was not set is no JSON.
func recordOfSegment(segment int, reads map[string]store.JSON) store.Record {
	texts := make(map[string]string, len(reads))
	for key, value := range reads {
		texts[key] = string(value)
	}
	return store.Record{Key: fmt.Sprint(store.SegmentRecord, "-", segment), Kind: store.SegmentRecord, Segment: segment, Answer: store.Encode(texts)}
}

// begin starts a segment afresh. past has its reads if it is committed, and is otherwise nil.
func (v *stateView) begin(past map[string]store.JSON) {
	v.mu.Lock()
	defer v.mu.Unlock()
	clear(v.reads)
	clear(v.writes)
	v.past, v.refusals, v.listings, v.ttls, v.written, v.unsaved = past, nil, nil, nil, 0, nil
}

// allReads returns what the segment has read, as begin takes it.
func (v *stateView) allReads() map[string]store.JSON {
	v.mu.Lock()
	defer v.mu.Unlock()
	reads := map[string]store.JSON{}
	maps.Copy(reads, v.refusals)
	for name, value := range v.reads {
		reads[recordOfRead(store.ReadRecord, name, value).Key] = value
	}
	for prefix, keys := range v.listings {
		reads[recordOfRead(store.ListingRecord, prefix, "").Key] = store.Encode(keys)
	}
	return reads
}

const refusalPrefix = "address:"

func (v *stateView) noteRefusal(address string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.refusals == nil {
		v.refusals = map[string]store.JSON{}
	}
	v.refusals[refusalPrefix+address] = store.Encode(err.Error())
}

func (v *stateView) pastRefusal(address string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	var reason string
	if _ = v.past[refusalPrefix+address].Decode(&reason); reason == "" {
		return nil
	}
	return errors.New(reason)
}

// progress is how far an attempt has come through its run's waits. The attempt's lock guards it.
type progress struct {
	// segment is how many outcomes it has been given, and numbered how many waits a guest with one at a time has made.
	segment, numbered int
	// given marks the calls of the history that it has had the answers of.
	given map[int]bool
	// The first of its sends, emits and received messages were committed by earlier segments.
	committedSends, committedEmits, committedReceived int
	// waits are set once it has gone to sleep.
	waits []store.NewWait
}

func (a *attempt) inHistory() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.segment < a.journal.history.segments
}

// pastCall answers a call that belongs to a committed segment, and so is never made.
func (a *attempt) pastCall(key, kind, name string, args []byte) (answer []byte, committed bool, err error) {
	h := &a.journal.history
	a.mu.Lock()
	defer a.mu.Unlock()
	at, found := h.byKey[key]
	if a.segment >= h.segments && !found {
		return nil, false, nil
	}
	if !found {
		at = a.likeCall(kind, name, args)
	}
	if at < 0 { // it had no outcome then either, or the run has left its history, which its next wait will show
		return nil, true, fmt.Errorf("%s was not made before the run's wait, and is not made now", name)
	}
	if a.given == nil {
		a.given = map[int]bool{}
	}
	a.given[at] = true
	// A fetch with an error's status has both, and gave its answer.
	if call := h.calls[at]; (call.Error != "" || call.Finished == 0) && (call.Answer == "" || call.Kind == store.TurnRecord) {
		return nil, true, errors.New(cmp.Or(call.Error, name+" was cut off"))
	}
	return []byte(h.calls[at].Answer), true, nil
}

// likeCall finds the segment's record of a call whose arguments have changed, as they do when a token is replaced during
// a long sleep. It prefers one that differs only in secrets.
func (a *attempt) likeCall(kind, name string, args []byte) (at int) {
	at, redacted := -1, store.JSON(config.RedactJSON(string(args), a.Config.Secrets()))
	for i, call := range a.journal.history.calls {
		switch {
		case a.given[i] || call.Segment != a.segment || call.Kind != kind || call.Name != name:
		case call.Args == redacted:
			return i
		case at < 0:
			at = i
		}
	}
	return at
}

// leaveSegment ends a committed segment at one of its waits. It needs the lock.
func (a *attempt) leaveSegment() error {
	for i, call := range a.journal.history.calls {
		if call.Segment == a.segment && call.Acts && !a.given[i] {
			return errLeftHistory
		}
	}
	a.segment++
	a.committedSends, a.committedEmits, a.committedReceived = len(a.effects.Sends), len(a.effects.Emits), len(a.effects.Received)
	a.state.begin(a.journal.history.reads[a.segment])
	a.timeLeft.restart()
	return nil
}

// wake gives the attempt the outcome that began its segment, and returns the wait's value. It needs the lock.
func (a *attempt) wake(outcome store.Outcome) (value []byte, err error) {
	switch {
	case outcome.Taken != nil:
		value = outcome.Taken.AppendJSON(nil)
	case outcome.Event != 0:
		return nil, fmt.Errorf("event %d, which the run had waited for, has been deleted", outcome.Event)
	case outcome.Kind != store.SleepWait:
		value = []byte(store.Encode(outcome.Answer))
	}
	a.cause.Store(causeAfter(a.cause.Load(), outcome))
	return value, nil
}

// wokenOrigin is that of a cause whose sender is no longer there, so that the run's work is unattended.
const wokenOrigin = "wait"

// causeAfter returns the event whose rights a run has once a wait has ended.
func causeAfter(before *store.Event, outcome store.Outcome) *store.Event {
	cause, taken := *before, outcome.Taken
	if taken != nil && events.FromGuest(taken) && !events.FromGuest(before) {
		cause = *taken
	}
	// Time has passed, as with a delayed event. An emitted one adds nothing to the chain, since MaxWaits bounds a loop.
	cause.Depth = 0
	if taken != nil {
		cause.Depth = min(before.Depth, taken.Depth)
	}
	if byPerson := outcome.Answer != nil || taken != nil && events.FromPerson(taken); events.FromPerson(&cause) && !byPerson {
		cause.Origin = wokenOrigin
	}
	return &cause
}

// takenEvent returns the first that passes a test among the events that the attempt's waits have given it, or nil.
func (a *attempt) takenEvent(test func(*store.Event) bool) *store.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	outcomes := a.journal.history.outcomes
	for _, outcome := range outcomes[:min(a.segment, len(outcomes))] {
		if outcome.Taken != nil && test(outcome.Taken) {
			return outcome.Taken
		}
	}
	return nil
}
