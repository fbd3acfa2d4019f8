package engine

import (
	"crypto/rand"
	"encoding/binary"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/dop251/goja"

	"mcp-agent/scripts/intl"
	"mcp-agent/scripts/node"
)

// native makes a function of lib/native.d.ts: one that needs this VM, or else a plain one of package node.
func (vm *VM) native(name string) goja.Value {
	rt := vm.Runtime
	switch name {
	case "callHost":
		return vm.Func(name, func(c goja.FunctionCall) goja.Value { return vm.CallHost(c.Argument(0).String(), c.Arguments[1:]...) })
	case "callHostForBytes":
		return vm.Func(name, func(c goja.FunctionCall) goja.Value {
			return rt.ToValue(rt.NewArrayBuffer(vm.ask(c.Argument(0).String(), c.Arguments[1:])))
		})
	case "callHostAbortably":
		return vm.Func(name, func(c goja.FunctionCall) goja.Value {
			return vm.callHostAbortably(c.Argument(0).String(), c.Arguments[1:]...)
		})
	case "evaluate":
		return vm.Func(name, func(c goja.FunctionCall) goja.Value {
			return vm.evaluate(c.Argument(0).String(), c.Argument(1).String())
		})
	case "environment":
		return vm.Func(name, func(goja.FunctionCall) goja.Value { return vm.environment() })
	case "promiseState":
		return vm.Func(name, func(c goja.FunctionCall) goja.Value {
			promise := asPromise(c.Argument(0))
			if promise == nil {
				return goja.Undefined()
			}
			return rt.NewArray(int(promise.State()), promise.Result())
		})
	}
	function := vm.plainNative(name)
	if function == nil {
		function = node.Native(name)
	}
	if function == nil {
		return nil
	}
	return vm.bind(name, function)
}

func (vm *VM) plainNative(name string) any {
	switch name {
	case "abandon":
		return vm.abandon
	case "block":
		return vm.block
	case "classOf":
		return (*goja.Object).ClassName
	case "clock":
		return func() float64 { return milliseconds(vm.now().Sub(vm.timeOrigin())) }
	case "timeOrigin":
		return func() float64 { return float64(vm.timeOrigin().UnixMicro()) / 1000 }
	case "detach":
		return goja.ArrayBuffer.Detach
	case "intlComparer":
		return func(collator *intl.Formatter) goja.Value {
			return vm.Func("compare", func(c goja.FunctionCall) goja.Value {
				return vm.Runtime.ToValue(collator.Compare(c.Argument(0).String(), c.Argument(1).String()))
			})
		}
	case "isProxy":
		return func(value goja.Value) bool { return value.ExportType() == reflect.TypeFor[goja.Proxy]() }
	case "findPackageFile":
		return vm.findPackageFile
	case "evaluatePackageFile":
		return vm.evaluatePackageFile
	case "exit":
		return func(code int) { vm.halt(&Exit{code}) }
	case "holdTimer":
		return vm.timers.hold
	case "indent":
		return func(by int) { vm.indent = max(0, vm.indent+by) }
	case "nextTick":
		return func(callback goja.Value) { vm.ticks = append(vm.ticks, callable(callback)) }
	case "print":
		return vm.print
	case "randomFill":
		return vm.randomFill
	case "sleep":
		return vm.sleep
	case "startTimer":
		return vm.startTimer
	case "stopTimer":
		return vm.stopTimer
	case "webAssembly":
		return vm.startWebAssembly
	case "userFrames":
		return func(stack string) string { return formatFrames(parseFrames(stack)) }
	}
	return nil
}

func callable(function goja.Value) goja.Callable {
	call, _ := goja.AssertFunction(function) // the Node layer has checked
	return call
}

// bind makes a Go function callable. A typed array arrives as its own bytes, bytes return as an ArrayBuffer,
// and an error is thrown.
func (vm *VM) bind(name string, function any) goja.Value {
	target := reflect.ValueOf(function)
	return vm.Func(name, func(c goja.FunctionCall) goja.Value {
		args := make([]reflect.Value, target.Type().NumIn())
		for i := range args {
			args[i] = vm.toGo(c.Argument(i), target.Type().In(i))
		}
		value := goja.Undefined()
		for _, result := range target.Call(args) {
			switch result := result.Interface().(type) {
			case nil:
			case error:
				panic(vm.NewError(result))
			case []byte:
				value = vm.Runtime.ToValue(vm.Runtime.NewArrayBuffer(result))
			default:
				value = vm.Runtime.ToValue(result)
			}
		}
		return value
	})
}

func (vm *VM) toGo(value goja.Value, want reflect.Type) reflect.Value {
	switch want {
	case reflect.TypeFor[string]():
		return reflect.ValueOf(value.String())
	case reflect.TypeFor[goja.Value](), reflect.TypeFor[*goja.Object]():
		return reflect.ValueOf(value)
	}
	arg := reflect.New(want)
	if err := vm.Runtime.ExportTo(value, arg.Interface()); err != nil {
		panic(vm.Runtime.NewTypeError("%v", err))
	}
	return arg.Elem()
}

func asPromise(value goja.Value) *goja.Promise {
	if object, ok := value.(*goja.Object); ok && object.ExportType() == reflect.TypeFor[*goja.Promise]() {
		return object.Export().(*goja.Promise)
	}
	return nil
}

func (vm *VM) environment() goja.Value {
	env := vm.Runtime.NewObject()
	for _, name := range slices.Sorted(maps.Keys(vm.options.Env)) {
		_ = env.Set(name, vm.options.Env[name]) // a fresh object takes any property
	}
	return env
}

func (vm *VM) randomFill(bytes []byte) error {
	vm.noteRandom()
	source := vm.options.Random
	if source == nil {
		source = rand.Reader
	}
	_, err := io.ReadFull(source, bytes)
	return err
}

func (vm *VM) randomFloat() float64 {
	var bits [8]byte
	if err := vm.randomFill(bits[:]); err != nil {
		panic(vm.NewError(err))
	}
	return float64(binary.LittleEndian.Uint64(bits[:])>>11) / (1 << 53)
}

// evaluate compiles a file that a script requires, and returns the function that runs it.
func (vm *VM) evaluate(name, source string) goja.Value {
	program, err := compileFile(name, source)
	if err != nil {
		panic(vm.NewError(err))
	}
	vm.language.Load(program.sites)
	return must(vm.Runtime.RunProgram(program.code))
}
