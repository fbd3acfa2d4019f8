// Package approval asks the owner about calls, and keeps each request until it is answered, across restarts too.
package approval

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// pollTime is how soon an answer from another process is seen.
const pollTime = 200 * time.Millisecond

// Service is the tools.Approver of the process that works the queue. Any process may use one to list and answer requests.
type Service struct {
	store    *store.Store
	now      func() store.Time
	wake     func()
	secrets  func() []string
	language func(chat string) i18n.Language

	// filing is held for reading from storing a request until its caller watches it, so that Work does not take it.
	filing   sync.RWMutex
	mu       sync.Mutex
	waiting  map[int64]int // how many callers wait for each request
	answered chan struct{} // closed, and replaced, at each answer
}

// New returns the approvals of a store. wake is called when there are new messages, or runs that can go on.
// The secrets are left out wherever a request is shown. language gives that of a chat, or of the owner.
func New(db *store.Store, now func() store.Time, secrets func() []string, language func(chat string) i18n.Language, wake func()) *Service {
	return &Service{store: db, now: now, secrets: secrets, language: language, wake: wake, waiting: map[int64]int{}, answered: make(chan struct{})}
}

// asker is what is kept of a Caller, for running its call later and telling it the result.
type asker struct {
	Terminal, Chat, Session string
	Guest, Unattended       bool
	Limits                  [][]string
	Mode, Cause             string
	Off, Allow              []string
}

// Covers implements tools.Approver.
func (s *Service) Covers(ctx context.Context, request tools.Request) bool {
	return covers(ctx, s.store, request)
}

// covers is false if the store fails, so that the owner is asked.
func covers(ctx context.Context, db *store.Store, request tools.Request) bool {
	granted, _ := db.Granted(ctx, store.Grant{Tool: request.Tool, Scope: request.Scope, Session: grantSession(tools.CallerOf(ctx))})
	return granted
}

// grantSession is 0 where answers "for this session" do not reach.
func grantSession(caller tools.Caller) int64 {
	if caller.Unattended {
		return 0
	}
	return caller.SessionID
}

// Ask implements tools.Approver.
func (s *Service) Ask(ctx context.Context, request tools.Request) (*tools.Result, error) {
	caller := tools.CallerOf(ctx)
	if request.Midway && caller.Wait == 0 {
		return nil, request.Unanswerable()
	}
	self, err := s.file(ctx, caller, request)
	if err != nil {
		return nil, err
	}
	defer s.watch(self.Approval, -1)
	settling := context.WithoutCancel(ctx)
	deadline := time.Now().Add(caller.Wait)
	for {
		answered := s.nextAnswer()
		result, settled, err := s.collect(settling, self, request)
		if settled || err != nil {
			return result, err
		}
		if !time.Now().Before(deadline) {
			return nil, s.leave(settling, self, request)
		}
		select {
		case <-answered:
		case <-time.After(min(pollTime, time.Until(deadline))):
		case <-ctx.Done():
			return nil, s.cutShort(ctx, self, request)
		}
	}
}

// cutShort ends a wait whose ctx has ended. A person's stop withdraws the request.
func (s *Service) cutShort(ctx context.Context, self store.Asker, request tools.Request) error {
	settling := context.WithoutCancel(ctx)
	if errors.Is(context.Cause(ctx), tools.ErrStopped) {
		_ = s.store.RemoveAsker(settling, self) // otherwise the request stays open
		return &tools.Refusal{Tool: request.Tool, Reason: "the turn was stopped before it was approved"}
	}
	return s.leave(settling, self, request)
}

// leave ends the wait for an answer. The request stays open, if its call can be run later.
func (s *Service) leave(ctx context.Context, self store.Asker, request tools.Request) error {
	if !request.Midway {
		return &tools.Pending{Tool: request.Tool, ID: self.Approval}
	}
	_ = s.store.RemoveAsker(ctx, self) // otherwise a late yes finds that the call has ended
	return &tools.Refusal{Tool: request.Tool, Reason: "it was not approved in time (" + request.Reason + ")"}
}

