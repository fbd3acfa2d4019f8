package store

import "context"

// SettingsUnder returns the settings in a folder of names, such as "channel/ID/marks", by the rest of their names.
func (s *Store) SettingsUnder(ctx context.Context, folder string) (map[string]string, error) {
	type setting struct{ name, value string }
	return query(ctx, s, func(tx *tx) map[string]string {
		found := map[string]string{}
		columns := func(s *setting) []any { return []any{&s.name, &s.value} }
		for _, one := range all(tx, columns, "SELECT name, value FROM settings WHERE name > ? AND name < ?", folder+"/", folder+"0") { // 0 follows /
			found[one.name[len(folder)+1:]] = one.value
		}
		return found
	})
}

// DeleteSetting removes a setting, if there is one.
func (s *Store) DeleteSetting(ctx context.Context, name string) error {
	return s.write(ctx, func(tx *tx) { tx.exec("DELETE FROM settings WHERE name = ?", name) })
}

// OutboxMessage returns a message, sent or not. Its ID is 0 if there is none.
func (s *Store) OutboxMessage(ctx context.Context, id int64) (OutboxMessage, error) {
	return query(ctx, s, func(tx *tx) OutboxMessage {
		message, _ := first(tx, (*OutboxMessage).columns, "SELECT "+outboxColumns+" FROM outbox WHERE id = ?", id)
		return message
	})
}
