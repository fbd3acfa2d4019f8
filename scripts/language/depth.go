package language

import (
	"bytes"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
)

// A script cannot catch goja's own stack overflow. So a function counts down on entry, and at
// zero has the stack measured, which throws an ordinary RangeError before goja's limit is reached.

const (
	// MaxCallDepth is more than Node allows. Built-ins such as forEach count too.
	MaxCallDepth = 24000
	// OverflowMessage is V8's.
	OverflowMessage = "Maximum call stack size exceeded"

	// gojaCallDepth is reached only by code that does not count, such as eval's. It leaves room for the calls between two checks,
	// and for the hidden frames that goja adds to a call through Go.
	gojaCallDepth = 3 * MaxCallDepth

	callCounter   = "%calls"
	callsPerCheck = 250 // Go allocates nothing for so small a number
	shownFrames   = 40
)

func declareCallCounter(program *ast.Program) {
	at := file.Idx(program.File.Base())
	counter := declare(token.LET, identifier(at, callCounter), number(at, callsPerCheck))
	program.Body = []ast.Statement{block(at, append([]ast.Statement{counter}, program.Body...)...)}
}

// countCall begins a function with: --counter || (counter = 1, counter = checkDepth()).
// The first assignment has the next call checked too, if this check throws.
func countCall(body ast.ConciseBody, at file.Idx) {
	counter := identifier(at, callCounter)
	count := &ast.BinaryExpression{
		Operator: token.LOGICAL_OR,
		Left:     &ast.UnaryExpression{Operator: token.DECREMENT, Idx: at, Operand: counter},
		Right:    &ast.SequenceExpression{Sequence: []ast.Expression{assign(counter, number(at, 1)), assign(counter, call(depthHelper, at))}},
	}
	switch body := body.(type) {
	case *ast.BlockStatement:
		prepend(body, statement(count))
	case *ast.ExpressionBody:
		body.Expression = &ast.SequenceExpression{Sequence: []ast.Expression{count, body.Expression}}
	}
}

func (s *Support) depthCheck() native {
	var frames []goja.StackFrame
	return func(goja.FunctionCall) goja.Value {
		if frames = s.rt.CaptureCallStack(0, frames[:0]); len(frames) <= MaxCallDepth {
			return s.rt.ToValue(callsPerCheck)
		}
		stack := bytes.NewBufferString("RangeError: " + OverflowMessage)
		for _, frame := range frames[1:shownFrames] {
			stack.WriteString("\n\tat ")
			frame.Write(stack)
		}
		overflow, err := s.rt.New(s.rt.Get("RangeError"), s.rt.ToValue(OverflowMessage))
		check(err)
		define(overflow, "stack", s.rt.ToValue(stack.String()))
		s.overflow = overflow
		panic(overflow)
	}
}

// IsOverflow reports whether a thrown value is the error of the latest stack overflow.
func (s *Support) IsOverflow(thrown goja.Value) bool {
	return s.overflow != nil && s.overflow.SameAs(thrown)
}
