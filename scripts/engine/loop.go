package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dop251/goja"

	"mcp-agent/runtime/sandbox"
)

var errNeverSettles = fmt.Errorf("%w: the script awaits a promise that nothing is left to settle", sandbox.ErrTimeLimit)

// loop is the state of a VM's event loop.
type loop struct {
	timers    timers
	calls     calls
	waits     waits
	ticks     []goja.Callable // of process.nextTick
	hold      goja.Callable   // holdMicrotasks
	unhandled []*goja.Promise
	inModule  bool // the next turn is the top level of an ES module, whose promises go before its ticks
}

// Await runs the event loop until the value, if it is a promise, has settled.
func (vm *VM) Await(value goja.Value) (goja.Value, error) {
	promise := asPromise(vm.awaitable(value))
	if promise == nil {
		return value, nil
	}
	for promise.State() == goja.PromiseStatePending {
		if err := vm.unhandledRejection(); err != nil {
			return nil, err
		}
		if went, err := vm.goOn(true); !went || err != nil {
			return nil, cmp.Or(err, errNeverSettles)
		}
	}
	if promise.State() == goja.PromiseStateRejected {
		vm.trackRejection(promise, goja.PromiseRejectionHandle)
		return nil, vm.thrown(promise.Result(), nil)
	}
	return promise.Result(), nil
}

// Drain runs the event loop until no timer, host call or wait is left. A rejection that nothing handles is an error.
func (vm *VM) Drain() error {
	for {
		if err := vm.unhandledRejection(); err != nil {
			return err
		}
		if went, err := vm.goOn(!vm.raceIsOver()); !went || err != nil {
			return err
		}
	}
}

// goOn takes one step, and reports whether there was anything to wait for.
func (vm *VM) goOn(withWaits bool) (went bool, err error) {
	if vm.busy() {
		return true, vm.step()
	}
	if wanted := vm.wantedWaits(); withWaits && len(wanted) > 0 {
		return true, vm.awaitWaits(wanted)
	}
	return false, nil
}

func (vm *VM) busy() bool { return vm.timers.held > 0 || len(vm.calls.awaited) > 0 }

// step waits for one timer or host call, and runs what it sets off.
func (vm *VM) step() error {
	if vm.options.BeforeWait != nil {
		vm.options.BeforeWait(len(vm.calls.queued) > 0)
	}
	if place := vm.options.Order.firstOpen(); place >= 0 {
		return vm.stepInOrder(place)
	}
	if len(vm.calls.arrived) > 0 {
		return vm.settleArrived(0)
	}
	timer := vm.timers.next()
	if call := vm.startCalls(timer == nil); call != nil {
		return vm.settle(call)
	}
	var due <-chan time.Time
	if timer != nil {
		wait := time.Until(timer.due)
		if wait <= 0 && len(vm.calls.answered) == 0 || vm.calls.running == 0 && vm.InHistory() {
			return vm.fire(timer)
		}
		due = time.After(wait)
	} else if len(vm.calls.answered) == 0 {
		vm.reportIdle()
	}
	select {
	case call := <-vm.calls.answered:
		vm.calls.running--
		return vm.settle(call)
	case <-due:
		return vm.fire(timer)
	case <-vm.job.Context().Done():
		return vm.job.Context().Err()
	}
}

// holdMicrotasks calls its argument from JavaScript, because goja runs the microtasks whenever its stack empties.
var holdMicrotasks = sync.OnceValue(func() *goja.Program {
	return goja.MustCompile(libraryPrefix+"loop", "(task => task())", true)
})

// turn runs one task of the loop, then its ticks and microtasks.
func (vm *VM) turn(task func() error) error {
	if vm.halted != nil {
		return vm.halted
	}
	defer vm.meter.run(vm.meter.run(true))
	var err error
	if vm.inModule {
		err = task()
	} else {
		err = vm.ticksAfter(task)
	}
	vm.inModule = false
	for err == nil && len(vm.ticks) > 0 {
		err = vm.ticksAfter(func() error { return nil })
	}
	return vm.failure(err)
}

// ticksAfter runs the task and then all ticks, ahead of any microtask.
func (vm *VM) ticksAfter(task func() error) error {
	if vm.hold == nil {
		value, err := vm.Runtime.RunProgram(holdMicrotasks())
		if err != nil {
			return err
		}
		vm.hold = callable(value)
	}
	_, err := vm.hold(nil, vm.Runtime.ToValue(func(goja.FunctionCall) goja.Value {
		must(0, task())
		for len(vm.ticks) > 0 {
			tick := vm.ticks[0]
			vm.ticks = vm.ticks[1:]
			must(tick(nil))
		}
		return goja.Undefined()
	}))
	return err
}

func (vm *VM) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		vm.language.Reword(promise.Result()) // it may reach the script by a way other than catch
		vm.unhandled = append(vm.unhandled, promise)
	} else if i := slices.Index(vm.unhandled, promise); i == 0 {
		vm.unhandled = vm.unhandled[1:]
	} else if i > 0 {
		vm.unhandled = slices.Delete(vm.unhandled, i, i+1)
	}
}

func (vm *VM) unhandledRejection() error {
	for len(vm.unhandled) > 0 {
		promise := vm.unhandled[0]
		vm.unhandled = vm.unhandled[1:]
		heard, err := vm.emit("unhandledRejection", promise.Result(), vm.Runtime.ToValue(promise))
		if err == nil && !heard {
			err = vm.uncaught(vm.thrown(promise.Result(), nil))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// uncaught gives the script's uncaughtException listeners a chance to take an error.
func (vm *VM) uncaught(err error) error {
	thrown, ok := err.(*Error) //nolint:errorlint // never wrapped here
	if !ok || thrown.Value == nil {
		return err
	}
	if heard, listenerErr := vm.emit("uncaughtException", thrown.Value); heard || listenerErr != nil {
		return listenerErr
	}
	return err
}

// emit raises an event on process, if the script has used it, and reports whether anything listened.
func (vm *VM) emit(event string, args ...goja.Value) (bool, error) {
	module := vm.modules["process"]
	if module == nil {
		return false, nil
	}
	process := module.Get("exports").(*goja.Object)
	emit, ok := goja.AssertFunction(process.Get("emit"))
	if !ok {
		return false, nil
	}
	var heard goja.Value
	err := vm.turn(func() (err error) {
		heard, err = emit(process, append([]goja.Value{vm.Runtime.ToValue(event)}, args...)...)
		return err
	})
	return err == nil && heard.ToBoolean(), err
}
