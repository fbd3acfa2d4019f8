package engine

import "github.com/dop251/goja"

// tools makes the global through which tools.server.name(args) becomes the host call "tools.call".
// Any name is taken: the hub's error for a wrong one lists the right ones.
func (vm *VM) tools() goja.Value {
	return vm.toolNames(func(server string) goja.Value {
		return vm.toolNames(func(tool string) goja.Value {
			name := server + "." + tool
			return vm.Func(name, func(c goja.FunctionCall) goja.Value {
				if len(c.Arguments) > 1 {
					panic(vm.Runtime.NewTypeError("tools.%s takes one object of named arguments", name))
				}
				args := c.Argument(0)
				if goja.IsUndefined(args) {
					args = vm.Runtime.NewObject()
				}
				return vm.CallHostAsync("tools.call", vm.Runtime.ToValue(name), args)
			})
		})
	})
}

func (vm *VM) toolNames(member func(name string) goja.Value) goja.Value {
	return vm.lazy(func(name string) goja.Value {
		switch name {
		case "then", "toJSON", "toString", "valueOf", "constructor": // what await, JSON and console look for
			return nil
		}
		return member(name)
	})
}
