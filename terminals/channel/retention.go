package channel

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

// sweepTime is between two sweeps. It is also the least that a file is kept, since a page uploads before it sends.
const sweepTime = 24 * time.Hour

// SweepAttachments deletes the saved attachments that are older than the policy's keep and that nothing refers to,
// from time to time until ctx ends.
func SweepAttachments(ctx context.Context, cfg *config.Config, db *store.Store) {
	// The first sweep follows the first pruning of events.
	for wait := 2 * time.Second; Sleep(ctx, wait) == nil; wait = sweepTime {
		if err := sweep(ctx, cfg.Dir, db, store.Now().Add(-max(cfg.Policy.Keep, sweepTime))); err != nil && ctx.Err() == nil {
			slog.Warn("old attachments were not deleted", "error", err)
		}
	}
}

func sweep(ctx context.Context, agentDir string, db *store.Store, before store.Time) error {
	memory, err := config.ReadText(filepath.Join(agentDir, "memory.md"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unused := unusedFiles{}
	err = db.Read(func(tx *store.Tx) {
		for _, file := range tx.AttachmentsBefore(before) {
			digest, _, _ := strings.Cut(filepath.Base(file.Path), "-")
			unused[digest] = file
		}
		if unused.spare(memory); len(unused) > 0 {
			tx.EachLiveText(func(text string) bool {
				unused.spare(text)
				return len(unused) > 0 && ctx.Err() == nil
			})
		}
	})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	for _, file := range unused {
		if failure := removeUnchanged(file); failure != nil {
			err = failure
			continue
		}
		db.Queue(func(tx *store.Tx) { tx.ForgetAttachment(file.Path) })
	}
	return err
}

// unusedFiles go by the digest that starts their names, which no way of quoting a path changes.
type unusedFiles map[string]store.SavedFile

// spare takes out the files that a text names.
func (u unusedFiles) spare(text string) {
	for before := range strings.SplitSeq(text, "-") {
		delete(u, before[max(len(before)-2*digestBytes, 0):])
	}
}

// removeUnchanged leaves a file that has been edited: that is somebody's work.
func removeUnchanged(file store.SavedFile) error {
	info, err := os.Lstat(file.Path)
	if err == nil && store.At(info.ModTime()) == file.Modified {
		err = os.Remove(file.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
