package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// probeLife is how long the outcome of a trial write stands, so that frequent asking costs few syncs.
	probeLife = time.Second
	// probeBytes is about what a small event adds to the log.
	probeBytes = 32 << 10
	// The whole file is read at most once in scanPause, and for at most one part in scanShare of the time.
	scanPause, scanShare = time.Minute, 1000
	// scanPatience is how long Health waits for a scan that it has begun.
	scanPatience = time.Second
)

var errDamaged = errors.New("its integrity check failed")

func isDamage(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return errors.Is(err, errDamaged) || ok && (failure.Code()&0xff == sqlite3.SQLITE_CORRUPT || failure.Code()&0xff == sqlite3.SQLITE_NOTADB)
}

// health is what Health remembers.
type health struct {
	// refused is one more than the size of an event that could not be stored, until a trial of that size succeeds.
	refused atomic.Int64
	// damage is the last sign of it that any operation met, until a scan finds none.
	damage atomic.Pointer[Error]

	mu       sync.Mutex
	probed   time.Time
	probeErr error
	nextScan time.Time
	scanned  chan struct{} // closed when the last scan has ended
	stopScan context.CancelFunc
}

// Health returns an *Error while events cannot be stored, or the file is known to be damaged. It tries a durable
// write, and now and then begins a CheckIntegrity, whose outcome a large store gives to a later call.
func (s *Store) Health(ctx context.Context) error {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	refused := h.refused.Load()
	if time.Since(h.probed) > probeLife || refused > 0 && h.probeErr == nil {
		h.probeErr = s.TryWrite(context.WithoutCancel(ctx))
		if h.probed = time.Now(); h.probeErr == nil {
			h.refused.CompareAndSwap(refused, 0)
		}
		if h.probeErr == nil && time.Now().After(h.nextScan) {
			s.scan()
		}
	}
	if damage := h.damage.Load(); damage != nil {
		return damage
	}
	return h.probeErr
}

// TryWrite durably writes and deletes as much as an event takes: the last that was refused, or else a small one.
func (s *Store) TryWrite(ctx context.Context) error {
	return s.writeDurably(ctx, func(tx *tx) {
		tx.exec("INSERT INTO settings VALUES ('probe', zeroblob(?))", probeBytes+s.health.refused.Load())
		tx.exec("DELETE FROM settings WHERE name = 'probe'")
	})
}

// scan begins a CheckIntegrity unless one is under way, and waits a little for it. The caller holds health.mu.
func (s *Store) scan() {
	h := &s.health
	if h.scanned != nil {
		select {
		case <-h.scanned:
		default:
			return
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	scanned := make(chan struct{})
	h.scanned, h.stopScan, h.nextScan = scanned, stop, time.Now().Add(scanPause)
	go func() {
		defer stop()
		began := time.Now()
		if s.CheckIntegrity(ctx) == nil { // explain notes damage
			h.damage.Store(nil)
		}
		close(scanned)
		pause := max(scanPause, scanShare*time.Since(began))
		h.mu.Lock()
		defer h.mu.Unlock()
		h.nextScan = time.Now().Add(pause)
	}()
	select {
	case <-scanned:
	case <-time.After(scanPatience):
	}
}

// stop ends a scan that is under way.
func (h *health) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.scanned != nil {
		h.stopScan()
		<-h.scanned
	}
}

// CheckIntegrity reads the whole file, and compares each index with its table. Writers go on meanwhile.
func (s *Store) CheckIntegrity(ctx context.Context) error {
	return s.explain(checkIntegrity(ctx, s.path))
}

func checkIntegrity(ctx context.Context, path string) error {
	return inspect(path, func(tx *tx) error {
		var finding string
		if err := tx.conn.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&finding); err != nil || finding == "ok" {
			return err
		}
		return fmt.Errorf("%w (%s)", errDamaged, strings.Join(strings.Fields(finding), " "))
	})
}

// inspect lends look a connection of its own to a store that exists, whatever its format. Unlike a reader's, that has no
// pages cached, and keeps no other read waiting.
func inspect(path string, look func(*tx) error) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	address, err := fileAddress(path, "mode=rw&_pragma=busy_timeout(5000)")
	if err != nil {
		return err
	}
	s := &Store{path: path}
	conn, err := s.openPool(address, look)
	if err != nil {
		return err
	}
	conn.close()
	return s.pool.Close()
}
