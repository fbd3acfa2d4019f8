package store

import "context"

// AddEventUnsynced is AddEvent without the sync. Nothing may be acknowledged before SyncedOutcome has returned.
func (s *Store) AddEventUnsynced(ctx context.Context, event RoutedEvent) (id int64, duplicate bool, err error) {
	return s.addOutsideEvent(ctx, event, s.write)
}

// StatusOfRun returns that of a handler's run on an event, or "" if there is none.
func (s *Store) StatusOfRun(ctx context.Context, event int64, handler string) (Status, error) {
	return query(ctx, s, func(tx *tx) Status {
		status, _ := first(tx, single[string], "SELECT status"+ofHandler, event, handler)
		return Status(status)
	})
}

// SyncedOutcome returns the Status, Result and Effects of that run, once they and the event would survive a power cut.
func (s *Store) SyncedOutcome(ctx context.Context, event int64, handler string) (run Run, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		run, _ = first(tx, func(r *Run) []any { return []any{(*string)(&r.Status), (*string)(&r.Result), (*string)(&r.Effects)} },
			"SELECT status, result, effects"+ofHandler, event, handler)
		tx.unpack(&run.Result)
	})
	if err != nil && ctx.Err() == nil {
		s.health.refused.Store(1)
	}
	return run, err
}

const ofHandler = " FROM runs WHERE event = ? AND handler = ? ORDER BY id DESC LIMIT 1"
