package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
	"mcp-agent/scripts/system"
)

const (
	cpuLimit = 5 * time.Second
	// topLevelLimit leaves room on a slow machine for mathjs, which computes for seconds when it is imported.
	topLevelLimit = 15 * time.Second
	outputLimit   = 8 << 20
)

// realm is one evaluation of the policy. It does one job at a time, and many in turn if none changes it.
type realm struct {
	program *compiled
	vm      *engine.VM

	// registered is set once the top level has run.
	registered  bool
	handlers    []registration
	hooks       []registration
	tools       []definedTool
	channels    []registration
	tests       []registration
	description description
	// topLevel is the clock and the randomness that the top level had, as stored in a memo, or "" if it had none.
	topLevel string
	// timeOrigin is the top level's, which then holds for its runs too, or 0.
	timeOrigin int64

	// reusable is set if it was made for many jobs, and recorded once the engine has taken its snapshot.
	reusable, recorded bool
	bytes              int
	idleSince          time.Time

	task
}

// task is what a realm has for the time of one job.
type task struct {
	header
	job      *sandbox.Job
	lease    *lease
	replayed *replayed
	// memoSaved is set once the parent has been given a memo.
	memoSaved bool
	// writes are those to state that the parent has yet to get.
	writes  []byte
	printed int
}

// evaluate makes a realm by running the top level, which has a budget of processor time of its own.
func evaluate(t task, program *compiled, topLevel *replayed, reusable bool) (*realm, error) {
	r := &realm{program: program, reusable: reusable, task: t}
	r.replayed = topLevel
	options := r.options()
	if options.Reusable = reusable; !program.plugin {
		options.CPU = topLevelLimit
	}
	r.vm = engine.New(t.job, options)
	defer r.vm.Close()
	if _, err := r.vm.Run(program.program); err != nil {
		return nil, err
	}
	r.vm.Close()
	r.registered, r.topLevel, r.timeOrigin = true, string(topLevel.encode()), topLevel.origin
	return r, r.vm.Stopped()
}

// begin gives the realm to a job.
func (r *realm) begin(t task) {
	r.task = t
	r.replayed.origin = cmp.Or(r.replayed.origin, r.timeOrigin)
	options := r.options()
	if t.job.Method == "run" || t.job.Method == "tool" || t.job.Method == "send" {
		options.Order = r.replayed.order
	}
	if t.job.Method == "hook" {
		options.CPU, options.OverCPU = hookLimit, errSlowHook
	}
	r.vm.Resume(t.job, options)
}

func (r *realm) options() engine.Options {
	options := engine.Options{
		Call: r.call, BeforeWait: r.beforeWait, Globals: r.global, Env: r.program.env, Print: r.print,
		CPU: cpuLimit, Now: r.replayed.now, TimeOrigin: r.replayed.timeOrigin, Random: r.replayed,
		Waits: true, Woken: r.Woken, OnEvent: r.addReply,
	}
	if r.Repeat && r.registered {
		options.Idle = func(begun, answered int) { r.job.Notify("idle", fmt.Appendf(nil, "[%d,%d]", begun, answered)) }
		job := r.job // r.job changes, and this is called on another goroutine
		options.AwaitHeld = func(abort <-chan struct{}, begun, received int) error {
			_, err := job.CallUntil(abort, "held", fmt.Appendf(nil, "[%d,%d]", begun, received))
			return err
		}
	}
	if r.program.plugin { // its worker is its own, and its timeout is the limit
		options.CPU = 0
	}
	return options
}

// functions lists what the top level has registered.
func (r *realm) functions() (functions []goja.Value) {
	for _, entry := range slices.Concat(r.handlers, r.hooks, r.channels) {
		functions = append(functions, entry.function)
	}
	for _, tool := range r.tools {
		if functions = append(functions, tool.function); tool.input.object != nil {
			functions = append(functions, tool.input.object)
		}
	}
	return functions
}

var errTopLevel = errors.New("top-level code only registers handlers and hooks; use state, tools, fetch, emit, send and agent inside one")

func (r *realm) call(abort <-chan struct{}, name string, args []byte) ([]byte, error) {
	if !r.registered {
		return nil, errTopLevel
	}
	if r.job.Method == "run" && strings.HasPrefix(name, "state.") {
		return r.callState(name, args)
	}
	if name == engine.WaitCall {
		r.beforeSleep()
	}
	if system.ChangesFiles(name) { // it acts, though nothing awaits it
		r.beforeWait(true)
	}
	return r.job.CallUntil(abort, name, args)
}

// beforeWait gives the parent what it must know before new calls: the writes, and the clock, the randomness and the
// order of answers that their arguments may rest on.
func (r *realm) beforeWait(calling bool) {
	r.lease.expect(awaitingPatience)
	r.ReadAhead = nil // it may be stale after the wait
	if !calling || !r.registered {
		return
	}
	_ = r.handOverWrites() // if that fails, the parent has ended the run and makes no call
	if r.replayed.unsaved || r.replayed.order.Changed || r.topLevel != "" && !r.memoSaved {
		r.replayed.unsaved, r.replayed.order.Changed, r.memoSaved = false, false, true
		r.job.Notify("memo", encodeMemo(r.topLevel, r.replayed))
	}
}

func (r *realm) print(_ engine.Stream, text string) error {
	if r.printed += len(text); r.printed > outputLimit {
		return errors.New("the run printed more than the limit of 8 MiB")
	}
	if r.registered || r.job.Method == "describe" { // the top level runs again for every VM
		r.job.Notify(CallPrint, []byte(text))
	}
	return nil
}

func (r *realm) runHandler(input []byte) ([]byte, error) {
	if r.Handler >= len(r.handlers) || r.handlers[r.Handler].label != r.Label {
		return nil, fmt.Errorf("the handler for %q is not where it was when the policy was loaded; the top level must register the same handlers every time", r.Label)
	}
	value, err := r.vm.FromJSON(input)
	if err != nil {
		return nil, err
	}
	r.addReply(value.(*goja.Object))
	if value, err = r.settle(r.handlers[r.Handler].function, value); err != nil {
		return nil, err
	}
	result, err := r.encodeResult(value)
	return append(r.writes, result...), err
}

// settle calls a function, and waits for its promise and for whatever it has left running.
func (r *realm) settle(function goja.Value, args ...goja.Value) (goja.Value, error) {
	value, err := r.vm.Call(function, args...)
	if err == nil {
		value, err = r.vm.Await(value)
	}
	if err == nil {
		err = r.vm.Drain()
	}
	return value, err
}

// addReply gives an event, or each of a batch, its reply method, which JSON and loops over keys do not see.
func (r *realm) addReply(input *goja.Object) {
	events := []*goja.Object{input}
	if input.ClassName() == "Array" {
		events = events[:0]
		r.vm.Runtime.ForOf(input, func(event goja.Value) bool {
			events = append(events, event.(*goja.Object))
			return true
		})
	}
	for _, event := range events {
		id := event.Get("id")
		reply := r.vm.Runtime.ToValue(func(call goja.FunctionCall) goja.Value {
			r.refuseOptions("event.reply(text)", call.Argument(1))
			return r.vm.CallHost("reply", call.Argument(0), id)
		})
		_ = event.DefineDataProperty("reply", reply, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE) // a fresh object takes any property
	}
}
