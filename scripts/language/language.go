// Package language corrects JavaScript itself where goja differs from V8: built-ins that are wrong or slow,
// syntax that it lacks, and the wording of errors.
//
// A built-in is replaced in every VM, and syntax is changed on the parsed tree. So neither depends on how the
// source is spelled.
package language

import (
	"fmt"

	"github.com/dop251/goja"
)

// native is the body of a function that is written in Go.
type native = func(goja.FunctionCall) goja.Value

// direct returns a function's body, which is quicker to call than a goja.Callable, and throws by panicking.
func direct(function goja.Value) native {
	if body, ok := function.Export().(native); ok {
		return body
	}
	call, _ := goja.AssertFunction(function) // a proxy
	return func(c goja.FunctionCall) goja.Value {
		result, err := call(c.This, c.Arguments...)
		check(err)
		return result
	}
}

func invoke(function native, this goja.Value, args ...goja.Value) goja.Value {
	return function(goja.FunctionCall{This: this, Arguments: args})
}

// check passes on what a nested call threw.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// throw raises one of the built-in errors.
func throw(rt *goja.Runtime, class, format string, args ...any) {
	object, err := rt.New(rt.Get(class), rt.ToValue(fmt.Sprintf(format, args...)))
	check(err)
	panic(object)
}

func construct(class, newTarget *goja.Object, args ...goja.Value) *goja.Object {
	constructor, _ := goja.AssertConstructor(class)
	object, err := constructor(newTarget, args...)
	check(err)
	return object
}
