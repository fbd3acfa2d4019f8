// Package store is the agent's one SQLite file: events, state, sessions and everything else that outlives a process.
//
// It is the only package that sees SQL. Each method of Store is one transaction: if it returns an error, nothing has
// changed. A write that has returned survives the end of the process. One that is called durable also survives a
// power cut, and so do all writes before it. A read sees every write that has returned, and never waits for a writer.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The store's files in the state folder. The process that works the queue holds a lock on LockName.
const (
	FileName = "agent.db"
	LockName = "inbox.lock"
)

// maxReaders bounds the connections for reading, each of which has its own page cache and prepared statements.
const maxReaders = 4

// Store is safe for concurrent use, by several processes too.
type Store struct {
	path, agentDir string
	pool           *sql.DB
	// writer is nil in a scratch store, whose one connection serves reads and writes in turn.
	writer *writer
	health health

	reading chan struct{} // has a value for each connection in use
	mu      sync.Mutex
	idle    []*tx
}

// A classic POSIX lock is lost when any descriptor of its file is closed. Where there is no other kind, this does nothing.
var useDescriptionLocks = sync.OnceFunc(func() { _, _ = sqlite.OFDLocking(true) })

// Open opens or creates the store in the folder dir, and brings its format up to date.
func Open(dir string) (*Store, error) { return OpenForAgent(dir, "") }

// OpenForAgent is Open, and names the agent folder, which may have been moved or copied since its attachments were saved.
func OpenForAgent(dir, agentDir string) (*Store, error) {
	s := &Store{path: filepath.Join(dir, FileName), agentDir: agentDir, reading: make(chan struct{}, maxReaders)}
	if err := s.openFile(); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) openFile() error {
	path, err := filepath.Abs(s.path)
	if err != nil {
		return err
	}
	address, err := fileAddress(path, "_pragma=busy_timeout(5000)&_pragma=synchronous(NORMAL)&_pragma=checkpoint_fullfsync(ON)&_pragma=temp_store(MEMORY)"+
		"&_pragma=secure_delete(ON)")
	if err != nil {
		return err
	}
	conn, err := s.openPool(address, func(tx *tx) error { return migrate(tx, filepath.Dir(path)) })
	if err == nil {
		s.writer = startWriter(conn, path)
	}
	return err
}

func fileAddress(path, parameters string) (string, error) {
	path, err := filepath.Abs(path)
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: parameters}
	return address.String(), err
}

// OpenScratch returns an empty store that is never synced, and is gone once closed.
func OpenScratch() (*Store, error) {
	s := &Store{path: "for the rehearsal", reading: make(chan struct{}, 1)}
	// With no name it is a temporary file, written only as the cache fills. Each commit walks the unwritten pages, so that is small.
	conn, err := s.openPool("file:?_pragma=journal_mode(MEMORY)&_pragma=synchronous(OFF)&_pragma=cache_size(-1000)", applyMigrations)
	if err != nil {
		return nil, s.explain(err)
	}
	s.idle = []*tx{conn}
	return s, nil
}

func (s *Store) openPool(address string, prepare func(*tx) error) (first *tx, err error) {
	useDescriptionLocks()
	if s.pool, err = sql.Open("sqlite", address); err != nil {
		return nil, err
	}
	if first, err = s.connect(); err == nil {
		if err = prepare(first); err != nil {
			first.close()
		}
	}
	if err != nil {
		_ = s.pool.Close()
	}
	return first, err
}

func (s *Store) connect() (*tx, error) {
	conn, err := s.pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &tx{conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

// Close finishes the writes that have begun, and releases the file.
func (s *Store) Close() error {
	s.health.stop()
	if s.writer != nil {
		s.writer.stop()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tx := range s.idle {
		tx.close()
	}
	s.idle = nil
	return s.pool.Close()
}

// borrow lends use a connection that is not the writer's.
func (s *Store) borrow(ctx context.Context, use func(*tx) error) (err error) {
	select {
	case s.reading <- struct{}{}:
		defer func() { <-s.reading }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var tx *tx
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		tx, s.idle = s.idle[last], s.idle[:last]
	}
	s.mu.Unlock()
	if tx == nil {
		if tx, err = s.connect(); err != nil {
			return s.explain(err)
		}
	}
	err = use(tx)
	s.mu.Lock()
	s.idle = append(s.idle, tx)
	s.mu.Unlock()
	return s.explain(err)
}

// view runs look on one snapshot.
func (s *Store) view(ctx context.Context, look func(*tx)) error {
	return s.borrow(ctx, func(tx *tx) error { return tx.transact("BEGIN", look) })
}

// query returns the result of one statement, which is a snapshot by itself.
func query[T any](ctx context.Context, s *Store, statement func(*tx) T) (result T, err error) {
	err = s.borrow(ctx, func(tx *tx) error {
		tx.err = nil
		result = statement(tx)
		return tx.err
	})
	return result, err
}

// write applies change as one transaction. Once change has begun, the end of ctx no longer stops it.
func (s *Store) write(ctx context.Context, change func(*tx)) error {
	return s.submit(ctx, &operation{change: change})
}

// writeDurably is write, and returns only after a sync.
func (s *Store) writeDurably(ctx context.Context, change func(*tx)) error {
	return s.submit(ctx, &operation{change: change, durable: true})
}

func (s *Store) submit(ctx context.Context, op *operation) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.writer == nil {
		return s.view(ctx, op.change)
	}
	return s.explain(s.writer.submit(op))
}

// Sync makes every write that has returned durable.
func (s *Store) Sync(ctx context.Context) error {
	if s.writer == nil || s.writer.synced.Load() {
		return nil
	}
	return s.writeDurably(ctx, func(*tx) {})
}

// Error is a failure of the store itself, such as a full disk. The same operation may work later.
type Error struct {
	path, remedy string
	cause        error
}

func (e *Error) Error() string {
	return fmt.Sprintf("cannot use the store %s: %v%s", e.path, e.cause, e.remedy)
}

func (e *Error) Unwrap() error { return e.cause }

// explain makes an *Error of all but an operation's own refusal.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.error
	}
	failure := &Error{path: s.path, cause: err, remedy: remedyFor(err)}
	if isDamage(err) {
		s.health.damage.Store(failure)
	}
	return failure
}

func remedyFor(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "; it was moved or deleted while in use, put it back and restart"
	}
	if isDamage(err) {
		return "; the file is damaged: restore a backup, or move it away to start afresh"
	}
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return ""
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL:
		return "; the disk is full, free some space"
	case sqlite3.SQLITE_IOERR:
		return "; the disk may be full or failing, check it and free some space"
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return "; another program keeps it locked, close that program"
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return "; check that you may write to its folder, or choose another with --state-dir"
	}
	return ""
}
