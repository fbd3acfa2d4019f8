package policy

import (
	"bytes"
	"context"
	"encoding/json"

	"mcp-agent/runtime/run"
)

// A run's writes to state take effect only when it commits. So the worker keeps them, and hands them over before the
// run reads state or makes a call that could act, and with its result. They travel as lines of a call and its arguments.
// The keys that it has taken from what was read ahead travel with them.

// keptWrites is how many bytes of them the worker keeps at most.
const keptWrites = 64 << 10

// callState is the worker's way to the calls state.*, for a run.
func (t *task) callState(name string, args []byte) ([]byte, error) {
	var key string
	var value json.RawMessage
	var options run.StateOptions
	if err := run.ParseArgs(name, args, &key, &value, &options); err != nil {
		return nil, err
	}
	known, readAhead := t.ReadAhead[key]
	fits := len(t.writes)+len(args) <= keptWrites
	switch name {
	case "state.get":
		if readAhead && fits {
			t.keep(name, args)
			return []byte(known), nil
		}
	case "state.set", "state.delete":
		delete(t.ReadAhead, key)
		if fits {
			err := run.CheckStateWrite(key, len(value), options)
			if err == nil {
				t.keep(name, args)
			}
			return nil, err
		}
	}
	if err := t.handOverWrites(); err != nil {
		return nil, err
	}
	return t.job.Call(name, args)
}

func (t *task) keep(name string, args []byte) {
	t.writes = append(append(append(append(t.writes, name...), ' '), args...), '\n')
}

func (t *task) handOverWrites() error {
	if len(t.writes) == 0 {
		return nil
	}
	_, err := t.job.Call("writes", t.writes)
	t.writes = nil
	return err
}

// applyWrites is the parent's side. It returns what follows the last line. A write that is refused only now, for the
// size of all together, ends the run, which has gone on as if it were made.
func applyWrites(ctx context.Context, job run.Job, lines []byte) (rest []byte, err error) {
	for {
		line, after, found := bytes.Cut(lines, []byte("\n"))
		if !found {
			return lines, nil
		}
		call, args, _ := bytes.Cut(line, []byte(" "))
		if string(call) == "state.get" && job.NoteRead != nil { // a tool has read nothing ahead
			var key string
			err = run.ParseArgs("state.get", args, &key)
			job.NoteRead(key)
		} else {
			_, err = job.Host(ctx, string(call), args)
		}
		if err != nil {
			job.Abort(err)
			return nil, err
		}
		lines = after
	}
}
