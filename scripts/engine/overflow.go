package engine

import (
	"fmt"

	"github.com/dop251/goja"
)

// maxCallDepth is more than Node allows, even where every call goes through Go and so counts twice.
const maxCallDepth = 24000

const overflowMessage = "Maximum call stack size exceeded"

func overflowAdvice() string { return fmt.Sprintf(" (the limit is %d calls deep)", maxCallDepth) }

// catching is language.CatchingHelper.
func (vm *VM) catching(c goja.FunctionCall) goja.Value {
	function, this := c.Argument(1), goja.Undefined()
	if key := c.Argument(2); !goja.IsNull(key) {
		function, this = function.ToObject(vm.Runtime).Get(key.String()), function
	}
	if _, callable := goja.AssertFunction(function); !callable {
		panic(vm.Runtime.NewTypeError("%s is not a function", c.Argument(0)))
	}
	return vm.callCatching(function, this, c.Arguments[3:]...)
}

// callCatching is invoke that turns a stack overflow into a RangeError, which a script can catch.
func (vm *VM) callCatching(function, this goja.Value, args ...goja.Value) goja.Value {
	result, err := callable(function)(this, args...)
	if overflow, ok := err.(*goja.StackOverflowError); ok { //nolint:errorlint // never wrapped here
		thrown := must(vm.Runtime.New(vm.Runtime.Get("RangeError"), vm.Runtime.ToValue(overflowMessage)))
		define(thrown, "stack", vm.Runtime.ToValue("RangeError: "+overflowMessage+stackText(overflow.Stack())))
		panic(thrown)
	}
	return must(result, err)
}
