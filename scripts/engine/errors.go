package engine

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"mcp-agent/scripts/intl"
	"mcp-agent/scripts/language"
	"mcp-agent/scripts/node"
)

// maxFrames is how much of a stack an error shows.
const maxFrames = 10

// maxCauses ends the search in a chain of causes that is a circle.
const maxCauses = 100

// Error is what a script threw, or why it does not compile. Its places are in the user's own files.
type Error struct {
	Message string  // "TypeError: x is not a function"
	Frames  []Frame // innermost first
	// Value is what was thrown, if anything. It belongs to the VM.
	Value goja.Value
	// Cause is the error of a host call, if that is what was thrown or is in its chain of causes.
	Cause error
}

// Frame is a place in a script.
type Frame struct {
	Function, File string
	Line           int
}

func (f Frame) String() string {
	if f.Function == "" {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return fmt.Sprintf("%s (%s:%d)", f.Function, f.File, f.Line)
}

func (e *Error) Error() string { return e.Message + formatFrames(e.Frames) }

func (e *Error) Unwrap() error { return e.Cause }

func formatFrames(frames []Frame) string {
	var text strings.Builder
	for _, frame := range frames {
		text.WriteString("\n    at " + frame.String())
	}
	return text.String()
}

// Exit is the error of a script that called process.exit or set process.exitCode.
type Exit struct{ Code int }

func (e *Exit) Error() string { return fmt.Sprintf("the script exited with code %d", e.Code) }

// NewError makes an Error for a native function to throw, with panic.
func (vm *VM) NewError(err error) *goja.Object {
	class := "Error"
	if classed, ok := errors.AsType[*intl.Error](err); ok {
		class = classed.Class
	}
	return must(vm.Runtime.New(vm.Runtime.Get(class), vm.Runtime.ToValue(err.Error())))
}

// hostError is NewError for a host call's error, which it remembers as the object's origin.
func (vm *VM) hostError(err error) *goja.Object {
	object := vm.NewError(err)
	if vm.calls.failed == nil {
		vm.calls.failed = map[*goja.Object]error{}
	}
	vm.calls.failed[object] = err
	return object
}

// hostCause follows a thrown value's causes to the first that came from a host call. It may run getters.
func (vm *VM) hostCause(value goja.Value) error {
	for range maxCauses {
		object, isObject := value.(*goja.Object)
		if !isObject {
			break
		}
		if err := vm.calls.failed[object]; err != nil {
			return err
		}
		value = object.Get("cause")
	}
	return nil
}

// errorAt makes a host call's Error, whose stack is one that was captured earlier.
func (vm *VM) errorAt(err error, origin []goja.StackFrame) goja.Value {
	var object goja.Value
	if thrown := vm.Runtime.Try(func() {
		made := vm.hostError(err)
		define(made, "stack", vm.Runtime.ToValue("Error: "+err.Error()+stackText(origin)))
		object = made
	}); thrown != nil {
		return thrown.Value()
	}
	return object
}

// failure turns goja's errors into ours.
func (vm *VM) failure(err error) error {
	if vm.halted != nil || err == nil {
		return vm.halted
	}
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		vm.halted = interrupted.Unwrap()
		return vm.halted
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		if vm.reuse != nil { // no finally block has run
			vm.reuse.spoil(&Note{Text: "a run overflowed the stack"})
		}
		return &Error{Message: "RangeError: " + language.OverflowMessage + overflowAdvice(), Frames: parseFrames(stackText(overflow.Stack()))}
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return vm.thrown(exception.Value(), exception.Stack())
	}
	return err
}

// thrown describes a thrown value. The stack is that of the throw, for values that carry none.
func (vm *VM) thrown(value goja.Value, stack []goja.StackFrame) error {
	defer vm.meter.run(vm.meter.run(true))
	e := &Error{Message: "an error that cannot be shown", Value: value}
	describe, _ := goja.AssertFunction(vm.Func("describe", func(goja.FunctionCall) goja.Value {
		e.Cause = vm.hostCause(value)
		described := vm.invoke(vm.export("describe", "describeThrown"), nil, vm.language.Reword(value)).(*goja.Object)
		e.Message, e.Frames = described.Get("message").String(), parseFrames(described.Get("stack").String())
		return nil
	}))
	_, err := describe(nil)
	if _, interrupted := errors.AsType[*goja.InterruptedError](err); interrupted {
		return vm.failure(err)
	}
	if len(e.Frames) == 0 {
		e.Frames = parseFrames(stackText(stack))
	}
	if e.Message += node.Advice(e.Message); vm.language.IsOverflow(value) {
		e.Message += overflowAdvice()
	}
	return e
}

func overflowAdvice() string {
	return fmt.Sprintf(" (the limit is %d calls deep)", language.MaxCallDepth)
}

// stackText writes frames as goja does in an error's stack.
func stackText(stack []goja.StackFrame) string {
	var text bytes.Buffer
	for i := range stack[:min(len(stack), 4*maxFrames)] {
		text.WriteString("\n\tat ")
		stack[i].Write(&text)
	}
	return text.String()
}

var framePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\tat (?:(.+?) \()?(.+):(\d+):\d+\(\d+\)\)?$`)
})

// parseFrames reads goja's stack text, and keeps the user's frames.
func parseFrames(stack string) []Frame {
	var frames []Frame
	for _, match := range framePattern().FindAllStringSubmatch(stack, 4*maxFrames) {
		frame := Frame{Function: match[1], File: plainFileName(match[2])}
		frame.Line, _ = strconv.Atoi(match[3])
		if !strings.HasPrefix(frame.File, libraryPrefix) && frame.File != bundleName {
			frames = append(frames, frame)
		}
	}
	frames = slices.Compact(frames)
	return frames[:min(len(frames), maxFrames)]
}

// plainFileName undoes what goja does to the names in a source map, which it takes for URLs.
func plainFileName(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}
