package approval

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// reportBytes is how much of a late call's result its letter shows.
const reportBytes = 3 << 10

// Work runs the calls that are approved after their callers stopped waiting, until ctx ends.
func (d *Desk) Work(ctx context.Context, hub *tools.Hub) {
	d.store.Queue(func(tx *store.Tx) {
		for _, cut := range tx.Approvals(store.Claimed) {
			d.report(tx, cut, tools.Result{IsError: true, Text: "the agent stopped during the call, so its outcome is unknown; it is not repeated"})
		}
	})
	var calls sync.WaitGroup
	defer calls.Wait()
	for {
		answered := d.nextAnswer()
		for _, approval := range d.claim() {
			calls.Go(func() { d.runLate(ctx, hub, approval) })
		}
		select {
		case <-ctx.Done():
			return
		case <-answered:
		case <-time.After(pollTime):
		}
	}
}

// RunApproved does what Work would do now, one call at a time.
func (d *Desk) RunApproved(ctx context.Context, hub *tools.Hub) {
	for _, approval := range d.claim() {
		d.runLate(ctx, hub, approval)
	}
}

type claimed struct {
	store.Approval
	first store.Asker
}

func (d *Desk) claim() (approvals []claimed) {
	err := d.store.Write(func(tx *store.Tx) {
		for _, approval := range tx.Approvals(store.Approved) {
			if askers := tx.Askers(approval.ID); len(askers) > 0 && !d.watched(approval.ID) {
				tx.MoveApproval(approval.ID, store.Approved, store.Claimed, "")
				approvals = append(approvals, claimed{approval, askers[0]})
			}
		}
	})
	if err != nil {
		return nil // they stay approved, and the inbox reports the store's trouble
	}
	return approvals
}

func (d *Desk) runLate(ctx context.Context, hub *tools.Hub, approval claimed) {
	first := decodeAsker(approval.first)
	caller := tools.Caller{
		Terminal: first.Terminal, Chat: first.Chat, Session: first.Session, SessionID: approval.first.Session,
		Guest: first.Guest, Unattended: first.Unattended, Limits: first.Limits,
		Mode: first.Mode, Cause: first.Cause, Off: first.Off, Allow: first.Allow,
	}
	callbacks := tools.Callbacks{
		BeforeAct: func(context.Context) error { return d.store.Sync() }, // the claim must outlast a power cut
	}
	var request tools.Request
	var result tools.Result
	err := approval.Request.Decode(&request)
	if err == nil {
		result, err = hub.CallApproved(tools.WithCaller(ctx, caller), request, callbacks)
	}
	if err != nil {
		result = tools.Result{Text: err.Error(), IsError: true}
	}
	slog.Info("an approved call ran", "request", approval.ID, "tool", request.Tool, "failed", result.IsError)
	d.store.Queue(func(tx *store.Tx) { d.report(tx, approval.Approval, result) })
	d.announceAnswer()
}

// report gives the result to each session that asked, and wakes each run that did.
func (d *Desk) report(tx *store.Tx, approval store.Approval, result tools.Result) {
	tx.MoveApproval(approval.ID, store.Claimed, store.Ran, store.Encode(result))
	var request tools.Request
	_ = approval.Request.Decode(&request) // only file writes it
	verb := "ran"
	if result.IsError {
		verb = "failed"
	}
	text := fmt.Sprintf("Approved call %d, %s, %s: %s", approval.ID, request.Tool, verb, tools.Clip(result.Text, reportBytes))
	told := map[string]bool{}
	for _, stored := range tx.Askers(approval.ID) {
		waiter := decodeAsker(stored)
		if stored.Session == 0 && tx.RunStatus(stored.Run) == store.Waiting {
			tx.WakeRun(stored.Run, d.Now()) // its handler goes on with the result, and says what it likes
		} else if !told[waiter.Session] {
			told[waiter.Session] = true
			tx.AddLetter(store.Letter{Time: d.Now(), Kind: "notice", Chat: waiter.Chat, Session: waiter.Session, Text: text})
		}
	}
}
