package tools

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
)

// recordingApprover approves everything, and notes that it was asked.
type recordingApprover struct{ steps *[]string }

func (recordingApprover) Covers(context.Context, Request) bool { return false }
func (a recordingApprover) Ask(context.Context, Request) (*Result, error) {
	*a.steps = append(*a.steps, "ask")
	return nil, nil
}

// nestingHub has s.script, which is read-only and calls s.delete, which asks.
func nestingHub(steps *[]string, inner Callbacks) *Hub {
	hub := NewHub(Rules{Ask: []string{"s.read"}}, recordingApprover{steps})
	run := func(ctx context.Context, _ json.RawMessage) (Result, error) {
		*steps = append(*steps, "run")
		if progress := CallbacksOf(ctx).OnProgress; progress != nil {
			progress("progress")
		}
		return Result{}, nil
	}
	hub.Set(Server{Name: "s", Tools: []Tool{
		{Name: "delete", Run: run},
		{Name: "read", ReadOnly: true, Run: run},
		{Name: "script", ReadOnly: true, Run: func(ctx context.Context, _ json.RawMessage) (Result, error) {
			_, _ = hub.CallWith(ctx, "s.delete", nil, inner)
			return hub.Call(ctx, "s.missing", nil)
		}},
		{Name: "down", ReadOnly: true, Run: func(context.Context, json.RawMessage) (Result, error) {
			return Result{Text: "refused", IsError: true, NotSent: true}, nil
		}},
	}})
	return hub
}

func TestCallbacksReachNestedCallsInOrder(t *testing.T) {
	var steps []string
	step := func(name string) func(context.Context) error {
		return func(context.Context) error {
			steps = append(steps, name)
			return nil
		}
	}
	hub := nestingHub(&steps, Callbacks{BeforeAct: step("inner act")})
	outer := Callbacks{BeforeAsk: step("outer ask"), BeforeAct: step("outer act"), OnProgress: func(text string) { steps = append(steps, text) }}
	for tool, want := range map[string][]string{
		"s.script": {"outer ask", "ask", "outer act", "inner act", "run", "progress"},
		"s.read":   {"ask", "run", "progress"},
	} {
		steps = nil
		if _, err := hub.CallWith(t.Context(), tool, nil, outer); err != nil || !slices.Equal(steps, want) {
			t.Errorf("%s: %q, %v", tool, steps, err)
		}
	}
}

func TestACallbackStopsTheCallWithItsOwnError(t *testing.T) {
	busy := errors.New("busy")
	refuse := func(context.Context) error { return busy }
	cancelled, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for name, c := range map[string]struct {
		ctx       context.Context
		callbacks Callbacks
		want      []string
	}{
		"before asking": {t.Context(), Callbacks{BeforeAsk: refuse}, nil},
		"before acting": {t.Context(), Callbacks{BeforeAct: refuse}, []string{"ask"}},
		"by cancelling": {cancelled, Callbacks{BeforeAct: func(context.Context) error { cancel(busy); return nil }}, []string{"ask"}},
	} {
		var steps []string
		_, err := nestingHub(&steps, Callbacks{}).ScriptCall(c.ctx, []byte(`["s.delete"]`), c.callbacks)
		if !errors.Is(err, busy) || !errors.Is(err, ErrNotSent) || !slices.Equal(steps, c.want) {
			t.Errorf("%s: %q, %v", name, steps, err)
		}
	}
}

func TestOnlyACallThatNeverLeftIsNotSent(t *testing.T) {
	var steps []string
	hub := nestingHub(&steps, Callbacks{})
	hub.Set(Server{Name: "dead", Err: errors.New("it did not start")})
	// s.script acts, and then fails on a nested call that was not sent.
	for tool, want := range map[string]bool{"s.down": true, "s.missing": true, "dead.any": true, "s.script": false} {
		if _, err := hub.ScriptCall(t.Context(), []byte(`["`+tool+`"]`), Callbacks{}); err == nil || errors.Is(err, ErrNotSent) != want {
			t.Errorf("%s: %v", tool, err)
		}
	}
}
