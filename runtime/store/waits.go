package store

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// The kinds of wait, named as the host API has them.
const (
	SleepWait    = "sleep"
	EventWait    = "waitFor"
	QuestionWait = "ask"
)

// Never is the Due of a wait with no timeout.
const Never = Time(math.MaxInt64)

// Wait is one call of sleep, waitFor or ask.
type Wait struct {
	ID int64 `json:"id"`
	// Number tells it from the run's others, in every repeat.
	Number  int    `json:"-"`
	Kind    string `json:"kind"`
	Args    JSON   `json:"args"`
	Started Time   `json:"started"`
	// Due is when it ends by itself. A stored wait that never does has 0.
	Due Time `json:"due,omitempty"`
	// Ended is when its outcome came: the Event, the Answer, or with neither its Due.
	Ended  Time    `json:"ended,omitempty"`
	Event  int64   `json:"event,omitempty"`
	Answer *string `json:"answer,omitempty"`
	// Withdrawn is set if the run stopped waiting before it had the outcome.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Segment is the one of the run that its outcome began, or 0.
	Segment int `json:"-"`
}

const waitColumns = "w.id, w.number, w.kind, w.args, w.started, CASE WHEN w.due < 9e18 THEN w.due ELSE 0 END, w.ended, w.event, w.answer, w.withdrawn, w.segment"

func (w *Wait) columns() []any {
	return []any{&w.ID, &w.Number, &w.Kind, (*string)(&w.Args), (*int64)(&w.Started), (*int64)(&w.Due), (*int64)(&w.Ended), &w.Event, &w.Answer, &w.Withdrawn, &w.Segment}
}

// NewWait is a wait that a run is about to sleep on, with what ends it before its Due.
type NewWait struct {
	Wait
	// Filter is set for an EventWait.
	Filter Filter
	// Question is set for a QuestionWait, and writes the message that asks it. It must not use the store.
	Question func(id int64) OutboxMessage
}

// Sleep is the part of a Commit with which a run begins to wait.
type Sleep struct {
	// Segment is the one that the run will wake into.
	Segment int
	// Waits are all that it waits for. Any other that it had is withdrawn.
	Waits []NewWait
	// Records have what the ending segment has read.
	Records []Record
	// Unused are calls that only an earlier attempt at the segment made. Those that act are carried into the next
	// segment, where they still cannot be made twice. The others go, or a call after the wait would get their answers.
	Unused  []Record
	Program Program
	// ReadCode returns the program's code, if the store lacks it.
	ReadCode func() ([]byte, error)
}

// Asks reports whether any of the waits is a question. A nil Sleep has none.
func (s *Sleep) Asks() bool {
	return s != nil && slices.ContainsFunc(s.Waits, func(wait NewWait) bool { return wait.Kind == QuestionWait })
}

// putToSleep takes a claim's runs out of their lane. If a wait is over already, they are put back at once.
func (tx *tx) putToSleep(c *Commit, now Time) {
	run, sleep := c.Claim.Run(), c.Sleep
	if c.Claim.Work[0].Run.Code == "" {
		tx.addProgram(sleep.Program, sleep.ReadCode)
	}
	effects := c.Effects
	for i := range c.Claim.Work {
		tx.exec("UPDATE runs SET status = 'sleeping', finished = 0, tries = 0, cuts = 0, error = '', segment = ?, code = ?, effects = ? WHERE id = ?",
			int64(sleep.Segment), sleep.Program.Hash, string(effects), c.Claim.Work[i].Run.ID)
		effects = ""
	}
	tx.releaseKeys(run)
	if c.SavedReads {
		tx.forgetReads(run)
	}
	tx.saveRecords(run, sleep.Records)
	for _, call := range sleep.Unused {
		if call.Acts || call.Asked {
			tx.exec("UPDATE records SET segment = ? WHERE run = ? AND key = ?", sleep.Segment, run, call.Key)
			continue
		}
		tx.exec("DELETE FROM records WHERE run = ? AND key = ?", run, call.Key)
		tx.deleteSession(tx.number("SELECT id FROM sessions WHERE name = ?", RunSessionPrefix(run)+call.Key))
	}

	var known []Wait
	if c.Claim.Work[0].Run.Segment > 0 {
		known = all(tx, (*Wait).columns, "SELECT "+waitColumns+" FROM waits w WHERE run = ? AND segment = 0", run)
	}
	for _, old := range known {
		if !old.Withdrawn && !slices.ContainsFunc(sleep.Waits, func(w NewWait) bool { return w.Number == old.Number }) {
			tx.withdrawWait(old)
		}
	}
	mayWake := len(known) > 0
	for _, wait := range sleep.Waits {
		if at := slices.IndexFunc(known, func(old Wait) bool { return old.Number == wait.Number }); at >= 0 {
			tx.keepWaiting(run, known[at], wait, now)
			continue
		}
		wait.ID = tx.insert("INSERT INTO waits (run, number, kind, args, started, due) VALUES (?, ?, ?, ?, ?, ?)",
			run, int64(wait.Number), wait.Kind, string(wait.Args), int64(now), int64(wait.Due))
		mayWake = tx.listen(run, wait, now) || wait.Due <= now || mayWake
	}
	if mayWake {
		tx.wakeIfReady(run, tx.settledUntil(now), now)
	}
}

