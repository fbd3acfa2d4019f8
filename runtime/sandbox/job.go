package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
	_ "time/tzdata" // a confined worker cannot open the system's zone files

	"mcp-agent/runtime/memory"
)

// restTime is how long after its last job a worker gives back the memory that it no longer needs.
const restTime = 5 * time.Second

// Handler does a job inside a worker. Jobs run in parallel, each on its own goroutine.
type Handler func(job *Job) ([]byte, error)

// Job is one Run, seen from inside the worker. Its methods are safe from any goroutine.
type Job struct {
	Method  string
	Payload []byte

	id     uint32
	ctx    context.Context
	cancel context.CancelFunc
	server *server
	tidy   func()
	watch  atomic.Pointer[frame]
}

// MemoryLimit is the bytes that all jobs of the worker may take together.
func (j *Job) MemoryLimit() int64 { return j.server.memory }

// Context ends when the parent interrupts the job, and when the Handler returns.
func (j *Job) Context() context.Context { return j.ctx }

// Call asks the job's Host and waits for the answer, or for the job's end.
// If the Handler returns an error that wraps a call's, the error of Run wraps the one that the Host returned.
func (j *Job) Call(call string, args []byte) ([]byte, error) { return j.CallUntil(nil, call, args) }

// CallUntil is Call that is given up when abort is closed. The Host's context then ends with ErrAborted.
func (j *Job) CallUntil(abort <-chan struct{}, call string, args []byte) ([]byte, error) {
	if err := checkSize(call, args); err != nil {
		return nil, err
	}
	if err := j.ctx.Err(); err != nil {
		return nil, err
	}
	kind := frameCall
	if abort != nil {
		kind = frameAbortable
	}
	id, answer := j.server.expect()
	j.server.wire.send(frame{kind: kind, job: j.id, call: id, name: call, body: args})
	select {
	case f := <-answer:
		if f.status != statusOK {
			return nil, callError{string(f.body), id}
		}
		return f.body, nil
	case <-abort:
		j.server.claim(id)
		j.server.wire.send(frame{kind: frameAbort, job: j.id, call: id})
		return nil, ErrAborted
	case <-j.ctx.Done():
		j.server.claim(id)
		return nil, j.ctx.Err()
	}
}

// Notify calls the job's Host without waiting for an answer. Notices arrive in order and before the job's result.
// The Host must be quick with them: nothing else from this worker is read meanwhile.
func (j *Job) Notify(call string, args []byte) {
	if checkSize(call, args) == nil {
		j.server.wire.send(frame{kind: frameNotify, job: j.id, name: call, body: args})
	}
}

// Afterwards has tidy run once the job's result is on its way, so that the parent need not wait for it. Only the
// Handler's goroutine may call it, and tidy can make no call.
func (j *Job) Afterwards(tidy func()) { j.tidy = tidy }

// Overrun reports that the job has passed a limit which only the worker can see. The parent then treats it like a job
// whose context ended with err: it interrupts it, and kills the worker if it does not stop.
func (j *Job) Overrun(err error) {
	j.server.wire.send(frame{kind: frameOverrun, job: j.id}.carrying(nil, err))
}

// Main must be the first call in main and in TestMain. It returns at once unless this process is a worker.
// A worker is confined, makes the Handler of its kind, and serves until its parent goes.
func Main(kinds map[string]func() Handler) {
	if len(os.Args) != 3 || os.Args[1] != workerFlag {
		return
	}
	if err := work(kinds, os.Args[2]); err != nil {
		fmt.Fprintf(os.Stderr, "%s worker: %v\n", os.Args[2], err)
		os.Exit(1)
	}
	os.Exit(0)
}

func work(kinds map[string]func() Handler, kind string) error {
	if kinds[kind] == nil && kind != layersKind {
		return fmt.Errorf("%s has no such kind", os.Args[0])
	}
	s := &server{
		wire:    newWire(parentLink()),
		crew:    newCrew(),
		running: map[uint32]*Job{},
		waiting: map[uint32]chan frame{},
	}
	first, err := s.wire.receive()
	if err != nil {
		return nil //nolint:nilerr // the parent has gone
	}
	var limits Limits
	if err := json.Unmarshal(first.body, &limits); err != nil {
		return err
	}
	s.memory = limits.Memory
	setTimeZone(limits.TimeZone)
	os.Stdout = os.Stderr // a stray print must not break a frame
	// Collect seldom while memory is plentiful, and hard before it runs out.
	memory.SetGCPercent()
	debug.SetMemoryLimit(limits.Memory * 3 / 4)
	debug.SetMaxStack(int(min(limits.Memory/2, 1<<30)))
	s.rest = time.AfterFunc(restTime, func() {
		if s.wire.jobs.Load() == 0 {
			memory.Release()
		}
	})
	layers, err := confine(limits)
	if err != nil {
		return err
	}
	s.handler = func(*Job) ([]byte, error) { return json.Marshal(layers) }
	if kind != layersKind {
		s.handler = kinds[kind]()
	}
	s.serve()
	return nil
}

// setTimeZone settles time.Local while the system's zone file can still be read.
func setTimeZone(name string) {
	if zone, err := time.LoadLocation(name); name != "" && err == nil {
		time.Local = zone
	}
	_ = time.Local.String() // the first use loads it
}

// server is the worker's end of the wire.
type server struct {
	wire    *wire
	crew    *crew
	handler Handler
	rest    *time.Timer
	memory  int64

	mu       sync.Mutex
	running  map[uint32]*Job
	waiting  map[uint32]chan frame
	lastCall uint32
}

func (s *server) serve() {
	for {
		f, err := s.wire.receive()
		if err != nil {
			return
		}
		switch f.kind {
		case frameRun:
			s.start(f)
		case frameAnswer:
			if answer := s.claim(f.call); answer != nil {
				answer <- f
			}
		default:
			s.mu.Lock()
			if job := s.running[f.job]; job != nil {
				job.cancel()
			}
			s.mu.Unlock()
		}
	}
}

func (s *server) start(f frame) {
	job := &Job{Method: f.name, Payload: f.body, id: f.job, server: s}
	job.ctx, job.cancel = context.WithCancel(context.Background())
	s.mu.Lock()
	s.running[job.id] = job
	s.mu.Unlock()
	s.wire.jobs.Add(1)
	s.crew.run(func() {
		result, err := s.do(job)
		s.mu.Lock()
		delete(s.running, job.id)
		s.mu.Unlock()
		job.cancel()
		cause, _ := errors.AsType[callError](err)
		s.wire.send(frame{kind: frameDone, job: job.id, call: cause.call}.carrying(result, err))
		if s.wire.jobs.Add(-1) == 0 {
			s.rest.Reset(restTime)
		}
		if job.tidy != nil {
			job.tidy()
		}
	})
}

// do keeps one job's panic from its neighbours.
func (s *server) do(job *Job) (result []byte, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the sandbox failed: %v", p)
		}
	}()
	return s.handler(job)
}

// expect numbers a call, and returns where its answer will arrive.
func (s *server) expect() (uint32, chan frame) {
	answer := make(chan frame, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastCall++
	s.waiting[s.lastCall] = answer
	return s.lastCall, answer
}

// claim forgets a call, and returns where its answer was expected.
func (s *server) claim(id uint32) chan frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.waiting[id]
	delete(s.waiting, id)
	return answer
}
