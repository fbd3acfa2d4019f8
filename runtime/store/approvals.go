package store

// ApprovalStatus is how far a request for approval has come.
type ApprovalStatus string

// A request is Asked, then Approved or Denied. An approved one is Claimed by whoever runs it;
// if that was not its caller, it is Ran until the caller has collected its result.
const (
	Asked    ApprovalStatus = "asked"
	Approved ApprovalStatus = "approved"
	Denied   ApprovalStatus = "denied"
	Claimed  ApprovalStatus = "claimed"
	Ran      ApprovalStatus = "ran"
	Closed   ApprovalStatus = "closed"
)

// Approval is a stored request.
type Approval struct {
	ID     int64
	Time   Time
	Status ApprovalStatus
	// Digest is the same for identical requests.
	Digest                  string
	Run, Session            int64
	Caller, Request, Result JSON
}

func (a *Approval) columns() []any {
	return []any{&a.ID, &a.Time, &a.Status, &a.Digest, &a.Run, &a.Session, &a.Caller, &a.Request, &a.Result}
}

// AddApproval stores a new request and returns its id.
func (tx *Tx) AddApproval(a Approval) int64 {
	_, id := tx.exec("INSERT INTO approvals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, '')", a.Time, Asked, a.Digest, a.Run, a.Session, a.Caller, a.Request)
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

// IdenticalApprovals returns the requests with this digest that are not closed, oldest first.
func (tx *Tx) IdenticalApprovals(digest string) []Approval {
	return all(tx, (*Approval).columns, "SELECT * FROM approvals WHERE digest = ? AND status != 'closed' ORDER BY id", digest)
}

// MoveApproval changes a request's status and result, and reports whether it still had the status from.
func (tx *Tx) MoveApproval(id int64, from, to ApprovalStatus, result JSON) bool {
	rows, _ := tx.exec("UPDATE approvals SET status = ?, result = ? WHERE id = ? AND status = ?", to, result, id, from)
	return rows > 0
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
