package engine

import (
	"slices"

	"github.com/dop251/goja"

	"mcp-agent/scripts/language"
)

// maxParallelCalls bounds a VM's overlapping host calls; further ones wait their turn.
const maxParallelCalls = 64

// calls are a VM's host calls that return a promise.
type calls struct {
	queued   []*hostCall
	running  int
	answered chan *hostCall
	// arrived are the answers that the Order has put aside.
	arrived []*hostCall
	awaited map[*goja.Promise]*hostCall
	// failed has the origin of each Error that a host call has thrown, synchronous ones too.
	failed          map[*goja.Object]error
	begun, consumed int
}

type hostCall struct {
	id              taskID
	name            string
	args, answer    []byte
	err             error
	abort           chan struct{} // nil unless the script can give the call up
	ended           chan struct{} // with abort; nil until the call starts
	promise         *goja.Promise
	resolve, reject func(any) error
	origin          []goja.StackFrame // so that a failure can name the line that made the call
}

// Sync returns a function that makes the host call with its arguments as a JSON array, and returns the answer.
func (vm *VM) Sync(call string) goja.Value {
	return vm.Func(call, func(c goja.FunctionCall) goja.Value { return vm.CallHost(call, c.Arguments...) })
}

// Async is Sync for a function that returns a promise.
func (vm *VM) Async(call string) goja.Value {
	return vm.Func(call, func(c goja.FunctionCall) goja.Value { return vm.CallHostAsync(call, c.Arguments...) })
}

// CallHost is for native functions. It waits for the answer, of which an empty one is undefined, and throws an error.
func (vm *VM) CallHost(call string, args ...goja.Value) goja.Value {
	return vm.decode(vm.ask(call, args), language.ParseJSON)
}

// ask makes a host call, and returns the answer as it came.
func (vm *VM) ask(call string, args []goja.Value) []byte {
	encoded := vm.encodeArguments(args)
	was := vm.meter.run(false)
	answer, err := vm.options.Call(nil, call, encoded)
	vm.meter.run(was)
	if stopped := vm.job.Context().Err(); stopped != nil {
		vm.halt(stopped)
		return nil
	}
	if err != nil {
		panic(vm.hostError(err))
	}
	return answer
}

// CallHostAsync is CallHost that returns a promise. The call starts when the loop next turns, in Await or Drain.
func (vm *VM) CallHostAsync(call string, args ...goja.Value) goja.Value {
	c := &hostCall{name: call, args: vm.encodeArguments(args), origin: vm.Runtime.CaptureCallStack(maxFrames, nil)}
	vm.options.Order.addCall(c)
	c.promise, c.resolve, c.reject = vm.Runtime.NewPromise()
	if vm.calls.awaited == nil {
		vm.calls.awaited = map[*goja.Promise]*hostCall{}
	}
	vm.calls.awaited[c.promise] = c
	vm.calls.queued = append(vm.calls.queued, c)
	return vm.Runtime.ToValue(c.promise)
}

// callHostAbortably is CallHostAsync for a call that the script may abandon.
func (vm *VM) callHostAbortably(call string, args ...goja.Value) goja.Value {
	promise := vm.CallHostAsync(call, args...)
	vm.calls.awaited[asPromise(promise)].abort = make(chan struct{})
	return promise
}

// abandon gives a call up: one that is queued is never made, and one that runs is aborted.
func (vm *VM) abandon(promise goja.Value) {
	c := &vm.calls
	call := c.awaited[asPromise(promise)]
	if call == nil {
		return
	}
	delete(c.awaited, call.promise)
	vm.options.Order.remove(call.id)
	close(call.abort)
	if call.ended != nil {
		<-call.ended // so that the parent hears of it before it hears of the job's end
	} else {
		c.queued = slices.DeleteFunc(c.queued, func(queued *hostCall) bool { return queued == call })
	}
}

func (vm *VM) encodeArguments(args []goja.Value) []byte {
	encoded := append(make([]byte, 0, 64), '[')
	for i, arg := range args {
		if i > 0 {
			encoded = append(encoded, ',')
		}
		encoded = append(encoded, must(vm.encode(arg))...)
	}
	return append(encoded, ']')
}

// startCalls starts the queued calls. If there is only one, and nothing else could happen meanwhile, it makes that
// call on this goroutine and returns it.
func (vm *VM) startCalls(noTimers bool) *hostCall {
	c := &vm.calls
	if noTimers && c.running == 0 && len(c.queued) == 1 {
		call := c.queued[0]
		c.queued = c.queued[:0]
		c.begun++
		vm.reportIdle()
		call.answer, call.err = vm.options.Call(call.abort, call.name, call.args)
		return call
	}
	for len(c.queued) > 0 && c.running < maxParallelCalls {
		if c.answered == nil {
			c.answered = make(chan *hostCall, maxParallelCalls)
		}
		call := c.queued[0]
		c.queued = c.queued[1:]
		c.running++
		c.begun++
		if call.abort != nil {
			call.ended = make(chan struct{})
		}
		go func() {
			call.answer, call.err = vm.options.Call(call.abort, call.name, call.args)
			c.answered <- call
			if call.ended != nil {
				close(call.ended)
			}
		}()
	}
	return nil
}

func (vm *VM) reportIdle() {
	if vm.options.Idle != nil {
		vm.options.Idle(vm.calls.begun, vm.calls.consumed)
	}
}

func (vm *VM) settle(call *hostCall) error {
	vm.calls.consumed++
	if err := vm.job.Context().Err(); err != nil {
		return err
	}
	delete(vm.calls.awaited, call.promise)
	vm.options.Order.take(call.id, call.err != nil)
	vm.timers.fired = true
	return vm.turn(func() error {
		if call.err != nil {
			return call.reject(vm.errorAt(call.err, call.origin))
		}
		var answer goja.Value
		if thrown := vm.Runtime.Try(func() { answer = vm.decode(call.answer, language.ParseData) }); thrown != nil {
			return call.reject(thrown.Value())
		}
		return call.resolve(answer)
	})
}
