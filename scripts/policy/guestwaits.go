package policy

import (
	"time"

	"github.com/dop251/goja"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// waitFunction makes sleep, waitFor or ask. The parent checks a wait too, but only here can an error have its line.
func (r *realm) waitFunction(kind string) goja.Value {
	return r.vm.Func(kind, func(call goja.FunctionCall) goja.Value {
		switch {
		case !r.registered:
			r.throw("%s belongs inside a handler; the top level only registers", kind)
		case r.job.Method != "run":
			r.throw("only a handler can call %s, and no tool, hook or test; emit an event, and wait in its handler", kind)
		case r.vm.Waited(run.MaxWaits):
			r.throw("%v", run.ErrTooManyWaits)
		case kind == store.EventWait:
			r.refuseLostMatch(call.Argument(1))
		}
		return r.vm.Wait(kind, call.Arguments, func(args []byte) (*time.Duration, time.Time) {
			request, err := run.ParseWait(kind, args)
			if err != nil {
				r.throw("%v", err)
			}
			if kind != store.SleepWait {
				return nil, time.Time{}
			}
			return (*time.Duration)(request.After), request.At
		})
	})
}

// beforeSleep takes out of the memo what an earlier attempt has left in it, which would be the time after the wake.
func (r *realm) beforeSleep() {
	if r.vm.InHistory() {
		return
	}
	if used := r.replayed.usedSoFar(); used != nil {
		r.job.Notify("memo", encodeMemo(r.topLevel, used))
		r.replayed.unsaved = true // if the wait is refused, the run goes on with all of it
	}
}

// refuseLostMatch catches what JSON would leave out of a match, which would then take any event.
func (r *realm) refuseLostMatch(options goja.Value) {
	object, isObject := options.(*goja.Object)
	if !isObject {
		return
	}
	given := object.Get("match")
	match, isObject := given.(*goja.Object)
	if _, isFunction := goja.AssertFunction(given); given != nil && (!isObject || isFunction || lossyTag(match) != "") {
		r.throw("match needs an object of paths and values, such as {'data.id': id}, and got %s", given)
	}
	if given == nil {
		return
	}
	for _, path := range match.Keys() {
		value := match.Get(path)
		_, isFunction := goja.AssertFunction(value)
		if _, isSymbol := value.(*goja.Symbol); isSymbol || isFunction || goja.IsUndefined(value) || goja.IsNaN(value) || goja.IsInfinity(value) {
			r.throw("match %q is %s, which no event has; check where the value comes from", path, value)
		}
	}
}
