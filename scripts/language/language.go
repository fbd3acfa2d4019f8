// Package language mends JavaScript itself where goja differs from V8: built-ins that are wrong or slow,
// syntax that it lacks, and the wording of errors.
package language

import (
	"fmt"

	"github.com/dop251/goja"
)

// direct returns a function's body, which is quicker to call than a goja.Callable, and throws by panicking.
func direct(function goja.Value) native {
	return function.Export().(func(goja.FunctionCall) goja.Value)
}

// throw raises one of the built-in errors.
func throw(rt *goja.Runtime, class, format string, args ...any) {
	object, err := rt.New(rt.Get(class), rt.ToValue(fmt.Sprintf(format, args...)))
	if err != nil {
		panic(err)
	}
	panic(object)
}

// native is the body of a function that is written in Go.
type native = func(goja.FunctionCall) goja.Value