// keepWaiting is for a wait that the run had before. One that was withdrawn comes back, with its old Due.
func (tx *tx) keepWaiting(run int64, old Wait, wait NewWait, now Time) {
	wait.ID = old.ID
	if old.Withdrawn {
		tx.exec("UPDATE waits SET withdrawn = FALSE, open = (ended = 0) WHERE id = ?", old.ID)
	}
	// An open one looks again too: a withdrawn wait may have left it an event.
	if old.Ended == 0 && old.Answer == nil && (old.Withdrawn || old.Kind == EventWait) {
		tx.listen(run, wait, now)
	}
}

// listen sets up whatever can end an open wait, and reports whether something has already.
func (tx *tx) listen(run int64, wait NewWait, now Time) (ended bool) {
	switch wait.Kind {
	case EventWait:
		return tx.listenForEvent(run, wait.ID, wait.Filter)
	case QuestionWait:
		message := wait.Question(wait.ID)
		message.Time, message.Run, message.Question = now, run, wait.ID
		tx.addOutboxMessage(message)
	}
	return false
}

// stopListening undoes listen. A question that has not begun to go out never does.
func (tx *tx) stopListening(wait Wait) {
	switch wait.Kind {
	case EventWait:
		tx.exec("DELETE FROM wait_keys WHERE wait = ?", wait.ID)
	case QuestionWait:
		tx.exec("DELETE FROM outbox WHERE run = (SELECT run FROM waits WHERE id = ?1) AND run != 0 AND question = ?1 AND sent IS NULL AND progress = 0", wait.ID)
	}
}

// withdrawWait leaves the wait's event, if it had one, to the run's other waits.
func (tx *tx) withdrawWait(wait Wait) {
	tx.exec("UPDATE waits SET open = FALSE, withdrawn = TRUE, ended = CASE WHEN event = 0 THEN ended ELSE 0 END, event = 0 WHERE id = ?", wait.ID)
	tx.stopListening(wait)
}

// withdrawWaits is for a run that has ended.
func (tx *tx) withdrawWaits(run int64) {
	for _, wait := range all(tx, (*Wait).columns, "SELECT "+waitColumns+" FROM waits w WHERE run = ? AND segment = 0 AND NOT withdrawn", run) {
		tx.withdrawWait(wait)
	}
}

// endWait gives an open wait the outcome that it has been filled in with.
func (tx *tx) endWait(wait Wait) {
	tx.exec("UPDATE waits SET open = FALSE, ended = ?, event = ?, answer = ? WHERE id = ?", int64(wait.Ended), wait.Event, wait.Answer, wait.ID)
	tx.stopListening(wait)
}

