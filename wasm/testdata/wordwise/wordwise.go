//go:build wasip1

// Package wordwise passes a guest's bytes as the Extism kits do: with Extism's own imports, a word at a time.
package wordwise

import "encoding/binary"

//go:wasmimport extism:host/env input_offset
func inputOffset() uint64

//go:wasmimport extism:host/env length
func length(handle uint64) uint64

//go:wasmimport extism:host/env load_u64
func loadWord(offset uint64) uint64

//go:wasmimport extism:host/env load_u8
func loadByte(offset uint64) uint32

//go:wasmimport extism:host/env alloc
func alloc(length uint64) uint64

//go:wasmimport extism:host/env store_u64
func storeWord(offset, word uint64)

//go:wasmimport extism:host/env store_u8
func storeByte(offset uint64, value uint32)

//go:wasmimport extism:host/env output_set
func outputSet(handle, length uint64)

// Load copies a block of Extism's memory.
func Load(handle uint64) []byte {
	data := make([]byte, length(handle))
	i := 0
	for ; i+8 <= len(data); i += 8 {
		binary.LittleEndian.PutUint64(data[i:], loadWord(handle+uint64(i)))
	}
	for ; i < len(data); i++ {
		data[i] = byte(loadByte(handle + uint64(i)))
	}
	return data
}

// Store copies data to a new block.
func Store(data []byte) uint64 {
	handle := alloc(uint64(len(data)))
	i := 0
	for ; i+8 <= len(data); i += 8 {
		storeWord(handle+uint64(i), binary.LittleEndian.Uint64(data[i:]))
	}
	for ; i < len(data); i++ {
		storeByte(handle+uint64(i), uint32(data[i]))
	}
	return handle
}

// Input returns the call's input.
func Input() []byte { return Load(inputOffset()) }

// Output sets the call's output.
func Output(data []byte) { outputSet(Store(data), uint64(len(data))) }