// file stores the request and tells the owner, unless an identical one is open. The caller is then watching it.
func (s *Service) file(ctx context.Context, caller tools.Caller, request tools.Request) (store.Asker, error) {
	self := store.Asker{Run: caller.Run, Session: caller.SessionID, Caller: store.Encode(asker{
		Terminal: caller.Terminal, Chat: caller.Chat, Session: caller.Session, Guest: caller.Guest, Unattended: caller.Unattended, Limits: caller.Limits,
		Mode: caller.Mode, Cause: caller.Cause, Off: caller.Off, Allow: caller.Allow,
	})}
	approval := store.Approval{Time: s.now(), Digest: digestOf(request, caller.Guest), Request: store.Encode(request)}
	question := func(id int64) store.OutboxMessage {
		message := store.OutboxMessage{Time: approval.Time, Kind: store.KindApproval, Approval: id}
		if !caller.Guest {
			message.Chat = caller.Chat
		}
		message.Text = Open{ID: id, Guest: caller.Guest, Request: s.shown(request)}.Question(s.language(message.Chat))
		return message
	}
	s.filing.RLock()
	defer s.filing.RUnlock()
	var err error
	if self.Approval, err = s.store.FileApproval(ctx, approval, self, question); err == nil {
		s.watch(self.Approval, +1)
		s.wake()
	}
	return self, err
}

func (s *Service) shown(request tools.Request) tools.Request {
	secrets := s.secrets()
	request.Args = json.RawMessage(config.RedactJSON(string(request.Args), secrets))
	request.Reason, request.Preview = config.Redact(request.Reason, secrets), config.Redact(request.Preview, secrets)
	request.ChineseReason = config.Redact(request.ChineseReason, secrets)
	return request
}

func digestOf(request tools.Request, guest bool) string {
	var args any // decoded, so that spacing and the order of keys make no difference
	decoder := json.NewDecoder(strings.NewReader(string(request.Args)))
	decoder.UseNumber()
	_ = decoder.Decode(&args) // the gate has checked it
	identity := []any{request.Tool, args, request.Fingerprint, guest}
	if request.Reason != "" && !request.MayLast { // one call may ask for several things
		identity = append(identity, request.Reason)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(store.Encode(identity))))
}

// collect looks at the request. If it is settled with neither result nor error, the caller may run the call.
func (s *Service) collect(ctx context.Context, self store.Asker, request tools.Request) (result *tools.Result, settled bool, err error) {
	approval, err := s.look(ctx, self.Approval)
	if err != nil || approval.Status == store.Asked || approval.Status == store.Claimed {
		return nil, false, err
	}
	if approval.Status == store.Approved {
		forOthers := store.Encode(tools.Result{Text: "An identical call was approved and made, once, for another caller."})
		taken, err := s.store.ChangeApproval(ctx, store.ApprovalChange{ID: approval.ID, From: store.Approved, To: store.Ran, Result: forOthers, TakenBy: &self})
		return nil, taken && err == nil, err
	}
	_ = s.store.RemoveAsker(ctx, self)
	outcome, err := outcomeOf(approval, request.Tool)
	return &outcome, true, err
}

// look returns a request, which it denies if that has expired.
func (s *Service) look(ctx context.Context, id int64) (store.Approval, error) {
	approval, err := s.store.Approval(ctx, id)
	if err != nil || !approval.Expired(s.now()) {
		return approval, err
	}
	expiry := store.ApprovalChange{ID: id, From: store.Asked, To: store.Denied, Result: store.Encode(", by not answering within 24 hours")}
	if _, err := s.store.ChangeApproval(ctx, expiry); err != nil {
		return approval, err
	}
	return s.store.Approval(ctx, id)
}

// Outcome returns what has become of a run's pending call: the same *tools.Pending, a *tools.Refusal or its result.
// The repeated run asks this and not the gate, whose rules and files the answer or the call itself may have changed.
func (s *Service) Outcome(ctx context.Context, run int64, call *tools.Pending) (tools.Result, error) {
	approval, err := s.look(ctx, call.ID)
	if err != nil || slices.Contains([]store.ApprovalStatus{store.Asked, store.Approved, store.Claimed}, approval.Status) {
		return tools.Result{}, call // the queue reports the store's trouble
	}
	_ = s.store.RemoveAsker(ctx, store.Asker{Approval: call.ID, Run: run}) // otherwise it goes with the request
	return outcomeOf(approval, call.Tool)
}

// outcomeOf reads a request that ran or was denied.
func outcomeOf(approval store.Approval, tool string) (result tools.Result, err error) {
	if approval.Status == store.Ran {
		err = approval.Result.Decode(&result)
		return result, err
	}
	var detail string
	_ = approval.Result.Decode(&detail) // only look writes it
	return result, tools.DeniedByOwner(tool, detail)
}

func (s *Service) watch(id int64, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[id] += change; s.waiting[id] == 0 {
		delete(s.waiting, id)
	}
}

func (s *Service) watched(id int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting[id] > 0
}

func (s *Service) nextAnswer() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answered
}

func (s *Service) announceAnswer() {
	s.mu.Lock()
	close(s.answered)
	s.answered = make(chan struct{})
	s.mu.Unlock()
	s.wake()
}
