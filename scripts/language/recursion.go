package language

import (
	"maps"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/unistring"
)

// CatchingHelper is the global that makes a stack overflow catchable; the engine supplies it. goja lets only Go code
// catch one, so a call goes through Go if it may overflow and a catch or a promise could hear of that.
// Its arguments are the callee's text, a function and null or else an object and a key, and then the call's own.
const CatchingHelper = "__catching"

// recursion finds the calls that may overflow. It goes by names alone: a wrong guess costs only a little time.
type recursion struct {
	callees map[unistring.String][]unistring.String // of each named function, the callbacks in it included
	risks   []risk
}

// place is what the rewriter knows of where it is.
type place struct {
	named    unistring.String // the nearest function that has a name
	nested   bool             // in any function
	callback bool             // among a call's arguments
	// heard is set in a try statement and in an async function. It is in a callback too,
	// because an overflow takes seconds to pass through thousands of those unless it has been caught.
	heard bool
}

// calleeName is f for f() and a.f(), unless a is taken for a built-in object.
func calleeName(callee ast.Expression) unistring.String {
	switch callee := callee.(type) {
	case *ast.Identifier:
		return callee.Name
	case *ast.DotExpression:
		if !isName(callee.Left, "console") && !isName(callee.Left, "JSON") && !isName(callee.Left, "Math") {
			return callee.Identifier.Name
		}
	case *ast.PrivateDotExpression:
		return callee.Identifier.Name
	case *ast.PrivateIdentifier:
		return callee.Name
	}
	return ""
}

// nameGiven returns the name that a node gives to the function in it, if it is such a node.
func nameGiven(node any) unistring.String {
	var name, value ast.Expression
	switch node := node.(type) {
	case *ast.FunctionLiteral:
		if node.Name != nil {
			return node.Name.Name
		}
	case *ast.Binding:
		name, value = node.Target, node.Initializer
	case *ast.AssignExpression:
		name, value = node.Left, node.Right
	case *ast.PropertyKeyed:
		name, value = node.Key, node.Value
	case *ast.MethodDefinition:
		name, value = node.Key, node.Body
	}
	switch value.(type) {
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		if key, ok := name.(*ast.StringLiteral); ok {
			return key.Value
		}
		return calleeName(name)
	}
	return ""
}

// risk is a call whose overflow would be heard, if the function of that name can recurse.
type risk struct {
	call *ast.CallExpression
	name unistring.String
	text ast.Expression // of the callee
}

// noteCall counts a function that is passed by name, as in children.map(walk), as called.
func (r *rewriter) noteCall(call *ast.CallExpression, text ast.Expression) {
	note := func(name unistring.String, heard bool) {
		if r.named != "" {
			r.recursion.callees[r.named] = append(r.recursion.callees[r.named], name)
		}
		if heard && text != nil {
			r.recursion.risks = append(r.recursion.risks, risk{call, name, text})
		}
	}
	note(calleeName(call.Callee), r.heard)
	if _, isMethod := call.Callee.(*ast.DotExpression); isMethod && len(call.ArgumentList) > 0 {
		if passed, ok := call.ArgumentList[0].(*ast.Identifier); ok {
			note(passed.Name, true)
		}
	}
}

// rewrite sends through the helper those calls from which a cycle can be reached.
func (r *recursion) rewrite() {
	for before := 0; len(r.risks) > 0 && len(r.callees) != before; {
		before = len(r.callees)
		maps.DeleteFunc(r.callees, func(_ unistring.String, callees []unistring.String) bool {
			return !slices.ContainsFunc(callees, func(name unistring.String) bool { return r.callees[name] != nil })
		})
	}
	for _, risk := range r.risks {
		if r.callees[risk.name] != nil && !isName(risk.call.Callee, CatchingHelper) {
			risk.sendThroughHelper()
		}
	}
}

func (r risk) sendThroughHelper() {
	at := r.call.LeftParenthesis
	base, key := r.call.Callee, ast.Expression(&ast.NullLiteral{Idx: at})
	switch callee := base.(type) {
	case *ast.Identifier:
	case *ast.DotExpression:
		if _, super := callee.Left.(*ast.SuperExpression); super || inOptionalChain(callee) {
			return
		}
		_, key = memberOf(callee)
		base = callee.Left
	default:
		return
	}
	*r.call = *call(CatchingHelper, at, append([]ast.Expression{r.text, base, key}, r.call.ArgumentList...)...)
}
