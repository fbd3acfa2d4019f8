package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"
)

const hookLimit = time.Second

var errSlowHook = errors.New("it computed for over the limit of one second")

// hookAnswers are the keys that each hook may return.
var hookAnswers = map[string][]string{
	"beforeTurn": {"skip", "reply", "tools", "model", "context"},
	"beforeTool": {"deny", "ask", "args"},
	"afterTool":  {"text"},
}

func (r *realm) hook(call goja.FunctionCall) goja.Value {
	const usage = "hook(name, fn)"
	entry, options := r.registering(usage, call.Arguments)
	r.readOptions(usage, options, nil)
	if hookAnswers[entry.label] == nil {
		r.throw("there is no hook %q; there are beforeTurn, beforeTool and afterTool", entry.label)
	}
	r.hooks = append(r.hooks, entry)
	r.description.Hooks = append(r.description.Hooks, entry.label)
	return goja.Undefined()
}

// runHooks calls the hooks of one name in order, and returns their answers.
// Each sees the arguments or the text as those before it have left them, and a final answer ends the row.
func (r *realm) runHooks(input []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(input, &fields); err != nil {
		return nil, err
	}
	answers := []map[string]json.RawMessage{}
	for _, entry := range r.hooks {
		if entry.label != r.Label {
			continue
		}
		answer, err := r.runHook(entry, fields)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
		if answer["deny"] != nil || answer["skip"] != nil || answer["reply"] != nil {
			break
		}
		for _, passed := range []string{"args", "text"} {
			if answer[passed] != nil {
				fields[passed] = answer[passed]
			}
		}
	}
	return json.Marshal(answers)
}

func (r *realm) runHook(entry registration, fields map[string]json.RawMessage) (answer map[string]json.RawMessage, err error) {
	input, _ := json.Marshal(fields) // all of it was JSON
	value, err := r.vm.FromJSON(input)
	if err == nil {
		value, err = r.settle(entry.function, value)
	}
	if err != nil || !value.ToBoolean() { // so that `condition && {deny}` works
		return nil, err
	}
	text, err := r.vm.ToJSON(value)
	if err != nil {
		return nil, err
	}
	allowed := hookAnswers[entry.label]
	if json.Unmarshal(text, &answer) != nil || slices.ContainsFunc(slices.Collect(maps.Keys(answer)), func(key string) bool { return !slices.Contains(allowed, key) }) {
		return nil, fmt.Errorf("it must return nothing, or an object with %s", strings.Join(allowed, ", "))
	}
	maps.DeleteFunc(answer, func(key string, value json.RawMessage) bool {
		return string(value) == "false" || string(value) == "null" || key == "reply" && string(value) == `""`
	})
	return answer, nil
}
