package store

import "time"

// StateKey names a value of the policy, whose Space is "", or of a plugin.
type StateKey struct {
	Space string `json:"space,omitempty"`
	Key   string `json:"key"`
}

// StateEntry is a key with its value.
type StateEntry struct {
	StateKey
	Value JSON `json:"value"`
}

func (e *StateEntry) columns() []any { return []any{&e.Space, &e.Key, &e.Value} }

// Hour is the start of the hour that t is in.
func (t Time) Hour() Time { return t - t%Time(time.Hour.Milliseconds()) }

// State returns a key's value, or "".
func (tx *Tx) State(key StateKey) JSON {
	value, _ := first(tx, single[string], "SELECT value FROM state WHERE space = ? AND key = ?", key.Space, key.Key)
	return JSON(value)
}

// StateKeys returns, in order, the keys of a space that start with prefix.
func (tx *Tx) StateKeys(space, prefix string) []string {
	return all(tx, single[string], "SELECT key FROM state WHERE space = ?1 AND key >= ?2 AND key < ?2 || x'ff' ORDER BY key", space, prefix)
}

// KeepStateHistory notes what the key holds, unless that has been done in this hour. It goes before SetState.
func (tx *Tx) KeepStateHistory(key StateKey, now Time) {
	tx.exec("INSERT OR IGNORE INTO state_history VALUES (?1, ?2, ?3, ifnull((SELECT value FROM state WHERE space = ?2 AND key = ?3), ''))",
		int64(now.Hour()), key.Space, key.Key)
}

// SetState stores a value. No value deletes the key.
func (tx *Tx) SetState(key StateKey, value JSON) {
	if value == "" {
		tx.exec("DELETE FROM state WHERE space = ? AND key = ?", key.Space, key.Key)
		return
	}
	tx.exec("INSERT INTO state VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", key.Space, key.Key, string(value))
}

// AllState returns every entry, in order.
func (tx *Tx) AllState() []StateEntry {
	return all(tx, (*StateEntry).columns, "SELECT space, key, value FROM state ORDER BY space, key")
}

// StateChangedSince returns what the keys that have changed since the start of an hour held then.
func (tx *Tx) StateChangedSince(hour Time) []StateEntry {
	return all(tx, (*StateEntry).columns,
		"SELECT space, key, value FROM (SELECT min(hour), space, key, value FROM state_history WHERE hour >= ? GROUP BY space, key)", hour)
}
