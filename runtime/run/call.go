package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// call is a tool call, fetch or turn that is being made for the first time, or whose earlier try did not succeed.
type call struct {
	*attempt
	// repeat is set when an earlier attempt began it.
	repeat bool
	// redo is set for a call of the record that the owner's retry makes again.
	redo bool
	// blocking is set if the guest can make no other call until this one is answered.
	blocking bool

	recordMu sync.Mutex // the calls of a turn or a script run side by side
	record   store.Record
}

func (c *call) change(apply func(*store.Record)) {
	c.recordMu.Lock()
	defer c.recordMu.Unlock()
	apply(&c.record)
}

// recorded gives the outcome that this call had in an earlier attempt, or else makes the call and records it.
// acts is set if that is known beforehand. Otherwise perform calls beforeAct if it must.
func (a *attempt) recorded(ctx context.Context, kind, name string, args []byte, acts bool, perform func(*call) ([]byte, error)) ([]byte, error) {
	number, _ := ctx.Value(callNumber{a}).(int)
	key := a.calls.identify(kind, args, number)
	if past, committed, err := a.pastCall(key, kind, name, args); committed {
		return past, err
	}
	earlier, repeat := a.journal.get(key)
	if answer, known, err := a.replay(earlier); known {
		return answer, err
	}
	if a.journal.full() {
		return nil, errJournalFull
	}
	c := &call{attempt: a, repeat: repeat, record: store.Record{
		Key: key, Kind: kind, Name: name, Args: store.JSON(args), Started: a.Now(), Segment: a.journal.history.segments,
		Acts: earlier.Acts, Asked: earlier.Asked, Approval: earlier.Approval,
	}}
	c.redo = repeat && kind != store.TurnRecord && earlier.Finished == 0 && !binds(earlier)
	if a.StandIn != nil {
		if standIn := a.StandIn(a.work(), c.record); standIn != nil {
			perform = func(*call) ([]byte, error) { return standIn() }
		}
	}
	var answer []byte
	var err error
	if acts {
		err = c.beforeAct(ctx)
	}
	if err == nil {
		answer, err = perform(c)
	}
	if saveErr := c.finish(answer, err); saveErr != nil {
		return nil, a.halt(saveErr)
	}
	return answer, err
}

// replay returns an earlier call's outcome, unless the call is to be made again.
func (a *attempt) replay(earlier store.Record) (answer []byte, known bool, err error) {
	switch {
	case earlier.Finished != 0 && earlier.Error == "":
		return []byte(earlier.Answer), true, nil
	case earlier.Kind == store.TurnRecord, earlier.Approval != 0: // it is resumed, or its outcome is collected
		return nil, false, nil
	case earlier.Finished == 0 && earlier.Acts:
		return nil, true, fmt.Errorf("%s was cut off and its outcome is unknown, so it is not repeated", earlier.Name)
	case earlier.Finished == 0, !a.calls.repeat:
		return nil, false, nil
	case earlier.Answer != "": // an act may rest on this very failure
		return []byte(earlier.Answer), true, nil
	}
	return nil, true, errors.New(earlier.Error)
}

// finish records the call's outcome.
func (c *call) finish(answer []byte, err error) error {
	c.recordMu.Lock()
	defer c.recordMu.Unlock()
	record := &c.record
	neverLeft := record.Kind != store.TurnRecord && (errors.Is(err, tools.ErrNotSent) || errors.Is(err, guard.ErrNotSent) || isDenial(err))
	switch {
	case err != nil && c.calls.refusedWith(err):
		return nil // it was not made
	case neverLeft:
		record.Acts, record.Asked = false, false
	case err != nil && c.ctx.Err() != nil:
		return nil // it was cut off, and its record stays as it was before
	}
	record.Finished, record.Answer = c.Now(), store.JSON(answer)
	status := 0
	if err != nil {
		record.Error = err.Error()
	} else if status = httpStatus(*record); status >= http.StatusBadRequest {
		record.Error = fmt.Sprint("status ", status) // so that a repeat is not given the very 502 that made the run throw
	}
	record.Retriable = record.Error != "" && !isDenial(err) && record.Approval == 0 && hadNoEffect(*record, status, err)
	return c.save(*record)
}

// httpStatus is 0 for any record but a fetch's.
func httpStatus(record store.Record) int {
	var response struct{ Status int }
	if record.Kind == store.FetchRecord {
		_ = record.Answer.Decode(&response) // a blocking act's answer may be anything
	}
	return response.Status
}

// beforeAct makes sure that no repeat of the run can miss this call.
func (c *call) beforeAct(context.Context) error {
	return c.bind(func(record *store.Record) { record.Acts = true })
}

// beforeAsk does the same for a call that the owner's yes will make, perhaps when the attempt has long ended.
func (c *call) beforeAsk(context.Context) error {
	return c.bind(func(record *store.Record) { record.Asked = true })
}

// bind durably stores the call as one that acts, with the state that the run has written checked and reserved.
// If it cannot, the attempt halts, and the call must not be made.
func (c *call) bind(mark func(*store.Record)) error {
	c.recordMu.Lock()
	defer c.recordMu.Unlock()
	record := c.record
	if mark(&record); record == c.record {
		return nil // a further act of the same turn or script
	}
	var change store.StateChange
	if !binds(c.record) && !c.redo {
		if err := c.calls.awaitRecordedActs(c.ctx, record, c.source.Concurrent && !c.blocking); err != nil {
			return c.halt(err)
		}
	}
	if !binds(c.record) {
		change = c.stateChange()
	}
	err := c.saveWith(record, func(ctx context.Context, records []store.Record) error {
		if c.claim == nil {
			return c.Store.CheckState(ctx, change)
		}
		return c.Store.BeginAct(ctx, c.claim, change, records)
	})
	if err != nil {
		return c.halt(err)
	}
	c.record = record
	return nil
}

func (a *attempt) save(record store.Record) error {
	return a.saveWith(record, func(ctx context.Context, records []store.Record) error {
		if a.claim == nil {
			return nil
		}
		return a.Store.SaveRecords(ctx, a.claim, records)
	})
}

// saveWith stores a call's record with what the call may rest on: the guest's memo and, once the run has acted, the
// state that it has read.
func (a *attempt) saveWith(record store.Record, write func(context.Context, []store.Record) error) error {
	j := a.journal
	j.saving.Lock()
	records := j.unsavedMemo()
	if binds(record) || j.bound() {
		records = append(records, a.state.unsavedReads()...)
	}
	if len(records) == 0 {
		j.saving.Unlock() // so that calls side by side share a commit
	} else {
		defer j.saving.Unlock()
	}
	stored := slices.Concat(records, []store.Record{a.redacted(record)})
	if err := a.persist(func(ctx context.Context) error { return write(ctx, stored) }); err != nil {
		return err
	}
	j.put(append(records, record)...)
	return nil
}

func (r *Runner) redacted(record store.Record) store.Record {
	record.Error = r.redact(record.Error)
	record.Args = store.JSON(config.RedactJSON(string(record.Args), r.Config.Secrets()))
	return record
}
