package webassembly

import (
	"context"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero/api"
)

type global struct{ extern }

func (g *global) variable() api.Global {
	g.use()
	return g.instance.ExportedGlobal(g.name)
}

func (r *Realm) makeGlobal(valueType api.ValueType, mutable bool, value goja.Value) *global {
	o := r.newOwner(nil)
	initial := o.orDefault(valueType, value)
	if isReference(valueType) && !mutable && initial != 0 { // a module has no way to spell the value
		panic(r.error("TypeError", "an immutable WebAssembly.Global that holds a reference is not available in this sandbox: make it mutable"))
	}
	if !mutable {
		return &global{o.generate(context.Background(), globalModule(valueType, false, initial), nil)}
	}
	g := &global{o.generate(context.Background(), globalModule(valueType, true, 0), nil)}
	g.variable().(api.MutableGlobal).Set(initial)
	return g
}

func (r *Realm) newGlobal(object goja.Value, valueType string, mutable bool, value goja.Value) {
	r.attach(object, r.makeGlobal(r.valueType(valueType), mutable, value))
}

func (r *Realm) getGlobal(object goja.Value) goja.Value {
	g := handleOf[*global](r, object, "Global")
	variable := g.variable()
	return g.toJS(variable.Type(), variable.Get())
}

func (r *Realm) setGlobal(object, value goja.Value) {
	g := handleOf[*global](r, object, "Global")
	variable, mutable := g.variable().(api.MutableGlobal)
	if !mutable {
		panic(r.error("TypeError", "the WebAssembly.Global is immutable"))
	}
	variable.Set(g.toWasm(variable.Type(), value))
}
