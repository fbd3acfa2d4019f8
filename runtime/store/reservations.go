package store

import (
	"context"
	"fmt"
	"time"
)

// Reservation is a state key that only one event's run may write. A run gets it before it acts, or by waiting for
// it after a conflict, and has it until it ends.
type Reservation struct {
	Key   string `json:"key"`
	Event int64  `json:"event"`
}

func (r *Reservation) String() string {
	return fmt.Sprintf("waits for event %d, which has reserved the state key %q", r.Event, r.Key)
}

// AwaitKey puts a claim's run in line for a key, deletes the records that have the keys in forget, and reports whether
// the key became the run's. It waits up to patience, and only for a holder that is running. The run keeps its place
// if it is then postponed. It may refuse with ErrLost.
func (s *Store) AwaitKey(ctx context.Context, claim *Claim, key StateKey, forget []string, patience time.Duration) (granted bool, err error) {
	run, turn := claim.Run(), make(chan struct{}, 1)
	if s.writer != nil {
		s.writer.awaiting.Store(run, turn)
		defer s.writer.awaiting.Delete(run)
	}
	soon := false
	err = s.write(ctx, func(tx *tx) {
		tx.checkClaim(claim)
		for _, key := range forget {
			tx.exec("DELETE FROM records WHERE run = ? AND key = ?", run, key)
		}
		granted = tx.joinLine(run, key)
		soon = tx.runStatus(tx.holder(key)) == Running
	})
	if granted || !soon || err != nil || s.writer == nil { // in a scratch store, nothing else is at work meanwhile
		return granted && err == nil, err
	}
	select {
	case <-turn:
		return true, nil
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false, nil
}

// announceHandovers ends the waits of AwaitKey. It is only a hint: the repeat that follows is checked like any other.
func (w *writer) announceHandovers() {
	for _, run := range w.tx.handedTo {
		if turn, awaited := w.awaiting.LoadAndDelete(run); awaited {
			turn.(chan struct{}) <- struct{}{}
		}
	}
}

func (tx *tx) reserve(key StateKey, run int64) {
	tx.exec("INSERT INTO reservations VALUES (?, ?, ?) ON CONFLICT (space, key) DO UPDATE SET run = excluded.run", key.Space, key.Key, run)
}

// releaseKeys hands each of a run's keys to the run that has waited longest for it, so that none starves.
func (tx *tx) releaseKeys(run int64) {
	if !tx.exists("SELECT 1 FROM reservations WHERE run = ?1 UNION ALL SELECT 1 FROM state_waits WHERE run = ?1", run) {
		return
	}
	tx.exec("DELETE FROM state_waits WHERE run = ?", run)
	keys := all(tx, func(k *StateKey) []any { return []any{&k.Space, &k.Key} }, "SELECT space, key FROM reservations WHERE run = ?", run)
	tx.exec("DELETE FROM reservations WHERE run = ?", run)
	for _, key := range keys {
		if waiter := tx.number("SELECT run FROM state_waits WHERE space = ? AND key = ? ORDER BY id LIMIT 1", key.Space, key.Key); waiter != 0 {
			tx.handOver(key, waiter)
		}
	}
}

func (tx *tx) handOver(key StateKey, run int64) {
	tx.reserve(key, run)
	tx.exec("DELETE FROM state_waits WHERE run = ?", run)
	tx.wakeRun(run)
	tx.handedTo = append(tx.handedTo, run)
}

// joinLine gives a run the key, or a place in the line for it. One that is in that line keeps its place.
func (tx *tx) joinLine(run int64, key StateKey) (granted bool) {
	holder := tx.holder(key)
	deadlock := holder != 0 && holder != run && tx.waitsFor(holder, run)
	// A run that has not acted loses nothing by giving up its other keys, and must not hold them through a long wait.
	longWait := holder != 0 && holder != run && tx.runStatus(holder) != Running && tx.hasActed(holder)
	if (deadlock || longWait) && !tx.hasActed(run) && tx.exists("SELECT 1 FROM reservations WHERE run = ?", run) {
		tx.releaseKeys(run)
		deadlock = tx.waitsFor(holder, run)
	}
	// A holder that loses its key meets a conflict when it commits. Even then it makes no call twice.
	if holder == 0 || holder == run || deadlock {
		tx.handOver(key, run)
		return true
	}
	tx.exec("DELETE FROM state_waits WHERE run = ? AND (space != ? OR key != ?)", run, key.Space, key.Key)
	tx.exec("INSERT INTO state_waits (run, space, key) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", run, key.Space, key.Key)
	return false
}

func (tx *tx) holder(key StateKey) int64 {
	return tx.number("SELECT run FROM reservations WHERE space = ? AND key = ?", key.Space, key.Key)
}

// waitsFor reports whether a run cannot go on before another has: through keys, or through the order of a lane.
func (tx *tx) waitsFor(run, other int64) bool {
	for seen := map[int64]bool{0: true}; !seen[run] && run != other; {
		seen[run] = true
		run = tx.number(`SELECT coalesce(
			(SELECT min(ahead.id) FROM runs r JOIN runs ahead ON ahead.handler = r.handler AND ahead.lane = r.lane
				WHERE r.id = ?1 AND r.status != 'running' AND ahead.finished IS NULL AND ahead.id < r.id),
			(SELECT v.run FROM state_waits w JOIN reservations v USING (space, key) WHERE w.run = ?1))`, run)
	}
	return run == other
}

// awaitedBy returns the reservation that a run is in line for, or nil.
func (tx *tx) awaitedBy(run int64) *Reservation {
	awaited, found := first(tx, func(r *Reservation) []any { return []any{&r.Key, &r.Event} },
		"SELECT w.key, r.event FROM state_waits w JOIN reservations v USING (space, key) JOIN runs r ON r.id = v.run WHERE w.run = ?", run)
	if !found {
		return nil
	}
	return &awaited
}
