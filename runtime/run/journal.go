package run

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/store"
)

// maxJournal bounds what one run's calls make the agent's process hold.
const maxJournal = 256 << 20

var errJournalFull = errors.New("the calls of one run may carry 256 MiB in all; spread the work over several events with emit")

// journal is the records of all the attempts of a run since its last wait.
type journal struct {
	// history is what came before that. It never changes.
	history history
	// saving is held from taking the context of a call until that is stored, so that no later call is stored without it.
	saving sync.Mutex

	mu      sync.Mutex
	records map[string]store.Record
	size    int
	// newMemo has yet to be stored.
	newMemo json.RawMessage
}

func (r *Runner) openJournal(ctx context.Context, claim *store.Claim) (*journal, error) {
	j := &journal{}
	if claim.Work[0].Run.Started == 0 {
		return j, nil
	}
	return j, store.Retry(ctx, func(ctx context.Context) error {
		records, outcomes, err := r.Store.Records(ctx, claim)
		j.history, records = splitHistory(claim.Work[0].Run.Segment, records, outcomes)
		j.put(records...)
		j.size += j.history.size
		return err
	})
}

func (j *journal) put(records ...store.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.records == nil {
		j.records = map[string]store.Record{}
	}
	for _, record := range records {
		old := j.records[record.Key]
		j.size += len(record.Args) + len(record.Answer) - len(old.Args) - len(old.Answer)
		j.records[record.Key] = record
	}
}

func (j *journal) full() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.size >= maxJournal
}

func (j *journal) get(key string) (store.Record, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	record, found := j.records[key]
	return record, found
}

func (j *journal) has(test func(store.Record) bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, record := range j.records {
		if test(record) {
			return true
		}
	}
	return false
}

// binds reports whether a call has acted or may yet do so, which holds every repeat to making that same call.
func binds(record store.Record) bool { return record.Acts || record.Asked }

func (j *journal) bound() bool { return j.has(binds) }

func (j *journal) acted() bool {
	return j.has(func(r store.Record) bool { return r.Acts })
}

// hasReads may hold where bound does not, after an act that never left.
func (j *journal) hasReads() bool {
	return j.has(func(r store.Record) bool { return r.Kind == store.ReadRecord || r.Kind == store.ListingRecord })
}

// mayRedo reports whether a handler's retry has a call to make again.
func (j *journal) mayRedo() bool {
	return j.has(func(r store.Record) bool { return r.Retriable })
}

// cutInAct reports whether an act has no outcome. A turn is no such act, since it can be resumed.
func (j *journal) cutInAct() bool {
	return j.has(func(r store.Record) bool { return r.Acts && r.Finished == 0 && r.Kind != store.TurnRecord })
}

// calls returns the records of calls, by key.
func (j *journal) calls() map[string]store.Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	records := maps.Clone(j.records)
	maps.DeleteFunc(records, func(_ string, record store.Record) bool { return !record.IsCall() && !binds(record) })
	return records
}

func (j *journal) memo() json.RawMessage {
	record, _ := j.get(store.MemoRecord)
	return json.RawMessage(record.Answer)
}

func (j *journal) keepMemo(memo json.RawMessage) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.newMemo = memo
}

// unsavedMemo returns the memo as a record, unless the journal has it.
func (j *journal) unsavedMemo() []store.Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.newMemo == nil || string(j.newMemo) == string(j.records[store.MemoRecord].Answer) {
		return nil
	}
	return []store.Record{{Key: store.MemoRecord, Kind: store.MemoRecord, Answer: store.JSON(j.newMemo)}}
}

// forgetReads drops what was read of a conflict's keys, so that the repeat reads them anew. It returns those records' keys.
func (j *journal) forgetReads(conflict *store.Conflict) (forgotten []string) {
	keys := append([]string{conflict.Key.Key}, conflict.Changed...)
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.DeleteFunc(j.records, func(key string, record store.Record) bool {
		stale := record.Kind == store.ReadRecord && slices.Contains(keys, record.Name) ||
			record.Kind == store.ListingRecord && slices.ContainsFunc(keys, func(name string) bool { return strings.HasPrefix(name, record.Name) })
		if stale {
			forgotten = append(forgotten, key)
		}
		return stale
	})
	return forgotten
}
