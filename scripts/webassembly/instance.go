package webassembly

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"strconv"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// position is a place in one of a module's index spaces.
type position struct {
	kind  byte
	index uint32
}

// linker makes one instance.
type linker struct {
	*owner
	module *module
	// sources has, for each import, an instance that exports it under its index.
	sources []api.Module
	// objects are the script's for what has been imported or exported, so that one thing has one object.
	objects map[position]goja.Value
	memory  *memory
}

// instantiate takes a value for each of the module's imports, and returns its exports.
func (r *Realm) instantiate(object goja.Value, imports *goja.Object) goja.Value {
	m := handleOf[*module](r, object, "Module")
	defer runtime.KeepAlive(m)
	l := &linker{owner: r.newOwner(m.types), module: m, sources: make([]api.Module, len(m.imports)), objects: map[position]goja.Value{}}
	values := make([]goja.Value, len(m.imports))
	for i := range values {
		values[i] = imports.Get(strconv.Itoa(i))
	}
	l.link(values)
	l.memory = l.newLinearMemory(int64(m.pages))
	instance, err := instantiate(experimental.WithMemoryAllocator(context.Background(), l.memory), m.code, func(name string) api.Module {
		index, _ := strconv.Atoi(name) // prepare wrote it
		return l.sources[index]
	})
	if err != nil { // the imports have been checked, so a segment does not fit
		panic(r.error("RuntimeError", "%v", err))
	}
	l.instances = append(l.instances, instance)
	if m.start != "" {
		(&function{extern: extern{l.owner, instance, m.start}}).run(nil)
	}
	exports := r.rt.CreateObject(nil)
	for _, e := range m.exports {
		at := position{e.kind, e.index}
		if l.objects[at] == nil {
			l.objects[at] = l.export(e, extern{l.owner, instance, e.name})
		}
		_ = exports.Set(e.name, l.objects[at]) // a fresh object takes any property
	}
	return exports
}

func (l *linker) link(values []goja.Value) {
	var counts [len(kindNames)]uint32
	var scripted []int // the imports that are JavaScript's functions
	for i, wanted := range l.module.imports {
		at := position{wanted.kind, counts[wanted.kind]}
		counts[wanted.kind]++
		handle := l.realm.handle(values[i])
		if _, callable := goja.AssertFunction(values[i]); callable && handle == nil && wanted.kind == kindFunction {
			scripted = append(scripted, i)
			continue
		}
		if handle == nil && wanted.kind == kindGlobal {
			handle = l.constant(wanted, values[i])
		} else {
			l.objects[at] = values[i]
		}
		given := l.importable(wanted, handle)
		source, err := l.realm.generate(context.Background(), renameModule(wanted, given.name, strconv.Itoa(i)), given.instance)
		if err != nil {
			panic(l.linkError(wanted, cmp.Or(errors.Unwrap(err), err).Error()))
		}
		l.sources[i], l.instances = source, append(l.instances, source, given.instance)
	}
	if len(scripted) > 0 {
		l.linkScripted(scripted, values)
	}
}

// importable checks the kind of what was given for an import. wazero checks its type.
func (l *linker) importable(wanted imported, handle any) extern {
	var given extern
	kind := -1
	switch handle := handle.(type) {
	case *function:
		given, kind = handle.exported(), kindFunction
	case *table:
		given, kind = handle.extern, kindTable
	case *memory:
		given, kind = handle.extern, kindMemory
	case *global:
		given, kind = handle.extern, kindGlobal
	}
	switch {
	case wanted.kind == kindTag:
		panic(l.linkError(wanted, "importing a WebAssembly.Tag is not available in this sandbox"))
	case kind != int(wanted.kind):
		panic(l.linkError(wanted, "it must be a "+[...]string{"function", "WebAssembly.Table", "WebAssembly.Memory", "WebAssembly.Global"}[wanted.kind]))
	case kind == kindMemory || kind == kindGlobal && !isReference(wanted.valueType):
		given.use() // no reference passes through these
	default:
		l.join(given.owner)
	}
	return given
}

// constant makes a global of a plain value.
func (l *linker) constant(wanted imported, value goja.Value) *global {
	switch valueType := wanted.valueType; {
	case wanted.mutable || !crosses(valueType):
		panic(l.linkError(wanted, "it must be a WebAssembly.Global"))
	case valueType == api.ValueTypeI64 && !goja.IsBigInt(value):
		panic(l.linkError(wanted, "it must be a BigInt or a WebAssembly.Global"))
	case valueType != api.ValueTypeI64 && !isReference(valueType) && !goja.IsNumber(value):
		panic(l.linkError(wanted, "it must be a number or a WebAssembly.Global"))
	}
	return l.realm.makeGlobal(wanted.valueType, false, value)
}

// linkScripted puts a generated module in front of the host's, since wazero cannot look up a host function in a table.
func (l *linker) linkScripted(indexes []int, values []goja.Value) {
	ctx, builder := context.Background(), compiler().NewHostModuleBuilder("script")
	for _, i := range indexes {
		call, _ := goja.AssertFunction(values[i])
		s := l.module.imports[i].signature
		builder.NewFunctionBuilder().WithGoFunction(l.hostFunction(call, s), []byte(s.params), []byte(s.results)).Export(strconv.Itoa(i))
	}
	code, err := catch(func() (wazero.CompiledModule, error) { return builder.Compile(ctx) })
	l.realm.checkMemory(err)
	defer release(must(code, err))
	host := must(instantiate(ctx, code, nil))
	l.instances = append(l.instances, host)
	forwarder := l.generate(ctx, forwardModule(l.module.imports, indexes), host)
	for _, i := range indexes {
		l.sources[i] = forwarder.instance
	}
}

func (l *linker) linkError(wanted imported, reason string) *goja.Object {
	return l.realm.error("LinkError", "cannot import %q from %q: %s", wanted.name, wanted.module, reason)
}

func (l *linker) export(e exported, from extern) goja.Value {
	switch r := l.realm; e.kind {
	case kindFunction:
		return l.newFunction(&function{extern: from, signature: l.module.signatures[e.name]}, strconv.Itoa(int(e.index))).object
	case kindTable:
		return r.wrap("Table", &table{extern: from, element: l.module.tables[e.index]})
	case kindMemory:
		l.memory.extern = from
		return r.wrap("Memory", l.memory)
	case kindGlobal:
		return r.wrap("Global", &global{from})
	default:
		return r.wrap("Tag", struct{}{})
	}
}
