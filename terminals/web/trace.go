package web

import (
	"cmp"
	"context"
	"errors"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// A trace shows this much of each value, of each handler's calls, and of each turn. `events show` has it all.
const (
	shownBytes    = 64 << 10
	shownCalls    = 100
	shownMessages = 100
)

// trace is what became of an event. Its JSON values are text, so that a page shows them exactly.
type trace struct {
	ID       int64          `json:"id"`
	Type     string         `json:"type"`
	Time     store.Time     `json:"time"`
	Status   store.Status   `json:"status"`
	Due      store.Time     `json:"due,omitempty"`
	Chat     string         `json:"chat,omitempty"`
	Data     string         `json:"data"`
	Headers  string         `json:"headers,omitempty"`
	Query    string         `json:"query,omitempty"`
	Files    string         `json:"files,omitempty"`
	Handlers []handlerTrace `json:"handlers"`
	// Retried are the failures that the owner has retried.
	Retried []handlerTrace `json:"retried"`
}

type handlerTrace struct {
	store.Run
	Result string `json:"result,omitempty"`
	Steps  []step `json:"steps"`
	Waits  []wait `json:"waits"`
	// Hidden counts the calls and waits that are left out.
	Hidden int         `json:"hidden"`
	Batch  store.Batch `json:"batch,omitzero"`
	Usage  store.Spend `json:"usage,omitzero"`
	run.Effects
}

type wait struct {
	store.Wait
	Args string `json:"args"`
}

// step is a tool call, a fetch or a turn.
type step struct {
	store.Record
	Args   string  `json:"args"`
	Answer string  `json:"answer"`
	Tokens int     `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
	Items  []item  `json:"items,omitempty"`
	// Cut is set if the turn has more messages than Items.
	Cut bool `json:"cut,omitempty"`
}

func (s *Server) shown(value store.JSON) string {
	if len(value) <= shownBytes {
		return string(value)
	}
	return agent.Abridge(s.redact(string(value)), shownBytes)
}

// traceOf is nil if there is no such event.
func (s *Server) traceOf(ctx context.Context, id int64) (*trace, error) {
	whole, err := run.TraceOf(ctx, s.service.Store, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	t := &trace{
		ID: id, Type: whole.Type, Time: whole.Time, Status: whole.Status, Due: whole.Due, Chat: whole.Chat,
		Data: s.shown(whole.Data), Headers: s.shown(whole.Headers), Handlers: make([]handlerTrace, len(whole.Handlers)),
	}
	t.Query, t.Files = s.shown(whole.Query.UnlessEmpty()), s.shown(whole.Files.UnlessEmpty())
	for i, handler := range whole.Handlers {
		if handler.Batch.Events > 0 && handler.Batch.First != id {
			if handler, err = s.withWorkOfBatch(ctx, handler); err != nil {
				return nil, err
			}
		}
		if t.Handlers[i], err = s.handlerOf(ctx, handler); err != nil {
			return nil, err
		}
	}
	t.Retried = make([]handlerTrace, len(whole.Retried))
	for i, failure := range whole.Retried {
		shown := handlerTrace{Steps: []step{}, Waits: []wait{}}
		shown.Handler, shown.Status, shown.Finished, shown.Error = failure.Handler, store.Failed, failure.Finished, failure.Error
		for _, call := range failure.Calls {
			shown.Steps = append(shown.Steps, s.plainStep(call))
		}
		t.Retried[i] = shown
	}
	return t, nil
}

// withWorkOfBatch gives a later event of a batch the calls, waits and effects that are kept with the first.
func (s *Server) withWorkOfBatch(ctx context.Context, later run.HandlerTrace) (run.HandlerTrace, error) {
	first, err := run.TraceOf(ctx, s.service.Store, later.Batch.First)
	for _, handler := range first.Handlers {
		if handler.Handler == later.Handler {
			return handler, nil
		}
	}
	return later, err
}

func (s *Server) handlerOf(ctx context.Context, handler run.HandlerTrace) (handlerTrace, error) {
	// Of the waits, the last matter most: they are the open ones.
	calls, waits := handler.Calls[:min(len(handler.Calls), shownCalls)], handler.Waits[max(0, len(handler.Waits)-shownCalls):]
	shown := handlerTrace{
		Run: handler.Run, Result: s.shown(handler.Result), Steps: make([]step, len(calls)), Waits: make([]wait, len(waits)),
		Hidden: len(handler.Calls) - len(calls) + len(handler.Waits) - len(waits), Batch: handler.Batch, Usage: handler.Usage, Effects: handler.Effects,
	}
	for i, one := range waits {
		shown.Waits[i] = wait{Wait: one, Args: s.shown(one.Args)}
	}
	for i, record := range calls {
		var err error
		if shown.Steps[i], err = s.stepOf(ctx, handler, record); err != nil {
			return shown, err
		}
	}
	return shown, nil
}

func (s *Server) plainStep(record store.Record) step {
	return step{Record: record, Args: s.shown(record.Args), Answer: s.shown(record.Answer)}
}

func (s *Server) stepOf(ctx context.Context, handler run.HandlerTrace, record store.Record) (step, error) {
	shown := s.plainStep(record)
	if record.Kind != store.TurnRecord {
		return shown, nil
	}
	var turn run.TurnRecord
	_ = record.Answer.Decode(&turn) // a turn that has not ended has none
	id := run.TurnID(handler.ID, record)
	var lines []store.Line
	messages, err := s.service.Store.TurnMessages(ctx, turn.Session, id, shownMessages+1)
	shown.Cut = len(messages) > shownMessages
	for _, message := range messages[:min(len(messages), shownMessages)] {
		lines = append(lines, store.Line{Message: message})
	}
	shown.Answer, shown.Items = s.shown(store.JSON(turn.Value)), s.items(ctx, lines)
	shown.Tokens, shown.Cost = cmp.Or(handler.ByTurn[id].Tokens(), turn.Tokens), handler.ByTurn[id].Cost
	return shown, err
}
