package policy

import (
	"bytes"
	"encoding/json"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
)

// WorkerKind is the kind of the workers that run policies, for sandbox.Main.
const WorkerKind = "policy"

const (
	// keptPrograms covers the running policy, the one before it, and a proposal with its tests.
	keptPrograms = 4
	// maxDetour bounds the runs in a row for which a handler that changes its VM gets one that is not recorded.
	maxDetour = 255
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
	// Responds is set for a handler that may return a Response.
	Responds bool `json:"w,omitempty"`
	// Woken and ReadAhead are run.Job's.
	Woken     int               `json:"k,omitempty"`
	ReadAhead map[string]string `json:"s,omitempty"`
}

// code is what a worker asks for when it lacks a program.
type code struct {
	Source engine.Source
	Env    map[string]string
	// Plugin is set for a plugin's code, and Persistent as in PluginOptions.
	Plugin, Persistent bool `json:",omitempty"`
}

// compiled is a policy in a worker, with what its jobs have shown of it.
type compiled struct {
	id      string
	program *engine.Program
	env     map[string]string

	plugin, persistent bool
	resident           *realm // of a persistent plugin, between its jobs
	// checking is held while a plugin's VM is compared with its snapshot, and guards the notice that this has given.
	checking sync.Mutex
	notice   func(*sandbox.Job)

	// vmBytes is the size of a VM, or 0 until the first has been measured.
	vmBytes atomic.Int64

	mu sync.Mutex
	// doubted is set if no VM can serve more than one job.
	doubted bool
	detours map[handlerKey]*detour
	told    map[engine.Note]bool
}

// detour is for a handler that has changed its VM. Recording one costs more than making it, so for a while, which grows
// if it happens again, its runs get VMs that are neither recorded nor kept.
type detour struct{ left, next int }

// guest is the worker's side. It compiles a policy once, and evaluates it again only for want of an unchanged VM.
type guest struct {
	pool *pool

	mu       sync.Mutex
	programs []*compiled
}

// NewWorker makes the Handler of WorkerKind.
func NewWorker() sandbox.Handler {
	// Programs and VMs stay, and with packages they take tens of megabytes, which the usual setting would multiply by five.
	debug.SetGCPercent(100)
	return (&guest{pool: newPool()}).handle
}

func (g *guest) handle(job *sandbox.Job) ([]byte, error) {
	if path, isDraft := strings.CutPrefix(job.Method, "draft:"); isDraft {
		return nil, engine.TryBundle(path, string(job.Payload))
	}
	if job.Method == "bundle" {
		return bundleConfined(job)
	}
	line, input, _ := bytes.Cut(job.Payload, []byte("\n"))
	t := task{job: job}
	if err := json.Unmarshal(line, &t.header); err != nil {
		return nil, err
	}
	program, err := g.program(job, t.Program)
	if err != nil {
		return nil, err
	}
	var topLevel *replayed
	topLevel, t.replayed = decodeMemo(t.Memo)
	topLevel.stopped, t.replayed.stopped = t.Now, t.Now
	t.lease = &lease{handlerKey: handlerKey{program, t.Handler, t.Label}, topLevel: string(topLevel.encode()), repeat: t.Repeat}
	if program.persistent {
		return program.doResident(t, topLevel, input)
	}
	if program.plugin {
		program.awaitCheck(job)
	}
	reusable := job.Method != "test" && !topLevel.shared && program.worthKeeping(t.lease.handlerKey)
	t.lease.fresh = !reusable || job.Method == "describe"
	err = g.pool.acquire(job.Context(), t.lease, func() (ended func()) {
		job.Notify("pause", nil)
		return func() { job.Notify("resume", nil) }
	})
	if err != nil {
		return nil, err
	}
	r, finished := t.lease.realm, false
	release := func(notify func(call string, args []byte)) {
		var kept *realm
		if finished && r.fitForMore(t, notify) {
			kept = r
		}
		g.pool.release(t.lease, kept)
	}
	if program.plugin {
		program.checkAfterwards(job, release)
	} else {
		defer release(job.Notify)
	}
	if r == nil {
		if r, err = evaluate(t, program, topLevel, reusable || job.Method == "check"); err != nil {
			return nil, err
		}
	}
	result, err := r.do(t, input)
	finished = true // which it is not after a panic
	return result, err
}

