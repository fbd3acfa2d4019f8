package store

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"
)

// Snapshot writes the store of the folder dir to a new file, with every write that has returned in any process.
// Writers go on meanwhile. It does not upgrade the store, and refuses a damaged one.
func Snapshot(ctx context.Context, dir, file string) error {
	path := filepath.Join(dir, FileName)
	err := inspect(path, func(tx *tx) error {
		_, err := tx.conn.ExecContext(ctx, "VACUUM INTO ?", file)
		return err
	})
	if err == nil {
		err = checkIntegrity(ctx, file)
	}
	return (&Store{path: path}).explain(err)
}

// ErrHeld says why a restored agent does nothing.
var ErrHeld = errors.New("this agent was restored from a backup, and its events, outbox and channels are held, since the original may have gone on. " +
	"Make sure that it has stopped, then run `mcp-agent resume`")

const holdSetting = "restore_hold"

// hold marks the newest event and outbox message of the backup.
type hold struct{ Event, Message int64 }

// Relocation is a folder of the original, and its place in the restored agent.
type Relocation struct{ From, To string }

// HoldRestored durably marks the store as restored, until Resume. It also points the stored paths at the restored
// folders, or this agent would read and delete the original's files.
func (s *Store) HoldRestored(ctx context.Context, dir, stateDir Relocation) error {
	return s.writeDurably(ctx, func(tx *tx) {
		tx.setSetting(holdSetting, string(Encode(hold{tx.lastEventID(), tx.number("SELECT max(id) FROM outbox")})))
		tx.exec("UPDATE outbox SET files = replace(files, ?, ?) WHERE files != ''", pathPrefix(stateDir.From), pathPrefix(stateDir.To))
		tx.moveAttachments(dir.From, dir.To)
	})
}

// pathPrefix is how the JSON of a path in the folder begins.
func pathPrefix(dir string) string {
	return strings.TrimSuffix(string(Encode(dir+string(filepath.Separator))), `"`)
}

// Held reports whether the store was restored, and has not been resumed.
func (s *Store) Held(ctx context.Context) (bool, error) { return query(ctx, s, (*tx).held) }

func (tx *tx) held() bool { return tx.setting(holdSetting) != "" }

// Resume durably ends the hold, and reports whether there was one. With drop, it first gives up the backup's
// unfinished work: its events but for those delayed past now, its tasks, its unsent messages and its approved calls.
func (s *Store) Resume(ctx context.Context, drop bool, now Time) (held bool, err error) {
	const reason = "dropped by the owner after a restore"
	err = s.writeDurably(ctx, func(tx *tx) {
		var last hold
		mark := JSON(tx.setting(holdSetting))
		if held = tx.exec("DELETE FROM settings WHERE name = ?", holdSetting) > 0; !held || !drop {
			return
		}
		if err := mark.Decode(&last); err != nil {
			tx.refuse(err)
		}
		for _, event := range all(tx, single[int64], `SELECT event FROM runs WHERE finished IS NULL AND event BETWEEN 1 AND ?1
			UNION SELECT r.event FROM waits w JOIN runs r ON r.id = w.run WHERE w.open AND r.event <= ?1
			UNION SELECT event FROM unrouted WHERE event <= ?1 AND due <= ?2`, last.Event, now) {
			tx.dropEvent(event, reason, now)
		}
		for _, task := range all(tx, func(r *Run) []any { return []any{&r.ID, &r.Handler, &r.Key} }, "SELECT id, handler, lane FROM runs WHERE event = 0") {
			tx.deleteRun(task)
		}
		tx.exec("UPDATE outbox SET sent = ?, error = ? WHERE id <= ? AND coalesce(sent, 0) = 0", now, reason, last.Message)
		tx.exec("UPDATE approvals SET status = ? WHERE status = ?", Denied, Approved)
	})
	return held, err
}

// AwaitResume returns once the store is not held, or with the error of ctx. It sees a Resume by any process.
func (s *Store) AwaitResume(ctx context.Context) error {
	const pollTime = 200 * time.Millisecond
	for {
		if held, err := s.Held(ctx); !held && err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollTime):
		}
	}
}
