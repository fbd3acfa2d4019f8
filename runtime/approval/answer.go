package approval

import (
	"errors"
	"fmt"
	"slices"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Answer is the owner's reply to a request.
type Answer string

// The answers.
const (
	Once    Answer = "once"
	Session Answer = "session"
	Always  Answer = "always"
	No      Answer = "no"
)

// Open is a request that awaits its answer.
type Open struct {
	ID    int64      `json:"id"`
	Time  store.Time `json:"time"`
	Chat  string     `json:"chat,omitempty"`
	Guest bool       `json:"guest,omitempty"`
	// Session is the stored session that asked first, if one did.
	Session int64 `json:"session,omitempty"`
	tools.Request
}

// Requests lists the open requests, oldest first.
func (d *Desk) Requests() (requests []Open, err error) {
	err = d.store.Write(func(tx *store.Tx) {
		expire(tx, d.Now())
		for _, approval := range tx.Approvals(store.Asked) {
			request := Open{ID: approval.ID, Time: approval.Time}
			_ = approval.Request.Decode(&request.Request) // only file writes it
			if askers := tx.Askers(approval.ID); len(askers) > 0 {
				first := decodeAsker(askers[0])
				request.Chat, request.Guest, request.Session = first.Chat, first.Guest, askers[0].Session
			}
			requests = append(requests, request)
		}
	})
	return requests, err
}

func decodeAsker(stored store.Asker) (decoded asker) {
	_ = stored.Caller.Decode(&decoded) // only file writes it
	return decoded
}

// Answer settles a request, and returns a sentence that says what will happen.
func (d *Desk) Answer(id int64, answer Answer) (outcome string, err error) {
	if !slices.Contains([]Answer{Once, Session, Always, No}, answer) {
		return "", fmt.Errorf("%q is no answer; there are once, session and always", answer)
	}
	var refusal error
	err = d.store.Commit(func(tx *store.Tx) {
		expire(tx, d.Now())
		approval, found := tx.Approval(id)
		switch {
		case !found:
			refusal = fmt.Errorf("there is no request %d", id)
		case approval.Status != store.Asked:
			refusal = fmt.Errorf("request %d is no longer open: it was answered, withdrawn, or is over 24 hours old", id)
		default:
			outcome = d.settle(tx, approval, answer)
		}
	})
	d.announceAnswer()
	return outcome, errors.Join(err, refusal)
}

func (d *Desk) settle(tx *store.Tx, approval store.Approval, answer Answer) string {
	var request tools.Request
	_ = approval.Request.Decode(&request) // only file writes it
	askers := tx.Askers(approval.ID)
	if answer == No {
		tx.MoveApproval(approval.ID, store.Asked, store.Denied, "")
		for _, waiter := range askers {
			tx.WakeRun(waiter.Run, d.Now())
		}
		return "Denied " + request.Tool + "."
	}
	tx.MoveApproval(approval.ID, store.Asked, store.Approved, "")
	var sessions []int64
	for _, waiter := range askers {
		if waiter.Session != 0 && !decodeAsker(waiter).Unattended {
			sessions = append(sessions, waiter.Session)
		}
	}
	return grant(tx, request, answer, sessions)
}

// grant stores the lasting part of a yes, and says how far it reaches.
func grant(tx *store.Tx, request tools.Request, answer Answer, sessions []int64) string {
	covered := request.Tool
	if request.Scope != "" {
		covered += " for " + request.Scope
	}
	if answer == Once && request.OncePerSession {
		answer = Session
	}
	switch {
	case !request.MayLast && answer != Once:
		return "Approved " + request.Tool + " once: this kind of call asks every time."
	case answer == Always:
		tx.AddGrant(store.Grant{Tool: request.Tool, Scope: request.Scope})
		return "Approved " + covered + ", always."
	case answer == Session && len(sessions) > 0:
		for _, session := range sessions {
			tx.AddGrant(store.Grant{Tool: request.Tool, Scope: request.Scope, Session: session})
		}
		return "Approved " + covered + " in this session."
	}
	return "Approved " + request.Tool + " once."
}
