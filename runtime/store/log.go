package store

import (
	"errors"
	"os"
	"sync"
)

// writeAheadLog syncs SQLite's log, which is all that synchronous = FULL adds to a commit. Doing it here keeps the
// writer from waiting for the disk.
type writeAheadLog struct {
	path string

	syncing sync.RWMutex
	mu      sync.Mutex
	next    func() error // the sync that has yet to begin
}

// sync returns once all earlier commits would survive a power cut. Those who call it during a sync share the next one.
func (l *writeAheadLog) sync() error {
	l.mu.Lock()
	if l.next == nil {
		l.next = sync.OnceValue(l.syncNext)
	}
	next := l.next
	l.mu.Unlock()
	return next()
}

// awaitIdle returns when no sync is under way.
func (l *writeAheadLog) awaitIdle() {
	l.syncing.RLock()
	defer l.syncing.RUnlock()
}

func (l *writeAheadLog) syncNext() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	l.next = nil
	l.mu.Unlock()
	file, err := os.OpenFile(l.path, os.O_WRONLY, 0) // SQLite locks only its other files, so closing this one frees no lock
	if err != nil {
		return err
	}
	return errors.Join(syncData(file), file.Close())
}
