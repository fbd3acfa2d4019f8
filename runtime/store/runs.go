package store

import (
	"context"
	"time"
)

// Status is how far a run, or an event with all its runs, has come.
type Status string

// The statuses.
const (
	Pending Status = "pending"
	Running Status = "running"
	Waiting Status = "waiting"
	// Sleeping runs are in sleep, waitFor or ask, and out of their lanes.
	Sleeping Status = "sleeping"
	Done     Status = "done"
	Failed   Status = "failed"
	Dropped  Status = "dropped"
)

// Statuses lists them by precedence: an event has the first that any of its runs has.
var Statuses = []Status{Running, Waiting, Pending, Sleeping, Failed, Done, Dropped}

// Finished reports whether nothing more will happen by itself.
func (s Status) Finished() bool { return s == Done || s == Failed || s == Dropped }

// Run is one handler's work on one event.
type Run struct {
	ID      int64 `json:"-"`
	EventID int64 `json:"-"`
	Lane
	Status Status `json:"status"`
	// Tries counts those that have failed, and Cuts the nodes in a row that ended while they had the run.
	Tries  int  `json:"failed_tries,omitempty"`
	Cuts   int  `json:"-"`
	Queued Time `json:"-"`
	Due    Time `json:"-"`
	// Started is when it was last claimed, or 0.
	Started  Time   `json:"started,omitempty"`
	Finished Time   `json:"finished,omitempty"`
	Error    string `json:"error,omitempty"`
	Result   JSON   `json:"result,omitempty"`
	// WaitsFor is set while another run has reserved a state key that this one writes.
	WaitsFor *Reservation `json:"waits_for,omitempty"`
	// Effects are its sends and emits.
	Effects JSON `json:"-"`
	// Segment counts the waits at which it has committed. From the first, Code is the hash of the Program that it is on.
	Segment int    `json:"-"`
	Code    string `json:"-"`

	// leader is the first run of its batch, or else the run itself.
	leader int64
}

// Emit is an event that a run adds. With no Type, it only drops the pending event that has the Key.
type Emit = RoutedEvent

// Commit is all that a run has done.
type Commit struct {
	// Claim is nil for work outside any event, such as a plugin's tool. Its commit is durable.
	Claim *Claim
	// Status is Done, Failed, or with Sleep, Sleeping.
	Status          Status
	Sleep           *Sleep
	Tries           int
	Error           string
	Result, Effects JSON
	// SavedReads is set if the run has recorded the state that it read.
	SavedReads bool

	State    StateChange
	Emits    []Emit
	Messages []OutboxMessage
	Arrivals []Arrival

	// FailureNotice counts a failure towards the handler's Streak, and is sent only if it begins one.
	FailureNotice *OutboxMessage
	// RecoveryNotice writes the message, if it is worth one, for a success that ends a Streak. It must not use the store.
	RecoveryNotice func(Streak) (notice OutboxMessage, worthIt bool)

	// KeepLane claims what is next in the lane, with a window of Batch, if that is due.
	KeepLane bool
	Batch    time.Duration
	// ReadAhead names keys in State.Space to read for that claim.
	ReadAhead []string
	// CanWait lets the commit wait a moment to be grouped with others.
	CanWait bool
}

// CommitRun ends a claim's runs, and applies their state, events and messages. It returns the lane's next claim, or
// nil if it has released the lane. It refuses with ErrLost or a *Conflict, and the claim then stands.
func (s *Store) CommitRun(ctx context.Context, c Commit, now Time) (next *Claim, err error) {
	change := func(tx *tx) {
		failing := c.Claim != nil && tx.checkClaim(c.Claim)
		tx.applyState(c.State, now)
		for _, message := range c.Messages { // ahead of the run's questions
			tx.addOutboxMessage(message)
		}
		if c.Sleep != nil { // ahead of its emits, which it may wait for
			tx.putToSleep(&c, now)
		} else if c.Claim != nil {
			tx.finishRuns(&c, now)
		}
		for i := range c.Emits {
			tx.emit(&c.Emits[i], now)
		}
		for _, arrival := range c.Arrivals {
			tx.addArrival(arrival)
		}
		if c.Claim == nil {
			return
		}
		tx.trackStreak(&c, failing, now)
		if c.KeepLane {
			next = tx.claimFront(c.Claim.Lane, c.Claim.Node, c.Batch, now)
		} else {
			tx.releaseLane(c.Claim.Lane)
		}
		if next != nil {
			next.State = tx.readAhead(c.State, c.ReadAhead)
		}
	}
	if err := s.submit(ctx, &operation{change: change, durable: c.Claim == nil, canWait: c.CanWait}); err != nil {
		return nil, err
	}
	return next, nil
}

