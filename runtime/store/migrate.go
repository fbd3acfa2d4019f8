package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrationFiles are in order. A store's format is the number of those that it has had.
func migrationFiles() []string {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // the pattern is valid
	return files
}

func (tx *tx) format() int { return int(tx.number("PRAGMA user_version")) }

// migrate takes the write lock only if the store in dir has an older format.
func migrate(conn *tx, dir string) error {
	format, latest := conn.format(), len(migrationFiles())
	switch {
	case conn.err != nil:
		return conn.err
	case format > latest:
		return fmt.Errorf("a newer mcp-agent wrote it (format %d; this one reads up to %d), so it was left untouched; upgrade mcp-agent", format, latest)
	}
	if format == 0 { // it takes effect only before the file's first page is written; otherwise Reclaim sees to it
		_, _ = conn.conn.ExecContext(context.Background(), "PRAGMA auto_vacuum = INCREMENTAL")
	}
	if err := useLog(conn); err != nil || format == latest {
		return err
	}
	return conn.transact("BEGIN IMMEDIATE", func(tx *tx) {
		if format := tx.format(); format > 0 && format < latest && agentRuns(dir) {
			tx.err = errors.New("an older mcp-agent is running on it, and could not use the new format; stop that one first")
		}
		tx.applyMigrations()
	})
}

func agentRuns(dir string) bool {
	lock := flock.New(filepath.Join(dir, LockName))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func applyMigrations(conn *tx) error { return conn.transact("BEGIN", (*tx).applyMigrations) }

func (tx *tx) applyMigrations() {
	files := migrationFiles()
	for next := tx.format(); next < len(files) && tx.err == nil; next++ {
		var script []byte
		if script, tx.err = migrations.ReadFile(files[next]); tx.err == nil {
			_, tx.err = tx.conn.ExecContext(context.Background(), fmt.Sprintf("%s; PRAGMA user_version = %d", script, next+1))
		}
	}
}

// useLog gives a write-ahead log to a store that is new or restored from a backup.
func useLog(tx *tx) error {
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
