package store

import "context"

// Grant is a lasting answer to a request for approval. Session 0 is "always".
type Grant struct {
	ID          int64
	Tool, Scope string
	Session     int64
}

// AddGrants stores lasting answers.
func (s *Store) AddGrants(ctx context.Context, grants []Grant) error {
	return s.write(ctx, func(tx *tx) { tx.addGrants(grants) })
}

func (tx *tx) addGrants(grants []Grant) {
	for _, g := range grants {
		tx.exec("INSERT INTO grants (tool, scope, session) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", g.Tool, g.Scope, g.Session)
	}
}

// Granted reports whether the tool and scope are approved always, or for this session.
func (s *Store) Granted(ctx context.Context, g Grant) (bool, error) {
	return query(ctx, s, func(tx *tx) bool {
		return tx.exists("SELECT 1 FROM grants WHERE tool = ? AND scope = ? AND session IN (0, ?)", g.Tool, g.Scope, g.Session)
	})
}

// Grants returns the lasting answers that hold in a session.
func (s *Store) Grants(ctx context.Context, session int64) ([]Grant, error) {
	return query(ctx, s, func(tx *tx) []Grant {
		return all(tx, func(g *Grant) []any { return []any{&g.ID, &g.Tool, &g.Scope, &g.Session} },
			"SELECT id, tool, scope, session FROM grants WHERE session IN (0, ?) ORDER BY id", session)
	})
}

// Revoke durably removes a lasting answer, and reports whether there was one.
func (s *Store) Revoke(ctx context.Context, id int64) (found bool, err error) {
	err = s.writeDurably(ctx, func(tx *tx) { found = tx.exec("DELETE FROM grants WHERE id = ?", id) > 0 })
	return found, err
}
