package store

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Operations that can wait do so for gatherTime, or until there are gatherSize of them. Writing the log once for many
// is a third cheaper for each.
const gatherTime, gatherSize = time.Millisecond, 16

var errClosed = errors.New("it is closed")

// operation is one caller's transaction.
type operation struct {
	change  func(*tx)
	durable bool
	// canWait is set if nothing is idle meanwhile.
	canWait bool
	// alone runs it after its group, outside any transaction.
	alone bool
	err   error
	done  sync.WaitGroup
}

// writer owns the one writing connection. It commits the operations that have gathered as one group, so that they
// share a sync. Each has a savepoint, so that one that fails takes no other with it.
type writer struct {
	path string
	// synced is set while no commit of this process has followed the last sync.
	synced atomic.Bool
	// awaiting has a channel for each run that is in AwaitKey.
	awaiting sync.Map

	mu       sync.Mutex
	pending  []*operation
	closed   bool
	wake     chan struct{}
	gathered *time.Timer
	stopped  chan struct{}

	// writing guards the rest.
	writing sync.Mutex
	tx      *tx
	syncing bool // the connection's setting
}

func startWriter(tx *tx, path string) *writer {
	w := &writer{tx: tx, path: path, wake: make(chan struct{}, 1), gathered: time.NewTimer(gatherTime), stopped: make(chan struct{})}
	go w.work()
	return w
}

func (w *writer) submit(op *operation) error {
	op.done.Add(1)
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		return errClosed
	}
	// One that has no company, and no sync to share, is spared the trip to the writer's goroutine and back.
	if len(w.pending) == 0 && !op.durable && !op.canWait && !op.alone && w.writing.TryLock() {
		defer w.writing.Unlock()
		w.mu.Unlock()
		w.finish([]*operation{op})
		return op.err
	}
	w.pending = append(w.pending, op)
	if !op.canWait || len(w.pending) >= gatherSize {
		w.signal()
	} else if len(w.pending) == 1 {
		w.gathered.Reset(gatherTime)
	}
	w.mu.Unlock()
	op.done.Wait()
	return op.err
}

func (w *writer) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *writer) stop() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.signal()
	<-w.stopped
}

func (w *writer) work() {
	defer close(w.stopped)
	defer w.tx.close()
	for closed := false; !closed; {
		select {
		case <-w.wake:
		case <-w.gathered.C:
		}
		w.writing.Lock()
		w.mu.Lock()
		w.gathered.Stop()
		group := w.pending
		w.pending, closed = nil, w.closed
		w.mu.Unlock()
		var alone []*operation
		group = slices.DeleteFunc(group, func(op *operation) bool {
			if op.alone {
				alone = append(alone, op)
			}
			return op.alone
		})
		w.finish(group)
		for _, op := range alone {
			w.tx.err = nil
			op.change(w.tx)
			op.err = w.tx.err
			op.done.Done()
		}
		w.writing.Unlock()
	}
}

// finish commits a group, and answers its callers.
func (w *writer) finish(group []*operation) {
	if len(group) == 0 {
		return
	}
	err := w.commit(group)
	w.announceHandovers()
	for _, op := range group {
		if err != nil {
			op.err = err
		}
		op.done.Done()
	}
}

// commit returns an error if the whole group has failed.
func (w *writer) commit(group []*operation) error {
	durable := slices.ContainsFunc(group, func(op *operation) bool { return op.durable })
	if durable {
		if _, err := os.Stat(w.path); err != nil { // SQLite would go on writing to a file that has no name
			return err
		}
	}
	if err := w.setSyncing(durable); err != nil {
		return err
	}
	changed, committing := false, false
	err := w.tx.transact("BEGIN IMMEDIATE", func(tx *tx) {
		for _, op := range group {
			before := tx.changes
			if len(group) == 1 {
				op.change(tx)
			} else {
				op.err = tx.savepoint(op.change)
			}
			changed = changed || op.err == nil && tx.changes > before
		}
		if durable && !changed && !w.synced.Load() {
			tx.touch() // SQLite does not sync a commit that writes nothing
		}
		committing = tx.err == nil
	})
	switch {
	case err == nil && (durable || changed):
		w.synced.Store(durable)
	case err != nil && committing && durable:
		w.overwriteFailedCommit()
	}
	return err
}

// setSyncing chooses whether SQLite syncs its log at a commit. It can be changed only between transactions.
func (w *writer) setSyncing(on bool) error {
	if on == w.syncing {
		return nil
	}
	pragma := "PRAGMA synchronous = NORMAL"
	if on {
		pragma = "PRAGMA synchronous = FULL"
	}
	_, err := w.tx.conn.ExecContext(context.Background(), pragma)
	if err == nil {
		w.syncing = on
	}
	return err
}

// overwriteFailedCommit makes a refusal final. A commit whose sync has failed is whole in the log, where recovery
// from a crash would find it, until the next commit takes its place.
func (w *writer) overwriteFailedCommit() {
	if w.setSyncing(false) == nil {
		w.synced.Store(false)
		_ = w.tx.transact("BEGIN IMMEDIATE", (*tx).touch) // there is nothing more to try
	}
}

// touch makes the smallest change.
func (tx *tx) touch() {
	tx.exec("INSERT INTO settings VALUES ('touched', 1) ON CONFLICT (name) DO UPDATE SET value = settings.value + 1")
}
