package approval

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

func newTestDesk(t *testing.T) *Desk {
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return NewDesk(db)
}

func TestLateCallHasNoMoreRightsThanItsAsker(t *testing.T) {
	desk := newTestDesk(t)
	hub := tools.NewHub(tools.Rules{Mode: tools.FullAccess}, desk)
	var inner, off error
	nothing := func(context.Context, json.RawMessage) (tools.Result, error) { return tools.Result{}, nil }
	hub.Set(tools.Server{Name: "off", Tools: []tools.Tool{{Name: "act", Run: nothing}}})
	hub.Set(tools.Server{Name: "s", Tools: []tools.Tool{{Name: "act", Run: nothing}, {Name: "script", Run: func(ctx context.Context, _ json.RawMessage) (tools.Result, error) {
		_, inner = hub.Call(ctx, "s.act", nil)
		_, off = hub.Call(ctx, "off.act", nil)
		return tools.Result{}, nil
	}}}})
	_, _ = hub.Call(tools.WithCaller(t.Context(), tools.Caller{Mode: tools.AskAll, Off: []string{"off"}}), "s.script", nil)
	if _, err := desk.Answer(1, Once); err != nil {
		t.Fatal(err)
	}
	desk.RunApproved(t.Context(), hub)
	_, asked := errors.AsType[*tools.Pending](inner)
	if _, refused := errors.AsType[*tools.Refusal](off); !asked || !refused {
		t.Errorf("its own calls gave %v and %v", inner, off)
	}
}

func TestYesToAStoppedTurnApprovesNoLaterCall(t *testing.T) {
	desk, request := newTestDesk(t), tools.Request{Tool: "s.act", Args: []byte("{}")}
	self, err := desk.file(tools.Caller{}, request)
	if _, answerErr := desk.Answer(self.Approval, Once); err != nil || answerErr != nil {
		t.Fatal(err, answerErr)
	}
	desk.withdraw(self)
	if _, err := desk.Ask(t.Context(), request); err == nil {
		t.Error("the later call ran without being asked")
	}
}
