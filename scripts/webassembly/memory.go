package webassembly

import (
	"context"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	pageSize = 64 << 10
	maxPages = 1 << 16
)

// memory is a linear memory. The module and the script's ArrayBuffer have the very same bytes, which are on Go's heap,
// so that they last as long as either.
type memory struct {
	extern
	bytes []byte
	limit uint64
	// buffer is nil until the script asks for it, and again after each growth.
	buffer *goja.ArrayBuffer
}

// newLinearMemory returns what is to allocate the owner's memory, if it has one.
func (o *owner) newLinearMemory(pages int64) *memory {
	r := o.realm
	if uint64(pages)*pageSize > r.host.MaxMemory {
		panic(r.tooLarge(pages))
	}
	return &memory{extern: extern{owner: o}}
}

func (r *Realm) tooLarge(pages int64) *goja.Object {
	return r.error("RangeError", "a WebAssembly memory of %d MiB is over the limit of %d MiB, which is half of the script's memory",
		(pages*pageSize+1<<20-1)>>20, r.host.MaxMemory>>20)
}

// Allocate is called by wazero, once.
func (m *memory) Allocate(initial, maximum uint64) experimental.LinearMemory {
	m.bytes, m.limit = make([]byte, initial), min(maximum, m.realm.host.MaxMemory)
	if m.shared {
		m.realm.shared = append(m.realm.shared, m)
	}
	return m
}

// Reallocate returns nil past the limit, which the module sees as a refusal to grow.
func (m *memory) Reallocate(size uint64) []byte {
	if size > m.limit {
		return nil
	}
	if size > uint64(cap(m.bytes)) {
		m.bytes = append(make([]byte, 0, m.capacityFor(size)), m.bytes...)
	}
	m.bytes = m.bytes[:size]
	m.detach()
	return m.bytes[:size:size]
}

// capacityFor keeps what a memory leaves behind on its way to the limit small, since that counts towards the worker's.
func (m *memory) capacityFor(size uint64) uint64 {
	const factor = 3
	if size >= factor*uint64(cap(m.bytes)) { // one leap, as for a large input
		return min(size+size/8, m.limit)
	}
	capacity := m.limit
	for capacity/factor >= size {
		capacity /= factor
	}
	return capacity
}

// Free leaves it to the collector.
func (*memory) Free() {}

func (m *memory) detach() {
	if m.buffer != nil {
		m.buffer.Detach()
		m.buffer = nil
	}
}

func (m *memory) arrayBuffer() goja.Value {
	rt := m.realm.rt
	if m.buffer == nil || m.buffer.Detached() {
		m.buffer = new(rt.NewArrayBuffer(m.bytes[:len(m.bytes):len(m.bytes)]))
	}
	return rt.ToValue(*m.buffer)
}

// newMemory takes pages, and a negative maximum for none.
func (r *Realm) newMemory(object goja.Value, initial, maximum int64) {
	if max(initial, maximum) > maxPages {
		panic(r.error("RangeError", "a WebAssembly memory has %d pages at most", maxPages))
	}
	m := r.newOwner(nil).newLinearMemory(initial)
	m.extern = m.generate(experimental.WithMemoryAllocator(context.Background(), m), memoryModule(initial, maximum), nil)
	r.attach(object, m)
}

func (r *Realm) buffer(object goja.Value) goja.Value {
	m := handleOf[*memory](r, object, "Memory")
	m.use()
	return m.arrayBuffer()
}

func (r *Realm) growMemory(object goja.Value, pages int64) int64 {
	m := handleOf[*memory](r, object, "Memory")
	m.use()
	before := int64(len(m.bytes) / pageSize)
	if wanted := uint64(before+pages) * pageSize; wanted > m.limit && m.limit == r.host.MaxMemory {
		panic(r.tooLarge(before + pages))
	} else if wanted > m.limit {
		panic(r.error("RangeError", "the memory cannot grow past its maximum of %d pages", m.limit/pageSize))
	}
	m.instance.ExportedMemory(m.name).Grow(uint32(pages))
	m.detach() // for no pages too
	return before
}
