package webassembly

import (
	"context"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero/api"
)

// maxEntries is the standard's limit for a table that JavaScript makes or grows.
const maxEntries = 10_000_000

type table struct {
	extern
	element api.ValueType
	// access has the functions of tableAccessModule, from the first use on.
	access map[string]api.Function
}

// do calls one of tableAccessModule's functions, with arguments that it does not trap on.
func (t *table) do(name string, args ...uint64) []uint64 {
	t.use()
	if t.access == nil {
		instance := t.generate(context.Background(), tableAccessModule(t.element, t.name), t.instance).instance
		t.access = map[string]api.Function{}
		for name := range instance.ExportedFunctionDefinitions() {
			t.access[name] = instance.ExportedFunction(name)
		}
	}
	return must(t.access[name].Call(context.Background(), args...))
}

func (t *table) size() int64 { return int64(uint32(t.do("size")[0])) }

func (t *table) check(index int64) uint64 {
	if size := t.size(); index >= size {
		panic(t.realm.error("RangeError", "the index %d is outside a table of %d entries", index, size))
	}
	return uint64(index)
}

func (r *Realm) checkEntries(count int64) {
	if count > maxEntries {
		panic(r.error("RangeError", "a WebAssembly table has %d entries at most", maxEntries))
	}
}

// newTable takes a negative maximum for none.
func (r *Realm) newTable(object goja.Value, element string, initial, maximum int64, value goja.Value) {
	t := &table{element: r.valueType(element)}
	if !isReference(t.element) {
		panic(r.error("TypeError", "the element of a table is anyfunc or externref"))
	}
	r.checkEntries(initial)
	t.extern = r.newOwner(nil).generate(context.Background(), tableModule(t.element, initial, maximum), nil)
	if reference := t.orDefault(t.element, value); reference != 0 {
		t.do("fill", 0, reference, uint64(initial))
	}
	r.attach(object, t)
}

func (r *Realm) tableSize(object goja.Value) int64 {
	return handleOf[*table](r, object, "Table").size()
}

func (r *Realm) getEntry(object goja.Value, index int64) goja.Value {
	t := handleOf[*table](r, object, "Table")
	return t.toJS(t.element, t.do("get", t.check(index))[0])
}

func (r *Realm) setEntry(object goja.Value, index int64, value goja.Value) {
	t := handleOf[*table](r, object, "Table")
	t.do("fill", t.check(index), t.orDefault(t.element, value), 1)
}

func (r *Realm) growTable(object goja.Value, count int64, value goja.Value) int32 {
	t := handleOf[*table](r, object, "Table")
	r.checkEntries(t.size() + count)
	before := int32(t.do("grow", t.orDefault(t.element, value), uint64(count))[0])
	if before < 0 {
		panic(r.error("RangeError", "the table cannot grow past its maximum"))
	}
	return before
}
