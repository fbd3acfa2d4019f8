package approval

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Rejoin goes on waiting for a call that a turn was cut in, if that was still at its request for approval. It then
// returns what Ask would, but for a yes: Work makes the call, and the result is that. Otherwise the error is
// tools.ErrNotAsked, and the call may have run.
func (s *Service) Rejoin(ctx context.Context, tool string, args json.RawMessage) (tools.Result, error) {
	caller := tools.CallerOf(ctx)
	self := store.Asker{Run: caller.Run, Session: caller.SessionID}
	var err error
	if self.Approval, err = s.awaitedRequest(ctx, self, tools.Request{Tool: tool, Args: args}); err != nil {
		return tools.Result{}, errors.Join(tools.ErrNotAsked, err)
	}
	pending, deadline := &tools.Pending{Tool: tool, ID: self.Approval}, time.Now().Add(caller.Wait)
	for {
		answered := s.nextAnswer()
		approval, err := s.look(ctx, self.Approval)
		if err == nil && (approval.Status == store.Ran || approval.Status == store.Denied) {
			caller.Taint.MarkPrivate() // the result has not passed the gate in this turn
			return outcomeOf(approval, tool)
		}
		if !time.Now().Before(deadline) {
			return tools.Result{}, pending
		}
		select {
		case <-answered:
		case <-time.After(pollTime):
		case <-ctx.Done():
			return tools.Result{}, s.cutShort(ctx, self, tools.Request{Tool: tool})
		}
	}
}

// awaitedRequest finds the latest request that an asker has made for a call, unless the asker has taken its yes.
func (s *Service) awaitedRequest(ctx context.Context, self store.Asker, call tools.Request) (int64, error) {
	requests, err := s.store.ApprovalsOf(ctx, self)
	if err != nil {
		return 0, err
	}
	for _, approval := range slices.Backward(requests) {
		request := decodeRequest(approval)
		if digestOf(tools.Request{Tool: request.Tool, Args: request.Args}, false) != digestOf(call, false) {
			continue
		}
		waits := slices.ContainsFunc(approval.Askers, func(a store.Asker) bool { return a.Run == self.Run && a.Session == self.Session })
		if !request.Midway && (waits || approval.Status == store.Denied) {
			return approval.ID, nil
		}
		break
	}
	return 0, tools.ErrNotAsked
}
