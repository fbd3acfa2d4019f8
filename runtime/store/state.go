package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// StateKey names a value of the policy, whose Space is "", or of a plugin.
type StateKey struct {
	Space string `json:"space,omitempty"`
	Key   string `json:"key"`
}

// StateEntry is a key with its value.
type StateEntry struct {
	StateKey
	Value JSON `json:"value"`
	// Expires is when the key is deleted, or 0.
	Expires Time `json:"expires,omitempty"`
}

func (e *StateEntry) columns() []any { return []any{&e.Space, &e.Key, &e.Value, &e.Expires} }

// StateWrite sets a key, or with no Value deletes it.
type StateWrite struct {
	Key   string
	Value JSON
	// TTL, unless 0, is how long after the commit the key is deleted.
	TTL time.Duration
	// Expected, unless nil, is what the run read there. The value serves as its own version.
	Expected *JSON
}

// StateListing is what state.keys gave a run that went on to add a key with that prefix.
type StateListing struct {
	Prefix string
	Keys   []string
}

// StateChange is a run's writes, with the reads that they rest on.
type StateChange struct {
	Space    string
	Writes   []StateWrite // sorted by key
	Listings []StateListing
	// Run may write the keys that it has reserved. With Override, anyone's reservations are ignored.
	Run      int64
	Override bool
}

// Conflict refuses a StateChange.
type Conflict struct {
	// Key is the first of its keys that has changed, or that another run has reserved.
	Key      StateKey
	Reserved bool
	// Changed are the keys whose values are not those that were read.
	Changed []string
}

func (c *Conflict) Error() string {
	if c.Reserved {
		return fmt.Sprintf("another event has reserved the state key %q", c.Key.Key)
	}
	return fmt.Sprintf("another event has changed the state key %q", c.Key.Key)
}

// State returns a key's value, or "".
func (s *Store) State(ctx context.Context, key StateKey) (JSON, error) {
	return query(ctx, s, func(tx *tx) JSON { return tx.state(key) })
}

func (tx *tx) state(key StateKey) JSON {
	value, _ := first(tx, single[string], "SELECT value FROM state WHERE space = ? AND key = ?", key.Space, key.Key)
	return JSON(value)
}

// readAhead returns the values of keys, just after applyState has made the change.
func (tx *tx) readAhead(change StateChange, keys []string) map[string]string {
	values := make(map[string]string, len(keys))
	for _, key := range keys {
		if i, written := slices.BinarySearchFunc(change.Writes, key, func(w StateWrite, key string) int { return strings.Compare(w.Key, key) }); written {
			values[key] = string(change.Writes[i].Value)
		} else {
			values[key] = string(tx.state(StateKey{change.Space, key}))
		}
	}
	return values
}

// StateKeys returns, in order, the keys of a space that start with prefix.
func (s *Store) StateKeys(ctx context.Context, space, prefix string) ([]string, error) {
	return query(ctx, s, func(tx *tx) []string { return tx.stateKeys(space, prefix) })
}

func (tx *tx) stateKeys(space, prefix string) []string {
	return all(tx, single[string], "SELECT key FROM state WHERE space = ?1 AND key >= ?2 AND key < ?2 || x'ff' ORDER BY key", space, prefix)
}

// checkState refuses a change that conflicts, and returns what each of its keys holds.
func (tx *tx) checkState(change StateChange) (current []StateEntry) {
	var conflict Conflict
	for _, write := range change.Writes {
		old, holder := StateEntry{StateKey: StateKey{change.Space, write.Key}}, int64(0)
		tx.each(`SELECT coalesce(s.value, ''), coalesce(s.expires, 0), coalesce((SELECT run FROM reservations WHERE space = ?1 AND key = ?2), 0)
			FROM (SELECT 1) one LEFT JOIN state s ON s.space = ?1 AND s.key = ?2`,
			[]any{change.Space, write.Key}, []any{(*string)(&old.Value), (*int64)(&old.Expires), &holder}, func() bool { return false })
		current = append(current, old)
		if write.Expected != nil && *write.Expected != old.Value {
			conflict.Changed = append(conflict.Changed, write.Key)
		}
		if holder != 0 && holder != change.Run && !change.Override && !conflict.Reserved {
			conflict.Key, conflict.Reserved = StateKey{change.Space, write.Key}, true
		}
	}
	for _, listing := range change.Listings {
		if len(conflict.Changed) == 0 && !slices.Equal(listing.Keys, tx.stateKeys(change.Space, listing.Prefix)) {
			added := slices.IndexFunc(change.Writes, func(write StateWrite) bool { return strings.HasPrefix(write.Key, listing.Prefix) })
			conflict.Changed = append(conflict.Changed, change.Writes[added].Key)
		}
	}
	if !conflict.Reserved && len(conflict.Changed) > 0 {
		conflict.Key = StateKey{change.Space, conflict.Changed[0]}
	}
	if conflict.Reserved || len(conflict.Changed) > 0 {
		tx.refuse(&conflict)
	}
	return current
}

