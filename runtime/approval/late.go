package approval

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// reportBytes is how much of a late call's result its message shows.
const reportBytes = 3 << 10

// Work runs the calls that are approved after their callers stopped waiting, until ctx ends.
func (s *Service) Work(ctx context.Context, hub *tools.Hub) {
	var cut []store.Approval
	_ = store.Retry(ctx, func(ctx context.Context) (err error) { // it fails only once ctx has ended
		cut, err = s.store.Approvals(ctx, store.Claimed)
		return err
	})
	for _, approval := range cut {
		s.report(ctx, approval, tools.Result{IsError: true, Cut: true, Text: "the agent stopped during the call, so its outcome is unknown; it is not repeated"})
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	for {
		answered := s.nextAnswer()
		for _, approval := range s.claim(ctx) {
			calls.Go(func() { s.runLate(ctx, hub, approval) })
		}
		s.tellDenials(ctx)
		select {
		case <-ctx.Done():
			return
		case <-answered:
		case <-time.After(pollTime):
		}
	}
}

// tellDenials lets the model know of a no to a call that it was told would run by itself. If the store fails, the next round does.
func (s *Service) tellDenials(ctx context.Context) {
	denied, _ := s.store.UntoldDenials(ctx, s.now())
	for _, untold := range denied {
		approval, err := s.look(ctx, untold.ID)
		if err != nil || s.watched(approval.ID) {
			continue
		}
		_, refusal := outcomeOf(approval, decodeRequest(approval).Tool)
		for _, stored := range approval.Askers {
			if waiter := decodeAsker(stored); stored.Session != 0 {
				_ = s.store.TellDenial(ctx, stored, store.OutboxMessage{
					Time: s.now(), Kind: store.KindNotice, Chat: waiter.Chat, Session: waiter.Session, Approval: approval.ID,
					Text: fmt.Sprintf("Request %d will not run. %v.", approval.ID, refusal),
				})
			}
		}
	}
}

// RunApproved does what Work would do now, one call at a time.
func (s *Service) RunApproved(ctx context.Context, hub *tools.Hub) {
	for _, approval := range s.claim(ctx) {
		s.runLate(ctx, hub, approval)
	}
}

// claim durably takes the approved requests that no caller is waiting for.
func (s *Service) claim(ctx context.Context) (claimed []store.Approval) {
	approved, _ := s.store.Approvals(ctx, store.Approved) // they stay approved, and the queue reports the store's trouble
	if len(approved) == 0 {
		return nil
	}
	s.filing.Lock()
	defer s.filing.Unlock()
	for _, approval := range approved {
		if len(approval.Askers) == 0 || s.watched(approval.ID) {
			continue
		}
		if taken, err := s.store.ChangeApproval(ctx, store.ApprovalChange{ID: approval.ID, From: store.Approved, To: store.Claimed}); taken && err == nil {
			claimed = append(claimed, approval)
		}
	}
	return claimed
}

func (s *Service) runLate(ctx context.Context, hub *tools.Hub, approval store.Approval) {
	first, request := decodeAsker(approval.Askers[0]), decodeRequest(approval)
	caller := tools.Caller{
		Terminal: first.Terminal, Chat: first.Chat, Session: first.Session, SessionID: approval.Askers[0].Session,
		Guest: first.Guest, Unattended: first.Unattended, Limits: first.Limits,
		Mode: first.Mode, Cause: first.Cause, Off: first.Off, Allow: first.Allow,
	}
	result, err := hub.CallApproved(tools.WithCaller(ctx, caller), request, tools.Callbacks{})
	if err != nil {
		result = tools.Result{Text: err.Error(), IsError: true, Cut: tools.IsCut(err)}
	}
	slog.Info("an approved call ran", "request", approval.ID, "tool", request.Tool, "failed", result.IsError)
	s.report(ctx, approval, result)
}

// report gives the result to each session that asked. A run that waits for it goes on, and says what it likes.
func (s *Service) report(ctx context.Context, approval store.Approval, result tools.Result) {
	tool, shown := decodeRequest(approval).Tool, tools.Clip(config.Redact(result.Text, s.secrets()), reportBytes)
	text := i18n.Format("Approved call %d, %s, ran: %s", approval.ID, tool, shown)
	if result.IsError {
		text = i18n.Format("Approved call %d, %s, failed: %s", approval.ID, tool, shown)
	}
	tell := func(askers []store.Asker) (messages []store.OutboxMessage) {
		told := map[string]bool{}
		for _, stored := range askers {
			if waiter := decodeAsker(stored); !told[waiter.Session] {
				told[waiter.Session] = true
				messages = append(messages, store.OutboxMessage{Time: s.now(), Kind: store.KindNotice, Chat: waiter.Chat, Session: waiter.Session, Text: text.In(s.language(waiter.Chat))})
			}
		}
		return messages
	}
	// If it fails until the agent stops, the next start reports the outcome as unknown.
	_ = store.Retry(ctx, func(ctx context.Context) error {
		_, err := s.store.ChangeApproval(ctx, store.ApprovalChange{ID: approval.ID, From: store.Claimed, To: store.Ran, Result: store.Encode(result), Tell: tell})
		return err
	})
	s.announceAnswer()
}
