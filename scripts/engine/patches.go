package engine

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"mcp-agent/scripts/language"
)

// patch replaces or adds a method of a built-in object, where goja's is missing, wrong or slow.
// Applying them all would cost more than a small script does, so a program gets those whose name it mentions.
type patch struct {
	holder, name string // "Array.prototype", "sort"
	// The method is made by native from the one that it replaces, or else file exports it as holder's first word + name.
	native func(rt *goja.Runtime, original goja.Value) func(goja.FunctionCall) goja.Value
	file   string
}

var patches = [...]patch{
	{holder: "JSON", name: "parse", native: language.JSONParse},
	{holder: "Array", name: "fromAsync", file: "language"},
	{holder: "Error", name: "captureStackTrace", file: "language"},
}

// patchSet has one bit for each of the patches.
type patchSet uint64

// usesTicks is set for a program that may call process.nextTick.
const usesTicks patchSet = 1 << len(patches)

func patchesFor(source string) patchSet {
	if slices.ContainsFunc([]string{"eval(", "Function("}, func(word string) bool { return strings.Contains(source, word) }) {
		return ^patchSet(0)
	}
	var set patchSet
	for i, p := range patches {
		if strings.Contains(source, p.name) {
			set |= 1 << i
		}
	}
	if strings.Contains(source, "nextTick") {
		set |= usesTicks
	}
	return set
}

func (vm *VM) patch(set patchSet) {
	missing := set &^ vm.patched
	vm.patched |= set
	for i, p := range patches {
		if missing&(1<<i) != 0 {
			vm.apply(p)
		}
	}
}

func (vm *VM) apply(p patch) {
	holder := vm.Runtime.GlobalObject()
	for name := range strings.SplitSeq(p.holder, ".") {
		var ok bool
		if holder, ok = holder.Get(name).(*goja.Object); !ok {
			return // the script has replaced it
		}
	}
	if p.native != nil {
		define(holder, p.name, vm.Func(p.name, p.native(vm.Runtime, holder.Get(p.name))))
		return
	}
	define(holder, p.name, vm.Func(p.name, func(c goja.FunctionCall) goja.Value {
		class, _, _ := strings.Cut(p.holder, ".")
		methods := vm.export(p.file, class).(*goja.Object)
		return vm.invoke(methods.Get(p.name), c.This, c.Arguments...)
	}))
}

// helper makes a global that rewritten code calls.
func (vm *VM) helper(string) goja.Value { return nil }
