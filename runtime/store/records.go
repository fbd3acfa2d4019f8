package store

import (
	"cmp"
	"context"
	"slices"
)

// The kinds of record. The first three are calls.
const (
	ToolRecord  = "tool"
	FetchRecord = "fetch"
	TurnRecord  = "turn"
	// MemoRecord has the clock readings and the random seed of a script.
	MemoRecord = "memo"
	// ReadRecord and ListingRecord have what state.get and state.keys gave a run that has acted.
	ReadRecord    = "read"
	ListingRecord = "listing"
	// SegmentRecord has all that those gave a run before one of its waits.
	SegmentRecord = "segment"
	// TaskRecord marks a task that has begun to act.
	TaskRecord = "task"
)

// Record is something that a run got from outside. A repeat of the run, a replay and a trace all read it.
type Record struct {
	// Key is the same for the same call in a repeat of the run.
	Key  string `json:"-"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Acts is set once a call that is not read-only may have left.
	Acts bool `json:"acts"`
	// Asked is set once such a call has been put to the owner, whose yes makes it.
	Asked   bool `json:"-"`
	Started Time `json:"started"`
	// Finished is 0 while the outcome is unknown.
	Finished Time   `json:"finished,omitempty"`
	Args     JSON   `json:"args"`
	Answer   JSON   `json:"answer,omitempty"`
	Error    string `json:"error,omitempty"`
	// Approval is the request that the call awaits, or with which it was denied.
	Approval int64 `json:"-"`
	// Retriable is set for a failed call that is known to have had no effect.
	Retriable bool `json:"-"`
	// Segment is how many waits of the run came before it. Those of an earlier segment than the run's never change.
	Segment int `json:"-"`

	id int64
}

// IsCall reports whether the record is of a tool call, a fetch or a turn.
func (r Record) IsCall() bool {
	return r.Kind == ToolRecord || r.Kind == FetchRecord || r.Kind == TurnRecord
}

// SaveRecords stores a claim's records, each in place of one with the same key. A dropped run's are stored too,
// but not a deleted one's.
func (s *Store) SaveRecords(ctx context.Context, claim *Claim, records []Record) error {
	return s.write(ctx, func(tx *tx) {
		if !tx.exists("SELECT 1 FROM lanes, runs WHERE lanes.handler = ? AND lanes.lane = ? AND node = ? AND id = ?", claim.Handler, claim.Key, int64(claim.Node), claim.Run()) {
			tx.refuse(ErrLost)
		}
		tx.saveRecords(claim.Run(), records)
	})
}

// BeginAct comes before a call that acts. It checks the state that the run has written, reserves those keys for it,
// and durably stores the records. It refuses with ErrLost or a *Conflict, and the call must then not be made.
func (s *Store) BeginAct(ctx context.Context, claim *Claim, state StateChange, records []Record) error {
	return s.writeDurably(ctx, func(tx *tx) {
		tx.checkClaim(claim)
		tx.checkState(state)
		for _, write := range state.Writes {
			tx.reserve(StateKey{state.Space, write.Key}, claim.Run())
		}
		tx.saveRecords(claim.Run(), records)
	})
}

func (tx *tx) saveRecords(run int64, records []Record) {
	for _, r := range records {
		tx.exec("INSERT INTO records (run, "+recordColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run, key) DO UPDATE
			SET acts = excluded.acts, asked = excluded.asked, started = excluded.started, finished = excluded.finished, error = excluded.error,
			answer = excluded.answer, approval = excluded.approval, retriable = excluded.retriable`,
			run, r.Key, r.Kind, r.Name, r.Acts, r.Asked, int64(r.Started), int64(r.Finished), r.Error, tx.packForRun(run, r.Args), tx.packForRun(run, r.Answer),
			r.Approval, r.Retriable, int64(r.Segment))
		if r.Kind == TurnRecord {
			tx.noteModelUse(run)
		}
	}
}

