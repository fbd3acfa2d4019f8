package engine

import (
	"math"
	"strings"

	"github.com/dop251/goja"
)

// Stream is where a script prints.
type Stream int

// The streams are numbered as their file descriptors are.
const (
	Stdout Stream = 1 + iota
	Stderr
)

// console has its common methods in Go, so that printing text loads nothing.
func (vm *VM) console() goja.Value {
	return vm.onDemand(func(name string) goja.Value {
		stream := Stdout
		switch name {
		case "log", "info", "debug":
		case "error", "warn":
			stream = Stderr
		default:
			return vm.library("console").Get(name)
		}
		return vm.Func(name, func(c goja.FunctionCall) goja.Value {
			vm.printLine(stream, vm.format(c.Arguments))
			return goja.Undefined()
		})
	})
}

// format is util.format.
func (vm *VM) format(args []goja.Value) string {
	words := make([]string, len(args))
	for i, arg := range args {
		plain := printsAsItself(arg)
		if plain {
			words[i] = arg.String()
		}
		if !plain || i == 0 && len(args) > 1 && strings.Contains(words[0], "%") {
			return vm.invoke(vm.export("format", "format"), nil, args...).String()
		}
	}
	return strings.Join(words, " ")
}

func printsAsItself(value goja.Value) bool {
	switch value.(type) {
	case *goja.Object, *goja.Symbol:
		return false
	}
	if goja.IsNumber(value) {
		number := value.ToFloat()
		return number != 0 || !math.Signbit(number)
	}
	return !goja.IsBigInt(value)
}

func (vm *VM) printLine(stream Stream, text string) {
	if vm.indent > 0 {
		margin := strings.Repeat(" ", vm.indent)
		text = margin + strings.ReplaceAll(text, "\n", "\n"+margin)
	}
	vm.print(stream, text+"\n")
}

func (vm *VM) print(stream Stream, text string) {
	if vm.options.Print == nil || vm.halted != nil {
		return
	}
	if err := vm.options.Print(stream, text); err != nil {
		vm.halt(err)
	}
}

// Show returns a script's result as text: a string as it is, anything else as console would print it but in full,
// and nothing for undefined.
func (vm *VM) Show(value goja.Value) (string, error) {
	if goja.IsUndefined(value) {
		return "", nil
	}
	if printsAsItself(value) {
		return value.String(), nil
	}
	text, err := vm.Call(vm.Func("show", func(goja.FunctionCall) goja.Value {
		return vm.invoke(vm.export("describe", "describeResult"), nil, value)
	}))
	if err != nil {
		return "", err
	}
	return text.String(), nil
}

// Finish ends a script as Node ends a process: it drains the loop and raises the exit events.
// A non-zero process.exitCode is an *Exit.
func (vm *VM) Finish() error {
	if err := vm.Drain(); err != nil || vm.modules["process"] == nil {
		return err
	}
	if _, err := vm.emit("beforeExit", vm.Runtime.ToValue(0)); err != nil {
		return err
	}
	if err := vm.Drain(); err != nil {
		return err
	}
	code, err := vm.Call(vm.export("process", "_finish"))
	if err == nil && code.ToInteger() != 0 {
		err = &Exit{int(code.ToInteger())}
	}
	return err
}
