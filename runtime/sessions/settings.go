package sessions

import (
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

// SettingsOf reads a stored session's settings.
func SettingsOf(stored store.Session) (settings agent.Settings) {
	_ = stored.Settings.Decode(&settings) // only ChangeSettings writes them
	return settings
}

// ChangeSettings changes the settings of the session in use under a name, from its next turn on.
func ChangeSettings(db *store.Store, name string, change func(*agent.Settings)) error {
	return db.Write(func(tx *store.Tx) {
		stored := tx.EnsureSession(name, false, store.Now())
		settings := SettingsOf(stored)
		change(&settings)
		tx.SetSessionSettings(stored.ID, store.Encode(settings))
	})
}
