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

// nextSync returns what returns once all commits so far would survive a power cut. It is shared until it begins.
func (l *writeAheadLog) nextSync() func() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == nil {
		l.next = sync.OnceValue(l.sync)
	}
	return l.next
}

// awaitIdle returns when no sync is under way.
func (l *writeAheadLog) awaitIdle() {
	l.syncing.RLock()
	defer l.syncing.RUnlock()
}

func (l *writeAheadLog) sync() error {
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
