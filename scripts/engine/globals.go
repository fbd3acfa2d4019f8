package engine

import (
	"fmt"
	"sync"

	"github.com/dop251/goja"

	"mcp-agent/scripts/language"
	"mcp-agent/scripts/node"
)

// libraryPrefix begins the file names of the Node layer, whose frames errors leave out.
const libraryPrefix = "node:"

// members is an object whose properties are looked up, or made, when asked for.
type members func(name string) goja.Value

func (m members) Get(name string) goja.Value { return m(name) }
func (m members) Has(name string) bool       { return m(name) != nil }
func (members) Set(string, goja.Value) bool  { return false }
func (members) Delete(string) bool           { return true }
func (members) Keys() []string               { return nil }

func (vm *VM) lazy(find members) *goja.Object { return vm.Runtime.NewDynamicObject(find) }

// onDemand returns an ordinary object that gains each property when it is first read.
func (vm *VM) onDemand(create members) *goja.Object {
	var object *goja.Object
	object = vm.Runtime.CreateObject(vm.lazy(func(name string) goja.Value {
		value := create(name)
		if value != nil {
			vm.defineOnFirstUse(object, name, value)
		}
		return value
	}))
	return object
}

func (vm *VM) defineOnFirstUse(object *goja.Object, name string, value goja.Value) {
	vm.onFirstUse(func() { define(object, name, value) })
}

// global makes a global on its first use, and keeps it.
func (vm *VM) global(name string) goja.Value {
	value := vm.newGlobal(name)
	if value != nil {
		vm.defineOnFirstUse(vm.Runtime.GlobalObject(), name, value)
	}
	return value
}

func (vm *VM) newGlobal(name string) goja.Value {
	if vm.options.Globals != nil {
		if value := vm.options.Globals(vm, name); value != nil {
			return value
		}
	}
	switch name {
	case "console":
		return vm.console()
	case "tools":
		return vm.tools()
	case writeBarrier:
		return vm.Func(name, vm.writing)
	case "global":
		return vm.Runtime.GlobalObject()
	}
	if source, ok := node.Global(name); ok {
		return vm.export(source.File, source.Export)
	}
	if body := vm.language.Helper(name); body != nil {
		return vm.Func(name, body)
	}
	return nil
}

// export returns what a file of the Node layer exports under a name; with no name, all of it.
func (vm *VM) export(file, name string) goja.Value {
	if name == "" {
		return vm.library(file)
	}
	return vm.library(file).Get(name)
}

// library evaluates a file of the Node layer, once in each VM.
func (vm *VM) library(file string) *goja.Object {
	module := vm.modules[file]
	if module == nil {
		if vm.modules == nil {
			vm.modules = map[string]*goja.Object{}
		}
		module = vm.Runtime.NewObject()
		vm.modules[file] = module
		vm.onFirstUse(func() { define(module, "exports", vm.load(file, module)) })
	}
	return module.Get("exports").(*goja.Object)
}

func (vm *VM) load(file string, module *goja.Object) goja.Value {
	if file == "native" {
		return vm.onDemand(vm.native)
	}
	program, err := libraryProgram(file)
	if err != nil {
		panic(vm.NewError(err))
	}
	define(module, "exports", vm.Runtime.NewObject())
	require := vm.Runtime.ToValue(func(c goja.FunctionCall) goja.Value {
		return vm.library(c.Argument(0).String()[len("./"):])
	})
	wrapper := must(vm.Runtime.RunProgram(program))
	if vm.reuse != nil {
		vm.reuse.wrappers = append(vm.reuse.wrappers, wrapper)
	}
	vm.invoke(wrapper, nil, module, require)
	return module.Get("exports")
}

// libraryPrograms holds the files that this process has compiled.
var libraryPrograms sync.Map

func libraryProgram(file string) (*goja.Program, error) {
	if program, ok := libraryPrograms.Load(file); ok {
		return program.(*goja.Program), nil
	}
	source, err := node.Source(file)
	if err != nil {
		return nil, err
	}
	tree, err := language.Parse(libraryPrefix+file, "(function (module, require) {"+source+"\n})")
	if err != nil {
		return nil, fmt.Errorf("the Node layer is broken: %w", err)
	}
	program, err := compileTree(tree, true)
	if err != nil {
		return nil, fmt.Errorf("the Node layer is broken: %w", err)
	}
	libraryPrograms.Store(file, program.code)
	return program.code, nil
}
