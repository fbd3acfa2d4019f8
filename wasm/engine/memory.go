package engine

import (
	"sync"

	"github.com/tetratelabs/wazero/experimental"

	"mcp-agent/runtime/sandbox"
)

// budget is the memory that a guest's own and its Extism memory may take together.
type budget struct {
	limit, used uint64
	exceeded    bool
}

// arena is a zeroed, growing buffer that outlives the instances that use it, which spares each the page faults.
type arena struct {
	budget *budget
	bytes  []byte
	parked sync.Pool // of *[]byte
}

// Reallocate grows the arena to size, or returns nil if that would pass the budget.
func (a *arena) Reallocate(size uint64) []byte {
	used := a.budget.used - uint64(len(a.bytes)) + size
	if used > a.budget.limit {
		a.budget.exceeded = true
		return nil
	}
	a.budget.used = used
	if a.bytes == nil || size > uint64(cap(a.bytes)) {
		grown := make([]byte, size, min(2*size, a.budget.limit))
		copy(grown, a.bytes)
		a.bytes = grown
	}
	a.bytes = a.bytes[:size]
	return a.bytes[:size:size]
}

// Allocate makes the arena an instance's memory.
func (a *arena) Allocate(initial, _ uint64) experimental.LinearMemory {
	if bytes, ok := a.parked.Get().(*[]byte); ok {
		a.bytes = *bytes
	}
	if a.Reallocate(initial) == nil {
		panic(sandbox.ErrMemoryLimit) // wazero takes no refusal here
	}
	return a
}

// Free does nothing, as wazero calls it while a guest that exits is still on the stack. See reset.
func (*arena) Free() {}

// reset empties the arena for its next user.
func (a *arena) reset() {
	a.budget.used -= uint64(len(a.bytes))
	clear(a.bytes)
	a.bytes = a.bytes[:0]
}

// park is reset, and lets the collector have the buffer if no instance needs it soon.
func (a *arena) park() {
	if a.reset(); a.bytes != nil {
		a.parked.Put(new(a.bytes))
		a.bytes = nil
	}
}
