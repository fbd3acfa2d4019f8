package store

import (
	"context"
	"slices"
)

// UnclaimedWork returns a page of a handler's unfinished runs in lanes that nobody has leased, in order of arrival.
// It leaves out those that have slept, which stay with their handler. after skips what an earlier page had.
func (s *Store) UnclaimedWork(ctx context.Context, handler string, after int64) (page []Work, err error) {
	err = s.view(ctx, func(tx *tx) {
		if after == 0 {
			after = tx.number("SELECT min(id) FROM runs INDEXED BY runs_unfinished WHERE handler = ? AND finished IS NULL AND segment = 0", handler) - 1
		}
		if after < 0 { // there is none, and the search below would go through every run that is stored
			return
		}
		work, size := Work{}, 0
		tx.each("SELECT "+workColumns+` FROM runs r NOT INDEXED JOIN events e ON e.id = r.event WHERE r.id > ? AND r.handler = ? AND r.finished IS NULL AND r.segment = 0
			AND EXISTS (SELECT 1 FROM lanes WHERE handler = r.handler AND lane = r.lane AND node IS NULL) ORDER BY r.id`,
			[]any{after, handler}, work.columns(), func() bool {
				tx.unpack(&work.Event.Data)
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
// its records and its place in the order of arrival. An event that nobody takes is dropped.
func (s *Store) MoveRuns(ctx context.Context, moves []Move, now Time) error {
	return s.write(ctx, func(tx *tx) {
		for _, move := range moves {
			tx.moveRun(move, now)
		}
	})
}

// moveRun moves all the event's runs whose handlers are gone, pairing them in order with the handlers that are new.
func (tx *tx) moveRun(move Move, now Time) {
	runs := tx.runs(move.Event)
	gone := slices.DeleteFunc(slices.Clone(runs), func(run Run) bool {
		return slices.ContainsFunc(move.Routes, func(route Route) bool { return route.Handler == run.Handler })
	})
	unfinished := slices.DeleteFunc(slices.Clone(gone), func(run Run) bool { return run.Status.Finished() || run.Segment > 0 })
	if !slices.ContainsFunc(unfinished, func(run Run) bool { return run.ID == move.Run }) {
		return // it was dropped or moved, or another edit has given its handler back
	}
	if slices.ContainsFunc(unfinished, func(run Run) bool { return run.ID != move.Run && run.Status == Running }) {
		return // what that one does is not known yet
	}
	slept := slices.ContainsFunc(gone, func(run Run) bool { return run.Segment > 0 })
	acted := slices.DeleteFunc(gone, func(run Run) bool { return run.Started == 0 || !tx.hasActed(run.leader) })
	for _, route := range move.Routes {
		if slices.ContainsFunc(runs, func(run Run) bool { return run.Handler == route.Handler }) {
			continue
		}
		var heir Run
		switch {
		case len(unfinished) > 0:
			heir, unfinished = unfinished[0], unfinished[1:]
			tx.exec("UPDATE runs SET handler = ?, lane = ?, due = ?, tries = 0, error = '', status = 'pending' WHERE id = ?", route.Handler, route.Key, route.Due, heir.ID)
			tx.settleLane(route.Lane)
			tx.settleLane(heir.Lane)
		case slept: // this may be that run's handler under another name
			continue
		default:
			heir.ID = tx.addRun(move.Event, route, now)
		}
		// A new handler may be any of the old ones under another name, so it must know what each has done.
		for _, run := range acted {
			if run.ID != heir.ID {
				tx.copyRecords(run.leader, heir.ID, now)
			}
		}
	}
	for _, run := range unfinished {
		if len(move.Routes) > 0 && !tx.hasActed(run.ID) {
			tx.deleteRun(run)
		} else {
			tx.dropRun(run, "its handler was removed", now)
		}
	}
}
