// Package store is the agent's one SQLite file: events, state, sessions and everything else that outlives a process.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the store's name in the state folder.
const FileName = "agent.db"

// Store is safe for concurrent use, by several processes too.
type Store struct {
	path    string
	scratch bool
	// ready opens the file, once. When that has worked, pool is set and writer is at work.
	ready           func() error
	opened, written atomic.Bool
	pool            *sql.DB
	writer          *writer
	log             writeAheadLog

	readMu sync.Mutex
	idle   []*Tx // connections for reading, with their prepared statements
}

// Open opens or creates the store in the folder dir, and brings its format up to date.
func Open(dir string) (*Store, error) { return New(dir).opening() }

// OpenScratch is Open for a store that will be thrown away, and so is never synced.
func OpenScratch(dir string) (*Store, error) {
	s := New(dir)
	s.scratch = true
	return s.opening()
}

func (s *Store) opening() (*Store, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	return s, nil
}

// New is Open put off until the first use, which then returns its error. Many commands never need the store.
func New(dir string) *Store {
	s := &Store{path: filepath.Join(dir, FileName)}
	s.writer = newWriter(s.explain)
	s.ready = sync.OnceValue(func() error {
		err := s.explain(s.open())
		if err != nil {
			s.writer.refuse(err)
		}
		return err
	})
	return s
}

// Ready opens the store, if that has yet to be done.
func (s *Store) Ready() error { return s.ready() }

func (s *Store) open() error {
	path, err := filepath.Abs(s.path)
	if err != nil {
		return err
	}
	syncing := "NORMAL"
	if s.scratch {
		syncing = "OFF"
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(5000)&_pragma=synchronous(" + syncing + ")&_pragma=temp_store(MEMORY)"}
	if s.pool, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	tx, err := s.connect()
	if err == nil {
		if err = migrate(tx); err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			tx.close()
		}
	}
	if err != nil {
		_ = s.pool.Close()
		return err
	}
	s.log.path = path + "-wal"
	go s.writer.work(tx)
	s.opened.Store(true)
	return nil
}

func (s *Store) connect() (*Tx, error) {
	conn, err := s.pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &Tx{conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

// Read runs view on a snapshot, without holding up writers. It does not see what is still queued.
func (s *Store) Read(view func(*Tx)) error {
	if err := s.ready(); err != nil {
		return err
	}
	s.readMu.Lock()
	var tx *Tx
	if last := len(s.idle) - 1; last >= 0 {
		tx, s.idle = s.idle[last], s.idle[:last]
	}
	s.readMu.Unlock()
	if tx == nil {
		var err error
		if tx, err = s.connect(); err != nil {
			return s.explain(err)
		}
	}
	err := tx.transact("BEGIN", view)

	const keptReaders = 2
	s.readMu.Lock()
	defer s.readMu.Unlock()
	if len(s.idle) < keptReaders {
		s.idle = append(s.idle, tx)
	} else {
		tx.close()
	}
	return s.explain(err)
}

// Queue applies change soon, in order with every other write. If the store fails, change is tried again until it
// works, ahead of all later writes; so it may run more than once and must affect nothing but tx.
func (s *Store) Queue(change func(*Tx)) {
	s.add(write{change: change})
}

func (s *Store) add(item write) {
	if !s.written.Swap(true) {
		go func() { _ = s.ready() }() // the writer passes the error on
	}
	s.writer.add(item)
}

// Write applies change after everything queued, and returns once it would survive the end of this process.
func (s *Store) Write(change func(*Tx)) error {
	return <-s.start(write{change: change})
}

// Start is Write for a caller with something else to do meanwhile. wait may be called any number of times.
func (s *Store) Start(change func(*Tx)) (wait func() error) {
	done := s.start(write{change: change})
	return sync.OnceValue(func() error { return <-done })
}

// Look runs view, which must change nothing, after everything queued. Unlike Write, it does not wait for their commit.
func (s *Store) Look(view func(*Tx)) error {
	return <-s.start(write{change: view, looks: true})
}

// Commit is Write, and returns once change and all before it would also survive a power cut.
func (s *Store) Commit(change func(*Tx)) error {
	s.log.awaitIdle() // those who have to wait for the next sync anyway can share a transaction too
	var awaitSync func() error
	if err := <-s.start(write{change: change, committed: func() { awaitSync = s.log.nextSync() }}); err != nil || s.scratch {
		return err
	}
	return s.explain(awaitSync())
}

func (s *Store) start(item write) <-chan error {
	item.done = make(chan error, 2) // a look is answered twice, and hears only the first
	s.add(item)
	return item.done
}

// Sync returns once everything queued or written would survive a power cut.
func (s *Store) Sync() error {
	return s.Commit(func(*Tx) {})
}

// Token returns the configured token, or else one that is made once and kept under the name.
func (s *Store) Token(name, configured string) (token string, err error) {
	if configured != "" {
		return configured, nil
	}
	err = s.Write(func(tx *Tx) {
		if token = tx.Setting(name); token == "" {
			token = rand.Text()
			tx.SetSetting(name, token)
		}
	})
	return token, err
}

// Close writes what is queued and releases the file.
func (s *Store) Close() error {
	if s.written.Load() {
		_ = s.ready() // which may be under way
	}
	if !s.opened.Load() {
		return nil
	}
	err := s.writer.stop()
	s.readMu.Lock()
	defer s.readMu.Unlock()
	for _, tx := range s.idle {
		tx.close()
	}
	s.idle = nil
	return errors.Join(err, s.pool.Close())
}

// Leave takes the place of Close in a process that is about to end. It syncs what was written and, while the log is
// short, leaves the log for the next process: folding it in and making a new one costs three more syncs.
func (s *Store) Leave() error {
	const shortLog = 256 << 10
	if s.written.Load() && s.ready() == nil {
		if log, err := os.Stat(s.log.path); err == nil && log.Size() <= shortLog {
			return s.Sync()
		}
	}
	return s.Close()
}

// explain adds the file and the remedy to an error of the store.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	remedy := ""
	if errors.Is(err, fs.ErrNotExist) {
		remedy = "; it was moved or deleted while in use, put it back and restart"
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_FULL:
			remedy = "; the disk is full, free some space"
		case sqlite3.SQLITE_IOERR:
			remedy = "; the disk may be full or failing, check it and free some space"
		case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
			remedy = "; another program keeps it locked, close that program"
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			remedy = "; the file is damaged: restore a backup, or move it away to start afresh"
		case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
			remedy = "; check that you may write to its folder, or choose another with --state-dir"
		}
	}
	return fmt.Errorf("cannot use the store %s: %w%s", s.path, err, remedy)
}
