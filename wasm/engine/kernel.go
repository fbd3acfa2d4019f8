package engine

import (
	"fmt"
	"math/bits"

	"mcp-agent/runtime/sandbox"
)

// kernel is Extism's memory for exchanging bytes, apart from the guest's own. A handle is an offset into it, and 0
// is none. Its methods panic on a guest's misuse, which wazero turns into the call's error.
type kernel struct {
	memory  arena
	lengths map[uint64]uint64
	// spare lists freed blocks by the power of two that is their capacity.
	spare         [64][]uint64
	input, output span
	failure       uint64
}

type span struct{ offset, length uint64 }

const firstBlock = 8

// reset forgets every block, as Extism does before each call.
func (k *kernel) reset() {
	k.memory.reset()
	clear(k.lengths)
	for class := range k.spare {
		k.spare[class] = k.spare[class][:0]
	}
	k.input, k.output, k.failure = span{}, span{}, 0
}

func sizeClass(length uint64) int { return bits.Len64(max(length, 8) - 1) }

func (k *kernel) alloc(length uint64) uint64 {
	if length == 0 {
		return 0
	}
	if length > k.memory.budget.limit {
		panic(sandbox.ErrMemoryLimit)
	}
	class := sizeClass(length)
	handle := max(uint64(len(k.memory.bytes)), firstBlock)
	if spare := k.spare[class]; len(spare) > 0 {
		handle, k.spare[class] = spare[len(spare)-1], spare[:len(spare)-1]
	} else if k.memory.Reallocate(handle+1<<class) == nil {
		panic(sandbox.ErrMemoryLimit)
	}
	k.lengths[handle] = length
	return handle
}

// free ignores what is not a block, since guests differ on who frees an argument.
func (k *kernel) free(handle uint64) {
	length, ok := k.lengths[handle]
	if !ok {
		return
	}
	delete(k.lengths, handle)
	class := sizeClass(length)
	k.spare[class] = append(k.spare[class], handle)
}

// at returns a view that is good until the next alloc.
func (k *kernel) at(offset, length uint64) []byte {
	if length == 0 {
		return nil
	}
	if size := uint64(len(k.memory.bytes)); offset > size || length > size-offset {
		panic(fmt.Errorf("it reached outside its Extism memory: %d bytes at %d", length, offset))
	}
	return k.memory.bytes[offset : offset+length]
}

func (k *kernel) block(handle uint64) []byte { return k.at(handle, k.lengths[handle]) }

// put makes a block of the parts, one after another.
func (k *kernel) put(parts ...[]byte) uint64 {
	var length uint64
	for _, part := range parts {
		length += uint64(len(part))
	}
	handle := k.alloc(length)
	rest := k.at(handle, length)
	for _, part := range parts {
		rest = rest[copy(rest, part):]
	}
	return handle
}