func (tx *tx) finishRuns(c *Commit, now Time) {
	if IsTaskHandler(c.Claim.Handler) {
		tx.deleteTask(c.Claim.Run())
		return
	}
	effects := c.Effects
	result, bodies := tx.pack(c.Result, minRunBody)
	for i := range c.Claim.Work {
		tx.useBodies(runOwner, c.Claim.Work[i].Run.ID, bodies)
		tx.exec("UPDATE runs SET status = ?, tries = ?, finished = ?, error = ?, result = ?, effects = coalesce(?, effects) WHERE id = ?",
			string(c.Status), int64(c.Tries), int64(now), c.Error, result, nullable(string(effects)), c.Claim.Work[i].Run.ID)
		effects = "" // a batch's are with its first run
	}
	run := c.Claim.Run()
	tx.releaseKeys(run)
	if c.SavedReads && c.Status == Done { // nothing will repeat it
		tx.forgetReads(run)
	}
	if c.Claim.Work[0].Run.Segment == 0 {
		return
	}
	tx.withdrawWaits(run)
	if c.Status == Done {
		for i := range c.Claim.Work {
			tx.exec("UPDATE runs SET code = '' WHERE id = ?", c.Claim.Work[i].Run.ID)
		}
		tx.exec("DELETE FROM records WHERE run = ? AND key >= 'segment-' AND key < 'segment.'", run)
	}
}

func (tx *tx) emit(event *Emit, now Time) {
	if event.Key != "" {
		reason := "replaced by a newer event with its key"
		if event.Type == "" {
			reason = "cancelled"
		}
		if id := tx.number("SELECT id FROM events WHERE key = ? ORDER BY id DESC LIMIT 1", event.Key); id != 0 {
			tx.cancelEvent(id, reason, now)
		}
	}
	if event.Type != "" {
		tx.addEvent(event, now)
	}
}

// Postponement leaves a claim's runs at the front of their lane, to be repeated.
type Postponement struct {
	Claim *Claim
	// Status is Pending or Waiting.
	Status Status
	Tries  int
	Error  string
	// Due is when to repeat them at the latest. The outcome of the Approval, or the reservation of the StateKey
	// for them, makes them due at once.
	Due      Time
	Approval int64
	StateKey *StateKey
	// Redo has the repeat make again the failed calls that are Retriable.
	Redo bool
}

// PostponeRun ends a claim and releases its lane, or refuses with ErrLost. A run that has acted keeps its reservations.
func (s *Store) PostponeRun(ctx context.Context, p Postponement, now Time) error {
	return s.write(ctx, func(tx *tx) {
		tx.checkClaim(p.Claim)
		if p.Approval != 0 && tx.exists("SELECT 1 FROM approvals WHERE id = ? AND status IN ('denied', 'ran')", p.Approval) {
			p.Due = now
		}
		for _, work := range p.Claim.Work {
			tx.exec("UPDATE runs SET status = ?, tries = ?, cuts = 0, due = ?, error = ? WHERE id = ? AND finished IS NULL",
				p.Status, p.Tries, p.Due, p.Error, work.Run.ID)
		}
		run := p.Claim.Run()
		if p.Redo {
			tx.resetCalls(run, "retriable")
		}
		acted := tx.hasActed(run)
		if !acted {
			tx.forgetReads(run)
		}
		switch {
		case p.StateKey != nil:
			tx.joinLine(run, *p.StateKey)
		case acted:
			tx.exec("DELETE FROM state_waits WHERE run = ?", run)
		default:
			tx.releaseKeys(run)
		}
		tx.releaseLane(p.Claim.Lane)
	})
}

