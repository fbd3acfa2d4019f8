package guests

import (
	"encoding/binary"
	"maps"
	"slices"
)

// Tiny assembles a module of a few bytes, for what no compiler would write or what must load at once.
// It exports one Extism function, run, with this code as its body. The code can call, by index:
// 0 alloc, 1 store_u8, 2 output_set, then the extra imports from "env", and then run itself.
func Tiny(code []byte, imports ...string) []byte {
	return Exporting(map[string][]byte{"run": code}, imports...)
}

// Exporting is Tiny with any functions.
func Exporting(functions map[string][]byte, imports ...string) []byte {
	const i32, i64, function = 0x7f, 0x7e, 0x60
	types := [][]byte{{function, 0, 0}, {function, 1, i64, 1, i64}, {function, 2, i64, i32, 0}, {function, 2, i64, i64, 0}}
	var imported [][]byte
	for i, name := range []string{"alloc", "store_u8", "output_set"} {
		imported = append(imported, slices.Concat(sized([]byte("extism:host/env")), sized([]byte(name)), []byte{0, byte(i + 1)}))
	}
	for _, name := range imports {
		imported = append(imported, slices.Concat(sized([]byte("env")), sized([]byte(name)), []byte{0, 0}))
	}
	var signatures, exports, bodies [][]byte
	for i, name := range slices.Sorted(maps.Keys(functions)) {
		signatures = append(signatures, []byte{0})
		exports = append(exports, append(sized([]byte(name)), 0, byte(len(imported)+i)))
		bodies = append(bodies, sized(slices.Concat([]byte{1, 1, i64}, functions[name], []byte{end})))
	}
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		section(1, types...),
		section(2, imported...),
		section(3, signatures...),
		section(5, []byte{0, 1}), // one page of memory
		section(7, exports...),
		section(10, bodies...))
}

// Instructions, for Tiny.
const (
	loop, end, branch, branchIf, callFunction = 0x03, 0x0b, 0x0c, 0x0d, 0x10
	localGet, localSet, memoryGrow            = 0x20, 0x21, 0x40
	i32Const, i64Const, i32NotEqual, i64Add   = 0x41, 0x42, 0x47, 0x7c
	noResult, unreachable, drop               = 0x40, 0x00, 0x1a
)

// Code for Tiny.
var (
	EndlessLoop = []byte{loop, noResult, branch, 0, end}
	Recursion   = []byte{callFunction, 3, callFunction, 3}
	// MemoryHog grows its memory until that fails, and then traps.
	MemoryHog = []byte{loop, noResult, i32Const, 16, memoryGrow, 0, i32Const, 0x7f, i32NotEqual, branchIf, 0, end, unreachable}
	// BlockHog allocates Extism's memory for ever.
	BlockHog = slices.Concat([]byte{loop, noResult}, constant(i64Const, 1<<20), []byte{callFunction, 0, drop, branch, 0, end})
	// WildOutput names an output that lies outside Extism's memory.
	WildOutput = slices.Concat(constant(i64Const, 1<<20), constant(i64Const, 8), []byte{callFunction, 2})
)

// Answer is code for Tiny that outputs the text.
func Answer(text string) []byte {
	code := append(constant(i64Const, len(text)), callFunction, 0, localSet, 0)
	for i, b := range []byte(text) {
		code = slices.Concat(code, []byte{localGet, 0}, constant(i64Const, i), []byte{i64Add}, constant(i32Const, int(b)), []byte{callFunction, 1})
	}
	return slices.Concat(code, []byte{localGet, 0}, constant(i64Const, len(text)), []byte{callFunction, 2})
}

// constant pads its number to four bytes, which spares it the sign rules of the short form.
func constant(instruction byte, n int) []byte {
	return []byte{instruction, byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)}
}

func section(id byte, entries ...[]byte) []byte {
	return append([]byte{id}, sized(append([]byte{byte(len(entries))}, slices.Concat(entries...)...))...)
}

func sized(data []byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(data))), data...)
}
