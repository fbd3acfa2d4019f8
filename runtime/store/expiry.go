package store

import "context"

// ExpireState deletes the keys whose ttl has passed. It takes the write lock only if there are any, and is one
// transaction for each page of them.
func (s *Store) ExpireState(ctx context.Context, now Time) error {
	const expired = "SELECT space, key, value, expires FROM state WHERE expires != 0 AND expires <= ? LIMIT ?"
	for {
		found, err := query(ctx, s, func(tx *tx) bool { return len(all(tx, (*StateEntry).columns, expired, now, 1)) > 0 })
		if !found {
			return err
		}
		err = s.write(ctx, func(tx *tx) {
			for _, old := range all(tx, (*StateEntry).columns, expired, now, pageRows) {
				tx.changeState(old, StateEntry{StateKey: old.StateKey}, now)
			}
		})
		if err != nil {
			return err
		}
	}
}
