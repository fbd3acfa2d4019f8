package web

import (
	"context"
	"maps"
	"slices"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const lateResultBytes = 64 << 10

// lateCall is what has become of a call that its turn left waiting for approval. The history only says that it waits.
type lateCall struct {
	Request int64 `json:"request"`
	// Status is asking, running, done, failed, denied, expired or, once the request is no longer stored, unknown.
	Status string `json:"status"`
	Text   string `json:"text,omitempty"`
}

func (s *Server) lateCall(ctx context.Context, id int64) (lateCall, error) {
	request, err := s.service.Store.Approval(ctx, id)
	call := lateCall{Request: id, Status: "unknown"}
	switch {
	case request.Expired(store.Now()), request.Status == store.Denied && request.Result != "":
		call.Status = "expired"
	case request.Status == store.Asked:
		call.Status = "asking"
	case request.Status == store.Approved, request.Status == store.Claimed:
		call.Status = "running"
	case request.Status == store.Denied:
		call.Status = "denied"
	case request.Status == store.Ran:
		var result tools.Result
		err = request.Result.Decode(&result)
		if call.Status, call.Text = "done", agent.Abridge(s.redact(result.Text), lateResultBytes); result.IsError {
			call.Status = "failed"
		}
	}
	return call, err
}

// noteLateCalls puts into the next frame those whose requests have moved on since the last reading.
func (r *chatReader) noteLateCalls(ctx context.Context, unsettled map[int64]store.ApprovalStatus) error {
	for _, id := range slices.Sorted(maps.Keys(r.requests)) {
		if unsettled[id] == r.requests[id] {
			continue
		}
		call, err := r.lateCall(ctx, id)
		if err != nil {
			return err
		}
		r.next.Late = append(r.next.Late, call)
	}
	r.requests = unsettled
	return nil
}
