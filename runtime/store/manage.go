package store

import (
	"context"
	"fmt"
	"slices"
)

// DropEvent durably gives up an event's runs that are not done.
func (s *Store) DropEvent(ctx context.Context, id int64, reason string, now Time) error {
	return s.changeEvent(ctx, id, "dropped", func(tx *tx) bool { return tx.dropEvent(id, reason, now) })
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
				acts = append(acts, slices.DeleteFunc(tx.records(run.ID), func(r Record) bool { return !r.Acts && !r.Asked })...)
			}
		}
	})
	return acts, err
}

func (r Run) retriable() bool {
	return r.Status == Failed || r.Status == Waiting || r.Status == Dropped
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

// dropEvent ends an event's runs that are not done, each with its batch, and reports whether there were any.
func (tx *tx) dropEvent(event int64, reason string, now Time) (dropped bool) {
	if tx.dropIfUnrouted(event, reason, now) {
		return true
	}
	for _, run := range tx.runsWithBatches(event) {
		if run.Status != Done && run.Status != Dropped {
			tx.dropRun(run, reason, now)
			dropped = true
		}
	}
	return dropped
}

// cancelEvent ends an event's runs that are pending or waiting, and have not slept. It spares the rest of a batch, and one
// that has acted stays whole.
func (tx *tx) cancelEvent(event int64, reason string, now Time) {
	if tx.dropIfUnrouted(event, reason, now) {
		return
	}
	for _, run := range tx.runs(event) {
		inBatchThatActed := run.Started != 0 && tx.hasActed(run.leader) && tx.exists("SELECT 1 FROM runs WHERE batch = ?", run.leader)
		if (run.Status == Pending || run.Status == Waiting) && run.Segment == 0 && !inBatchThatActed {
			tx.exec("UPDATE runs SET batch = NULL WHERE id = ?", run.ID)
			tx.dropRun(run, reason, now)
		}
	}
}

func (tx *tx) dropIfUnrouted(event int64, reason string, now Time) bool {
	unrouted := tx.exec("DELETE FROM unrouted WHERE event = ?", event) > 0
	if unrouted {
		tx.endUnhandled(event, Dropped, reason, 0, now)
	}
	return unrouted
}

func (tx *tx) dropRun(run Run, reason string, now Time) {
	tx.exec("UPDATE runs SET status = 'dropped', error = ?, finished = ? WHERE id = ?", reason, now, run.ID)
	tx.abandon(run)
}

// abandon frees all that a run holds.
func (tx *tx) abandon(run Run) {
	tx.settleLane(run.Lane)
	if run.Started != 0 {
		tx.withdrawRequests(run.ID)
		tx.releaseKeys(run.ID)
		tx.withdrawWaits(run.ID)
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
	if run.Status == Failed {
		tx.keepFailure(run)
	}
	tx.exec("UPDATE runs SET status = 'pending', tries = 0, cuts = 0, due = ?, finished = NULL, error = '' WHERE id = ?", now, run.ID)
	if fresh {
		tx.exec("UPDATE runs SET batch = NULL, segment = 0, code = '', effects = '' WHERE id = ?", run.ID)
		tx.deleteRecords(run.ID)
		tx.abandon(run)
		return
	}
	tx.resetFailedCalls(run.ID)
	tx.settleLane(run.Lane)
}
