package approval

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

func newTestService(t *testing.T) *Service {
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return New(db, store.Now, func() []string { return nil }, func(string) i18n.Language { return i18n.English }, func() {})
}

func TestLateCallHasNoMoreRightsThanItsAsker(t *testing.T) {
	approvals := newTestService(t)
	hub := tools.NewHub(tools.Rules{Mode: tools.FullAccess}, approvals)
	var inner, off error
	nothing := func(context.Context, json.RawMessage) (tools.Result, error) { return tools.Result{}, nil }
	hub.Set(tools.Server{Name: "off", Tools: []tools.Tool{{Name: "act", Run: nothing}}})
	hub.Set(tools.Server{Name: "s", Tools: []tools.Tool{{Name: "act", Run: nothing}, {Name: "script", Run: func(ctx context.Context, _ json.RawMessage) (tools.Result, error) {
		_, inner = hub.Call(ctx, "s.act", nil)
		_, off = hub.Call(ctx, "off.act", nil)
		return tools.Result{}, nil
	}}}})
	_, _ = hub.Call(tools.WithCaller(t.Context(), tools.Caller{Mode: tools.AskAll, Off: []string{"off"}}), "s.script", nil)
	if _, err := approvals.Answer(t.Context(), 1, Once); err != nil {
		t.Fatal(err)
	}
	approvals.RunApproved(t.Context(), hub)
	_, asked := errors.AsType[*tools.Pending](inner)
	if _, refused := errors.AsType[*tools.Refusal](off); !asked || !refused {
		t.Errorf("its own calls gave %v and %v", inner, off)
	}
}

func TestYesToAStoppedTurnApprovesNoLaterCall(t *testing.T) {
	approvals, request := newTestService(t), tools.Request{Tool: "s.act", Args: []byte("{}")}
	self, err := approvals.file(t.Context(), tools.Caller{}, request)
	if _, answerErr := approvals.Answer(t.Context(), self.Approval, Once); err != nil || answerErr != nil {
		t.Fatal(err, answerErr)
	}
	if err := approvals.store.RemoveAsker(t.Context(), self); err != nil {
		t.Fatal(err)
	}
	if _, err := approvals.Ask(t.Context(), request); err == nil {
		t.Error("the later call ran without being asked")
	}
}
