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
}

type handlerTrace struct {
	store.Run
	Result string `json:"result,omitempty"`
	Steps  []step `json:"steps"`
	// Hidden counts the calls that are left out of Steps.
	Hidden int `json:"hidden"`
	run.Effects
}

// step is a tool call, a fetch or a turn.
type step struct {
	store.Record
	Args   string  `json:"args"`
	Answer string  `json:"answer"`
	Tokens int     `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
	Items  []item  `json:"items,omitempty"`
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
		calls := handler.Calls[:min(len(handler.Calls), shownCalls)]
		t.Handlers[i] = handlerTrace{Run: handler.Run, Result: s.shown(handler.Result), Steps: []step{}, Hidden: len(handler.Calls) - len(calls), Effects: handler.Effects}
		for _, record := range calls {
			shown, err := s.stepOf(ctx, handler, record)
			if err != nil {
				return nil, err
			}
			t.Handlers[i].Steps = append(t.Handlers[i].Steps, shown)
		}
	}
	return t, nil
}

func (s *Server) stepOf(ctx context.Context, handler run.HandlerTrace, record store.Record) (step, error) {
	shown := step{Record: record, Args: s.shown(record.Args), Answer: s.shown(record.Answer)}
	if record.Kind != store.TurnRecord {
		return shown, nil
	}
	var turn run.TurnRecord
	_ = record.Answer.Decode(&turn) // a turn that has not ended has none
	id := run.TurnID(handler.ID, record)
	var lines []store.Line
	messages, err := s.service.Store.TurnMessages(ctx, turn.Session, id, shownMessages)
	for _, message := range messages {
		lines = append(lines, store.Line{Message: message})
	}
	shown.Answer, shown.Items = s.shown(store.JSON(turn.Value)), s.items(ctx, lines)
	shown.Tokens, shown.Cost = cmp.Or(handler.ByTurn[id].Tokens(), turn.Tokens), handler.ByTurn[id].Cost
	return shown, err
}
