package webassembly

import (
	"context"
	"sync"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero/api"
	lookup "github.com/tetratelabs/wazero/experimental/table"
)

// funcref returns a reference to a module's function, for the owner to hold.
func (o *owner) funcref(value goja.Value) uint64 {
	if goja.IsNull(value) {
		return 0
	}
	f, ok := o.realm.handle(value).(*function)
	if !ok {
		panic(o.realm.error("TypeError", "a function reference must be null, or a function that a WebAssembly instance exports"))
	}
	o.join(f.owner)
	if f.reference == 0 {
		holder := f.generate(context.Background(), referenceModule(f.signature, f.name), f.instance)
		f.reference = holder.instance.ExportedGlobal(item).Get()
		f.group.functions[f.reference] = f
	}
	return f.reference
}

// functionAt returns the function of a reference that the owner has given out.
func (o *owner) functionAt(reference uint64) *function {
	f := o.group.functions[reference]
	if f == nil {
		f = o.newFunction(&function{signature: o.group.signatureOf(reference), reference: reference}, "indirect")
		o.group.functions[reference] = f
	}
	return f
}

// exported gives the function an instance that exports it.
func (f *function) exported() extern {
	if f.instance == nil {
		f.extern = f.generate(context.Background(), callerModule(f.signature), nil)
		must(f.instance.ExportedFunction("put").Call(context.Background(), f.reference))
	}
	return f.extern
}

// probe has a table in which a reference is put to learn its type. It is in the compiler, which has the ids of types.
var probe struct {
	sync.Mutex
	instance api.Module
	put      api.Function
}

// signatureOf tries the types of the group's modules, as wazero tells only whether a function has a given one.
func (g *group) signatureOf(reference uint64) signature {
	probe.Lock()
	defer probe.Unlock()
	if probe.instance == nil {
		probe.instance = must(compiler().Instantiate(context.Background(), callerModule(signature{})))
		probe.put = probe.instance.ExportedFunction("put")
	}
	must(probe.put.Call(context.Background(), reference))
	for _, o := range g.owners {
		for _, candidate := range o.types {
			if probed(candidate) {
				return candidate
			}
		}
	}
	panic("a function reference belongs to no known module")
}

// probed leaves the function that it finds unused, since for an imported one wazero finds another.
func probed(s signature) (matches bool) {
	defer func() { matches = recover() == nil }()
	lookup.LookupFunction(probe.instance, 0, 0, []byte(s.params), []byte(s.results))
	return true
}
