package engine

import (
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
)

// A snapshot lets packages change their own objects, and cannot tell who made a change. So in a bundle with packages,
// the user's code reports each object that it writes to, whether by syntax or through a built-in function.

// writeBarrier names the global through which it does so. It returns its argument.
const writeBarrier = "__writing"

// addWriteBarriers changes a statement so that a.b = c becomes __writing(a).b = c, and likewise every other write.
func addWriteBarriers(statement ast.Statement) {
	inspect(reflect.ValueOf(statement), func(node any) bool {
		switch node := node.(type) {
		case *ast.AssignExpression:
			addWriteBarrier(&node.Left)
		case *ast.UnaryExpression:
			if node.Operator == token.INCREMENT || node.Operator == token.DECREMENT || node.Operator == token.DELETE {
				addWriteBarrier(&node.Operand)
			}
		case *ast.ForIntoExpression:
			addWriteBarrier(&node.Expression)
		case *ast.ArrayPattern:
			for i := range node.Elements {
				addWriteBarrier(&node.Elements[i])
			}
			addWriteBarrier(&node.Rest)
		case *ast.ObjectPattern:
			for _, property := range node.Properties {
				if keyed, isKeyed := property.(*ast.PropertyKeyed); isKeyed {
					addWriteBarrier(&keyed.Value)
				}
			}
			addWriteBarrier(&node.Rest)
		}
		return true
	})
}

// addWriteBarrier covers each object on the way to the target, since a getter may make the next one on first use.
func addWriteBarrier(target *ast.Expression) {
	if chain, isChain := (*target).(*ast.OptionalChain); isChain { // delete a?.b
		addChainBarrier(&chain.Expression)
		return
	}
	switch object := objectOf(*target); {
	case object == nil:
	case reflect.TypeOf(*object) == reflect.TypeFor[*ast.SuperExpression]():
		addKeyBarrier(target, &ast.ThisExpression{Idx: (*object).Idx0()})
	default:
		if _, isChain := (*object).(*ast.OptionalChain); !isChain {
			addWriteBarrier(object)
		}
		*object = barrierCall(*object, (*object).Idx0(), (*object).Idx1())
	}
}

func addChainBarrier(target *ast.Expression) {
	object := objectOf(*target)
	if object == nil {
		return
	}
	if optional, isLast := (*object).(*ast.Optional); isLast {
		optional.Expression = barrierCall(&ast.OptionalChain{Expression: optional.Expression}, optional.Idx0(), optional.Idx1())
	} else { // no call can stand in the middle of a chain, so it counts as a write to an object that is always there
		addKeyBarrier(target, &ast.Identifier{Name: "globalThis", Idx: (*object).Idx0()})
	}
}

// addKeyBarrier changes a.b to a[__writing(object), 'b'].
func addKeyBarrier(target *ast.Expression, object ast.Expression) {
	member, isComputed := (*target).(*ast.BracketExpression)
	if !isComputed {
		dot := (*target).(*ast.DotExpression)
		key := &ast.StringLiteral{Idx: dot.Identifier.Idx, Value: dot.Identifier.Name}
		member = &ast.BracketExpression{Left: dot.Left, Member: key, LeftBracket: key.Idx, RightBracket: dot.Idx1() - 1}
	}
	member.Member = &ast.SequenceExpression{Sequence: []ast.Expression{barrierCall(object, member.LeftBracket, member.RightBracket), member.Member}}
	*target = member
}

// objectOf returns the a of a.b or a[b], and otherwise nil.
func objectOf(member ast.Expression) *ast.Expression {
	switch member := member.(type) {
	case *ast.DotExpression:
		return &member.Left
	case *ast.BracketExpression:
		return &member.Left
	}
	return nil
}

func barrierCall(object ast.Expression, start, end file.Idx) ast.Expression {
	callee := &ast.Identifier{Name: writeBarrier, Idx: start}
	return &ast.CallExpression{Callee: callee, ArgumentList: []ast.Expression{object}, LeftParenthesis: start, RightParenthesis: end - 1}
}

func (vm *VM) writing(c goja.FunctionCall) goja.Value {
	vm.noteWrite(c.Argument(0))
	return c.Argument(0)
}

// The built-in functions that write to their first argument, and the methods that write to their object.
var (
	writingFunctions = map[string]string{
		"Object":  "assign defineProperty defineProperties setPrototypeOf freeze seal preventExtensions",
		"Reflect": "set defineProperty deleteProperty setPrototypeOf preventExtensions",
	}
	writingMethods = map[string]string{
		"Object": "__defineGetter__ __defineSetter__",
		"Array":  "push pop shift unshift splice sort reverse fill copyWithin",
		"Map":    "set delete clear", "Set": "add delete clear", "WeakMap": "set delete", "WeakSet": "add delete",
		"Uint8Array": "set sort reverse fill copyWithin", // which all typed arrays inherit from one prototype
		"Date": "setTime setFullYear setMonth setDate setHours setMinutes setSeconds setMilliseconds " +
			"setUTCFullYear setUTCMonth setUTCDate setUTCHours setUTCMinutes setUTCSeconds setUTCMilliseconds",
	}
)

// watchBuiltInWrites must come before the top level, which may keep these functions.
func (vm *VM) watchBuiltInWrites() {
	watch := func(holder *goja.Object, names string, body func(nativeFunc, goja.FunctionCall) goja.Value) {
		for name := range strings.FieldsSeq(names) {
			if holder.Get(name) != nil {
				vm.wrap(holder, name, body)
			}
		}
	}
	for class, names := range writingFunctions {
		watch(vm.Runtime.Get(class).(*goja.Object), names, func(original nativeFunc, c goja.FunctionCall) goja.Value {
			vm.noteWrite(c.Argument(0))
			return original(c)
		})
	}
	for class, names := range writingMethods {
		prototype := vm.Runtime.Get(class).(*goja.Object).Get("prototype").(*goja.Object)
		if class == "Uint8Array" {
			prototype = prototype.Prototype()
		}
		watch(prototype, names, func(original nativeFunc, c goja.FunctionCall) goja.Value {
			vm.noteWrite(c.This)
			return original(c)
		})
	}
}

// noteWrite gives the VM up if the user's code is about to write where a comparison might not show it.
func (vm *VM) noteWrite(target goja.Value) {
	r := vm.reuse
	if r == nil || r.snapshot == nil || r.unfit != nil || vm.loading > 0 || !r.snapshot.MayHideWrite(target) {
		return
	}
	// The nearest frames nearly always tell, and are much cheaper than all.
	for _, depth := range []int{4, 4 * maxFrames} {
		frames := vm.Runtime.CaptureCallStack(depth, nil)
		if i := slices.IndexFunc(frames, func(frame goja.StackFrame) bool { return vm.placeOfFrame(frame).File != "" }); i >= 0 {
			if at := vm.placeOfFrame(frames[i]); at.isUsers() {
				r.spoil(noteAt(at, "a run wrote to an object of the top level"))
			}
			return
		}
	}
	r.spoil(&Note{Text: "a run wrote to an object of the top level"}) // as with promise.then(list.push.bind(list))
}
