package store

import "context"

// UntoldDenials returns the recent requests that were denied or have expired, and for which a turn has left its asker.
func (s *Store) UntoldDenials(ctx context.Context, now Time) (denied []Approval, err error) {
	err = s.view(ctx, func(tx *tx) {
		for _, id := range all(tx, single[int64], `SELECT DISTINCT a.id FROM askers k CROSS JOIN approvals a ON a.id = k.approval
			WHERE k.session != 0 AND a.time >= ? AND (a.status = 'denied' OR a.status = 'asked' AND a.time < ?)`,
			now.Add(-2*ApprovalLifetime), now.Add(-ApprovalLifetime)) {
			denied = append(denied, tx.approvalsWhere("id = ?", id)...)
		}
	})
	return denied, err
}

// TellDenial removes a turn's asker, and leaves a note that joins its session's history and is delivered to nobody.
func (s *Store) TellDenial(ctx context.Context, asker Asker, note OutboxMessage) error {
	return s.write(ctx, func(tx *tx) {
		if tx.exec("DELETE FROM askers WHERE approval = ? AND run = ? AND session = ?", asker.Approval, asker.Run, asker.Session) > 0 {
			tx.exec("UPDATE outbox SET sent = time WHERE id = ?", tx.addOutboxMessage(note))
		}
	})
}

// unsettledRequests returns the statuses of those that a session has asked for, and that may yet run.
func (tx *tx) unsettledRequests(session int64, now Time) map[int64]ApprovalStatus {
	statuses := map[int64]ApprovalStatus{}
	for _, request := range all(tx, func(a *Approval) []any { return []any{&a.ID, &a.Status} }, `SELECT id, status FROM approvals a
		WHERE status IN ('asked', 'approved', 'claimed') AND (status != 'asked' OR time >= ?)
		AND EXISTS (SELECT 1 FROM askers WHERE approval = a.id AND session = ?)`, now.Add(-ApprovalLifetime), session) {
		statuses[request.ID] = request.Status
	}
	return statuses
}
