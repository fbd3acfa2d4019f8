package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"mcp-agent/scripts/language"
)

// patch replaces or adds a method of a built-in object, where goja's is missing, wrong or slow.
// Applying them all would cost more than a small script does, so a program gets those whose name it mentions.
type patch struct {
	holder, name string // "Array.prototype", "sort"
	word         string // what a program must mention, if not the name
	getter       bool
	// The method is made by native from the one that it replaces. Or else file exports it, as in {Array: {sort}}.
	native func(rt *goja.Runtime, original goja.Value) func(goja.FunctionCall) goja.Value
	file   string
}

var patches = [...]patch{
	{holder: "JSON", name: "parse", native: language.JSONParse},
	{holder: "Array.prototype", name: "sort", word: ".sort(", native: language.Sort},
	{holder: "Array.prototype", name: "toSorted", native: language.ToSorted},
	{holder: "Array.prototype", name: "shift", word: ".shift(", native: language.Shift},
	{holder: "Array.prototype", name: "unshift", native: language.Unshift},
	{holder: "Math", name: "pow", word: "Math.pow", native: language.Pow},
	{holder: "Math", name: "exp", word: "Math.exp", native: language.Precise("exp")},
	{holder: "Math", name: "log2", native: language.Precise("log2")},
	{holder: "Math", name: "log10", native: language.Precise("log10")},
	{holder: "Math", name: "sin", word: "Math.sin", native: language.Precise("sin")},
	{holder: "Math", name: "cos", word: "Math.cos", native: language.Precise("cos")},
	{holder: "Math", name: "tan", word: "Math.tan", native: language.Precise("tan")},
	{holder: "RegExp.prototype", name: "toString", word: "RegExp(", native: language.WithPlainSlashes},
	{holder: "RegExp.prototype", name: "source", word: ".source", getter: true, native: language.WithPlainSlashes},
	{holder: "Date.prototype", name: "setFullYear", native: language.LocalSetter("setUTCFullYear")},
	{holder: "Date.prototype", name: "setMonth", native: language.LocalSetter("setUTCMonth")},
	{holder: "Date.prototype", name: "setDate", native: language.LocalSetter("setUTCDate")},
	{holder: "Date.prototype", name: "setHours", native: language.LocalSetter("setUTCHours")},
	{holder: "Date.prototype", name: "setMinutes", native: language.LocalSetter("setUTCMinutes")},
	{holder: "String.prototype", name: "localeCompare", native: language.LocaleCompare},
	{holder: "Date.prototype", name: "toString", word: "Date", native: language.WithZoneName},
	{holder: "Date.prototype", name: "toTimeString", native: language.WithZoneName},
	{holder: "Date.prototype", name: "toLocaleString", file: "intl-core"},
	{holder: "Date.prototype", name: "toLocaleDateString", file: "intl-core"},
	{holder: "Date.prototype", name: "toLocaleTimeString", file: "intl-core"},
	{holder: "Number.prototype", name: "toLocaleString", file: "intl-core"},
	{holder: "BigInt.prototype", name: "toLocaleString", file: "intl-core"},
	{holder: "Array.prototype", name: "toLocaleString", file: "intl-core"},
	{holder: "String.prototype", name: "toLocaleUpperCase", file: "intl-core"},
	{holder: "String.prototype", name: "toLocaleLowerCase", file: "intl-core"},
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
		if strings.Contains(source, cmp.Or(p.word, p.name)) {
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
	if p.getter {
		original := vm.invoke(holder.Get("__lookupGetter__"), holder, vm.Runtime.ToValue(p.name))
		_ = holder.DefineAccessorProperty(p.name, vm.Func(p.name, p.native(vm.Runtime, original)), nil, goja.FLAG_TRUE, goja.FLAG_FALSE)
		return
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
func (vm *VM) helper(name string) goja.Value {
	if name == language.CatchingHelper {
		return vm.Func(name, vm.catching)
	}
	if body := language.Helper(vm.Runtime, name, vm.source); body != nil {
		return vm.Func(name, body)
	}
	return nil
}

// source returns the running program's text, if that is the file of this name.
func (vm *VM) source(name string) string {
	if vm.program == nil || vm.program.file.Name() != name {
		return ""
	}
	return vm.program.file.Source()
}
