package sandbox

import "sync"

// keptFailures bounds, in bytes, the errors that the parent keeps for a job whose calls fail in a loop.
const keptFailures = 16 << 20

// callError is a Host's error as the worker sees it. The call's number stands for the original, which stays in the parent.
type callError struct {
	text string
	call uint32
}

func (e callError) Error() string { return e.text }

// failures are the errors that a job's Host has returned, so that the job's own error can wrap the one that caused it.
// The oldest are forgotten first. It is safe from any goroutine.
type failures struct {
	mu   sync.Mutex
	list []failure
	size int
}

type failure struct {
	call uint32
	size int
	err  error
}

func (f *failures) add(call uint32, err error) {
	const overhead = 128
	added := failure{call, len(err.Error()) + overhead, err}
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.list) > 0 && f.size+added.size > keptFailures {
		f.size -= f.list[0].size
		f.list[0] = failure{}
		f.list = f.list[1:]
	}
	f.list = append(f.list, added)
	f.size += added.size
}

// wrap returns a job's error with that of the numbered call as its cause.
func (f *failures) wrap(err error, call uint32) error {
	if err == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, failed := range f.list {
		if failed.call == call {
			return wrappedError{err.Error(), failed.err}
		}
	}
	return err
}
