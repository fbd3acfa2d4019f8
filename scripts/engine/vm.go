// Package engine runs JavaScript on goja, with an event loop and Node's globals, inside a sandbox worker.
//
// One goroutine owns a VM. Slow host calls run elsewhere and queue their results for it.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/language"
	"mcp-agent/scripts/webassembly"
)

// Options set a VM up. Every field may be left out.
type Options struct {
	// Call carries every host call, those of tools, fetch and fs too. The default is the job's CallUntil.
	// Calls that return a promise overlap, on several goroutines.
	Call func(abort <-chan struct{}, call string, args []byte) ([]byte, error)
	// BeforeWait is called, on the VM's goroutine, before it waits for a timer or an answer. calling is set if it is
	// about to start calls that return a promise.
	BeforeWait func(calling bool)
	// Idle is called before the VM waits with no timer that could wake it. Of the calls that return a promise,
	// begun is how many it has started, and answered how many it has taken the answer of.
	Idle func(begun, answered int)
	// Order records the sequence of answers and timers, and holds the VM to the one that it has.
	// The names that Call gets are then for CutCallNumber.
	Order *Order
	// AwaitHeld is called on another goroutine while the Order has the VM wait for one answer. It returns nil once the host
	// holds back all calls that are running, given how many the VM has begun and of how many it has received the answer.
	AwaitHeld func(abort <-chan struct{}, begun, received int) error
	// Waits prepares for Wait. Woken is how many waits an earlier job had the answer of, and OnEvent is given each
	// answer that is an object, before the script is.
	Waits   bool
	Woken   int
	OnEvent func(*goja.Object)
	// Globals returns the value of a further global, or nil. It is asked when a script first uses the name.
	Globals func(vm *VM, name string) goja.Value
	// Packages lets require and import load npm packages, through the host calls of system.Host.
	Packages *PackageCache
	// Env is process.env.
	Env map[string]string
	// Print gets what console and process.stdout write, line ends included. An error ends the run.
	Print func(stream Stream, text string) error
	// CPU limits the processor time that the VM itself spends running JavaScript. OverCPU replaces the error for that.
	CPU     time.Duration
	OverCPU error
	// Now is the clock of Date. With TimeOrigin, it is that of performance.now, process.hrtime and process.uptime too.
	Now, TimeOrigin func() time.Time
	// Random feeds Math.random and crypto.
	Random io.Reader
	// Reusable prepares for Keep, and needs Now and Random.
	Reusable bool
}

// VM is a JavaScript world for one job, or with Keep for several in turn. An error from Run, Call, Await or Drain is an *Error when the script
// threw; otherwise a limit or the job's end has stopped the VM for good.
type VM struct {
	Runtime *goja.Runtime

	job     *sandbox.Job
	options Options
	meter   *meter
	// release stops the job's end from interrupting. It is nil once the VM is closed.
	release func() bool
	halted  error
	created time.Time

	loop
	language *language.Support
	modules  map[string]*goja.Object
	indent   int // of console.group
	loading  int // how many calls of onFirstUse are running
	reuse    *reuse

	webAssembly *webassembly.Realm // nil until a script uses it
}

// New makes a VM that is interrupted when the job's context ends. Its globals are made when first used.
func New(job *sandbox.Job, options Options) *VM {
	rt := goja.New()
	vm := &VM{Runtime: rt, created: time.Now()}
	vm.language = language.Install(rt, vm.export)
	rt.SetParserOptions(parser.WithDisableSourceMaps) // or eval would read the file that a comment names
	rt.SetPromiseRejectionTracker(vm.trackRejection)
	if options.Now != nil {
		rt.SetTimeSource(vm.now)
	}
	if options.Random != nil {
		rt.SetRandSource(vm.randomFloat)
	}
	_ = rt.GlobalObject().SetPrototype(vm.lazy(vm.global)) // a fresh object takes any prototype
	vm.attach(job, options)
	if options.Waits {
		vm.watchRaces()
	}
	if options.Reusable {
		vm.prepareReuse()
	}
	return vm
}

func (vm *VM) attach(job *sandbox.Job, options Options) {
	if options.Call == nil {
		options.Call = job.CallUntil
	}
	vm.job, vm.options = job, options
	vm.release = context.AfterFunc(job.Context(), func() { vm.Runtime.Interrupt(job.Context().Err()) })
	if options.CPU > 0 {
		vm.meter = startMeter(options.CPU, func() {
			err := options.overCPU()
			job.Overrun(err)
			vm.Runtime.Interrupt(err)
		})
	}
}

func (o *Options) overCPU() error {
	if o.OverCPU != nil {
		return o.OverCPU
	}
	return fmt.Errorf("%w: more than %v of CPU", sandbox.ErrTimeLimit, o.CPU)
}

// Close parts the VM from its job. A VM that the job's end or a limit has interrupted by then stays stopped,
// and Stopped says why.
func (vm *VM) Close() {
	if vm.release == nil {
		return
	}
	ended, exceeded := !vm.release(), vm.meter.stop()
	if (ended || exceeded) && vm.halted == nil {
		vm.halted = cmp.Or(vm.job.Context().Err(), sandbox.ErrTimeLimit)
	}
	vm.release, vm.meter = nil, nil
}

// Stopped returns what has stopped the VM for good, or nil.
func (vm *VM) Stopped() error { return vm.halted }

// Run evaluates a program, and awaits its value.
func (vm *VM) Run(program *Program) (goja.Value, error) {
	vm.language.Load(program.sites)
	if vm.reuse != nil {
		vm.reuse.top = program.top
		if program.top != nil && program.top.hasPackages {
			vm.watchBuiltInWrites()
			vm.Runtime.SetAsyncContextTracker(packageWaits{vm})
		}
	}
	body, err := vm.Runtime.RunProgram(program.code)
	if err != nil {
		return nil, vm.failure(err)
	}
	vm.inModule = program.module
	value, err := vm.Call(body)
	if err != nil {
		return nil, err
	}
	value, err = vm.Await(value)
	if vm.reuse != nil {
		vm.reuse.readers = value
	}
	return value, err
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
func (vm *VM) invoke(function, this goja.Value, args ...goja.Value) goja.Value {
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
