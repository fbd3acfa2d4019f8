package tools

import (
	"context"
	"errors"
	"io"

	"mcp-agent/runtime/i18n"
)

// running is the call that a tool is serving. Only the gate puts one in a context.
type running struct {
	call
	hub *Hub
}

type runningKey struct{}

func runningCall(ctx context.Context) running {
	if r, ok := ctx.Value(runningKey{}).(*running); ok {
		return *r
	}
	return running{}
}

// OwnerApproved reports whether the owner wrote the call that ctx's tool is serving, or said yes to it for a stated
// reason, such as its Review's MustAsk. A mode, a rule or a lasting answer is not enough.
func OwnerApproved(ctx context.Context) bool {
	r := runningCall(ctx)
	return r.approved != nil && r.approved.Reason != "" || r.hub != nil && CallerOf(ctx).Author == Owner
}

// Opened returns the Review.Opened of the call that ctx's tool is serving, or nil.
func Opened(ctx context.Context) io.Closer { return runningCall(ctx).opened }

// unconfirmed is the owner's answer to Confirm, or the lack of one.
type unconfirmed struct{ error }

func (e unconfirmed) Unwrap() error { return e.error }

// Confirm asks the owner, in every mode, about something that a tool finds only as it runs. Nil is a yes.
// After a late yes, a read-only call is run anew, and the same reason then passes. Any other call must get its answer
// while it waits.
func Confirm(ctx context.Context, why i18n.Phrase) error {
	r, reason := runningCall(ctx), why.In(i18n.English)
	switch {
	case r.hub == nil:
		return errors.New(reason + "; only a tool's call can ask the owner")
	case CallerOf(ctx).Author == Owner, r.approved != nil && r.approved.Reason == reason:
		return nil
	}
	request := Request{Tool: r.tool.FullName, Args: r.args, Midway: !r.tool.ReadOnly}
	request.setReason(why)
	if r.hub.approver == nil {
		return unconfirmed{request.Unanswerable()}
	}
	earlier, err := r.hub.approver.Ask(ctx, request)
	if earlier != nil {
		return errors.New("this was approved and run for an earlier call; repeat the call")
	}
	if err == nil { // the config may have been edited meanwhile
		_, err = r.hub.admit(ctx, CallerOf(ctx), request.Tool)
	}
	if err != nil {
		return unconfirmed{err}
	}
	return nil
}
