package approval

import (
	"context"
	"sync"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Direct is the tools.Approver of a command that ends with its work, such as `ask`. Nothing is left pending.
type Direct struct {
	// Store holds the lasting answers.
	Store *store.Store
	// Prompt asks the person at the terminal. With none, every request is refused at once.
	Prompt func(context.Context, Open) Answer

	mu sync.Mutex // one question at a time
}

// Covers implements tools.Approver.
func (d *Direct) Covers(ctx context.Context, request tools.Request) bool {
	return covers(ctx, d.Store, request)
}

// Ask implements tools.Approver.
func (d *Direct) Ask(ctx context.Context, request tools.Request) (*tools.Result, error) {
	if d.Prompt == nil {
		return nil, request.Unanswerable()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	answer := d.Prompt(ctx, Open{Request: request})
	if answer == No {
		return nil, tools.DeniedByOwner(request.Tool, "")
	}
	var sessions []int64
	if session := grantSession(tools.CallerOf(ctx)); session != 0 {
		sessions = append(sessions, session)
	}
	grants, _ := grantsFor(i18n.From(ctx), request, answer, sessions)
	return nil, d.Store.AddGrants(ctx, grants)
}
