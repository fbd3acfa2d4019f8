package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"mcp-agent/runtime/store"
)

// Trace is an event with all that its handlers did.
type Trace struct {
	store.Listed
	Handlers []HandlerTrace `json:"handlers"`
}

// HandlerTrace is one handler's part of a Trace. The calls and effects of a batch are with its first event.
type HandlerTrace struct {
	store.Run
	Calls []store.Record `json:"calls,omitempty"`
	Effects
}

// Trace returns what became of an event.
func (in *Inbox) Trace(id int64) (trace Trace, err error) {
	found := false
	err = in.Store.Read(func(tx *store.Tx) { trace, found = TraceOf(tx, id) })
	if err == nil && !found {
		err = fmt.Errorf("there is no event %d; `mcp-agent events` lists them", id)
	}
	return trace, err
}

// TraceOf is Trace inside a transaction.
func TraceOf(tx *store.Tx, id int64) (trace Trace, found bool) {
	trace.Listed, found = tx.Listed(id)
	trace.Handlers = make([]HandlerTrace, len(trace.Runs))
	for i, run := range trace.Runs {
		handler := &trace.Handlers[i]
		handler.Run = run
		_ = run.Effects.Decode(&handler.Effects) // only commit writes them
		if run.Started != 0 {
			handler.Calls = slices.DeleteFunc(tx.Records(run.ID), func(r store.Record) bool { return r.Kind == Memo })
		}
	}
	return trace, found
}

// Outcome is a call's answer or error, as text for people.
func Outcome(call store.Record) string {
	var turn TurnRecord
	switch {
	case call.Finished == 0:
		return "no result"
	case call.Error != "":
		return "error: " + call.Error
	case call.Kind == Turn && call.Answer.Decode(&turn) == nil:
		return string(turn.Value)
	}
	return string(call.Answer)
}

// Lines describes each effect for people.
func (e Effects) Lines() (lines []string) {
	for _, send := range e.Sends {
		lines = append(lines, fmt.Sprintf("send to %s: %s", cmp.Or(send.To, "the owner"), send.Text))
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