// wakeRun makes a waiting run due.
func (tx *tx) wakeRun(id int64) {
	// Its time of arrival is in the past, and gives it its old place among the lanes that are due.
	for _, lane := range all(tx, (*Lane).columns, "UPDATE runs SET due = queued WHERE id = ? AND status = 'waiting' RETURNING handler, lane", id) {
		tx.settleLane(lane)
	}
}

// WakeWaitingRuns makes due every run that waits, but for those in line for a state key.
func (s *Store) WakeWaitingRuns(ctx context.Context, now Time) error {
	return s.write(ctx, func(tx *tx) {
		for _, id := range all(tx, single[int64], `SELECT id FROM runs WHERE status = 'waiting' AND id NOT IN (SELECT run FROM state_waits) AND id IN (
			SELECT (SELECT min(id) FROM runs r WHERE r.handler = l.handler AND r.lane = l.lane AND finished IS NULL) FROM lanes l WHERE due > ?)`, now) {
			tx.wakeRun(id)
		}
	})
}

// CorrectDueTimes makes due what was queued or postponed at a time that has not come, since the clock was set back.
func (s *Store) CorrectDueTimes(ctx context.Context, now Time) error {
	return s.write(ctx, func(tx *tx) {
		if !tx.exists("SELECT 1 FROM events WHERE time > ?1 UNION ALL SELECT 1 FROM lanes WHERE due > ?1", now) {
			return
		}
		tx.exec("UPDATE unrouted SET due = ?1 WHERE due > ?1 AND due = (SELECT time FROM events WHERE id = event)", now)
		tx.exec(`UPDATE runs INDEXED BY runs_unfinished SET queued = ?1, due = ?1 WHERE finished IS NULL AND (queued > ?1 OR started > ?1)`, now)
		for _, lane := range all(tx, (*Lane).columns, "SELECT handler, lane FROM lanes WHERE due > ?", now) {
			tx.settleLane(lane)
		}
	})
}

// StoppedRuns returns those of the runs that are no longer running.
func (s *Store) StoppedRuns(ctx context.Context, ids []int64) (stopped []int64, err error) {
	err = s.view(ctx, func(tx *tx) {
		for _, id := range ids {
			if tx.runStatus(id) != Running {
				stopped = append(stopped, id)
			}
		}
	})
	return stopped, err
}

// runStatus is "" if there is no such run.
func (tx *tx) runStatus(id int64) Status {
	status, _ := first(tx, single[string], "SELECT status FROM runs WHERE id = ?", id)
	return Status(status)
}

// runs returns an event's runs.
func (tx *tx) runs(event int64) []Run { return tx.runsWhere("event = ?", event) }

// runsWithBatches adds the others of any batch that one of them has started in, which share its records.
func (tx *tx) runsWithBatches(event int64) []Run {
	return tx.runsWhere("event = ?1 OR batch IN (SELECT batch FROM runs WHERE event = ?1)", event)
}

func (tx *tx) runsWhere(condition string, event int64) []Run {
	runs := all(tx, func(r *Run) []any {
		return []any{&r.ID, &r.EventID, &r.Handler, &r.Key, &r.Status, &r.Tries, &r.Queued, &r.Due, &r.Started, &r.Finished, &r.Error, &r.Result, &r.Effects, &r.leader, &r.Segment}
	}, `SELECT id, event, handler, lane, status, tries, queued, due, started, coalesce(finished, 0), error, result, effects, coalesce(batch, id), segment
		FROM runs WHERE `+condition+" ORDER BY id", event)
	for i := range runs {
		tx.unpack(&runs[i].Result)
	}
	return runs
}
