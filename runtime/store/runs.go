package store

import "slices"

// Status is how far a run, or an event with all its runs, has come.
type Status string

// The statuses.
const (
	Pending Status = "pending"
	Running Status = "running"
	Waiting Status = "waiting"
	Done    Status = "done"
	Failed  Status = "failed"
	Dropped Status = "dropped"
)

// Statuses lists them by precedence: an event has the first that any of its runs has.
var Statuses = []Status{Running, Waiting, Pending, Failed, Done, Dropped}

// Finished reports whether nothing more will happen by itself.
func (s Status) Finished() bool { return s == Done || s == Failed || s == Dropped }

// Lane is a handler and a key. Its runs go one at a time, in the order of their ids.
type Lane struct {
	Handler string `json:"handler"`
	Key     string `json:"key,omitempty"`
}

// Run is one handler's work on one event.
type Run struct {
	ID      int64 `json:"-"`
	EventID int64 `json:"-"`
	Lane
	Status Status `json:"status"`
	// Tries counts those that have failed.
	Tries  int  `json:"failed_tries,omitempty"`
	Queued Time `json:"-"`
	Due    Time `json:"-"`
	// Started is 0 until the run has lasted long enough, or called anything, to be marked as running.
	Started  Time   `json:"started,omitempty"`
	Finished Time   `json:"finished,omitempty"`
	Error    string `json:"error,omitempty"`
	Result   JSON   `json:"result,omitempty"`
	// Effects are its sends and emits.
	Effects JSON `json:"-"`
}

// Work is an unfinished run with its event.
type Work struct {
	Run   Run
	Event Event
}

// AddRun puts a pending run at the end of its lane.
func (tx *Tx) AddRun(event int64, lane Lane, now, due Time) {
	tx.exec("INSERT INTO runs (event, handler, lane, status, queued, due) VALUES (?, ?, ?, 'pending', ?, ?)",
		event, lane.Handler, lane.Key, int64(now), int64(due))
	tx.exec("INSERT OR IGNORE INTO lanes VALUES (?, ?, ?)", lane.Handler, lane.Key, int64(due))
}

// CloseEvent finishes an event that no handler will see.
func (tx *Tx) CloseEvent(event int64, status Status, reason string, now Time) {
	tx.exec("INSERT INTO runs (event, handler, lane, status, queued, due, finished, error) VALUES (?1, '', '', ?2, ?3, ?3, ?3, ?4)",
		event, status, now, reason)
}

// MoveRun gives a run to another lane. It keeps its id, and so its place in the order of arrival.
func (tx *Tx) MoveRun(run Run, lane Lane, due Time) {
	tx.exec("UPDATE runs SET handler = ?, lane = ?, due = ?, tries = 0, error = '', status = iif(status = 'running', status, 'pending') WHERE id = ?",
		lane.Handler, lane.Key, due, run.ID)
	tx.SettleLane(lane)
	tx.SettleLane(run.Lane)
}

// DeleteRun forgets a run whose handler is gone, when its event has others.
func (tx *Tx) DeleteRun(run Run) {
	tx.exec("DELETE FROM runs WHERE id = ?", run.ID)
	tx.exec("DELETE FROM records WHERE run = ?", run.ID)
	tx.SettleLane(run.Lane)
}

// StartRuns marks an unfinished run, or those of a batch, as running.
func (tx *Tx) StartRuns(ids []int64, tries int, now Time) {
	var batch any
	if len(ids) > 1 {
		batch = ids[0]
	}
	for _, id := range ids {
		tx.exec("UPDATE runs SET status = 'running', tries = ?, started = ?, batch = ? WHERE id = ? AND finished IS NULL", tries, now, batch, id)
	}
}

// withBatches returns an event's runs, and the others of any batch that one has started in. Apart, those would not
// know of the calls that the batch has made.
func (tx *Tx) withBatches(event int64) []Run {
	return tx.runsWhere("event = ?1 OR batch IN (SELECT batch FROM runs WHERE event = ?1)", event)
}

// PostponeRun stores the Status, Tries, Due and Error of a run that will be repeated, unless it has been dropped.
func (tx *Tx) PostponeRun(run Run) {
	tx.exec("UPDATE runs SET status = ?, tries = ?, due = ?, error = ? WHERE id = ? AND finished IS NULL",
		run.Status, run.Tries, run.Due, run.Error, run.ID)
}

