package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
)

// forever is when every batch and retry of a replay has come due.
const forever = store.Time(1) << 60

// Replay runs the events that live has handled since a time through the program, with the state as it was then and
// the recorded answers of tools and the model. What the program emits is compared, and the stored emits are what runs.
func (p *Program) Replay(ctx context.Context, live *inbox.Inbox, since time.Time) (report Report, err error) {
	// The state is known only at full hours, so the events from there lead up to the first that counts.
	from := store.At(since).Hour()
	var events []store.HandledEvent
	var state []store.StateEntry
	if err := live.Store.Sync(); err != nil {
		return report, err
	}
	if err := live.Store.Read(func(tx *store.Tx) {
		events, state = tx.HandledSince(from), append(tx.AllState(), tx.StateChangedSince(from)...)
	}); err != nil {
		return report, err
	}
	s, err := p.replayScratch(live, from.Time(), state)
	if err != nil {
		return report, err
	}
	defer s.close()
	for _, handled := range events {
		var event store.Event
		err := cmp.Or(s.advance(ctx, handled.Queued), live.Store.Read(func(tx *store.Tx) { event, _ = tx.Event(handled.ID) }))
		if err == nil {
			_, err = s.inbox.Inject(event)
		}
		if err != nil {
			return report, err
		}
	}
	if err := s.advance(ctx, forever); err != nil {
		return report, err
	}
	for _, handled := range events {
		if handled.Queued >= store.At(since) {
			before, beforeErr := live.Trace(handled.ID)
			after, afterErr := s.inbox.Trace(handled.ID)
			if err := cmp.Or(beforeErr, afterErr); err != nil {
				return report, err
			}
			report.compare(before, after)
		}
	}
	return report, nil
}

// DryRun shows what an event would do now. Tools and the model are not called, so the handlers get stand-ins for their answers.
func (p *Program) DryRun(ctx context.Context, live *inbox.Inbox, event store.Event) (trace inbox.Trace, changes []store.StateEntry, err error) {
	var state []store.StateEntry
	if err := live.Store.Write(func(tx *store.Tx) { state, event.ID = tx.AllState(), tx.LastEventID()+1 }); err != nil {
		return trace, nil, err
	}
	s, err := p.replayScratch(live, time.Now(), state)
	if err != nil {
		return trace, nil, err
	}
	defer s.close()
	event.Time = s.now()
	id, err := s.inbox.Inject(event)
	if err = cmp.Or(err, s.advance(ctx, forever)); err == nil {
		err = s.store.Write(func(tx *store.Tx) {
			trace, _ = inbox.TraceOf(tx, id)
			for _, entry := range tx.StateChangedSince(0) {
				if value := tx.State(entry.StateKey); value != entry.Value {
					changes = append(changes, store.StateEntry{StateKey: entry.StateKey, Value: value})
				}
			}
		})
	}
	return trace, changes, err
}

func (p *Program) replayScratch(live *inbox.Inbox, start time.Time, state []store.StateEntry) (s *scratch, err error) {
	recording := &recording{live: live.Store}
	stand := func(work []store.Work, call store.Record) func() ([]byte, error) {
		return func() ([]byte, error) { return recording.answer(s.hooks, work, call) }
	}
	if s, err = newScratch(p, start, inbox.Rehearsal{Stand: stand, Inert: true}, nil); err != nil {
		return nil, err
	}
	// Plugins are not run, but they still take their events away from otherwise.
	for _, plugin := range live.Plugins() {
		plugin.Handle = func(context.Context, inbox.Job) (json.RawMessage, error) { return nil, nil }
		err = errors.Join(err, s.inbox.SetSource(plugin))
	}
	err = errors.Join(err, s.store.Write(func(tx *store.Tx) {
		for _, entry := range state {
			tx.SetState(entry.StateKey, entry.Value)
		}
	}))
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}
