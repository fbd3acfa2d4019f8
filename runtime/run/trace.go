package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

// Trace is an event with all that its handlers did.
type Trace struct {
	store.Listed
	Handlers []HandlerTrace `json:"handlers"`
	// Retried are the failures that the owner has retried.
	Retried []store.RetriedFailure `json:"retried,omitempty"`
}

// HandlerTrace is one handler's part of a Trace. The calls and effects of a batch are with its first event.
type HandlerTrace struct {
	store.Run
	Batch store.Batch    `json:"batch,omitzero"`
	Calls []store.Record `json:"calls,omitempty"`
	Waits []store.Wait   `json:"waits,omitempty"`
	// Usage is what the models took in all its tries, subagents included. ByTurn has it by TurnID.
	Usage  store.Spend            `json:"usage,omitzero"`
	ByTurn map[string]store.Spend `json:"-"`
	Effects
}

// TraceOf returns what became of an event. Its error matches store.ErrNotFound if there is no such event.
func TraceOf(ctx context.Context, db *store.Store, id int64) (Trace, error) {
	listed, calls, err := db.EventWithCalls(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return Trace{}, fmt.Errorf("event %d was %w; `mcp-agent events` lists those that there are", id, err)
	} else if err != nil {
		return Trace{}, err
	}
	trace := Trace{Listed: listed, Handlers: make([]HandlerTrace, len(listed.Runs))}
	for i, run := range listed.Runs {
		handler := HandlerTrace{Run: run, Calls: calls[i]}
		_ = run.Effects.Decode(&handler.Effects) // only commit writes them
		if err := addDeliveries(ctx, db, run.ID, handler.Sends); err != nil {
			return Trace{}, err
		}
		if handler.Batch, err = db.BatchOf(ctx, run); err != nil {
			return Trace{}, err
		}
		if run.Segment > 0 {
			if handler.Waits, err = db.Waits(ctx, run.ID); err != nil {
				return Trace{}, err
			}
		}
		if len(handler.Calls) > 0 {
			if handler.ByTurn, err = db.RunSpend(ctx, run.ID); err != nil {
				return Trace{}, err
			}
		}
		for _, spend := range handler.ByTurn {
			handler.Usage.Add(spend)
		}
		trace.Handlers[i] = handler
	}
	trace.Retried, err = db.RetriedFailures(ctx, id)
	return trace, err
}

func addDeliveries(ctx context.Context, db *store.Store, run int64, sends []Send) error {
	if len(sends) == 0 {
		return nil
	}
	deliveries, err := db.RunDeliveries(ctx, run)
	for i := range sends {
		sends[i].Delivery = deliveries[i+1]
	}
	return err
}

// Redacted returns the trace for showing. Answers and results are stored whole, since repeats and replays need them.
func (t Trace) Redacted(secrets []string) Trace {
	redact := func(value store.JSON) store.JSON { return store.JSON(config.RedactJSON(string(value), secrets)) }
	redactCalls := func(calls []store.Record) []store.Record {
		calls = slices.Clone(calls)
		for i := range calls {
			calls[i].Answer = redact(calls[i].Answer)
		}
		return calls
	}
	t.Result, t.Handlers, t.Retried = redact(t.Result), slices.Clone(t.Handlers), slices.Clone(t.Retried)
	for i := range t.Handlers {
		handler := &t.Handlers[i]
		handler.Result, handler.Calls = redact(handler.Result), redactCalls(handler.Calls)
	}
	for i := range t.Retried {
		t.Retried[i].Calls = redactCalls(t.Retried[i].Calls)
	}
	return t
}

// Outcome is a call's answer or error, as text for people.
func Outcome(call store.Record) string {
	var turn TurnRecord
	switch {
	case call.Finished == 0:
		return "no result"
	case call.Error != "":
		return "error: " + call.Error
	case call.Kind == store.TurnRecord && call.Answer.Decode(&turn) == nil:
		return string(turn.Value)
	}
	return string(call.Answer)
}

// WaitOutcome is what has become of a wait, as text for people.
func WaitOutcome(wait store.Wait) string {
	switch {
	case wait.Withdrawn:
		return "withdrawn"
	case wait.Event != 0:
		return fmt.Sprint("took event ", wait.Event)
	case wait.Answer != nil:
		return fmt.Sprintf("answered %q", *wait.Answer)
	case wait.Ended == 0:
		return "waiting"
	case wait.Kind == store.SleepWait:
		return "over"
	}
	return "timed out"
}

// Lines describes each effect for people. With deliveries, it also tells of each send that has not arrived.
func (e Effects) Lines(deliveries bool) (lines []string) {
	for _, send := range e.Sends {
		lines = append(lines, fmt.Sprintf("send to %s: %s", cmp.Or(send.To, "the owner"), send.Text))
		if deliveries && send.State != "" && send.State != store.DeliverySent {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("  %s: %s", send.State, send.Reason), ": "))
		}
	}
	for _, m := range e.Received {
		lines = append(lines, fmt.Sprintf("receive in %s from %s%s: %s", m.ChatName(), m.Sender, map[bool]string{true: ", the owner"}[m.Owner], m.Text))
	}
	for _, emit := range e.Emits {
		line := "emit " + emit.Type
		if emit.Type == "" {
			line = "cancel"
		}
		if emit.Delay > 0 {
			line += " in " + time.Duration(emit.Delay*float64(time.Second)).String()
		}
		if emit.Key != "" {
			line += " (key " + emit.Key + ")"
		}
		lines = append(lines, line)
	}
	return lines
}
