package store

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

// Approval is a stored request.
type Approval struct {
	ID     int64
	Time   Time
	Status ApprovalStatus
	// Digest is the same for identical requests.
	Digest          string
	Request, Result JSON
}

func (a *Approval) columns() []any {
	return []any{&a.ID, &a.Time, &a.Status, &a.Digest, &a.Request, &a.Result}
}

// AddApproval stores a new request and returns its id.
func (tx *Tx) AddApproval(a Approval) int64 {
	_, id := tx.exec("INSERT INTO approvals VALUES (NULL, ?, ?, ?, ?, '')", a.Time, Asked, a.Digest, a.Request)
	return id
}

// Approval returns the request with this id.
func (tx *Tx) Approval(id int64) (Approval, bool) {
	return first(tx, (*Approval).columns, "SELECT * FROM approvals WHERE id = ?", id)
}

// Approvals returns the requests with this status, oldest first.
func (tx *Tx) Approvals(status ApprovalStatus) []Approval {
	return all(tx, (*Approval).columns, "SELECT * FROM approvals WHERE status = ? ORDER BY id", status)
}

// IdenticalApproval returns the id of a request with this digest that has yet to run, or whose outcome the asker,
// a run outside any session, has yet to collect. It is 0 if there is none.
func (tx *Tx) IdenticalApproval(digest string, asker Asker) int64 {
	return tx.number(`SELECT id FROM approvals a WHERE digest = ?1 AND (status IN ('asked', 'approved') OR ?2 != 0 AND ?3 = 0
		AND EXISTS (SELECT 1 FROM askers WHERE approval = a.id AND run = ?2 AND session = 0)) ORDER BY id`, digest, asker.Run, asker.Session)
}

// MoveApproval changes a request's status and result, and reports whether it still had the status from.
func (tx *Tx) MoveApproval(id int64, from, to ApprovalStatus, result JSON) bool {
	rows, _ := tx.exec("UPDATE approvals SET status = ?, result = ? WHERE id = ? AND status = ?", to, result, id, from)
	return rows > 0
}

// ExpireApprovals denies the requests that were asked before a time.
func (tx *Tx) ExpireApprovals(before Time, result JSON) {
	tx.exec("UPDATE approvals SET status = 'denied', result = ? WHERE status = 'asked' AND time < ?", result, before)
}

// Asker is a turn or a run that asked for an approval.
type Asker struct {
	Approval, Run, Session int64
	Caller                 JSON
}

// AddAsker notes who waits for an approval.
func (tx *Tx) AddAsker(a Asker) {
	tx.exec("INSERT OR IGNORE INTO askers VALUES (?, ?, ?, ?)", a.Approval, a.Run, a.Session, a.Caller)
}

// RemoveAsker notes that the asker has had the outcome.
func (tx *Tx) RemoveAsker(a Asker) {
	tx.exec("DELETE FROM askers WHERE approval = ? AND run = ? AND session = ?", a.Approval, a.Run, a.Session)
}

// withdrawRequests denies the open requests that only this run was waiting for.
func (tx *Tx) withdrawRequests(run int64) {
	for _, id := range all(tx, single[int64], "DELETE FROM askers WHERE run = ? RETURNING approval", run) {
		tx.WithdrawUnwanted(id)
	}
}

// WithdrawUnwanted denies a request that has no asker left. A yes that has just come must not be left for some later call.
func (tx *Tx) WithdrawUnwanted(id int64) {
	tx.exec(`UPDATE approvals SET status = 'denied' WHERE id = ?1 AND status IN ('asked', 'approved')
		AND NOT EXISTS (SELECT 1 FROM askers WHERE approval = ?1)`, id)
}

// Askers returns those who wait for an approval, the first first.
func (tx *Tx) Askers(approval int64) []Asker {
	return all(tx, func(a *Asker) []any { return []any{&a.Approval, &a.Run, &a.Session, &a.Caller} },
		"SELECT * FROM askers WHERE approval = ? ORDER BY rowid", approval)
}

// Grant is a lasting answer. Session 0 is "always".
type Grant struct {
	ID          int64
	Tool, Scope string
	Session     int64
}

// AddGrant stores a lasting answer.
func (tx *Tx) AddGrant(g Grant) {
	tx.exec("INSERT OR IGNORE INTO grants VALUES (NULL, ?, ?, ?)", g.Tool, g.Scope, g.Session)
}

// Granted reports whether the tool and scope are approved always, or for this session.
func (tx *Tx) Granted(g Grant) bool {
	return tx.number("SELECT 1 FROM grants WHERE tool = ? AND scope = ? AND session IN (0, ?)", g.Tool, g.Scope, g.Session) == 1
}

// Grants returns the lasting answers that hold in a session.
func (tx *Tx) Grants(session int64) []Grant {
	return all(tx, func(g *Grant) []any { return []any{&g.ID, &g.Tool, &g.Scope, &g.Session} },
		"SELECT * FROM grants WHERE session IN (0, ?) ORDER BY id", session)
}

// Revoke removes a lasting answer, and reports whether there was one.
func (tx *Tx) Revoke(id int64) bool {
	rows, _ := tx.exec("DELETE FROM grants WHERE id = ?", id)
	return rows > 0
}
