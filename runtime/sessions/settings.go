package sessions

import (
	"context"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

// SettingsOf reads a stored session's settings.
func SettingsOf(stored store.Session) (settings agent.Settings) {
	_ = stored.Settings.Decode(&settings) // only ChangeSettings writes them
	return settings
}

// ChangeSettings changes the settings of the session in use under a name, from its next turn on.
func ChangeSettings(ctx context.Context, db *store.Store, name string, change func(*agent.Settings)) error {
	return db.ChangeSessionSettings(ctx, name, func(stored store.Session) store.JSON {
		settings := SettingsOf(stored)
		change(&settings)
		return store.Encode(settings)
	}, store.Now())
}
