// Package sandbox runs untrusted code in worker processes.
//
// Neither a JavaScript engine nor a WASM runtime can be contained inside the agent's process: some loops cannot be
// interrupted, and some allocations end the process. So the binary runs itself as a confined worker with an empty
// environment, which asks its parent for every file, request and tool. The parent interrupts, then kills.
package sandbox

import (
	"context"
	"errors"
	"fmt"
)

// Host answers a guest's call. For the host API, args is a JSON array and the answer is JSON.
// Calls of one job may overlap. The context ends with the job, and an error reaches the guest as text.
// It carries the call's guard.Share, against which large reads count.
type Host func(ctx context.Context, call string, args []byte) ([]byte, error)

// Limits say what a worker may use.
type Limits struct {
	// Memory is how many bytes the worker may take beyond what it holds at its start. Zero means 256 MiB.
	Memory int64
	// Read and Write are existing folders that the worker may open itself, such as a compile cache.
	// Write includes reading. Every other path is closed to it.
	Read, Write []string
	// TimeZone is the IANA name of the worker's local zone. Empty, or "Local", means the parent's.
	TimeZone string
}

const defaultMemory = 256 << 20

// A job's error matches one of these under errors.Is when it passed that limit.
// A Handler may wrap them too: they keep their identity on the way to the parent.
var (
	ErrTimeLimit   = error(limitError("time limit exceeded"))
	ErrMemoryLimit = error(limitError("memory limit exceeded"))
)

type limitError string

func (e limitError) Error() string { return string(e) }

// Cut marks it for tools.IsCut.
func (limitError) Cut() {}

// ErrClosed is why the jobs of a closed Worker or Pool end.
var ErrClosed = errors.New("the sandbox is shut down")

// ErrAborted is the cause with which a Host's context ends when the guest has given up that call.
var ErrAborted = errors.New("the call was aborted")

var errNeighbour = errors.New("it was killed to stop another job")

// DiedError says that the worker ended while the job ran.
type DiedError struct {
	// Shared is true when other jobs were running on the worker, so that the fault may not be this job's.
	Shared bool
	// Cause is ErrMemoryLimit, ErrClosed, or what is known of the crash.
	Cause error
}

func (e *DiedError) Error() string {
	if e.Shared {
		return fmt.Sprintf("the worker died, perhaps through another job's fault: %v", e.Cause)
	}
	if errors.Is(e.Cause, ErrMemoryLimit) {
		return e.Cause.Error()
	}
	return fmt.Sprintf("the worker died: %v", e.Cause)
}

// Unwrap hides the memory limit from a job that shared its worker, because nobody knows whose memory it was.
func (e *DiedError) Unwrap() error {
	if e.Shared && errors.Is(e.Cause, ErrMemoryLimit) {
		return nil
	}
	return e.Cause
}

// wrappedError is a Handler's error in its own words, with the limit or the Host's error that caused it.
// Cut marks it for tools.IsCut.
func (*DiedError) Cut() {}

type wrappedError struct {
	text  string
	cause error
}

func (e wrappedError) Error() string { return e.text }
func (e wrappedError) Unwrap() error { return e.cause }

// contextError says why ctx ended. A deadline is the time limit, and matches the context's error as well.
func contextError(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, context.DeadlineExceeded) && !errors.Is(cause, ErrTimeLimit) {
		return wrappedError{ErrTimeLimit.Error(), errors.Join(ErrTimeLimit, cause)}
	}
	return cause
}
