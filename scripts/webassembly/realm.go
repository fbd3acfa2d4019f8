// Package webassembly is the part of the WebAssembly global that is written in Go, on wazero. The classes that scripts
// see are in lib/webassembly.js of package node.
//
// Modules run as native code on the goroutine of their VM, where nothing can interrupt them, so this belongs in a worker.
package webassembly

import (
	"bytes"
	"errors"
	"fmt"
	"syscall"

	"github.com/dop251/goja"
)

// Host is what the VM does for its modules.
type Host struct {
	// MaxMemory is the bytes to which one memory may grow.
	MaxMemory uint64
	// Shared reports whether what is made now will be there for later jobs to find.
	Shared func() bool
	// UsingShared is called before each use of such an instance, memory, table or global, which may change it.
	UsingShared func()
	// Running is called before a module's code runs.
	Running func()
	// Compiling is called before a module is compiled, and what it returns afterwards.
	Compiling func() (done func())
	// OutOfMemory is called when the worker has no room for more native code. It does not return.
	OutOfMemory func()
}

// Realm is the WebAssembly of one VM. It belongs to the VM's goroutine, and its methods throw by panicking.
type Realm struct {
	rt   *goja.Runtime
	host Host
	// library has the classes and helpers that lib/webassembly.js has given.
	library *goja.Object
	// handles is a WeakMap from each of the script's objects to its *module, *function, *memory, *table or *global.
	handles              *goja.Object
	getHandle, setHandle goja.Callable

	shared []*memory
	depth  int    // of calls into modules
	lastID uint64 // of an externref
}

// New takes the argument of webAssembly in lib/native.d.ts.
func New(rt *goja.Runtime, host Host, library *goja.Object) *Realm {
	r := &Realm{rt: rt, host: host, library: library, handles: must(rt.New(library.Get("WeakMap")))}
	r.getHandle, _ = goja.AssertFunction(r.handles.Get("get"))
	r.setHandle, _ = goja.AssertFunction(r.handles.Get("set"))
	return r
}

// Natives returns the functions of WebAssemblyEngine in lib/native.d.ts.
func (r *Realm) Natives() map[string]any {
	return map[string]any{
		"compile": r.compile, "imports": r.imports, "exports": r.exports, "customSections": r.customSections,
		"instantiate": r.instantiate,
		"newMemory":   r.newMemory, "buffer": r.buffer, "growMemory": r.growMemory,
		"newTable": r.newTable, "tableSize": r.tableSize, "getEntry": r.getEntry, "setEntry": r.setEntry, "growTable": r.growTable,
		"newGlobal": r.newGlobal, "getGlobal": r.getGlobal, "setGlobal": r.setGlobal,
	}
}

// SharedBuffers returns those of the memories that were made while the Host's Shared was true.
// A script can write to them without any call of UsingShared.
func (r *Realm) SharedBuffers() (buffers []goja.Value) {
	for _, m := range r.shared {
		buffers = append(buffers, m.arrayBuffer())
	}
	return buffers
}

func (r *Realm) attach(object goja.Value, handle any) {
	must(r.setHandle(r.handles, object, r.rt.ToValue(handle)))
}

// handle returns nil for a value that has none.
func (r *Realm) handle(value goja.Value) any { return must(r.getHandle(r.handles, value)).Export() }

// handleOf is for the receiver or an argument that must be of that class.
func handleOf[T any](r *Realm, value goja.Value, class string) T {
	handle, ok := r.handle(value).(T)
	if !ok {
		panic(r.error("TypeError", "expected a WebAssembly.%s", class))
	}
	return handle
}

// wrap makes an object of one of the library's classes, without its constructor.
func (r *Realm) wrap(class string, handle any) *goja.Object {
	object := r.rt.CreateObject(r.library.Get(class).(*goja.Object).Get("prototype").(*goja.Object))
	r.attach(object, handle)
	return object
}

func (r *Realm) error(class, format string, args ...any) *goja.Object {
	return must(r.rt.New(r.library.Get(class), r.rt.ToValue(fmt.Sprintf(format, args...))))
}

// must passes on what JavaScript threw, and the failure of a generated module, which would be a bug.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *Realm) checkMemory(err error) {
	if errors.Is(err, syscall.ENOMEM) {
		r.host.OutOfMemory()
	}
}

func (r *Realm) compile(object goja.Value, binary []byte) {
	defer r.host.Compiling()()
	m, err := compile(binary, false)
	if r.checkMemory(err); err != nil {
		panic(r.error("CompileError", "%v", err))
	}
	r.attach(object, m)
}

func (r *Realm) imports(object goja.Value) goja.Value {
	var list []any
	for _, wanted := range handleOf[*module](r, object, "Module").imports {
		list = append(list, r.rt.NewArray(wanted.module, wanted.name, kindNames[wanted.kind]))
	}
	return r.rt.NewArray(list...)
}

func (r *Realm) exports(object goja.Value) goja.Value {
	var list []any
	for _, e := range handleOf[*module](r, object, "Module").exports {
		list = append(list, r.rt.NewArray(e.name, kindNames[e.kind]))
	}
	return r.rt.NewArray(list...)
}

func (r *Realm) customSections(object goja.Value, name string) goja.Value {
	var list []any
	for _, custom := range handleOf[*module](r, object, "Module").custom {
		if custom.name == name {
			list = append(list, r.rt.NewArrayBuffer(bytes.Clone(custom.data)))
		}
	}
	return r.rt.NewArray(list...)
}
