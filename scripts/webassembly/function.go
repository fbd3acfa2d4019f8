package webassembly

import (
	"context"
	"errors"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero/api"

	"mcp-agent/scripts/language"
)

// maxDepth bounds how often modules and JavaScript may call each other in turn. Each level has a stack of its own.
const maxDepth = 2000

// function is a module's function as a script sees it.
type function struct {
	// extern has no instance for one that is known only by its reference, until exported makes it one.
	extern
	signature signature
	object    *goja.Object
	reference uint64
	// idle are wazero's handles that no call is using. One cannot be used by two nested calls.
	idle []api.Function
}

func (o *owner) newFunction(f *function, name string) *function {
	r := o.realm
	f.owner, f.object = o, r.rt.ToValue(f.call).(*goja.Object)
	for key, value := range map[string]any{"name": name, "length": len(f.signature.params)} {
		_ = f.object.DefineDataProperty(key, r.rt.ToValue(value), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE) // both are configurable
	}
	r.attach(f.object, f)
	return f
}

func (f *function) call(c goja.FunctionCall) goja.Value {
	params, results := f.signature.params, f.signature.results
	if !f.signature.crosses() {
		panic(f.realm.cannotCross())
	}
	stack := make([]uint64, max(len(params), len(results)))
	for i := range len(params) {
		stack[i] = f.toWasm(params[i], c.Argument(i))
	}
	f.run(stack)
	switch len(results) {
	case 0:
		return goja.Undefined()
	case 1:
		return f.toJS(results[0], stack[0])
	}
	values := make([]any, len(results))
	for i := range values {
		values[i] = f.toJS(results[i], stack[i])
	}
	return f.realm.rt.NewArray(values...)
}

func (s signature) crosses() bool {
	for _, types := range [...]string{s.params, s.results} {
		for i := range len(types) {
			if !crosses(types[i]) {
				return false
			}
		}
	}
	return true
}

// run calls the function with its arguments in the stack, where it leaves the results.
func (f *function) run(stack []uint64) {
	r := f.realm
	f.use()
	if r.depth == maxDepth {
		panic(r.error("RangeError", language.OverflowMessage))
	}
	var handle api.Function
	if last := len(f.idle) - 1; last >= 0 {
		handle, f.idle = f.idle[last], f.idle[:last]
	} else {
		handle = f.exported().instance.ExportedFunction(f.name)
	}
	r.host.Running()
	r.depth++
	err := handle.CallWithStack(context.Background(), stack)
	r.depth--
	if err == nil { // otherwise its stack may have grown huge
		f.idle = append(f.idle, handle)
		return
	}
	if passing, ok := errors.AsType[thrown](err); ok {
		panic(passing.value)
	}
	if trap := errors.Unwrap(err); trap != nil {
		panic(r.error("RuntimeError", "%v", trap))
	}
	panic(r.error("RangeError", language.OverflowMessage)) // the one failure to which wazero adds no stack trace
}

// thrown carries what an imported function panicked with through the module that called it.
type thrown struct{ value any }

func (thrown) Error() string { return "an imported function threw" }

// hostFunction lets the owner call one of the script's functions.
func (o *owner) hostFunction(call goja.Callable, s signature) api.GoFunc {
	r := o.realm
	return func(_ context.Context, stack []uint64) {
		defer func() {
			if value := recover(); value != nil {
				panic(thrown{value})
			}
		}()
		if !s.crosses() {
			panic(r.cannotCross())
		}
		args := make([]goja.Value, len(s.params))
		for i := range args {
			args[i] = o.toJS(s.params[i], stack[i])
		}
		results := []goja.Value{must(call(goja.Undefined(), args...))}
		if len(s.results) > 1 {
			results = r.spread(results[0], len(s.results))
		}
		for i := range len(s.results) {
			stack[i] = o.toWasm(s.results[i], results[i])
		}
	}
}

func (r *Realm) spread(iterable goja.Value, count int) (values []goja.Value) {
	r.rt.ForOf(iterable, func(value goja.Value) bool {
		values = append(values, value)
		return len(values) <= count
	})
	if len(values) != count {
		panic(r.error("TypeError", "the imported function must return %d values", count))
	}
	return values
}
