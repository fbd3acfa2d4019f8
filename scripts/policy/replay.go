package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/system"
)

// forever is when every batch and retry of a replay has come due.
const forever = store.Time(1) << 60

// Difference is what an event would do otherwise: the lines of its conduct that would go, and those that would come.
type Difference struct {
	Event int64      `json:"event"`
	Type  string     `json:"type"`
	Time  store.Time `json:"time"`
	Gone  []string   `json:"before"`
	New   []string   `json:"after"`
}

// Report is the outcome of a replay.
type Report struct {
	Events      int          `json:"events"`
	Differences []Difference `json:"differences"`
	// TurnsBefore and TurnsAfter count the model's turns.
	TurnsBefore int `json:"turns_before"`
	TurnsAfter  int `json:"turns_after"`
}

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
	stand := func(work []store.Work, call store.Record) func() ([]byte, error) {
		return func() ([]byte, error) { return recordedAnswer(s.hooks, live, work, call) }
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

// recordedAnswer is that of the very same call, else that of a call of the same name, else a stand-in.
func recordedAnswer(guards hooks, live *inbox.Inbox, work []store.Work, call store.Record) ([]byte, error) {
	if before := guards.forTools().Before; before != nil && call.Kind == inbox.ToolCall {
		args := json.RawMessage("{}")
		_ = inbox.ParseArgs("", []byte(call.Args), new(string), &args) // the inbox has read them
		ctx := tools.WithCaller(context.Background(), tools.Caller{Terminal: inbox.Autopilot, Unattended: true})
		if verdict, err := before(ctx, call.Name, args); err != nil || verdict.Deny != "" {
			return nil, cmp.Or[error](err, &tools.Refusal{Tool: call.Name, Reason: verdict.Deny})
		}
	}
	var records []store.Record
	err := live.Store.Read(func(tx *store.Tx) {
		for _, w := range work {
			for _, run := range tx.Runs(w.Event.ID) {
				records = append(records, tx.Records(run.ID)...)
			}
		}
	})
	index := slices.IndexFunc(records, func(r store.Record) bool { return r.Key == call.Key && r.Finished != 0 })
	if index < 0 {
		index = slices.IndexFunc(records, func(r store.Record) bool { return r.Name == call.Name && r.Finished != 0 })
	}
	switch {
	case err != nil:
		return nil, err
	case index >= 0 && records[index].Error != "" && records[index].Answer == "":
		return nil, errors.New(records[index].Error)
	case index >= 0:
		return []byte(records[index].Answer), nil
	case call.Kind == inbox.Turn:
		return []byte(store.Encode(inbox.TurnRecord{Value: json.RawMessage(`"(the model's answer)"`)})), nil
	case call.Kind == inbox.Fetch:
		return system.Fetch(context.Background(), &script{pages: []page{{"*", "{}", 200}}}, []byte(call.Args))
	}
	return []byte(store.Encode("(the result of " + call.Name + ")")), nil
}

func (r *Report) compare(before, after inbox.Trace) {
	was, turnsBefore := conduct(before)
	would, turnsAfter := conduct(after)
	r.Events, r.TurnsBefore, r.TurnsAfter = r.Events+1, r.TurnsBefore+turnsBefore, r.TurnsAfter+turnsAfter
	difference := Difference{Event: before.ID, Type: before.Type, Time: before.Time, Gone: []string{}, New: []string{}}
	for _, line := range would {
		if index := slices.Index(was, line); index >= 0 {
			was = slices.Delete(was, index, index+1)
		} else {
			difference.New = append(difference.New, line)
		}
	}
	if difference.Gone = append(difference.Gone, was...); len(difference.Gone)+len(difference.New) > 0 {
		r.Differences = append(r.Differences, difference)
	}
}

// conduct is what the policy did with an event, a line for each thing that a replay compares.
func conduct(trace inbox.Trace) (lines []string, turns int) {
	for _, run := range trace.Handlers {
		if strings.HasPrefix(run.Handler, "plugin.") {
			continue
		}
		for _, call := range run.Calls {
			line := fmt.Sprintf("%s %s %s", call.Kind, call.Name, call.Args)
			if call.Name == "agent.handle" {
				line = "turn agent.handle" // its argument is only the event again
			}
			if lines = append(lines, line); call.Kind == inbox.Turn {
				turns++
			}
		}
		lines = append(lines, run.Lines()...)
		if run.Result != "" {
			lines = append(lines, "result "+string(run.Result))
		}
		if run.Status == store.Failed {
			message, _, _ := strings.Cut(run.Error, "\n") // the lines of a stack move with any edit
			lines = append(lines, "failed: "+strings.TrimSuffix(message, inbox.ActedNote))
		}
	}
	return lines, turns
}

// Text shows the first differences, and sums up.
func (r Report) Text(most int) string {
	var text strings.Builder
	for _, difference := range r.Differences[:min(most, len(r.Differences))] {
		fmt.Fprintf(&text, "Event %d, %s:\n", difference.Event, difference.Type)
		writeChanged(&text, "-", difference.Gone, difference.New)
		writeChanged(&text, "+", difference.New, difference.Gone)
	}
	fmt.Fprintf(&text, "%d of %d events would differ. Model turns: %d before, %d after.", len(r.Differences), r.Events, r.TurnsBefore, r.TurnsAfter)
	return text.String()
}

// writeChanged shortens long lines. One that begins like one of the others loses its middle, so that the change shows.
func writeChanged(text *strings.Builder, mark string, lines, others []string) {
	const lineBytes, headBytes, leadBytes = 400, 100, 60
	byHead := map[string]string{}
	for _, other := range others {
		byHead[tools.Clip(other, headBytes)] = other
	}
	for _, line := range lines {
		head := tools.Clip(line, headBytes)
		other, same := byHead[head], 0
		for same < min(len(line), len(other)) && line[same] == other[same] {
			same++
		}
		if same > lineBytes-leadBytes {
			line = head + "…" + line[len(tools.Clip(line, same-leadBytes)):]
		}
		fmt.Fprintln(text, mark, agent.Abridge(line, lineBytes))
	}
}
