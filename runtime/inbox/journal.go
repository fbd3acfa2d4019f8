package inbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"mcp-agent/runtime/store"
)

// The kinds of record.
const (
	ToolCall = "tool"
	Fetch    = "fetch"
	Turn     = "turn"
	// Memo is a guest's note to its own repeats, and no call.
	Memo = "memo"
)

// maxJournal bounds what one run's calls make the agent's process hold.
const maxJournal = 256 << 20

var errJournalFull = errors.New("the calls of one run may carry 256 MiB in all; spread the work over several events with emit")

// journal is the calls that all the attempts of a run have made.
type journal struct {
	run     int64 // 0 keeps it in memory only
	mu      sync.Mutex
	records map[string]store.Record
	size    int
}

func (in *Inbox) openJournal(work []store.Work) (*journal, error) {
	j := &journal{run: work[0].Run.ID}
	if work[0].Run.Started == 0 {
		return j, nil
	}
	var records []store.Record
	err := in.Store.Write(func(tx *store.Tx) { records = tx.Records(j.run) })
	for _, record := range records {
		j.put(record)
	}
	return j, err
}

func (j *journal) put(record store.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.records == nil {
		j.records = map[string]store.Record{}
	}
	old := j.records[record.Key]
	j.size += len(record.Args) + len(record.Answer) - len(old.Args) - len(old.Answer)
	j.records[record.Key] = record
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

func (j *journal) acted() bool {
	return j.has(func(r store.Record) bool { return r.Acts })
}

func (j *journal) unknownOutcome() bool {
	return j.has(func(r store.Record) bool { return r.Acts && r.Finished == 0 })
}

func (j *journal) memo() json.RawMessage {
	record, _ := j.get(Memo)
	return json.RawMessage(record.Answer)
}

func (a *attempt) keepMemo(memo json.RawMessage) {
	a.save(store.Record{Key: Memo, Kind: Memo, Answer: store.JSON(memo)})
}

func (a *attempt) save(record store.Record) {
	a.journal.put(record)
	if run := a.journal.run; run != 0 {
		a.markRunning()
		record.Error = a.in.redact(record.Error)
		if args := a.in.redact(string(record.Args)); args != string(record.Args) {
			if record.Args = store.JSON(args); !json.Valid([]byte(args)) { // the secret was a number
				record.Args = store.Encode(args)
			}
		}
		a.in.Store.Queue(func(tx *store.Tx) { tx.SaveRecord(run, record) })
	}
}

// call is a tool call, fetch or turn that is being made for the first time, or whose earlier try did not succeed.
type call struct {
	attempt *attempt
	// repeat is set when an earlier attempt began it.
	repeat bool
	mu     sync.Mutex
	record store.Record
}

// beforeAct makes sure that no repeat of the run can miss this call.
func (c *call) beforeAct(context.Context) error {
	c.mu.Lock()
	c.record.Acts = true
	c.attempt.save(c.record)
	c.mu.Unlock()
	return c.attempt.in.Store.Sync()
}

// recorded gives the answer that this call had in an earlier attempt, or else makes the call and records it.
func (a *attempt) recorded(kind, name string, args []byte, perform func(*call) ([]byte, error)) ([]byte, error) {
	key := a.callKey(kind, args)
	earlier, repeat := a.journal.get(key)
	switch {
	case earlier.Finished != 0 && (earlier.Error == "" || earlier.Acts && earlier.Answer != ""):
		return []byte(earlier.Answer), nil
	case earlier.Acts && earlier.Finished != 0:
		return nil, errors.New(earlier.Error)
	case earlier.Acts:
		return nil, fmt.Errorf("%s was cut off and its outcome is unknown, so it is not repeated", name)
	case a.journal.full():
		return nil, errJournalFull
	}
	a.state.unlock()
	c := &call{attempt: a, repeat: repeat, record: store.Record{Key: key, Kind: kind, Name: name, Args: store.JSON(args), Started: a.in.now()}}
	c.record.Approval = earlier.Approval
	if rehearsal := a.in.Rehearsal; rehearsal != nil {
		if stand := rehearsal.Stand(a.work, c.record); stand != nil {
			perform = func(*call) ([]byte, error) { return stand() }
		}
	}
	answer, err := perform(c)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.record.Acts && a.ctx.Err() != nil {
		return nil, err // cut off: its record stays that of an unknown outcome
	}
	c.record.Finished, c.record.Answer = a.in.now(), store.JSON(answer)
	if err != nil {
		c.record.Error = err.Error()
		if kind == Turn || isObstacle(err) || isDenial(err) {
			a.noteFailure(err)
		}
	} else if kind == Fetch {
		c.record.Error = httpFailure(c.record.Answer)
	}
	a.save(c.record)
	return answer, err
}

// httpFailure keeps a repeat from being given the very 502 that made the run throw.
func httpFailure(answer store.JSON) string {
	var response struct{ Status int }
	if answer.Decode(&response) != nil || response.Status < http.StatusBadRequest {
		return ""
	}
	return fmt.Sprint("status ", response.Status)
}

// callKey tells a call by its arguments and not by its place, since calls under Promise.all have no fixed order.
func (a *attempt) callKey(kind string, args []byte) string {
	digest := sha256.Sum256(args)
	key := fmt.Sprintf("%s-%x", kind, digest[:12])
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.callCount == nil {
		a.callCount = map[string]int{}
	}
	a.callCount[key]++
	return fmt.Sprintf("%s-%d", key, a.callCount[key])
}
