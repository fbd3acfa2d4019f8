package webassembly

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/tetratelabs/wazero/api"
)

// wazero's API has no tables, and a host module exports only functions. The small modules here do the rest.
// Each takes its imports from the module "0", and exports its one thing as item unless it says otherwise.

const item = "item"

const (
	functionForm = 0x60

	opEnd, opCall, opCallIndirect            = 0x0b, 0x10, 0x11
	opLocalGet, opTableGet, opTableSet       = 0x20, 0x25, 0x26
	opI32Const, opI64Const                   = 0x41, 0x42
	opF32Const, opF64Const                   = 0x43, 0x44
	opRefNull, opRefFunc                     = 0xd0, 0xd2
	opTable, tableGrow, tableSize, tableFill = 0xfc, 15, 16, 17
)

// memoryModule has a memory. A negative maximum is none, here and in tableModule.
func memoryModule(initial, maximum int64) []byte {
	return assemble(section(sectionMemory, limits(initial, maximum)), section(sectionExport, exportEntry(item, kindMemory, 0)))
}

func tableModule(element api.ValueType, initial, maximum int64) []byte {
	return assemble(
		section(sectionTable, append([]byte{element}, limits(initial, maximum)...)),
		section(sectionExport, exportEntry(item, kindTable, 0)))
}

// globalModule has a global with that value, or with null for a reference.
func globalModule(valueType api.ValueType, mutable bool, value uint64) []byte {
	global := []byte{valueType, 0}
	if mutable {
		global[1] = 1
	}
	switch valueType {
	case api.ValueTypeI32:
		global = appendSigned(append(global, opI32Const), int64(int32(value)))
	case api.ValueTypeI64:
		global = appendSigned(append(global, opI64Const), int64(value))
	case api.ValueTypeF32:
		global = binary.LittleEndian.AppendUint32(append(global, opF32Const), uint32(value))
	case api.ValueTypeF64:
		global = binary.LittleEndian.AppendUint64(append(global, opF64Const), value)
	default:
		global = append(global, opRefNull, valueType)
	}
	return assemble(section(sectionGlobal, append(global, opEnd)), section(sectionExport, exportEntry(item, kindGlobal, 0)))
}

// renameModule imports something with the type that another module wants, and exports it under a new name.
func renameModule(wanted imported, from, to string) []byte {
	description := wanted.description
	if wanted.kind == kindFunction {
		description = []byte{kindFunction, 0}
	}
	return assemble(
		section(sectionType, wanted.signature.encode()),
		section(sectionImport, importEntry("0", from, description...)),
		section(sectionExport, exportEntry(to, wanted.kind, 0)))
}

// forwardModule imports the functions that have those indexes as their names, and exports ones that call them.
func forwardModule(all []imported, indexes []int) []byte {
	var types, imports, functions, exports, bodies [][]byte
	for i, index := range indexes {
		name, wanted := strconv.Itoa(index), all[index].signature
		types = append(types, wanted.encode())
		imports = append(imports, importEntry("0", name, append([]byte{kindFunction}, number(i)...)...))
		functions = append(functions, number(i))
		exports = append(exports, exportEntry(name, kindFunction, len(indexes)+i))
		bodies = append(bodies, body(len(wanted.params), append([]byte{opCall}, number(i)...)...))
	}
	return assemble(section(sectionType, types...), section(sectionImport, imports...), section(sectionFunction, functions...),
		section(sectionExport, exports...), section(sectionCode, bodies...))
}

// referenceModule imports a function, and has a global with a reference to it.
func referenceModule(of signature, name string) []byte {
	return assemble(
		section(sectionType, of.encode()),
		section(sectionImport, importEntry("0", name, kindFunction, 0)),
		section(sectionGlobal, []byte{typeFuncref, 0, opRefFunc, 0, opEnd}),
		section(sectionExport, exportEntry(item, kindGlobal, 0)))
}

// callerModule has a table with one entry. It exports put(reference), which fills that, and a function that calls it.
func callerModule(of signature) []byte {
	return assemble(
		section(sectionType, of.encode(), signature{params: string(typeFuncref)}.encode()),
		section(sectionFunction, number(0), number(1)),
		section(sectionTable, append([]byte{typeFuncref}, limits(1, 1)...)),
		section(sectionExport, exportEntry(item, kindFunction, 0), exportEntry("put", kindFunction, 1)),
		section(sectionCode,
			body(len(of.params), opI32Const, 0, opCallIndirect, 0, 0),
			body(0, opI32Const, 0, opLocalGet, 0, opTableSet, 0)))
}

// tableAccessModule imports a table, and exports get(index), fill(index, value, count), grow(value, count) and size().
func tableAccessModule(element api.ValueType, name string) []byte {
	i32, value := string(api.ValueTypeI32), string(element)
	return assemble(
		section(sectionType, signature{i32, value}.encode(), signature{i32 + value + i32, ""}.encode(),
			signature{value + i32, i32}.encode(), signature{"", i32}.encode()),
		section(sectionImport, importEntry("0", name, kindTable, element, 0, 0)),
		section(sectionFunction, number(0), number(1), number(2), number(3)),
		section(sectionExport, exportEntry("get", kindFunction, 0), exportEntry("fill", kindFunction, 1),
			exportEntry("grow", kindFunction, 2), exportEntry("size", kindFunction, 3)),
		section(sectionCode, body(1, opTableGet, 0), body(3, opTable, tableFill, 0), body(2, opTable, tableGrow, 0), body(0, opTable, tableSize, 0)))
}

func assemble(sections ...[]byte) []byte {
	return append([]byte(header), slices.Concat(sections...)...)
}

func section(id byte, entries ...[]byte) []byte {
	return append([]byte{id}, sized(append(number(len(entries)), slices.Concat(entries...)...))...)
}

func importEntry(module, name string, description ...byte) []byte {
	return slices.Concat(sized(module), sized(name), description)
}

func exportEntry(name string, kind byte, index int) []byte {
	return slices.Concat(sized(name), []byte{kind}, number(index))
}

// body is that of a function which pushes its first parameters, and then runs the code.
func body(params int, code ...byte) []byte {
	all := []byte{0} // no locals
	for i := range params {
		all = append(append(all, opLocalGet), number(i)...)
	}
	return sized(append(append(all, code...), opEnd))
}

func (s signature) encode() []byte {
	return slices.Concat([]byte{functionForm}, sized(s.params), sized(s.results))
}

func limits(initial, maximum int64) []byte {
	if maximum < 0 {
		return append([]byte{0}, number(initial)...)
	}
	return slices.Concat([]byte{1}, number(initial), number(maximum))
}

func sized[T string | []byte](data T) []byte { return append(number(len(data)), data...) }

func number[T int | int64](n T) []byte { return binary.AppendUvarint(nil, uint64(n)) }

// appendSigned writes signed LEB128, which is not Go's signed varint.
func appendSigned(b []byte, n int64) []byte {
	for ; n < -64 || n > 63; n >>= 7 {
		b = append(b, byte(n)|0x80)
	}
	return append(b, byte(n)&0x7f)
}
