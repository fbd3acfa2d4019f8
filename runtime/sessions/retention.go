package sessions

import (
	"context"
	"errors"

	"mcp-agent/runtime/store"
)

// Prune deletes the events from before a time, with the turns that they left in the sessions of the name shared, and
// gives the space back. It waits for a turn that is under way there.
func (s *Store) Prune(ctx context.Context, shared string, before, now store.Time) error {
	if err := s.db.Prune(ctx, before, now); err != nil {
		return err
	}
	return errors.Join(s.pruneTurns(ctx, shared, before), s.db.Reclaim(ctx))
}

func (s *Store) pruneTurns(ctx context.Context, name string, before store.Time) error {
	if session, err := s.db.CurrentSession(ctx, name); session.ID == 0 {
		return err
	}
	unlock, err := s.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	return s.db.PruneTurns(ctx, name, before)
}
