package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/system"
)

// recording answers a replay's calls with those that the agent made for the same events.
type recording struct {
	live *store.Store
	// lacks returns the error for a tool that the agent does not have.
	lacks func(tool string) error

	mu sync.Mutex
	// The finished calls of the run that asked last. A rehearsal has one run at a time.
	run           int64
	byKey, byName map[string]store.Record
}

// answer is that of the very same call, else that of a call of the same name, else a stand-in.
func (r *recording) answer(guards hooks, work []store.Work, call store.Record) ([]byte, error) {
	if call.Kind == store.ToolRecord {
		if err := r.lacks(call.Name); err != nil {
			return nil, err
		}
	}
	if before := guards.forTools().Before; before != nil && call.Kind == store.ToolRecord {
		args := json.RawMessage("{}")
		_ = run.ParseArgs("", []byte(call.Args), new(string), &args) // the run has read them
		ctx := tools.WithCaller(context.Background(), tools.Caller{Terminal: outbox.Autopilot, Unattended: true})
		if verdict, err := before(ctx, call.Name, args); err != nil || verdict.Deny != "" {
			return nil, cmp.Or[error](err, &tools.Refusal{Tool: call.Name, Reason: verdict.Deny})
		}
	}
	record, found, err := r.find(work, call)
	switch {
	case err != nil:
		return nil, err
	case found && record.Error != "" && record.Answer == "":
		return nil, errors.New(record.Error)
	case found:
		return []byte(record.Answer), nil
	case call.Kind == store.TurnRecord:
		return []byte(store.Encode(run.TurnRecord{Value: json.RawMessage(`"(the model's answer)"`)})), nil
	case call.Kind == store.FetchRecord:
		return system.Fetch(context.Background(), &script{pages: []page{{"*", "{}", 200}}}, []byte(call.Args))
	}
	return []byte(store.Encode("(the result of " + call.Name + ")")), nil
}

func (r *recording) find(work []store.Work, call store.Record) (record store.Record, found bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.run != work[0].Run.ID {
		if err := r.load(work); err != nil {
			return record, false, err
		}
	}
	if record, found = r.byKey[call.Key]; !found {
		record, found = r.byName[call.Name]
	}
	return record, found, nil
}

func (r *recording) load(work []store.Work) error {
	var records []store.Record
	for _, w := range work {
		_, calls, err := r.live.EventWithCalls(context.Background(), w.Event.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) { // the event of a dry run is not stored
			return err
		}
		records = append(records, slices.Concat(calls...)...)
	}
	r.run, r.byKey, r.byName = work[0].Run.ID, map[string]store.Record{}, map[string]store.Record{}
	for _, record := range slices.Backward(records) { // so that the first wins
		if record.Finished != 0 {
			r.byKey[record.Key], r.byName[record.Name] = record, record
		}
	}
	return nil
}