// wakeIfReady puts a sleeping run back in its lane if any of its waits had ended by a moment, and chooses the one that
// ended first. That choice is stored, so a race has the same winner in every repeat.
func (tx *tx) wakeIfReady(run int64, moment, now Time) {
	type candidate struct {
		id, event, segment, batch int64
		kind                      string
		open                      bool
		at                        Time
		Lane
	}
	ready := all(tx, func(c *candidate) []any {
		return []any{&c.id, &c.kind, &c.event, &c.open, (*int64)(&c.at), &c.Handler, &c.Key, &c.segment, &c.batch}
	}, `SELECT w.id, w.kind, w.event, w.open, CASE WHEN w.open THEN w.due ELSE w.ended END, r.handler, r.lane, r.segment, coalesce(r.batch, 0)
		FROM runs r JOIN waits w ON w.run = r.id
		WHERE r.id = ? AND r.finished = 0 AND w.segment = 0 AND NOT w.withdrawn AND (NOT w.open OR w.due <= ?)`, run, int64(moment))
	if len(ready) == 0 {
		return
	}
	winner := slices.MinFunc(ready, func(a, b candidate) int {
		// At the same moment an event goes before a timeout, and an earlier event before a later.
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(cmp.Or(a.event, math.MaxInt64), cmp.Or(b.event, math.MaxInt64)), cmp.Compare(a.id, b.id))
	})
	if winner.open {
		tx.endWait(Wait{ID: winner.id, Kind: winner.kind, Ended: winner.at})
	}
	tx.exec("UPDATE waits SET segment = ? WHERE id = ?", winner.segment, winner.id)
	const wake = "UPDATE runs SET status = 'pending', finished = NULL, due = ? WHERE "
	if winner.batch == 0 {
		tx.exec(wake+"id = ?", int64(now), run)
	} else {
		tx.exec(wake+"batch = ?", int64(now), run)
	}
	tx.settleLane(winner.Lane)
}

// settledUntil is the time up to which waits may time out. An event that has yet to be routed may have come before that.
func (tx *tx) settledUntil(now Time) Time {
	if unrouted := Time(tx.number("SELECT min(due) FROM unrouted")); unrouted != 0 {
		return min(now, unrouted-1)
	}
	return now
}

// EndDueWaits ends a page of the waits whose time has come, wakes their runs, and reports whether there were any.
func (s *Store) EndDueWaits(ctx context.Context, now Time) (ended bool, err error) {
	type dueWait struct {
		Wait
		run int64
	}
	err = s.write(ctx, func(tx *tx) {
		due := all(tx, func(w *dueWait) []any { return append(w.columns(), &w.run) },
			"SELECT "+waitColumns+", run FROM waits w WHERE open AND due <= ? ORDER BY due LIMIT ?", tx.settledUntil(now), pageRows)
		for _, wait := range due {
			wait.Ended = wait.Due
			tx.endWait(wait.Wait)
			tx.wakeIfReady(wait.run, wait.Due, now)
		}
		ended = len(due) > 0
	})
	return ended, err
}

// Outcome is a wait that has begun a segment of its run.
type Outcome struct {
	Wait
	// Taken is its Event, unless there is none or that has been deleted.
	Taken *Event
}

// outcomes returns a run's in order.
func (tx *tx) outcomes(run int64) []Outcome {
	outcomes := all(tx, func(o *Outcome) []any { return o.columns() }, "SELECT "+waitColumns+" FROM waits w WHERE run = ? AND segment != 0", run)
	slices.SortFunc(outcomes, func(a, b Outcome) int { return a.Segment - b.Segment })
	for i, outcome := range outcomes {
		if outcome.Event == 0 {
			continue
		}
		if event, found := tx.findEvent(outcome.Event); found {
			outcomes[i].Taken = &event
		}
	}
	return outcomes
}

// Waits returns a run's waits, in the order that they began.
func (s *Store) Waits(ctx context.Context, run int64) ([]Wait, error) {
	return query(ctx, s, func(tx *tx) []Wait {
		return all(tx, (*Wait).columns, "SELECT "+waitColumns+" FROM waits w WHERE run = ? ORDER BY id", run)
	})
}

// OpenWait is a wait with whose it is.
type OpenWait struct {
	Wait
	// Cause is the run's event.
	Cause   int64  `json:"cause"`
	Handler string `json:"handler"`
}

// OpenWaits returns the limit waits that are due first.
func (s *Store) OpenWaits(ctx context.Context, limit int) ([]OpenWait, error) {
	return query(ctx, s, func(tx *tx) []OpenWait {
		return all(tx, func(w *OpenWait) []any { return append(w.columns(), &w.Cause, &w.Handler) },
			"SELECT "+waitColumns+", r.event, r.handler FROM waits w JOIN runs r ON r.id = w.run WHERE w.open ORDER BY w.due LIMIT ?", limit)
	})
}

func (tx *tx) deleteWaits(run int64) {
	if tx.exists("SELECT 1 FROM waits WHERE run = ?", run) {
		tx.withdrawWaits(run)
		tx.exec("DELETE FROM waits WHERE run = ?", run)
	}
}
