package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/scripts/engine"
)

// registration is a function that the top level has handed over.
type registration struct {
	label    string
	function goja.Value
}

// description is what a policy, or its test file, registers.
type description struct {
	Subscriptions []run.Subscription
	Hooks         []string
	Tools         []Tool
	Channels      []run.Channel
	Tests         []testCase
	ToolCalls     []engine.ToolCall
}

// global makes the policy's own globals, when they are first used.
func (r *realm) global(vm *engine.VM, name string) goja.Value {
	if refusal := r.closedToPlugins(name); refusal != nil {
		return refusal
	}
	switch name {
	case "on", "every", "watch", "otherwise":
		return vm.Runtime.ToValue(func(call goja.FunctionCall) goja.Value { return r.subscribe(name, call.Arguments) })
	case "hook":
		return vm.Runtime.ToValue(r.hook)
	case "tool":
		return vm.Runtime.ToValue(r.tool)
	case "channel":
		return vm.Runtime.ToValue(r.channel)
	case "test":
		return vm.Runtime.ToValue(r.test)
	case "emit", "send", "receive":
		return vm.Sync(name)
	case store.SleepWait, store.EventWait, store.QuestionWait:
		return r.waitFunction(name)
	case "cancel":
		return vm.Func(name, func(call goja.FunctionCall) goja.Value {
			r.refuseOptions("cancel(key)", call.Argument(1))
			return vm.CallHost(name, call.Argument(0))
		})
	case "state":
		return r.stateObject("state.")
	case "agent":
		agent := vm.Runtime.NewObject()
		_ = agent.Set("run", vm.Async("agent.run"))
		_ = agent.Set("handle", vm.Async("agent.handle"))
		return agent
	}
	return nil
}

func (r *realm) stateObject(prefix string) *goja.Object {
	state := r.vm.Runtime.NewObject()
	for _, method := range []string{"get", "set", "delete", "keys"} {
		usage := "state." + method + "(key)"
		_ = state.Set(method, func(call goja.FunctionCall) goja.Value {
			key, value := call.Argument(0), call.Argument(1)
			if method != "set" {
				r.refuseOptions(usage, value)
			}
			switch {
			case method == "keys":
				return r.vm.CallHost(prefix+method, key)
			case !goja.IsString(key) && !goja.IsNumber(key):
				r.throw("state.%s needs a string as its key, and got %s", method, key)
			case method == "set" && !goja.IsUndefined(value):
				r.refuseLossy(value)
				if options := call.Argument(2); isOptions(options) {
					return r.vm.CallHost(prefix+method, key.ToString(), value, options)
				}
				return r.vm.CallHost(prefix+method, key.ToString(), value)
			case method == "set":
				return r.vm.CallHost(prefix+"delete", key.ToString())
			}
			return r.vm.CallHost(prefix+method, key.ToString())
		})
	}
	return state
}

// refuseOptions is for the argument after a call's last. Other values pass, since forEach and map add an index.
func (r *realm) refuseOptions(usage string, extra goja.Value) {
	if isOptions(extra) {
		if names := extra.(*goja.Object).Keys(); len(names) > 0 {
			r.throw("there is no option %q: write %s", names[0], usage)
		}
	}
}

func isOptions(value goja.Value) bool {
	object, isObject := value.(*goja.Object)
	return isObject && object.ClassName() == "Object"
}

// refuseLossy catches the values that JSON would store as {} or null without a word.
func (r *realm) refuseLossy(value goja.Value) {
	if goja.IsNaN(value) || goja.IsInfinity(value) {
		r.throw("state holds JSON, which has no %s; is a key that was never set missing its default, as in (state.get(key) ?? 0)?", value)
	}
	if tag := lossyTag(value); tag != "" {
		r.throw("state holds JSON, which has no %s; store an array or a plain object, and await what is a promise", tag)
	}
}

// lossyTag names the class of an object that JSON would turn into {}, and is "" for any other value.
func lossyTag(value goja.Value) string {
	if object, isObject := value.(*goja.Object); isObject {
		if tag := object.GetSymbol(goja.SymToStringTag); tag != nil && slices.Contains([]string{"Set", "Map", "Promise"}, tag.String()) {
			return tag.String()
		}
	}
	return ""
}

func (r *realm) throw(format string, args ...any) {
	panic(r.vm.Runtime.NewTypeError("%s", fmt.Sprintf(format, args...)))
}

// registering takes apart (label, [options], function).
func (r *realm) registering(usage string, args []goja.Value) (entry registration, options goja.Value) {
	if r.registered {
		r.throw("%s belongs at the top level, not inside a handler", usage)
	}
	if len(args) < 2 || len(args) > 3 || !goja.IsString(args[0]) && !goja.IsNumber(args[0]) {
		r.throw("write %s", usage)
	}
	entry = registration{label: args[0].String(), function: args[len(args)-1]}
	if _, callable := goja.AssertFunction(entry.function); !callable {
		r.throw("the last argument must be a function: write %s", usage)
	}
	if options = goja.Undefined(); len(args) == 3 {
		options = args[1]
	}
	return entry, options
}

func (r *realm) subscribe(kind string, args []goja.Value) goja.Value {
	usage := "on(pattern, [{key, batch, respond, retry, name}], fn)"
	switch kind {
	case "every":
		usage = "every(cronOrDuration, [{grace, timezone, retry, name}], fn)"
	case "watch":
		usage = "watch(glob, [{settle, retry, name}], fn)"
	case "otherwise":
		usage, args = "otherwise(fn)", append([]goja.Value{r.vm.Runtime.ToValue(kind)}, args...)
	}
	entry, options := r.registering(usage, args)
	r.handlers = append(r.handlers, entry)
	if r.job.Method != "describe" {
		return goja.Undefined()
	}
	var s run.Subscription
	switch kind {
	case "on":
		s.On = entry.label
		r.readOptions(usage, options, map[string]any{"key": &s.Key, "batch": &s.Batch, "respond": &s.Respond, "retry": &s.Retry, "name": &s.Name})
	case "every":
		s.Every = entry.label
		r.readOptions(usage, options, map[string]any{"grace": &s.Grace, "timezone": &s.Timezone, "retry": &s.Retry, "name": &s.Name})
	case "watch":
		s.Watch = entry.label
		r.readOptions(usage, options, map[string]any{"settle": &s.Settle, "retry": &s.Retry, "name": &s.Name})
	default:
		s.Otherwise = true
		r.readOptions(usage, options, nil)
	}
	// Checked here too, where the error gets the line of the call.
	r.description.Subscriptions = append(r.description.Subscriptions, s)
	if err := (run.Source{Subscriptions: r.description.Subscriptions}).Check(); err != nil {
		r.throw("%v", err)
	}
	return goja.Undefined()
}

func (r *realm) readOptions(usage string, options goja.Value, into map[string]any) {
	var given map[string]json.RawMessage
	text, err := r.vm.ToJSON(options)
	if err != nil || json.Unmarshal(text, &given) != nil {
		r.throw("the options must be an object: write %s", usage)
	}
	if object, isObject := options.(*goja.Object); isObject {
		for _, name := range object.Keys() {
			if _, isFunction := goja.AssertFunction(object.Get(name)); isFunction {
				r.throw("%s cannot be a function; a key is a path such as 'data.service'", name)
			}
		}
	}
	for name, value := range given {
		if into[name] == nil {
			r.throw("there is no option %q: write %s", name, usage)
		}
		if err := json.Unmarshal(value, into[name]); err != nil {
			r.throw("%s cannot be %s: %s", name, bytes.TrimSpace(value), strings.TrimPrefix(err.Error(), "json: "))
		}
	}
}
