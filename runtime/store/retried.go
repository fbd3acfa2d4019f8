package store

import (
	"context"
	"fmt"
	"slices"
)

// A RetriedFailure keeps the last keptCalls calls, and of those each value of up to keptBytes.
const keptCalls, keptBytes = 100, 64 << 10

// RetriedFailure is how a handler had failed on an event when the owner retried it. A retry changes the run and its
// records, and may give them to another handler.
type RetriedFailure struct {
	Handler  string   `json:"handler"`
	Finished Time     `json:"finished"`
	Error    string   `json:"error"`
	Calls    []Record `json:"calls"`
}

// keptCall is a Record as JSON that can be read back.
type keptCall struct {
	Kind, Name, Args, Answer, Error string
	Acts                            bool
	Started, Finished               int64
}

func (tx *tx) keepFailure(run Run) {
	kept := func(value JSON) string {
		if len(value) > keptBytes {
			value = Encode(fmt.Sprintf("(%d bytes, not kept)", len(value)))
		}
		return string(value)
	}
	records := slices.DeleteFunc(tx.records(run.ID), func(r Record) bool { return !r.IsCall() })
	var calls []keptCall
	for _, r := range records[max(0, len(records)-keptCalls):] {
		calls = append(calls, keptCall{r.Kind, r.Name, kept(r.Args), kept(r.Answer), r.Error, r.Acts, int64(r.Started), int64(r.Finished)})
	}
	tx.exec("INSERT INTO retried_failures (event, run, handler, finished, error, calls) VALUES (?, ?, ?, ?, ?, ?)",
		run.EventID, run.ID, run.Handler, run.Finished, run.Error, Encode(calls))
}

// RetriedFailures returns an event's, the oldest first.
func (s *Store) RetriedFailures(ctx context.Context, event int64) ([]RetriedFailure, error) {
	return query(ctx, s, func(tx *tx) (failures []RetriedFailure) {
		var failure RetriedFailure
		var encoded JSON
		tx.each("SELECT handler, finished, error, calls FROM retried_failures WHERE event = ? ORDER BY id", []any{event},
			[]any{&failure.Handler, &failure.Finished, &failure.Error, &encoded}, func() bool {
				var calls []keptCall
				_ = encoded.Decode(&calls) // only keepFailure writes it
				failure.Calls = make([]Record, len(calls))
				for i, c := range calls {
					failure.Calls[i] = Record{
						Kind: c.Kind, Name: c.Name, Args: JSON(c.Args), Answer: JSON(c.Answer), Error: c.Error, Acts: c.Acts, Started: Time(c.Started), Finished: Time(c.Finished),
					}
				}
				failures = append(failures, failure)
				return true
			})
		return failures
	})
}
