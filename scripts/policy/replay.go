package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// Replay runs the events that live has handled since a time through the program, with the state as it was then and
// the recorded answers of tools and the model. What the program emits is compared, and the stored emits are what runs.
func (p *Program) Replay(ctx context.Context, live *queue.Queue, since time.Time) (report Report, err error) {
	// The state is known only at full hours, so the events from there lead up to the first that counts.
	from := store.At(since).Hour()
	db := live.Runs.Store
	handled, err := db.HandledSince(ctx, from)
	if err != nil {
		return report, err
	}
	state, err := db.StateAt(ctx, from)
	if err != nil {
		return report, err
	}
	answers, err := db.AnswersSince(ctx, from)
	if err != nil {
		return report, err
	}
	s, err := p.replayScratch(ctx, live, from.Time(), state)
	if err != nil {
		return report, err
	}
	defer s.close()
	for _, next := range handled {
		event, err := db.Event(ctx, next.ID)
		if err = cmp.Or(err, s.advanceAnswering(ctx, next.Queued, &answers)); err == nil {
			_, err = s.queue.Inject(ctx, event)
		}
		if err != nil {
			return report, err
		}
	}
	if err := cmp.Or(s.advanceAnswering(ctx, store.Now(), &answers), s.queue.Finish(ctx)); err != nil {
		return report, err
	}
	for _, next := range handled {
		if next.Queued >= store.At(since) {
			before, beforeErr := run.TraceOf(ctx, db, next.ID)
			after, afterErr := run.TraceOf(ctx, s.Store, next.ID)
			if err := cmp.Or(beforeErr, afterErr); err != nil {
				return report, err
			}
			report.compare(before, after)
		}
	}
	return report, nil
}

// advanceAnswering moves the clock, and on the way gives those of the owner's answers that fall there.
func (s *scratch) advanceAnswering(ctx context.Context, until store.Time, answers *[]store.GivenAnswer) error {
	for ; len(*answers) > 0 && (*answers)[0].Time < until; *answers = (*answers)[1:] {
		answer := (*answers)[0]
		if err := s.queue.Advance(ctx, answer.Time); err != nil {
			return err
		}
		id, err := s.Store.QuestionFor(ctx, answer)
		if err != nil {
			return err
		}
		_, _ = s.queue.Answer(ctx, id, answer.Text) // the question may be gone, or have other choices
	}
	return s.queue.Advance(ctx, until)
}

// DryRun shows what an event would do now. Tools and the model are not called, so the handlers get stand-ins for their answers.
func (p *Program) DryRun(ctx context.Context, live *queue.Queue, event store.Event) (trace run.Trace, changes []store.StateEntry, err error) {
	state, err := live.Runs.Store.AllState(ctx)
	last, lastErr := live.Runs.Store.LastEventID(ctx)
	if err := cmp.Or(err, lastErr); err != nil {
		return trace, nil, err
	}
	s, err := p.replayScratch(ctx, live, time.Now(), state)
	if err != nil {
		return trace, nil, err
	}
	defer s.close()
	event.ID, event.Time = last+1, s.Now()
	if _, err = s.queue.Inject(ctx, event); err == nil {
		err = s.queue.Finish(ctx)
	}
	if err == nil {
		trace, err = run.TraceOf(ctx, s.Store, event.ID)
	}
	if err == nil {
		changes, err = s.Store.ChangedState(ctx)
	}
	return trace, changes, err
}

func (p *Program) replayScratch(ctx context.Context, live *queue.Queue, start time.Time, state []store.StateEntry) (s *scratch, err error) {
	recording := &recording{live: live.Runs.Store, lacks: func(tool string) error { return p.lacks(live.Runs.Hub, tool) }}
	standIn := func(work []store.Work, call store.Record) func() ([]byte, error) {
		return func() ([]byte, error) { return recording.answer(s.hooks, work, call) }
	}
	if s, err = newScratch(ctx, p, scratchOptions{start: start, replay: true, standIn: standIn}); err != nil {
		return nil, err
	}
	if names, complete := live.Runs.Outbox.Names(); complete {
		s.Outbox.Declare(slices.Concat(names, p.channelNames()))
	}
	// Plugins are not run, but they still take their events away from otherwise.
	for _, plugin := range live.Plugins() {
		plugin.Handle = func(context.Context, run.Job) (json.RawMessage, error) { return nil, nil }
		err = errors.Join(err, s.queue.SetSource(plugin))
	}
	if err = errors.Join(err, s.Store.ImportState(ctx, state)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}
