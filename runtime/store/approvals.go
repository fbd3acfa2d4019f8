package store

import (
	"context"
	"time"
)

// ApprovalStatus is how far a request for approval has come.
type ApprovalStatus string

// A request is Asked, then Approved or Denied. An approved one is Claimed while it runs, and then it Ran.
const (
	Asked    ApprovalStatus = "asked"
	Approved ApprovalStatus = "approved"
	Denied   ApprovalStatus = "denied"
	Claimed  ApprovalStatus = "claimed"
	Ran      ApprovalStatus = "ran"
)

// ApprovalLifetime is how long a request can be answered.
const ApprovalLifetime = 24 * time.Hour

// Approval is a stored request.
type Approval struct {
	ID     int64
	Time   Time
	Status ApprovalStatus
	// Digest is the same for identical requests.
	Digest          string
	Request, Result JSON
	// Askers wait for its outcome, the first first.
	Askers []Asker
}

// Expired reports whether nobody answered in time.
func (a Approval) Expired(now Time) bool {
	return a.Status == Asked && a.Time.Add(ApprovalLifetime) < now
}

// Asker is a turn or a run that asked for an approval.
type Asker struct {
	Approval, Run, Session int64
	Caller                 JSON
}

// FileApproval durably adds an asker to an identical request that has yet to run, or whose outcome that run has yet to
// collect. If there is none, it stores the request with the message that asks it. It returns the request's id.
func (s *Store) FileApproval(ctx context.Context, a Approval, asker Asker, question func(id int64) OutboxMessage) (id int64, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		if asker.Session != 0 && tx.session(asker.Session).ID == 0 {
			tx.refuse(ErrSessionDeleted)
		}
		id = tx.number(`SELECT id FROM approvals a WHERE digest = ?1 AND (status = 'asked' AND time >= ?4 OR status = 'approved'
			OR ?2 != 0 AND ?3 = 0 AND EXISTS (SELECT 1 FROM askers WHERE approval = a.id AND run = ?2 AND session = 0)) ORDER BY id`,
			a.Digest, asker.Run, asker.Session, a.Time.Add(-ApprovalLifetime))
		if id == 0 {
			id = tx.insert("INSERT INTO approvals (time, status, digest, request, session, run) VALUES (?, ?, ?, ?, ?, ?)",
				a.Time, Asked, a.Digest, a.Request, asker.Session, asker.Run)
			tx.addOutboxMessage(question(id))
		}
		tx.exec("INSERT INTO askers VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", id, asker.Run, asker.Session, asker.Caller)
	})
	return id, err
}

// Approval returns the request with this id. Its ID is 0 if there is none.
func (s *Store) Approval(ctx context.Context, id int64) (approval Approval, err error) {
	err = s.view(ctx, func(tx *tx) {
		for _, approval = range tx.approvalsWhere("id = ?", id) {
			return
		}
	})
	return approval, err
}

// Approvals returns the requests with this status, oldest first.
func (s *Store) Approvals(ctx context.Context, status ApprovalStatus) (approvals []Approval, err error) {
	err = s.view(ctx, func(tx *tx) { approvals = tx.approvalsWhere("status = ?", status) })
	return approvals, err
}

// ApprovalsOf returns the requests that a run has made or joined in a session, oldest first.
func (s *Store) ApprovalsOf(ctx context.Context, a Asker) ([]Approval, error) {
	return query(ctx, s, func(tx *tx) []Approval {
		return tx.approvalsWhere("run = ?1 AND session = ?2 OR id IN (SELECT approval FROM askers WHERE run = ?1 AND session = ?2)", a.Run, a.Session)
	})
}

func (tx *tx) approvalsWhere(condition string, args ...any) []Approval {
	approvals := all(tx, func(a *Approval) []any { return []any{&a.ID, &a.Time, &a.Status, &a.Digest, &a.Request, &a.Result} },
		"SELECT id, time, status, digest, request, result FROM approvals WHERE "+condition+" ORDER BY id", args...)
	for i := range approvals {
		approvals[i].Askers = tx.askers(approvals[i].ID)
	}
	return approvals
}

func (tx *tx) askers(approval int64) []Asker {
	return all(tx, func(a *Asker) []any { return []any{&a.Approval, &a.Run, &a.Session, &a.Caller} },
		"SELECT approval, run, session, caller FROM askers WHERE approval = ? ORDER BY rowid", approval)
}

// ApprovalChange moves a request from one status to another.
type ApprovalChange struct {
	ID       int64
	From, To ApprovalStatus
	Result   JSON
	// Grants are the lasting part of a yes.
	Grants []Grant
	// TakenBy is the asker that will make the call itself, and so waits no longer.
	TakenBy *Asker
	// Tell, if set, returns the messages for the askers that are not runs waiting for the outcome.
	Tell func([]Asker) []OutboxMessage
}

// ChangeApproval durably applies a change, and reports whether the request still had the status From.
// Once it is denied or has run, the runs that wait for it are due.
func (s *Store) ChangeApproval(ctx context.Context, change ApprovalChange) (changed bool, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		changed = tx.exec("UPDATE approvals SET status = ?, result = ? WHERE id = ? AND status = ?", change.To, change.Result, change.ID, change.From) > 0
		if !changed {
			return
		}
		tx.addGrants(change.Grants)
		if change.To != Denied && change.To != Ran {
			return
		}
		if a := change.TakenBy; a != nil {
			tx.exec("DELETE FROM askers WHERE approval = ? AND run = ? AND session = ?", change.ID, a.Run, a.Session)
		}
		var others []Asker
		for _, asker := range tx.askers(change.ID) {
			if change.To == Ran { // its run may have failed meanwhile, and would never record that
				tx.exec("UPDATE records SET acts = asked, error = 'approved and made; the run has yet to get its result' WHERE run = ? AND approval = ?", asker.Run, change.ID)
			}
			if asker.Session == 0 && tx.runStatus(asker.Run) == Waiting {
				tx.wakeRun(asker.Run)
			} else {
				others = append(others, asker)
			}
		}
		if change.Tell != nil {
			for _, message := range change.Tell(others) {
				message.Approval = change.ID
				tx.addOutboxMessage(message)
			}
		}
	})
	return changed, err
}

// RemoveAsker notes that the asker has had the outcome, or wants it no more.
func (s *Store) RemoveAsker(ctx context.Context, a Asker) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("DELETE FROM askers WHERE approval = ? AND run = ? AND session = ?", a.Approval, a.Run, a.Session)
		tx.withdrawUnwanted(a.Approval)
	})
}

// withdrawRequests denies the open requests that only this run was waiting for.
func (tx *tx) withdrawRequests(run int64) {
	for _, id := range all(tx, single[int64], "DELETE FROM askers WHERE run = ? RETURNING approval", run) {
		tx.withdrawUnwanted(id)
	}
}

// withdrawUnwanted denies a request that has no asker left. A yes that has just come must not be left for some later call.
func (tx *tx) withdrawUnwanted(id int64) {
	tx.exec(`UPDATE approvals SET status = 'denied' WHERE id = ?1 AND status IN ('asked', 'approved')
		AND NOT EXISTS (SELECT 1 FROM askers WHERE approval = ?1)`, id)
}
