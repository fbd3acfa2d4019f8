package sandbox

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
)

type frameKind byte

const (
	frameRun       frameKind = iota // to the worker: start a job
	frameCancel                     // to the worker: interrupt a job
	frameAnswer                     // to the worker: the outcome of a call
	frameCall                       // to the parent: ask the Host
	frameNotify                     // to the parent: tell the Host
	frameOverrun                    // to the parent: a job has passed a limit and must end
	frameDone                       // to the parent: the outcome of a job, and the number of the call whose error caused it
	frameAbortable                  // to the parent: a call that may be aborted
	frameAbort                      // to the parent: nobody waits for that call any more
	frameLimits                     // to the worker, first of all
	frameWatch                      // to the parent, again and again: the worker responds. It has a job's limit in milliseconds as its call
)

// status says whether a frame's body is a result or the text of an error.
type status byte

const (
	statusOK status = iota
	statusError
	statusTimeLimit
	statusMemoryLimit
)

const (
	headerSize = 16 // kind, status, name length (2), job (4), call (4), body length (4)
	maxName    = 1<<16 - 1
	maxBody    = 256 << 20
	bufferSize = 64 << 10
)

type frame struct {
	kind      frameKind
	status    status
	job, call uint32
	name      string
	body      []byte
}

// carrying returns the frame with a result or an error as its body.
func (f frame) carrying(result []byte, err error) frame {
	if err == nil {
		err = checkSize("", result)
	}
	if err == nil {
		f.body = result
		return f
	}
	f.status, f.body = statusError, []byte(err.Error())
	if errors.Is(err, ErrTimeLimit) {
		f.status = statusTimeLimit
	} else if errors.Is(err, ErrMemoryLimit) {
		f.status = statusMemoryLimit
	}
	return f
}

// appendHead appends all of the frame but its body.
func (f frame) appendHead(b []byte) []byte {
	b = append(b, byte(f.kind), byte(f.status))
	b = binary.LittleEndian.AppendUint16(b, uint16(len(f.name)))
	b = binary.LittleEndian.AppendUint32(b, f.job)
	b = binary.LittleEndian.AppendUint32(b, f.call)
	b = binary.LittleEndian.AppendUint32(b, uint32(len(f.body)))
	return append(b, f.name...)
}

// outcome undoes carrying.
func (f frame) outcome() ([]byte, error) {
	switch f.status {
	case statusOK:
		return f.body, nil
	case statusTimeLimit:
		return nil, wrappedError{string(f.body), ErrTimeLimit}
	case statusMemoryLimit:
		return nil, wrappedError{string(f.body), ErrMemoryLimit}
	default:
		return nil, errors.New(string(f.body))
	}
}

var errTooLarge = fmt.Errorf("a message to or from the sandbox may be %d MiB at most", maxBody>>20)

func checkSize(name string, body []byte) error {
	if len(name) > maxName || len(body) > maxBody {
		return errTooLarge
	}
	return nil
}

// wire carries frames over a link. Any goroutine may send, except the one that receives:
// if both ends blocked their readers on a full buffer, neither would go on.
type wire struct {
	in   *bufio.Reader
	out  io.Writer
	jobs atomic.Int32 // how many are running

	mu            sync.Mutex
	queued, spare []byte
	writing       bool
	turn          sync.Cond // for large bodies, when writing ends
}

func newWire(l link) *wire {
	w := &wire{in: bufio.NewReaderSize(l.in, bufferSize), out: l.out}
	w.turn.L = &w.mu
	return w
}

// send writes the frame, or leaves it to the goroutine that is writing already.
// A large one waits for its turn instead, so that those which the other end has yet to read do not pile up.
func (w *wire) send(f frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	large := len(f.body) >= bufferSize
	for large && w.writing {
		w.turn.Wait()
	}
	w.queued = f.appendHead(w.queued)
	if !large {
		w.queued, f.body = append(w.queued, f.body...), nil
	}
	if !w.writing {
		w.writing = true
		w.flush(f.body)
		w.writing = false
		w.turn.Broadcast()
	}
}

// flush writes what is queued, then a body that was too large to copy, then what was queued meanwhile.
// It releases the lock while it waits. A broken link shows at the receiving end.
func (w *wire) flush(large []byte) {
	if large == nil && w.jobs.Load() > 1 {
		// Let the other jobs add their frames, so that one system call carries them all.
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	}
	for ; len(w.queued) > 0; large = nil {
		batch := w.queued
		w.queued, w.spare = w.spare[:0], nil
		w.mu.Unlock()
		if _, err := w.out.Write(batch); err == nil && large != nil {
			_, _ = w.out.Write(large)
		}
		w.mu.Lock()
		if cap(batch) <= 32*bufferSize {
			w.spare = batch
		}
	}
}

func (w *wire) receive() (frame, error) {
	header, err := w.in.Peek(headerSize)
	if err != nil {
		return frame{}, err
	}
	f := frame{
		kind:   frameKind(header[0]),
		status: status(header[1]),
		job:    binary.LittleEndian.Uint32(header[4:]),
		call:   binary.LittleEndian.Uint32(header[8:]),
	}
	nameSize, bodySize := int(binary.LittleEndian.Uint16(header[2:])), binary.LittleEndian.Uint32(header[12:])
	if bodySize > maxBody {
		return frame{}, errTooLarge
	}
	_, _ = w.in.Discard(headerSize) // it was peeked
	name, err := w.in.Peek(nameSize)
	if err != nil {
		return frame{}, err
	}
	// The body is allocated alone, so that a guest may use it as aligned memory.
	f.name, f.body = string(name), make([]byte, bodySize)
	_, _ = w.in.Discard(nameSize)
	_, err = io.ReadFull(w.in, f.body)
	return f, err
}
