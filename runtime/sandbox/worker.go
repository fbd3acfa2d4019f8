package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/sandbox/guard"
)

// grace is how long an interrupted job has to end before its worker is killed.
const grace = 250 * time.Millisecond

// Worker is the parent's end of one worker process. Its methods are safe from any goroutine.
type Worker struct {
	process   *process
	wire      *wire
	crew      *crew
	ended     chan struct{}
	budget    guard.Budget
	abortable sync.Map // of each such call that is being answered, its context.CancelCauseFunc

	mu      sync.Mutex
	running map[uint32]*run
	lastID  uint32
	death   error // why it ended or is ending
}

// run is the parent's view of a job.
type run struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	host   Host
	busy   sync.WaitGroup // the job itself, and each call that the Host is answering
	failed failures
	result []byte
	err    error
	doomed *time.Timer           // kills the worker; set once the job is interrupted
	beat   atomic.Pointer[frame] // the last frameWatch
}

// Start runs this binary as a confined worker, which serves the Handler that Main knows by that kind.
func Start(kind string, limits Limits) (*Worker, error) {
	p, err := startProcess(kind)
	var first frame
	if err == nil {
		if first, err = p.limit(limits); err != nil {
			_ = p.wait() // it ends because of err
		}
	}
	if err != nil {
		return nil, fmt.Errorf("start the %s worker: %w", kind, err)
	}
	w := &Worker{
		process: p,
		wire:    newWire(p.link),
		crew:    newCrew(),
		ended:   make(chan struct{}),
		running: map[uint32]*run{},
	}
	w.wire.send(first)
	go w.listen()
	return w, nil
}

// Run does one job; many may run at once. When ctx ends the job is interrupted, and if it does not stop the worker is
// killed. Run returns only after every call to host has returned. A nil host refuses all calls.
//
// The error is the Handler's, or matches ErrTimeLimit (a deadline of ctx), ErrMemoryLimit or the cause with which ctx
// was cancelled, or is a *DiedError.
func (w *Worker) Run(ctx context.Context, method string, payload []byte, host Host) ([]byte, error) {
	if err := checkSize(method, payload); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	r := &run{host: host}
	if host == nil {
		r.host = refuse
	}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	id, err := w.admit(r)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { w.interrupt(id) })()
	w.wire.send(frame{kind: frameRun, job: id, name: method, body: payload})
	if ctx.Err() != nil {
		w.wire.send(frame{kind: frameCancel, job: id}) // the first one may have overtaken the job
	}
	r.busy.Wait()
	return r.result, r.err
}

func refuse(_ context.Context, call string, _ []byte) ([]byte, error) {
	return nil, fmt.Errorf("%s is not available here", call)
}

// Alive reports whether the worker still takes jobs.
func (w *Worker) Alive() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.death == nil
}

// Close kills the worker and waits for its end. Running jobs fail with ErrClosed.
func (w *Worker) Close() {
	w.kill(ErrClosed)
	<-w.ended
}

func (w *Worker) admit(r *run) (uint32, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.death != nil {
		return 0, &DiedError{Shared: true, Cause: w.death}
	}
	w.lastID++
	w.running[w.lastID] = r
	w.wire.jobs.Add(1)
	r.busy.Add(1)
	return w.lastID, nil
}

func (w *Worker) find(id uint32) *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.running[id]
}

// interrupt asks the job to stop, and kills the worker if it does not.
func (w *Worker) interrupt(id uint32) {
	w.mu.Lock()
	if r := w.running[id]; r != nil && r.doomed == nil {
		r.doomed = time.AfterFunc(grace, func() { w.kill(errNeighbour) })
	}
	w.mu.Unlock()
	w.wire.send(frame{kind: frameCancel, job: id})
}

func (w *Worker) kill(cause error) {
	w.mu.Lock()
	if w.death == nil {
		w.death = cause
	}
	w.mu.Unlock()
	w.process.kill()
}

func (w *Worker) finish(id uint32, r *run, result []byte, err error) {
	w.mu.Lock()
	delete(w.running, id)
	if r.doomed != nil {
		r.doomed.Stop()
	}
	w.mu.Unlock()
	w.wire.jobs.Add(-1)
	if err != nil && r.ctx.Err() != nil {
		err = contextError(r.ctx)
	}
	r.result, r.err = result, err
	r.cancel(nil)
	r.busy.Done()
}

// listen handles the worker's frames until it ends, and then fails the jobs that are left.
func (w *Worker) listen() {
	defer close(w.ended)
	defer w.crew.dismiss()
	for {
		f, err := w.wire.receive()
		if errors.Is(err, errTooLarge) {
			w.kill(err)
		}
		if err != nil {
			break
		}
		if r := w.find(f.job); r != nil {
			w.handle(f, r)
		}
	}
	w.kill(w.process.wait())
	// A dead worker admits nothing, and only this goroutine removes jobs, so the map is safe to range over.
	died := &DiedError{Shared: len(w.running) > 1, Cause: w.death}
	for id, r := range w.running {
		w.finish(id, r, nil, died)
	}
}

func (w *Worker) handle(f frame, r *run) {
	switch f.kind {
	case frameCall:
		w.answer(r.ctx, f, r)
	case frameAbortable:
		ctx, abort := context.WithCancelCause(r.ctx)
		w.abortable.Store(f.call, abort)
		w.answer(ctx, f, r)
	case frameAbort:
		w.abort(f.call, ErrAborted)
	case frameNotify:
		_, _ = r.host(r.ctx, f.name, f.body) // nobody waits for the answer
	case frameOverrun:
		_, err := f.outcome()
		r.cancel(err)
		w.crew.run(func() { w.interrupt(f.job) })
	case frameWatch:
		w.noteBeat(f, r)
	case frameDone:
		result, err := f.outcome()
		w.finish(f.job, r, result, r.failed.wrap(err, f.call))
	default:
		w.kill(fmt.Errorf("it sent a message of the unknown kind %d", f.kind))
	}
}

// answer puts a call to the Host, on another goroutine.
func (w *Worker) answer(ctx context.Context, f frame, r *run) {
	r.busy.Add(1)
	w.crew.run(func() {
		share := w.budget.Open()
		defer share.Close()
		answer, err := r.host(guard.WithShare(ctx, share), f.name, f.body)
		if err != nil {
			r.failed.add(f.call, err)
		}
		r.busy.Done()
		w.wire.send(frame{kind: frameAnswer, job: f.job, call: f.call}.carrying(answer, err))
		if f.kind == frameAbortable {
			w.abort(f.call, nil)
		}
	})
}

func (w *Worker) abort(call uint32, cause error) {
	if abort, open := w.abortable.LoadAndDelete(call); open {
		abort.(context.CancelCauseFunc)(cause)
	}
}
