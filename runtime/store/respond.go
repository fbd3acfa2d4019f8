package store

import "context"

// RunOutcome returns the Status, Result and Effects of a handler's run on an event. The Status is "" if there is none.
func (s *Store) RunOutcome(ctx context.Context, event int64, handler string) (Run, error) {
	return query(ctx, s, func(tx *tx) Run {
		run, _ := first(tx, func(r *Run) []any { return []any{(*string)(&r.Status), (*string)(&r.Result), (*string)(&r.Effects)} },
			"SELECT status, result, effects FROM runs WHERE event = ? AND handler = ? ORDER BY id DESC LIMIT 1", event, handler)
		tx.unpack(&run.Result)
		return run
	})
}
