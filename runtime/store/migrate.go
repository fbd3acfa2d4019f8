package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v5"
)

//go:embed migrations/*.sql
var migrations embed.FS

func migrate(tx *Tx) error {
	files, err := fs.ReadDir(migrations, "migrations")
	if err != nil {
		return err
	}
	version := int(tx.number("PRAGMA user_version"))
	switch {
	case tx.err != nil:
		return tx.err
	case version > len(files):
		return fmt.Errorf("a newer mcp-agent wrote it (format %d; this one reads up to %d), so it was left untouched; upgrade mcp-agent", version, len(files))
	}
	if err := useLog(tx); err != nil || version == len(files) {
		return err
	}
	return tx.transact("BEGIN IMMEDIATE", func(tx *Tx) {
		for next := int(tx.number("PRAGMA user_version")); next < len(files) && tx.err == nil; next++ {
			var script []byte
			if script, tx.err = migrations.ReadFile("migrations/" + files[next].Name()); tx.err == nil {
				tx.exec(fmt.Sprintf("%s; PRAGMA user_version = %d", script, next+1))
			}
		}
	})
}

// useLog gives a write-ahead log to a store that is new or restored from a backup.
func useLog(tx *Tx) error {
	// Changing the journal does not wait for another process that is creating the same store.
	mode, err := backoff.Retry(context.Background(), func() (mode string, err error) {
		err = tx.conn.QueryRowContext(context.Background(), "PRAGMA journal_mode = WAL").Scan(&mode)
		return mode, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(10*time.Millisecond)), backoff.WithMaxElapsedTime(2*time.Second))
	if err == nil && mode != "wal" {
		return errors.New("its file system cannot hold a write-ahead log; choose a local folder with --state-dir")
	}
	return err
}
