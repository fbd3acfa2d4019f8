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
	looks  bool       // it is answered as soon as it has run
	done   chan error // nil when nobody waits
	// committed, if set, runs before any write of the transaction is answered.
	committed func()
}

func (item write) answer(err error) {
	if item.done != nil {
		item.done <- err
	}
}

// writer owns the one writing connection, and commits all the writes that have gathered as one transaction.
type writer struct {
	tx      *Tx
	explain func(error) error

	mu      sync.Mutex
	pending []write
	refusal error // why no more writes are taken

	queued, awaited chan struct{}
	stopped         chan error
}

func newWriter(explain func(error) error) *writer {
	return &writer{explain: explain, queued: make(chan struct{}, 1), awaited: make(chan struct{}, 1), stopped: make(chan error, 1)}
}

func (w *writer) add(item write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusal != nil {
		item.answer(w.refusal)
		return
	}
	w.pending = append(w.pending, item)
	if item.done != nil {
		signal(w.awaited)
	} else if len(w.pending) == 1 {
		signal(w.queued)
	}
}

// refuse takes the place of work when the store cannot be opened.
func (w *writer) refuse(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, item := range w.pending {
		item.answer(err)
	}
	w.pending, w.refusal = nil, err
}

func (w *writer) stop() error {
	w.mu.Lock()
	w.refusal = errClosed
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

func (w *writer) work(tx *Tx) {
	w.tx = tx
	var group []write // starts with the queued writes of a group that failed
	for {
		w.sleep(len(group) > 0)
		failedBefore := len(group) > 0
		w.mu.Lock()
		group = append(group, w.pending...)
		clear(w.pending)
		w.pending = w.pending[:0]
		closed := w.refusal != nil
		w.mu.Unlock()

		err := w.explain(w.commit(group))
		for _, item := range group {
			if item.committed != nil {
				item.committed()
			}
		}
		group = slices.DeleteFunc(group, func(item write) bool {
			item.answer(err)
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
	return w.tx.transact("BEGIN IMMEDIATE", func(tx *Tx) {
		for _, item := range group {
			if item.change(tx); item.looks {
				item.done <- w.explain(tx.err)
			}
		}
	})
}
