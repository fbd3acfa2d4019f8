package doctor

import (
	"context"
	"os"
	"path/filepath"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

// examineStore reads the whole store, and tries a write. It makes none where there is none.
func examineStore(cfg *config.Config) examination {
	return func(ctx context.Context) []Finding {
		path := filepath.Join(cfg.StateDir, store.FileName)
		if _, err := os.Stat(path); err != nil {
			return nil
		}
		db, err := store.Open(cfg.StateDir)
		if err != nil {
			return found("store", "", err)
		}
		defer db.Close()
		if err = db.CheckIntegrity(ctx); err == nil {
			err = db.TryWrite(ctx)
		}
		if held, _ := db.Held(ctx); held && err == nil {
			return []Finding{{"store", Doubtful, store.ErrHeld.Error()}}
		}
		return found("store", path+" is sound", err)
	}
}
