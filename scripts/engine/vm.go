// Package engine runs JavaScript on goja, with an event loop and Node's globals, inside a sandbox worker.
//
// One goroutine owns a VM. Slow host calls run elsewhere and queue their results for it.
package engine

import (
	"context"
	"io"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/language"
)

// Options set a VM up. Every field may be left out.
type Options struct {
	// Call carries every host call, those of tools, fetch and fs too. The default is the job's CallUntil.
	// Calls that return a promise overlap, on several goroutines.
	Call func(abort <-chan struct{}, call string, args []byte) ([]byte, error)
	// BeforeCalls is called, on the VM's goroutine, before calls that return a promise are started.
	BeforeCalls func()
	// Idle is called before the VM waits with no timer that could wake it. Of the calls that return a promise,
	// begun is how many it has started, and answered how many it has taken the answer of.
	Idle func(begun, answered int)
	// Globals returns the value of a further global, or nil. It is asked when a script first uses the name.
	Globals func(vm *VM, name string) goja.Value
	// Env is process.env.
	Env map[string]string
	// Print gets what console and process.stdout write, line ends included. An error ends the run.
	Print func(stream Stream, text string) error
	// CPU limits the time spent running JavaScript; waiting for the host or a timer does not count.
	CPU time.Duration
	// Now is the clock of Date.
	Now func() time.Time
	// Random feeds Math.random and crypto.
	Random io.Reader
}

// VM is a fresh JavaScript world for one job. An error from Run, Call, Await or Drain is an *Error when the script
// threw; otherwise a limit or the job's end has stopped the VM for good.
type VM struct {
	Runtime *goja.Runtime

	job     *sandbox.Job
	options Options
	meter   *meter
	release func() bool
	halted  error

	loop
	language *language.Support
	modules  map[string]*goja.Object
	indent   int // of console.group
}

// New makes a VM that is interrupted when the job's context ends. Its globals are made when first used.
func New(job *sandbox.Job, options Options) *VM {
	if options.Call == nil {
		options.Call = job.CallUntil
	}
	rt := goja.New()
	vm := &VM{Runtime: rt, job: job, options: options}
	vm.language = language.Install(rt, vm.export)
	rt.SetParserOptions(parser.WithDisableSourceMaps) // or eval would read the file that a comment names
	rt.SetPromiseRejectionTracker(vm.trackRejection)
	if options.Now != nil {
		rt.SetTimeSource(options.Now)
	}
	if options.Random != nil {
		rt.SetRandSource(vm.randomFloat)
	}
	_ = rt.GlobalObject().SetPrototype(vm.lazy(vm.global)) // a fresh object takes any prototype
	vm.release = context.AfterFunc(job.Context(), func() { rt.Interrupt(job.Context().Err()) })
	if options.CPU > 0 {
		vm.meter = startMeter(options.CPU, func(err error) {
			job.Overrun(err)
			rt.Interrupt(err)
		})
	}
	return vm
}

// Close releases the VM's timers.
func (vm *VM) Close() {
	vm.release()
	vm.meter.stop()
}

// Run evaluates a program, and awaits its value.
func (vm *VM) Run(program *Program) (goja.Value, error) {
	vm.language.Load(program.sites)
	body, err := vm.Runtime.RunProgram(program.code)
	if err != nil {
		return nil, vm.failure(err)
	}
	vm.inModule = program.module
	value, err := vm.Call(body)
	if err != nil {
		return nil, err
	}
	return vm.Await(value)
}

// Call calls a function and then the microtasks that it queued. Pass the result to Await.
// It is for Go code outside the VM; a native function uses goja.AssertFunction.
func (vm *VM) Call(function goja.Value, args ...goja.Value) (goja.Value, error) {
	call, ok := goja.AssertFunction(function)
	if !ok {
		return nil, &Error{Message: "TypeError: " + function.String() + " is not a function"}
	}
	var result goja.Value
	err := vm.turn(func() (err error) {
		result, err = call(goja.Undefined(), args...)
		return err
	})
	return result, err
}

// Func makes a native function with a name that stack traces can show.
func (vm *VM) Func(name string, body func(goja.FunctionCall) goja.Value) *goja.Object {
	function := vm.Runtime.ToValue(body).(*goja.Object)
	_ = function.DefineDataProperty("name", vm.Runtime.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	return function
}

// halt ends the run in a way that the script cannot catch. The native function that calls it should return.
func (vm *VM) halt(reason error) {
	vm.halted = reason
	vm.Runtime.Interrupt(reason)
}

// must is for native functions: it passes on what a nested call threw.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// invoke calls a function from inside a native one.
func (vm *VM) invoke(function, this goja.Value, args ...goja.Value) goja.Value { //nolint:unparam // shaped as goja.Callable
	call, ok := goja.AssertFunction(function)
	if !ok {
		panic(vm.Runtime.NewTypeError("%v is not a function", function))
	}
	return must(call(this, args...))
}

// define sets a property the way that built-in ones are set: it is not listed.
func define(object *goja.Object, name string, value goja.Value) {
	_ = object.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE) // a frozen object stays as it is
}
