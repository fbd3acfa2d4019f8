package store

import (
	"context"
	"fmt"
	"slices"
)

// DropEvent durably gives up an event's runs that are not done.
func (s *Store) DropEvent(ctx context.Context, id int64, reason string, now Time) error {
	return s.changeEvent(ctx, id, "dropped", func(tx *tx) bool { return tx.dropEvent(id, reason, now, Pending, Running, Waiting, Failed) })
}

// RetryEvent durably makes an event's failed, waiting and dropped runs pending. They keep their records, but for the
// calls that did not succeed. With fresh they keep none, and so make every call again.
func (s *Store) RetryEvent(ctx context.Context, id int64, fresh bool, now Time) error {
	return s.changeEvent(ctx, id, "retried", func(tx *tx) (retried bool) {
		for _, run := range tx.runsWithBatches(id) {
			if run.retriable() {
				tx.retryRun(run, fresh, now)
				retried = true
			}
		}
		return retried
	})
}

// ActsToRepeat returns the acting calls that a fresh retry of the event would forget.
func (s *Store) ActsToRepeat(ctx context.Context, id int64) (acts []Record, err error) {
	err = s.view(ctx, func(tx *tx) {
		for _, run := range tx.runsWithBatches(id) {
			if run.retriable() {
				acts = append(acts, slices.DeleteFunc(tx.records(run.ID), func(r Record) bool { return !r.Acts })...)
			}
		}
	})
	return acts, err
}

func (r Run) retriable() bool {
	return r.Status == Failed || r.Status == Waiting || r.Status == Dropped || r.Handler == ""
}

func (s *Store) changeEvent(ctx context.Context, id int64, verb string, change func(*tx) bool) error {
	return s.writeDurably(ctx, func(tx *tx) {
		if !tx.exists("SELECT 1 FROM events WHERE id = ?", id) {
			tx.refuse(fmt.Errorf("there is no event %d", id))
		}
		if !change(tx) {
			tx.refuse(fmt.Errorf("event %d is %s, so it cannot be %s", id, tx.eventStatus(id), verb))
		}
	})
}

// dropEvent ends an event's runs that have one of the statuses, or the event itself if it is unrouted.
// It reports whether there was anything to drop.
func (tx *tx) dropEvent(event int64, reason string, now Time, statuses ...Status) (dropped bool) {
	if tx.exec("DELETE FROM unrouted WHERE event = ?", event) > 0 {
		tx.dropUnrouted(event, reason, 0, now)
		return true
	}
	for _, run := range tx.runsWithBatches(event) {
		if slices.Contains(statuses, run.Status) {
			tx.exec("UPDATE runs SET status = 'dropped', error = ?, finished = ? WHERE id = ?", reason, now, run.ID)
			tx.abandon(run)
			dropped = true
		}
	}
	return dropped
}

// abandon frees all that a run holds.
func (tx *tx) abandon(run Run) {
	tx.settleLane(run.Lane)
	if run.Started != 0 {
		tx.withdrawRequests(run.ID)
		tx.releaseKeys(run.ID)
	}
}

func (tx *tx) deleteRun(run Run) {
	tx.exec("DELETE FROM runs WHERE id = ?", run.ID)
	tx.deleteRecords(run.ID)
	tx.abandon(run)
}

func (tx *tx) retryRun(run Run, fresh bool, now Time) {
	if run.Handler == "" {
		tx.deleteRun(run)
		tx.exec("INSERT INTO unrouted VALUES (?, ?)", run.EventID, now)
		return
	}
	tx.exec("UPDATE runs SET status = 'pending', tries = 0, cuts = 0, due = ?, finished = NULL, error = '' WHERE id = ?", now, run.ID)
	if fresh {
		tx.exec("UPDATE runs SET batch = NULL WHERE id = ?", run.ID)
		tx.deleteRecords(run.ID)
		tx.abandon(run)
		return
	}
	tx.forgetFailedCalls(run.ID)
	tx.settleLane(run.Lane)
}

// UnclaimedWork returns a page of a handler's unfinished runs in lanes that nobody has leased, in order of arrival.
// after skips what an earlier page had.
func (s *Store) UnclaimedWork(ctx context.Context, handler string, after int64) (page []Work, err error) {
	err = s.view(ctx, func(tx *tx) {
		if after == 0 {
			after = tx.number("SELECT min(id) FROM runs INDEXED BY runs_unfinished WHERE handler = ? AND finished IS NULL", handler) - 1
		}
		if after < 0 { // there is none, and the search below would go through every run that is stored
			return
		}
		work, size := Work{}, 0
		tx.each("SELECT "+workColumns+` FROM runs r NOT INDEXED JOIN events e ON e.id = r.event WHERE r.id > ? AND r.handler = ? AND r.finished IS NULL
			AND EXISTS (SELECT 1 FROM lanes WHERE handler = r.handler AND lane = r.lane AND node IS NULL) ORDER BY r.id`,
			[]any{after, handler}, work.columns(), func() bool {
				page, size = append(page, work), size+len(work.Event.Data)
				return len(page) < pageRows && size < pageBytes
			})
	})
	return page, err
}

// Move has the routes that a run's event has now.
type Move struct {
	Run, Event int64
	Routes     []Route
}

// MoveRuns gives runs whose handler no longer takes their event to the handlers that do. A run keeps its id, and so
// its records and its place in the order of arrival. One that nobody else takes is dropped.
func (s *Store) MoveRuns(ctx context.Context, moves []Move, now Time) error {
	return s.write(ctx, func(tx *tx) {
		for _, move := range moves {
			tx.moveRun(move, now)
		}
	})
}

func (tx *tx) moveRun(move Move, now Time) {
	runs := tx.runs(move.Event)
	index := slices.IndexFunc(runs, func(run Run) bool { return run.ID == move.Run && !run.Status.Finished() })
	if index < 0 || slices.ContainsFunc(move.Routes, func(route Route) bool { return route.Handler == runs[index].Handler }) {
		return // it was dropped, or another edit has given its handler back
	}
	run := runs[index]
	routes := slices.DeleteFunc(slices.Clone(move.Routes), func(route Route) bool {
		return slices.ContainsFunc(runs, func(other Run) bool { return other.Handler == route.Handler })
	})
	switch {
	case len(routes) > 0:
		tx.exec("UPDATE runs SET handler = ?, lane = ?, due = ?, tries = 0, error = '', status = 'pending' WHERE id = ?",
			routes[0].Handler, routes[0].Key, routes[0].Due, run.ID)
		tx.settleLane(routes[0].Lane)
		tx.settleLane(run.Lane)
		for _, route := range routes[1:] {
			// Any of them may be the old code under a new name, so each must know what that has done.
			if added := tx.addRun(move.Event, route, now); tx.hasActed(run.leader) {
				tx.copyRecords(run.leader, added, now)
			}
		}
	case len(runs) > 1:
		tx.deleteRun(run)
	default:
		tx.dropEvent(move.Event, "its handler was removed", now, Pending, Waiting, Running)
	}
}
