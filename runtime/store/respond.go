package store

import "context"

// AddEventUnsynced is AddEvent without the sync. Nothing may be acknowledged before SyncedOutcome has returned.
func (s *Store) AddEventUnsynced(ctx context.Context, event RoutedEvent) (id int64, duplicate bool, err error) {
	return s.addOutsideEvent(ctx, event, s.write)
}

// RunIsActive reports whether a handler's run on an event is running or has only to get its turn: in its lane, in the
// line for a state key, or for the outcome of an approval. One that has slept is not active.
func (s *Store) RunIsActive(ctx context.Context, event int64, handler string) (bool, error) {
	return query(ctx, s, func(tx *tx) bool {
		return tx.exists(`SELECT 1 FROM runs WHERE event = ? AND handler = ? AND segment = 0 AND (status IN ('pending', 'running')
			OR status = 'waiting' AND (due = queued OR id IN (SELECT run FROM state_waits)))`, event, handler)
	})
}

// SyncedOutcome returns the Status, Result and Effects of that run, once they and the event would survive a power cut.
func (s *Store) SyncedOutcome(ctx context.Context, event int64, handler string) (run Run, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		run, _ = first(tx, func(r *Run) []any { return []any{(*string)(&r.Status), (*string)(&r.Result), (*string)(&r.Effects)} },
			"SELECT status, result, effects FROM runs WHERE event = ? AND handler = ? ORDER BY id DESC LIMIT 1", event, handler)
		tx.unpack(&run.Result)
	})
	if err != nil && ctx.Err() == nil {
		s.health.refused.Store(1)
	}
	return run, err
}
