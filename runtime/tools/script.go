package tools

import (
	"context"
	"encoding/json"
	"errors"
)

// ScriptCall answers a guest's host call "tools.call", whose args are ["server.tool", {…}].
// Its error wraps CallWith's, and matches ErrNotSent also for a Result with NotSent.
func (h *Hub) ScriptCall(ctx context.Context, args []byte, callbacks Callbacks) ([]byte, error) {
	var name string
	var toolArgs json.RawMessage
	if err := json.Unmarshal(args, &[]any{&name, &toolArgs}); err != nil {
		return nil, errors.New(`tools.call takes ["server.tool", {arguments}]`)
	}
	result, err := h.CallWith(WithResultLimit(ctx, ScriptResultLimit), name, toolArgs, callbacks)
	if err != nil {
		return nil, err
	}
	return ScriptValue(name, result)
}

// Failure is a tool's own answer that it has failed, as opposed to a call that got no answer.
type Failure string

func (f Failure) Error() string { return string(f) }

// ScriptValue is the structured result, else the text, which is parsed when it is JSON. A tool's failure is an error.
func ScriptValue(name string, result Result) ([]byte, error) {
	if result.IsError {
		err := error(Failure(name + ": " + result.Text))
		if result.NotSent {
			err = notSentError{err}
		} else if result.Cut {
			err = errors.New(err.Error())
		}
		return nil, err
	}
	if len(result.Structured) > 0 {
		return result.Structured, nil
	}
	if text := []byte(result.Text); json.Valid(text) {
		return text, nil
	}
	return json.Marshal(result.Text)
}
