// Package policy runs the owner's autopilot.js: its handlers and hooks, and rehearsals of them.
//
// The files named guest*, realm, globals and replayed run in workers, and the rest in the agent's process.
package policy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
	"mcp-agent/scripts/engine"
)

const (
	workerMemory = 512 << 20
	// aloneAtOnce bounds the processes that a dead worker's runs take when each is repeated alone.
	aloneAtOnce = 8
	// loadLimit is for a top level that waits. One that computes meets the CPU limit first.
	loadLimit = time.Minute
)

// Runner has the workers for policies. It starts them when they are needed.
type Runner struct {
	config *config.Live
	limits sandbox.Limits
	loaded atomic.Bool
	print  func(line string)
	// Hooks have workers of their own, so that no handler can delay one.
	handlers, hooks *sandbox.Pool
	alone           chan struct{}
}

// NewRunner returns a runner that passes the lines which policies print to print.
func NewRunner(cfg *config.Live, print func(line string)) *Runner {
	limits := sandbox.Limits{Memory: workerMemory, TimeZone: cfg.Get().Agent.Location.String()}
	return &Runner{
		config: cfg, limits: limits, print: print, alone: make(chan struct{}, aloneAtOnce),
		handlers: sandbox.NewPool(WorkerKind, limits), hooks: sandbox.NewPool(WorkerKind, limits),
	}
}

// Close ends the workers.
func (r *Runner) Close() {
	r.handlers.Close()
	r.hooks.Close()
}

// Program is one version of a policy, or of its tests. It never changes.
type Program struct {
	description
	runner *Runner
	id     string
	code   []byte
	// sourceHash is like id, but leaves out process.env.
	sourceHash string
	// unsaved has the texts that stand for files. proposed is set if they are not the owner's.
	unsaved  map[string]string
	proposed bool
	// now is the clock of a rehearsal.
	now func() time.Time
	// confined runs the jobs of a plugin, which has no runner.
	confined RunFunc
	// subject is the plugin that its tests are about, if they are not about the policy.
	subject Subject
}

// RunFunc does a job in a worker, as sandbox.Worker.Run does.
type RunFunc func(ctx context.Context, method string, payload []byte, host sandbox.Host) ([]byte, error)

func newProgram(c code) *Program {
	p := &Program{code: []byte(store.Encode(c))}
	sum := sha256.Sum256([]byte(store.Encode(c.Source)))
	c.Source = engine.Source{}
	p.sourceHash, p.id = string(sum[:]), fmt.Sprintf("%.8x", sha256.Sum256(append(sum[:], store.Encode(c)...)))
	return p
}

// load has a worker evaluate the top level.
func (r *Runner) load(ctx context.Context, source engine.Source, env map[string]string) (*Program, error) {
	p := newProgram(code{Source: source, Env: env})
	p.runner = r
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	start := r.handlers.Run
	if r.loaded.Swap(true) { // a broken edit must not take running handlers with it
		worker, err := sandbox.Start(WorkerKind, r.limits)
		if err != nil {
			return nil, err
		}
		defer worker.Close()
		start = worker.Run
	}
	answer, err := start(ctx, "describe", p.payload(header{}, nil), p.host(nil))
	if err == nil {
		err = json.Unmarshal(answer, &p.description)
	}
	if err == nil {
		err = errors.Join(p.checkServerName(r.config.Get()), p.checkChannelNames(r.config.Get()))
	}
	return p, err
}

// Advice names the lines that make runs slower, because they keep them from sharing one evaluation of the top level.
func (p *Program) Advice(ctx context.Context) (notes []engine.Note, err error) {
	if p.code == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	answer, err := p.runner.handlers.Run(ctx, "check", p.payload(header{}, nil), p.host(nil))
	if err == nil {
		err = json.Unmarshal(answer, &notes)
	}
	return notes, err
}

func (p *Program) payload(h header, input []byte) []byte {
	if h.Program = p.id; p.now != nil {
		h.Now = p.now().UnixMilli()
	}
	line, _ := json.Marshal(h) // strings, numbers and JSON
	return append(append(line, '\n'), input...)
}

