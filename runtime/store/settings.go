package store

import (
	"context"
	"crypto/rand"
)

// Setting returns a named value, or "".
func (s *Store) Setting(ctx context.Context, name string) (string, error) {
	return query(ctx, s, func(tx *tx) string { return tx.setting(name) })
}

// SetSetting stores a named value.
func (s *Store) SetSetting(ctx context.Context, name, value string) error {
	return s.write(ctx, func(tx *tx) { tx.setSetting(name, value) })
}

// Token returns the configured token, or else one that is made once and kept under the name.
func (s *Store) Token(ctx context.Context, name, configured string) (token string, err error) {
	if configured != "" {
		return configured, nil
	}
	if token, err = s.Setting(ctx, name); token != "" || err != nil {
		return token, err
	}
	err = s.writeDurably(ctx, func(tx *tx) {
		tx.exec("INSERT INTO settings VALUES (?, ?) ON CONFLICT DO NOTHING", name, rand.Text())
		token = tx.setting(name)
	})
	return token, err
}

func (tx *tx) setting(name string) string {
	value, _ := first(tx, single[string], "SELECT value FROM settings WHERE name = ?", name)
	return value
}

func (tx *tx) setSetting(name, value string) {
	tx.exec("INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, value)
}
