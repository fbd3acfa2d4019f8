package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dop251/goja"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
)

// WorkerKind is the kind of the workers that run policies, for sandbox.Main.
const WorkerKind = "policy"

const (
	cpuLimit    = 5 * time.Second
	outputLimit = 8 << 20
	// keptPrograms covers the running policy, the one before it, and a proposal with its tests.
	keptPrograms = 4
)

// header is the first line of a job's payload. The rest is its input.
type header struct {
	Program string `json:"p"`
	Handler int    `json:"h,omitempty"`
	// Label is the handler's pattern or schedule, or the hook's name.
	Label string `json:"l,omitempty"`
	// Now, in Unix milliseconds, stops the clock for a rehearsal.
	Now  int64           `json:"n,omitempty"`
	Memo json.RawMessage `json:"m,omitempty"`
	// Repeat asks for the notice "idle".
	Repeat bool `json:"r,omitempty"`
}

// code is what a worker asks for when it lacks a program.
type code struct {
	Source engine.Source
	Env    map[string]string
}

type compiled struct {
	id      string
	program *engine.Program
	env     map[string]string
}

// guest is the worker's side. It compiles a policy once, and evaluates it in a fresh VM for each job.
type guest struct {
	mu       sync.Mutex
	programs []*compiled
}

// NewWorker makes the Handler of WorkerKind.
func NewWorker() sandbox.Handler { return new(guest).handle }

func (g *guest) handle(job *sandbox.Job) ([]byte, error) {
	if path, isDraft := strings.CutPrefix(job.Method, "draft:"); isDraft {
		return nil, engine.TryBundle(path, string(job.Payload))
	}
	line, input, _ := bytes.Cut(job.Payload, []byte("\n"))
	r := &realm{job: job}
	if err := json.Unmarshal(line, &r.header); err != nil {
		return nil, err
	}
	program, err := g.program(job, r.Program)
	if err != nil {
		return nil, err
	}
	if job.Method == "hook" {
		limit := time.AfterFunc(hookLimit, func() { job.Overrun(errSlowHook) })
		defer limit.Stop()
	}
	r.vm = engine.New(job, r.options(program.env))
	defer r.vm.Close()
	if _, err := r.vm.Run(program.program); err != nil {
		return nil, err
	}
	r.registered = true
	switch job.Method {
	case "describe":
		return json.Marshal(r.description)
	case "hook":
		return r.runHooks(input)
	case "test":
		return nil, r.runTest()
	}
	return r.runHandler(input)
}

func (g *guest) program(job *sandbox.Job, id string) (*compiled, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, known := range g.programs {
		if known.id == id {
			return known, nil
		}
	}
	var given code
	answer, err := job.Call("code", nil)
	if err == nil {
		err = json.Unmarshal(answer, &given)
	}
	if err != nil {
		return nil, err
	}
	program, err := engine.Compile(given.Source)
	if err != nil {
		return nil, err
	}
	g.programs = append([]*compiled{{id, program, given.Env}}, g.programs[:min(len(g.programs), keptPrograms-1)]...)
	return g.programs[0], nil
}

// realm is one evaluation of the policy.
type realm struct {
	header
	job *sandbox.Job
	vm  *engine.VM

	// registered is set once the top level has run.
	registered  bool
	handlers    []registration
	hooks       []registration
	tests       []registration
	description description

	replayed replayed
	printed  int
}

func (r *realm) options(env map[string]string) engine.Options {
	r.replayed = restoreReplayed(r.Memo)
	options := engine.Options{Call: r.call, Globals: r.global, Env: env, Print: r.print, CPU: cpuLimit, Now: r.replayed.now, Random: &r.replayed, BeforeCalls: r.saveMemo}
	if r.Repeat {
		options.Idle = func(begun, answered int) { r.job.Notify("idle", fmt.Appendf(nil, "[%d,%d]", begun, answered)) }
	}
	if r.Now != 0 {
		options.Now = func() time.Time { return time.UnixMilli(r.Now) }
	}
	return options
}

var errTopLevel = errors.New("top-level code only registers handlers and hooks; use state, tools, fetch, emit, send and agent inside one")

func (r *realm) call(abort <-chan struct{}, name string, args []byte) ([]byte, error) {
	if !r.registered {
		return nil, errTopLevel
	}
	return r.job.CallUntil(abort, name, args)
}

// saveMemo has the parent store the clock and the randomness that the next calls' arguments may hold.
func (r *realm) saveMemo() {
	if !r.registered {
		return
	}
	if memo := r.replayed.takeUnsaved(); memo != nil {
		r.job.Notify("memo", memo)
	}
}

func (r *realm) print(_ engine.Stream, text string) error {
	if r.printed += len(text); r.printed > outputLimit {
		return errors.New("the run printed more than the limit of 8 MiB")
	}
	if r.registered || r.job.Method == "describe" { // the top level runs again for every job
		r.job.Notify("print", []byte(text))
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
	return r.vm.ToJSON(value)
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
		reply := r.vm.Runtime.ToValue(func(call goja.FunctionCall) goja.Value { return r.vm.CallHost("reply", call.Argument(0), id) })
		_ = event.DefineDataProperty("reply", reply, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE) // a fresh object takes any property
	}
}