// do does a job, and leaves the VM closed.
func (r *realm) do(t task, input []byte) (result []byte, err error) {
	switch t.job.Method {
	case "describe":
		r.description.ToolCalls = r.program.program.ToolCalls()
		return json.Marshal(r.description)
	case "check":
		return json.Marshal(r.advice())
	}
	if r.reusable && !r.recorded {
		r.record(t.job)
	}
	t.lease.expect(computingPatience)
	r.begin(t)
	defer r.vm.Close() // on a panic too
	switch t.job.Method {
	case "hook":
		result, err = r.runHooks(input)
	case "test":
		err = r.runTest()
	case "send":
		result, err = r.runSend(input)
	case "tool":
		result, err = r.runTool(input)
	default:
		result, err = r.runHandler(input)
	}
	return result, err
}

// fitForMore reports whether the job that a realm has done has left it as it was.
func (r *realm) fitForMore(t task, notify func(call string, args []byte)) bool {
	switch {
	case !r.reusable || t.job.Method == "check":
		return false
	case t.job.Method == "describe":
		return r.vm.Doubt() == nil // it is recorded by its first run, which a brief command never has
	}
	unchanged, reason := r.vm.Release()
	r.program.learn(t.lease.handlerKey, unchanged)
	if reason != nil {
		r.program.tell(notify, *reason, afterChange)
	}
	if unchanged {
		r.task = task{}
	}
	return unchanged
}

// What follows from a note.
const (
	afterDoubt  = ", so every run evaluates the top level anew, which is slower"
	afterChange = "; no other run sees that, since the top level is then evaluated anew, which is slower"
)

// record takes the snapshot against which each job is checked.
func (r *realm) record(job *sandbox.Job) {
	var doubt *engine.Note
	r.bytes, doubt = r.vm.Keep(r.functions())
	r.recorded, r.reusable = true, doubt == nil
	r.program.vmBytes.Store(int64(max(r.bytes, 1)))
	if doubt != nil {
		r.program.mu.Lock()
		r.program.doubted = true
		r.program.mu.Unlock()
		r.program.tell(job.Notify, *doubt, afterDoubt)
	}
}

// advice says what keeps runs from sharing an evaluation.
func (r *realm) advice() (notes []engine.Note) {
	if _, doubt := r.vm.Keep(r.functions()); doubt != nil {
		doubt.Text += afterDoubt
		return []engine.Note{*doubt}
	}
	for _, note := range r.vm.LastingAssignments() {
		note.Text += afterChange
		notes = append(notes, *note)
	}
	return notes
}

// worthKeeping reports whether a handler's next run should have a VM that may serve others.
func (c *compiled) worthKeeping(key handlerKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d := c.detours[key]; d != nil && d.left > 0 {
		d.left--
		return false
	}
	return !c.doubted
}

// learn notes whether a handler's run has left its VM unchanged.
func (c *compiled) learn(key handlerKey, unchanged bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch d := c.detours[key]; {
	case d == nil && !unchanged:
		c.detours[key] = &detour{next: 1}
	case d == nil:
	case unchanged:
		d.next /= 2
	default:
		d.left, d.next = d.next, min(2*d.next+1, maxDetour)
	}
}

// tell passes a note to the agent's log, once.
func (c *compiled) tell(notify func(call string, args []byte), note engine.Note, consequence string) {
	c.mu.Lock()
	told := c.told[note]
	c.told[note] = true
	c.mu.Unlock()
	if !told {
		notify(CallNote, []byte(note.Error()+consequence))
	}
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
	answer, err := job.Call(CallCode, nil)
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
	added := &compiled{id: id, program: program, env: given.Env, detours: map[handlerKey]*detour{}, told: map[engine.Note]bool{}}
	if added.plugin, added.persistent = given.Plugin, given.Persistent; given.Plugin {
		job.Notify(CallCompiled, nil)
	}
	g.programs = append([]*compiled{added}, g.programs[:min(len(g.programs), keptPrograms-1)]...)
	return g.programs[0], nil
}