// Records returns a claim's records in the order that they were made, and the outcomes of its waits.
func (s *Store) Records(ctx context.Context, claim *Claim) (records []Record, outcomes []Outcome, err error) {
	err = s.view(ctx, func(tx *tx) {
		if records = tx.records(claim.Run()); claim.Work[0].Run.Segment > 0 {
			outcomes = tx.outcomes(claim.Run())
		}
	})
	return records, outcomes, err
}

const recordColumns = "key, kind, name, acts, asked, started, finished, error, args, answer, approval, retriable, segment"

func (tx *tx) records(run int64) []Record {
	records := all(tx, func(r *Record) []any {
		return []any{&r.id, &r.Key, &r.Kind, &r.Name, &r.Acts, &r.Asked, (*int64)(&r.Started), (*int64)(&r.Finished), &r.Error,
			(*string)(&r.Args), (*string)(&r.Answer), &r.Approval, &r.Retriable, &r.Segment}
	}, "SELECT id, "+recordColumns+" FROM records WHERE run = ?", run)
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.id, b.id) }) // SQLite's sorter costs more than the query
	for i := range records {
		tx.unpack(&records[i].Args)
		tx.unpack(&records[i].Answer)
	}
	return records
}

// sinceLastWait holds for the records of the run ?1 that are not committed.
const sinceLastWait = "run = ?1 AND segment >= coalesce((SELECT segment FROM runs WHERE id = ?1), 0)"

// hasActed looks only at what a run has done since its last wait.
func (tx *tx) hasActed(run int64) bool {
	return tx.exists("SELECT 1 FROM records WHERE "+sinceLastWait+" AND (acts OR asked)", run)
}

func (tx *tx) copyRecords(from, to int64, now Time) {
	tx.exec("INSERT INTO records (run, "+recordColumns+") SELECT ?, "+recordColumns+" FROM records WHERE run = ? ORDER BY id ON CONFLICT DO NOTHING", to, from)
	tx.exec("INSERT INTO body_uses SELECT kind, ?, body FROM body_uses WHERE kind = ? AND owner = ? ON CONFLICT DO NOTHING", to, runOwner, from)
	tx.exec("UPDATE runs SET started = ? WHERE id = ?", now, to)
}

// forgetReads deletes the state that a run has read.
func (tx *tx) forgetReads(run int64) {
	tx.exec("DELETE FROM records WHERE run = ? AND kind IN ('read', 'listing')", run)
}

// resetFailedCalls has the owner's retry make again the calls that failed, were denied or were cut off.
func (tx *tx) resetFailedCalls(run int64) {
	tx.resetCalls(run, `(finished = 0 OR error != '') AND NOT (acts AND approval != 0)
		AND NOT EXISTS (SELECT 1 FROM approvals WHERE id = approval AND status != 'denied')`)
	if !tx.hasActed(run) {
		tx.forgetReads(run)
	}
}

// resetCalls has a repeat make again the calls that meet a condition. Their records stay, blank, to show that they are
// not new calls.
func (tx *tx) resetCalls(run int64, condition string) {
	tx.exec(`UPDATE records SET acts = FALSE, asked = FALSE, finished = 0, error = '', answer = '', approval = 0, retriable = FALSE
		WHERE `+sinceLastWait+" AND kind IN ('tool', 'fetch') AND "+condition, run)
}

// deleteRecords also takes the run's bodies and waits, and the sessions that its turns had to themselves.
func (tx *tx) deleteRecords(run int64) {
	tx.releaseBodies(runOwner, run)
	tx.deleteWaits(run)
	if tx.exec("DELETE FROM records WHERE run = ?", run) == 0 {
		return
	}
	for _, session := range all(tx, single[int64], "SELECT id FROM sessions WHERE name >= ?1 AND name < ?1 || x'ff'", RunSessionPrefix(run)) {
		tx.deleteSession(session)
	}
}