// host answers what every job may ask, and passes the rest on.
func (p *Program) host(rest sandbox.Host) sandbox.Host {
	return func(ctx context.Context, call string, args []byte) ([]byte, error) {
		switch {
		case call == CallCode:
			return p.code, nil
		case call == CallPrint:
			p.runner.print(strings.TrimSuffix(string(args), "\n"))
			return nil, nil
		case call == CallNote:
			slog.Warn("the policy could be faster", "reason", string(args))
			return nil, nil
		case rest == nil:
			return nil, errTopLevel
		case strings.HasPrefix(call, "fs"):
			return nil, errors.New("the policy has no fs; use tools.filesystem, or import the file")
		}
		return rest(ctx, call, args)
	}
}

func (p *Program) source() run.Source {
	return run.Source{Subscriptions: p.Subscriptions, Channels: p.Channels, Concurrent: true, Handle: p.handle, Code: p.version()}
}

func (p *Program) handle(ctx context.Context, job run.Job) (json.RawMessage, error) {
	return p.runHandler(ctx, job, anywhere)
}

func (p *Program) runHandler(ctx context.Context, job run.Job, network http.RoundTripper) (json.RawMessage, error) {
	subscription := p.Subscriptions[job.Handler]
	h := header{Handler: job.Handler, Label: cmp.Or(subscription.On, subscription.Every, subscription.Watch, "otherwise"), Responds: subscription.Responds(), ReadAhead: job.ReadAhead}
	result, err := p.work(ctx, job, "run", h, network)
	if err != nil {
		return nil, err
	}
	return applyWrites(ctx, job, result)
}

// work has a worker run a handler or a tool.
func (p *Program) work(ctx context.Context, job run.Job, method string, h header, network http.RoundTripper) ([]byte, error) {
	start := p.confined
	paused := pauser{pause: job.Pause}
	defer paused.set(false)
	switch {
	case start != nil:
	case !job.Alone:
		start = p.runner.handlers.Run
	default:
		paused.set(true)
		select {
		case p.runner.alone <- struct{}{}:
			paused.set(false)
			defer func() { <-p.runner.alone }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		start = p.runner.handlers.RunAlone
	}
	host := func(ctx context.Context, call string, args []byte) ([]byte, error) {
		call, number := engine.CutCallNumber(call)
		job := job
		if number > 0 && job.Numbered != nil {
			job = job.Numbered(number)
		}
		switch call {
		case "memo":
			job.KeepMemo(args)
			return nil, nil
		case "pause", "resume":
			paused.set(call == "pause")
			return nil, nil
		case "writes":
			return applyWrites(ctx, job, args)
		case "idle":
			var counts [2]int
			err := json.Unmarshal(args, &counts)
			if err == nil && job.Idle != nil {
				job.Idle(counts[0], counts[1])
			}
			return nil, err
		case "held":
			var counts [2]int
			if err := json.Unmarshal(args, &counts); err != nil || job.AwaitHeld == nil {
				return nil, errors.Join(err, errors.ErrUnsupported)
			}
			return nil, job.AwaitHeld(ctx, counts[0], counts[1])
		case "fetch":
			return fetch(ctx, job, network, args)
		case "agent.run", "agent.handle":
			ctx = guard.WithShare(ctx, nil)
		}
		return job.Host(ctx, call, args)
	}
	h.Memo, h.Repeat, h.Woken = job.Memo, job.Repeat, job.Woken
	result, err := start(ctx, method, p.payload(h, job.Input), p.host(host))
	if diedShared(err) {
		return nil, fmt.Errorf("%w: %w", run.ErrNeighbour, err)
	}
	return result, err
}

// pauser stops a run's time limit while it waits for a worker or a VM.
type pauser struct {
	pause  func() (resume func())
	resume func()
}

func (p *pauser) set(paused bool) {
	if p.resume != nil {
		p.resume()
		p.resume = nil
	}
	if paused && p.pause != nil {
		p.resume = p.pause()
	}
}

func diedShared(err error) bool {
	died, ok := err.(*sandbox.DiedError) //nolint:errorlint // a wrapped one is the death of a tool's worker
	return ok && died.Shared
}
