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

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	// Lifetime is how long a request can be answered.
	Lifetime = 24 * time.Hour
	// LetterKind is that of the letters which ask.
	LetterKind = "approval"
	// pollTime is how soon an answer from another process is seen.
	pollTime = 200 * time.Millisecond
)

// Desk is the tools.Approver of the process that works the inbox. Any process may use one to list and answer requests.
type Desk struct {
	store *store.Store
	// Now is the clock, and Wake is called when there are new letters or runs to wake.
	Now  func() store.Time
	Wake func()

	mu       sync.Mutex
	waiting  map[int64]int // how many callers wait for each request
	answered chan struct{} // closed, and replaced, at each answer
}

// NewDesk returns a desk on the store.
func NewDesk(db *store.Store) *Desk {
	return &Desk{store: db, Now: store.Now, Wake: func() {}, waiting: map[int64]int{}, answered: make(chan struct{})}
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
func (d *Desk) Covers(ctx context.Context, request tools.Request) (covered bool) {
	grant := store.Grant{Tool: request.Tool, Scope: request.Scope, Session: grantSession(tools.CallerOf(ctx))}
	return d.store.Write(func(tx *store.Tx) { covered = tx.Granted(grant) }) == nil && covered
}

// grantSession is 0 where answers "for this session" do not reach.
func grantSession(caller tools.Caller) int64 {
	if caller.Unattended {
		return 0
	}
	return caller.SessionID
}

// Ask implements tools.Approver.
func (d *Desk) Ask(ctx context.Context, request tools.Request) (*tools.Result, error) {
	caller := tools.CallerOf(ctx)
	self, err := d.file(caller, request)
	if self.Approval != 0 {
		defer d.watch(self.Approval, -1)
	}
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(caller.Wait)
	for {
		answered := d.nextAnswer()
		result, settled, err := d.collect(self, request)
		if settled || err != nil {
			return result, err
		}
		if !time.Now().Before(deadline) {
			return nil, &tools.Pending{Tool: request.Tool, ID: self.Approval}
		}
		select {
		case <-answered:
		case <-time.After(min(pollTime, time.Until(deadline))):
		case <-ctx.Done():
			if errors.Is(context.Cause(ctx), tools.ErrStopped) {
				d.withdraw(self)
				return nil, &tools.Refusal{Tool: request.Tool, Reason: "the turn was stopped before it was approved"}
			}
			return nil, &tools.Pending{Tool: request.Tool, ID: self.Approval}
		}
	}
}

// file stores the request and tells the owner, unless an identical one is open. The caller is then watching it.
func (d *Desk) file(caller tools.Caller, request tools.Request) (store.Asker, error) {
	self := store.Asker{Run: caller.Run, Session: caller.SessionID, Caller: store.Encode(asker{
		Terminal: caller.Terminal, Chat: caller.Chat, Session: caller.Session, Guest: caller.Guest, Unattended: caller.Unattended, Limits: caller.Limits,
		Mode: caller.Mode, Cause: caller.Cause, Off: caller.Off, Allow: caller.Allow,
	})}
	digest := digestOf(request, caller.Guest)
	err := d.store.Commit(func(tx *store.Tx) {
		now := d.Now()
		expire(tx, now)
		if self.Approval = tx.IdenticalApproval(digest, self); self.Approval == 0 {
			self.Approval = tx.AddApproval(store.Approval{Time: now, Digest: digest, Request: store.Encode(request)})
			letter := store.Letter{Time: now, Kind: LetterKind, Text: Open{ID: self.Approval, Guest: caller.Guest, Request: request}.Question()}
			if !caller.Guest {
				letter.Chat = caller.Chat
			}
			tx.AddLetter(letter)
		}
		tx.AddAsker(self)
		d.watch(self.Approval, +1)
	})
	d.Wake()
	return self, err
}

func digestOf(request tools.Request, guest bool) string {
	var args any // decoded, so that spacing and the order of keys make no difference
	decoder := json.NewDecoder(strings.NewReader(string(request.Args)))
	decoder.UseNumber()
	_ = decoder.Decode(&args) // the gate has checked it
	return fmt.Sprintf("%x", sha256.Sum256([]byte(store.Encode([]any{request.Tool, args, request.Fingerprint, guest}))))
}

// collect looks at the request. If it is settled with neither result nor error, the caller may run the call.
func (d *Desk) collect(self store.Asker, request tools.Request) (result *tools.Result, settled bool, err error) {
	var approval store.Approval
	err = d.store.Write(func(tx *store.Tx) {
		approval, _ = tx.Approval(self.Approval)
		if settled = approval.Status != store.Asked && approval.Status != store.Claimed; settled {
			tx.RemoveAsker(self)
			tx.MoveApproval(approval.ID, store.Approved, store.Ran, store.Encode(tools.Result{Text: "An identical call was approved and made, once, for another caller."}))
		}
	})
	if err != nil || !settled || approval.Status == store.Approved {
		return nil, settled, err
	}
	outcome, err := outcomeOf(approval, request.Tool)
	return &outcome, true, err
}

// Outcome returns what has become of a run's pending call: the same *tools.Pending, a *tools.Refusal or its result.
// The repeated run asks this and not the gate, whose rules and files the answer or the call itself may have changed.
func (d *Desk) Outcome(run int64, call *tools.Pending) (tools.Result, error) {
	var approval store.Approval
	var open bool
	err := d.store.Write(func(tx *store.Tx) {
		expire(tx, d.Now())
		approval, _ = tx.Approval(call.ID)
		if open = slices.Contains([]store.ApprovalStatus{store.Asked, store.Approved, store.Claimed}, approval.Status); !open {
			tx.RemoveAsker(store.Asker{Approval: call.ID, Run: run})
		}
	})
	if err != nil || open {
		return tools.Result{}, call // the inbox reports the store's trouble
	}
	return outcomeOf(approval, call.Tool)
}

// outcomeOf reads a request that ran or was denied.
func outcomeOf(approval store.Approval, tool string) (result tools.Result, err error) {
	if approval.Status == store.Ran {
		err = approval.Result.Decode(&result)
		return result, err
	}
	var detail string
	_ = approval.Result.Decode(&detail) // only expire writes it
	return result, tools.DeniedByOwner(tool, detail)
}

func (d *Desk) withdraw(self store.Asker) {
	d.store.Queue(func(tx *store.Tx) {
		tx.RemoveAsker(self)
		tx.WithdrawUnwanted(self.Approval)
	})
}

func expire(tx *store.Tx, now store.Time) {
	tx.ExpireApprovals(now.Add(-Lifetime), store.Encode(", by not answering within 24 hours"))
}

func (d *Desk) watch(id int64, change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waiting[id] += change; d.waiting[id] == 0 {
		delete(d.waiting, id)
	}
}

func (d *Desk) watched(id int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waiting[id] > 0
}

func (d *Desk) nextAnswer() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.answered
}

func (d *Desk) announceAnswer() {
	d.mu.Lock()
	close(d.answered)
	d.answered = make(chan struct{})
	d.mu.Unlock()
	d.Wake()
}
