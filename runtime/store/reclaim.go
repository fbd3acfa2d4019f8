package store

import (
	"context"
	"errors"
	"fmt"
)

const (
	// indexHasDeleted is a setting. The index keeps a deleted message's words until it is merged.
	indexHasDeleted = "index_has_deleted"
	// quickRewrite is the most data that is rewritten in the few seconds that other writers will wait.
	quickRewrite = 256 << 20
	// pagesAtOnce is how many free pages one transaction gives back.
	pagesAtOnce = 1000
	// incrementalVacuum is the value of auto_vacuum in a file that can shrink page by page.
	incrementalVacuum = 2
)

// Reclaim finishes earlier deletions: it removes their attachments, takes their traces out of the index and the log,
// and gives free space back to the file system. It is many transactions.
func (s *Store) Reclaim(ctx context.Context) error { return s.reclaim(ctx, false) }

// reclaim with thorough also rewrites the file, if that is quick. SQLite zeroes what it deletes, but a page may still
// have a stale copy of a row that it once moved.
func (s *Store) reclaim(ctx context.Context, thorough bool) error {
	filesErr := s.removeFiles(ctx)
	if s.writer == nil {
		return filesErr
	}
	var rewrite, shrinks bool
	err := s.write(ctx, func(tx *tx) {
		if tx.exec("DELETE FROM settings WHERE name = ?", indexHasDeleted) > 0 {
			tx.exec("INSERT INTO message_words (message_words) VALUES ('optimize')")
		}
		size := tx.number("PRAGMA page_size")
		free := tx.number("PRAGMA freelist_count") * size
		used := tx.number("PRAGMA page_count")*size - free
		// A file from before format 6 can shrink only once it has been rewritten. A large one waits until it is mostly empty.
		shrinks = tx.number("SELECT auto_vacuum FROM pragma_auto_vacuum") == incrementalVacuum
		rewrite = used <= quickRewrite && (thorough || !shrinks) || !shrinks && free >= 3*used
	})
	if rewrite && err == nil {
		err = s.alone((*tx).rewrite)
	}
	for more := shrinks && !rewrite; more && err == nil; {
		err = s.write(ctx, func(tx *tx) {
			// The pragma frees one page for each row that is read.
			tx.each(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pagesAtOnce), nil, nil, func() bool { return true })
			more = tx.number("PRAGMA freelist_count") > 0
		})
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(filesErr, err, s.alone((*tx).emptyLog))
}

// alone runs work on the writer's connection, outside any transaction. This process's writes wait for it, and none fails.
func (s *Store) alone(work func(*tx)) error {
	return s.explain(s.writer.submit(&operation{change: work, alone: true}))
}

func (tx *tx) rewrite() {
	// The copy goes to a temporary file, since it may not fit in memory.
	_, tx.err = tx.conn.ExecContext(context.Background(), "PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
	_, err := tx.conn.ExecContext(context.Background(), "PRAGMA temp_store = MEMORY")
	tx.err = errors.Join(tx.err, err)
}

// emptyLog moves the write-ahead log into the file and truncates it, since it has earlier versions of pages.
func (tx *tx) emptyLog() {
	var busy, frames, moved int
	tx.each("PRAGMA wal_checkpoint(TRUNCATE)", nil, []any{&busy, &frames, &moved}, func() bool { return true })
	if busy != 0 {
		tx.refuse(errors.New("the store's log was not emptied, because another program, such as a backup, is reading it"))
	}
}
