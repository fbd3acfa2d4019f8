package store

import "time"

// streakGap is the pause after which an event's failure is news again. A schedule's ticks keep a streak at any distance.
const streakGap = 24 * time.Hour

// Streak is the failures of a handler since its last success.
type Streak struct {
	Handler  string
	Failures int
	// Ticks is set if the handler is a schedule.
	Ticks bool
}

// trackStreak counts a commit towards its handler's streak, and tells of the streak's beginning and end.
// failing is whether the handler has one.
func (tx *tx) trackStreak(c *Commit, failing bool, now Time) {
	handler, ticks := c.Claim.Handler, c.Claim.Work[0].Event.Origin == TickOrigin
	switch {
	case c.FailureNotice != nil:
		last := Time(tx.number("SELECT last FROM failing_handlers WHERE handler = ?", handler))
		if !failing || !ticks && last.Add(streakGap) < now {
			tx.addOutboxMessage(*c.FailureNotice)
		}
		tx.exec(`INSERT INTO failing_handlers VALUES (?1, ?2, ?3)
			ON CONFLICT (handler) DO UPDATE SET failures = failing_handlers.failures + ?2, last = ?3`, handler, len(c.Claim.Work), now)
	case failing && c.Status == Done && c.RecoveryNotice != nil:
		failures := tx.number("DELETE FROM failing_handlers WHERE handler = ? RETURNING failures", handler)
		if notice, worthIt := c.RecoveryNotice(Streak{handler, int(failures), ticks}); worthIt {
			notice.Time = now
			tx.addOutboxMessage(notice)
		}
	}
}