// FinishRun stores how a run ended. Its lane is left for SettleLane.
func (tx *Tx) FinishRun(run *Run) {
	tx.exec("UPDATE runs SET status = ?, tries = ?, finished = ?, error = ?, result = ?, effects = ? WHERE id = ?",
		string(run.Status), int64(run.Tries), int64(run.Finished), run.Error, string(run.Result), string(run.Effects), run.ID)
}

// Runs returns an event's runs.
func (tx *Tx) Runs(event int64) []Run { return tx.runsWhere("event = ?", event) }

func (tx *Tx) runsWhere(condition string, event int64) []Run {
	return all(tx, func(r *Run) []any {
		return []any{&r.ID, &r.EventID, &r.Handler, &r.Key, &r.Status, &r.Tries, &r.Queued, &r.Due, &r.Started, &r.Finished, &r.Error, &r.Result, &r.Effects}
	}, `SELECT id, event, handler, lane, status, tries, queued, due, started, ifnull(finished, 0), error, result, effects
		FROM runs WHERE `+condition+" ORDER BY id", event)
}

// RunStatus returns a run's status, or "" if there is no such run.
func (tx *Tx) RunStatus(id int64) Status {
	status, _ := first(tx, single[Status], "SELECT status FROM runs WHERE id = ?", id)
	return status
}

// DropEvent ends an event's runs that have one of the statuses, or the event itself if it is unrouted.
// It reports whether there was anything to drop.
func (tx *Tx) DropEvent(event int64, reason string, now Time, statuses ...Status) (dropped bool) {
	if rows, _ := tx.exec("DELETE FROM unrouted WHERE event = ?", event); rows > 0 {
		tx.CloseEvent(event, Dropped, reason, now)
		return true
	}
	for _, run := range tx.withBatches(event) {
		if slices.Contains(statuses, run.Status) {
			run.Status, run.Error, run.Finished, dropped = Dropped, reason, now, true
			tx.FinishRun(&run)
			tx.SettleLane(run.Lane)
			if run.Started != 0 {
				tx.withdrawRequests(run.ID)
			}
		}
	}
	return dropped
}

// RetryEvent makes an event's failed, waiting and dropped runs pending, and reports whether it had any.
// They keep the records of the calls that succeeded or await approval, and of turns, which resume.
func (tx *Tx) RetryEvent(event int64, now Time) (retried bool) {
	for _, run := range tx.withBatches(event) {
		switch {
		case run.Status != Failed && run.Status != Waiting && run.Status != Dropped:
			continue
		case run.Handler == "":
			tx.DeleteRun(run)
			tx.LeaveUnrouted(event, now)
		default:
			tx.exec("UPDATE runs SET status = 'pending', tries = 0, due = ?, finished = NULL, error = '' WHERE id = ?", now, run.ID)
			tx.exec(`DELETE FROM records WHERE run = ? AND kind NOT IN ('turn', 'memo') AND (finished = 0 OR error != '')
				AND NOT EXISTS (SELECT 1 FROM approvals WHERE id = approval AND status != 'denied')`, run.ID)
			tx.SettleLane(run.Lane)
		}
		retried = true
	}
	return retried
}

// WakeRun makes a waiting run due now.
func (tx *Tx) WakeRun(id int64, now Time) {
	tx.wake(all(tx, (*Lane).columns, "UPDATE runs SET due = ? WHERE id = ? AND status = 'waiting' RETURNING handler, lane", now, id))
}

// WakeAllRuns makes every waiting run due now.
func (tx *Tx) WakeAllRuns(now Time) {
	tx.wake(all(tx, (*Lane).columns, `UPDATE runs SET due = ?1 WHERE status = 'waiting' AND id IN (
		SELECT (SELECT min(id) FROM runs r WHERE r.handler = l.handler AND r.lane = l.lane AND finished IS NULL)
		FROM lanes l WHERE due > ?1) RETURNING handler, lane`, now))
}

func (tx *Tx) wake(lanes []Lane) {
	for _, lane := range lanes {
		tx.SettleLane(lane)
	}
}
