package store

import "context"

// Counters are the figures that the monitor, `status` and /metrics share. Reading them takes no longer for the events that
// are done or dropped, however many are stored.
type Counters struct {
	// Events is how many there have ever been.
	Events  int64
	Backlog Backlog
	// Approvals and Questions are those that await an answer.
	Approvals, Questions int64
	Usage                Usage
}

// Counters reads them all at one moment. Their Usage begins at since, as in UsageSince.
func (s *Store) Counters(ctx context.Context, since, now Time) (Counters, error) {
	return query(ctx, s, func(tx *tx) Counters {
		return Counters{
			Events: tx.lastEventID(), Backlog: tx.backlog(), Usage: tx.usageSince(since), Questions: tx.openQuestions(now),
			Approvals: tx.number("SELECT count(*) FROM approvals WHERE status = 'asked' AND time >= ?", now.Add(-ApprovalLifetime)),
		}
	})
}

// OpenQuestions counts them.
func (s *Store) OpenQuestions(ctx context.Context, now Time) (int64, error) {
	return query(ctx, s, func(tx *tx) int64 { return tx.openQuestions(now) })
}

func (tx *tx) openQuestions(now Time) int64 {
	return tx.number("SELECT count(*) FROM waits INDEXED BY waits_questions WHERE open AND kind = 'ask' AND due >= ?", now)
}

// Backlog counts the events that are neither done nor dropped, each under the one status that a list gives it, and the
// outbox messages that wait or are held.
type Backlog struct {
	Pending  int64 `json:"pending"`
	Running  int64 `json:"running"`
	Waiting  int64 `json:"waiting"`
	Sleeping int64 `json:"sleeping"`
	Failed   int64 `json:"failed"`
	Unsent   int64 `json:"unsent"`
}

func (b *Backlog) columns() []any {
	return []any{&b.Running, &b.Waiting, &b.Pending, &b.Sleeping, &b.Failed}
}

// These select the event and the precedence of runs, which is the place of their status in Statuses. An event that has yet
// to be routed counts as one pending run.
const (
	activeRuns = `SELECT event, CASE status WHEN 'running' THEN 0 WHEN 'waiting' THEN 1 ELSE 2 END AS precedence
		FROM runs INDEXED BY runs_unfinished WHERE finished IS NULL AND event != 0 UNION ALL SELECT event, 2 FROM unrouted`
	sleepingRuns = "SELECT event, 3 FROM runs INDEXED BY runs_sleeping WHERE finished = 0"
	failedRuns   = "SELECT event, 4 FROM runs INDEXED BY runs_failed WHERE status = 'failed'"
	backlogRuns  = activeRuns + " UNION ALL " + sleepingRuns + " UNION ALL " + failedRuns
)

const countByPrecedence = `SELECT count(*) FILTER (WHERE precedence = 0), count(*) FILTER (WHERE precedence = 1), count(*) FILTER (WHERE precedence = 2),
	count(*) FILTER (WHERE precedence = 3), count(*) FILTER (WHERE precedence = 4) FROM `

// Backlog returns that part of the Counters.
func (s *Store) Backlog(ctx context.Context) (Backlog, error) { return query(ctx, s, (*tx).backlog) }

func (tx *tx) backlog() Backlog {
	backlog, _ := first(tx, (*Backlog).columns, countByPrecedence+"(SELECT min(precedence) AS precedence FROM ("+backlogRuns+") GROUP BY event)")
	backlog.Unsent = tx.unsent()
	return backlog
}

func (tx *tx) unsent() int64 {
	return tx.number("SELECT (SELECT count(*) FROM outbox WHERE sent IS NULL) + (SELECT count(*) FROM outbox WHERE sent = 0)")
}

// BacklogRuns counts the runs that make up the Backlog, of which an event may have several. It leaves Unsent at 0.
func (s *Store) BacklogRuns(ctx context.Context) (Backlog, error) {
	return query(ctx, s, func(tx *tx) Backlog {
		runs, _ := first(tx, (*Backlog).columns, countByPrecedence+"("+backlogRuns+")")
		return runs
	})
}
