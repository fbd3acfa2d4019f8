package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// inOneGroup submits the changes while the writer is busy, so that they share a transaction, and returns their errors.
func inOneGroup(t *testing.T, db *Store, changes ...func(*tx)) []error {
	busy, release := make(chan struct{}), make(chan struct{})
	var all sync.WaitGroup
	all.Go(func() { _ = db.write(t.Context(), func(*tx) { close(busy); <-release }) })
	<-busy
	errs := make([]error, len(changes))
	for i, change := range changes {
		all.Go(func() { errs[i] = db.writeDurably(t.Context(), change) })
		for queued := 0; queued <= i; time.Sleep(time.Millisecond) {
			db.writer.mu.Lock()
			queued = len(db.writer.pending)
			db.writer.mu.Unlock()
		}
	}
	close(release)
	all.Wait()
	return errs
}

func setting(name, value string) func(*tx) { return func(tx *tx) { tx.setSetting(name, value) } }

// wantStoredAsAnswered checks that each operation, which set its own index, has happened exactly if it had no error.
func wantStoredAsAnswered(t *testing.T, db *Store, errs []error) {
	t.Helper()
	for i, err := range errs {
		value, readErr := db.Setting(t.Context(), fmt.Sprint(i))
		if check(t, readErr); (value != "") != (err == nil) {
			t.Errorf("operation %d gave %v, and its setting has %d bytes", i, err, len(value))
		}
	}
}

func TestFailingOperationTakesNoOtherWithIt(t *testing.T) {
	db := openIn(t, t.TempDir())
	defer db.Close()
	errs := inOneGroup(t, db, setting("0", "kept"),
		func(tx *tx) { tx.setSetting("1", "undone"); tx.exec("INSERT INTO nowhere VALUES (1)") },
		func(tx *tx) { tx.setSetting("2", "undone"); tx.refuse(ErrLost) },
		setting("3", "kept"))
	_, broken := errors.AsType[*Error](errs[1])
	if _, alsoBroken := errors.AsType[*Error](errs[2]); errs[0] != nil || !broken || !errors.Is(errs[2], ErrLost) || alsoBroken || errs[3] != nil {
		t.Errorf("the errors are %v", errs)
	}
	wantStoredAsAnswered(t, db, errs)
}

func TestWriteRefusedForAFullDiskHasNotHappened(t *testing.T) {
	db := openIn(t, t.TempDir())
	defer db.Close()
	check(t, db.write(t.Context(), func(tx *tx) { tx.number("PRAGMA max_page_count = 1") })) // which holds it at its present size
	errs := inOneGroup(t, db, setting("0", "small"), setting("1", strings.Repeat("x", 100_000)), setting("2", "small"))
	if errs[1] == nil || !strings.Contains(errs[1].Error(), "disk is full") {
		t.Errorf("the large write gave %v", errs[1])
	}
	wantStoredAsAnswered(t, db, errs)
	check(t, db.SetSetting(t.Context(), "later", "small"))
}

func TestWriteWhoseContextHasEndedIsNotMade(t *testing.T) {
	db := openIn(t, t.TempDir())
	defer db.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := db.SetSetting(ctx, "0", "late")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("it gave %v", err)
	}
	wantStoredAsAnswered(t, db, []error{err})
}
