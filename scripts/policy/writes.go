package policy

import (
	"bytes"
	"context"
	"encoding/json"

	"mcp-agent/runtime/run"
)

// A run's writes to state take effect only when it commits. So the worker keeps them, and hands them over before the
// run reads state or makes a call that could act, and with its result. They travel as lines of a call and its arguments.

// keptWrites is how many bytes of them the worker keeps at most.
const keptWrites = 64 << 10

// callState is the worker's way to the calls state.*, for a run.
func (t *task) callState(name string, args []byte) ([]byte, error) {
	if (name == "state.set" || name == "state.delete") && len(t.writes)+len(args) <= keptWrites {
		var key string
		var value json.RawMessage
		err := run.ParseArgs(name, args, &key, &value)
		if err == nil {
			err = run.CheckStateWrite(key, len(value))
		}
		if err == nil {
			t.writes = append(append(append(append(t.writes, name...), ' '), args...), '\n')
		}
		return nil, err
	}
	if err := t.handOverWrites(); err != nil {
		return nil, err
	}
	return t.job.Call(name, args)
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
		if _, err := job.Host(ctx, string(call), args); err != nil {
			job.Abort(err)
			return nil, err
		}
		lines = after
	}
}