// CheckState returns the *Conflict that would refuse a change now, or nil.
func (s *Store) CheckState(ctx context.Context, change StateChange) error {
	return s.view(ctx, func(tx *tx) { tx.checkState(change) })
}

func (tx *tx) applyState(change StateChange, now Time) {
	for i, old := range tx.checkState(change) {
		write := change.Writes[i]
		entry := StateEntry{StateKey: old.StateKey, Value: write.Value}
		if write.TTL > 0 {
			entry.Expires = now.Add(write.TTL)
		}
		if entry != old {
			tx.changeState(old, entry, now)
		}
	}
}

func (tx *tx) changeState(old, entry StateEntry, now Time) {
	tx.exec("INSERT INTO state_history VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", int64(now.Hour()), old.Space, old.Key, string(old.Value), int64(old.Expires))
	tx.setState(entry)
}

func (tx *tx) setState(entry StateEntry) {
	if entry.Value == "" {
		tx.exec("DELETE FROM state WHERE space = ? AND key = ?", entry.Space, entry.Key)
		return
	}
	tx.exec("INSERT INTO state VALUES (?, ?, ?, ?) ON CONFLICT (space, key) DO UPDATE SET value = excluded.value, expires = excluded.expires",
		entry.Space, entry.Key, string(entry.Value), int64(entry.Expires))
}

// EachState visits a space's entries in order. visit runs inside the read, so it must not use the store.
func (s *Store) EachState(ctx context.Context, space string, visit func(StateEntry)) error {
	return s.view(ctx, func(tx *tx) {
		var entry StateEntry
		tx.each("SELECT space, key, value, expires FROM state WHERE space = ? ORDER BY key", []any{space}, entry.columns(), func() bool {
			visit(entry)
			return true
		})
	})
}

// AllState returns every entry, in order.
func (s *Store) AllState(ctx context.Context) ([]StateEntry, error) {
	return query(ctx, s, (*tx).allState)
}

func (tx *tx) allState() []StateEntry {
	return all(tx, (*StateEntry).columns, "SELECT space, key, value, expires FROM state ORDER BY space, key")
}

// Hour is the start of the hour that t is in.
func (t Time) Hour() Time { return t - t%Time(time.Hour.Milliseconds()) }

// StateAt returns entries that, set in order, give the state as it was at the start of an hour.
func (s *Store) StateAt(ctx context.Context, hour Time) (entries []StateEntry, err error) {
	err = s.view(ctx, func(tx *tx) {
		entries = append(tx.allState(), all(tx, (*StateEntry).columns,
			"SELECT space, key, value, expires FROM state_history WHERE hour >= ? ORDER BY hour DESC", hour)...)
	})
	return entries, err
}

// ImportState sets entries in order, leaving no history.
func (s *Store) ImportState(ctx context.Context, entries []StateEntry) error {
	return s.write(ctx, func(tx *tx) {
		for _, entry := range entries {
			tx.setState(entry)
		}
	})
}

// ChangedState returns the present values of the keys that runs have changed, as far as the history goes back.
func (s *Store) ChangedState(ctx context.Context) ([]StateEntry, error) {
	return query(ctx, s, func(tx *tx) []StateEntry {
		return all(tx, (*StateEntry).columns, `SELECT h.space, h.key, coalesce(s.value, ''), coalesce(s.expires, 0) FROM state_history h LEFT JOIN state s USING (space, key)
			WHERE h.hour = (SELECT min(hour) FROM state_history WHERE space = h.space AND key = h.key) AND h.value != coalesce(s.value, '')
			ORDER BY h.space, h.key`)
	})
}
