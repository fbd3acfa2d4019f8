package store

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	// gatherTime lets queued writes that nobody waits for share a commit. A crash loses at most this much of them.
	gatherTime = 2 * time.Millisecond
	retryTime  = time.Second
)

var errClosed = errors.New("the store is closed")

type write struct {
	change func(*Tx)
	sync   bool
	looks  bool       // it is answered as soon as it has run
	done   chan error // nil when nobody waits
}

// writer owns the one writing connection, and commits all the writes that have gathered as one transaction.
type writer struct {
	tx      *Tx
	explain func(error) error
	syncing bool // the connection's synchronous setting

	mu      sync.Mutex
	pending []write
	closed  bool

	queued, awaited chan struct{}
	stopped         chan error
}

func startWriter(tx *Tx, explain func(error) error) *writer {
	w := &writer{
		tx: tx, explain: explain,
		queued: make(chan struct{}, 1), awaited: make(chan struct{}, 1), stopped: make(chan error, 1),
	}
	go w.work()
	return w
}

func (w *writer) add(item write) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return false
	}
	w.pending = append(w.pending, item)
	if item.done != nil {
		signal(w.awaited)
	} else if len(w.pending) == 1 {
		signal(w.queued)
	}
	return true
}

func (w *writer) wait(item write) error {
	item.done = make(chan error, 2) // a look is answered twice, and hears only the first
	if !w.add(item) {
		return errClosed
	}
	return <-item.done
}

func (w *writer) stop() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	signal(w.awaited)
	return <-w.stopped
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (w *writer) work() {
	var group []write // starts with the queued writes of a group that failed
	for {
		w.sleep(len(group) > 0)
		failedBefore := len(group) > 0
		w.mu.Lock()
		group = append(group, w.pending...)
		clear(w.pending)
		w.pending = w.pending[:0]
		closed := w.closed
		w.mu.Unlock()

		err := w.explain(w.commit(group))
		group = slices.DeleteFunc(group, func(item write) bool {
			if item.done != nil {
				item.done <- err
			}
			return item.done != nil || err == nil
		})
		if closed {
			w.tx.close()
			w.stopped <- err
			return
		}
		if len(group) > 0 && !failedBefore {
			slog.Error("writes are held until the store works again", "error", err)
		}
	}
}

func (w *writer) sleep(retrying bool) {
	delay := retryTime
	if !retrying {
		select {
		case <-w.awaited:
			return
		case <-w.queued:
			delay = gatherTime
		}
	}
	select {
	case <-w.awaited:
	case <-time.After(delay):
	}
}

func (w *writer) commit(group []write) error {
	if len(group) == 0 {
		return nil
	}
	mustSync := slices.ContainsFunc(group, func(item write) bool { return item.sync })
	if mustSync != w.syncing {
		level := "NORMAL"
		if mustSync {
			level = "FULL"
		}
		if err := w.tx.pragma("synchronous = " + level); err != nil {
			return err
		}
		w.syncing = mustSync
	}
	return w.tx.transact("BEGIN IMMEDIATE", func(tx *Tx) {
		for _, item := range group {
			if item.change(tx); item.looks {
				item.done <- w.explain(tx.err)
			}
		}
		if mustSync && !tx.changed {
			// SQLite syncs only a commit that wrote something, and earlier commits may still be owed theirs.
			tx.exec("INSERT INTO settings VALUES ('syncs', 1) ON CONFLICT DO UPDATE SET value = value + 1")
		}
	})
}
