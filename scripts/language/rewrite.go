package language

import (
	"cmp"
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// Rewrite changes a program where goja's own instructions give other results or words than V8's.
// The program then calls the globals that Helper makes.
func Rewrite(program *ast.Program) {
	r := rewriter{file: program.File, recursion: &recursion{callees: map[unistring.String][]unistring.String{}}}
	r.walk(reflect.ValueOf(program.Body))
	r.recursion.rewrite()
}

// scratch is a variable that each function gets, to hold a value while it is checked.
const scratch = "__value"

type rewriter struct {
	file *file.File
	// variables are those of the function whose body this is; nil in parameters and class fields.
	variables *[]*ast.VariableDeclaration
	declared  bool

	recursion *recursion
	place
}

// within returns the rewriter for a function's or a class's parts.
func (r *rewriter) within(variables *[]*ast.VariableDeclaration) *rewriter {
	return &rewriter{file: r.file, variables: variables, recursion: r.recursion, place: place{named: r.named, nested: true}}
}

// walk visits the tree by reflection, because goja has no walker.
func (r *rewriter) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if v.IsNil() {
			return
		}
		r.walk(v.Elem())
		if other := replacement(v.Interface()); other != nil && v.CanSet() {
			v.Set(reflect.ValueOf(other))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			r.visit(v)
		}
	case reflect.Slice:
		for i := range v.Len() {
			r.walk(v.Index(i))
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.Type() != reflect.TypeFor[[]*ast.VariableDeclaration]() { // it repeats what the body holds
				r.walk(field)
			}
		}
	default:
	}
}

func (r *rewriter) visit(pointer reflect.Value) {
	defer func(outer place) { r.place = outer }(r.place)
	r.named = cmp.Or(nameGiven(pointer.Interface()), r.named)
	switch node := pointer.Interface().(type) {
	case *ast.Identifier, *ast.StringLiteral, *ast.NumberLiteral:
	case *ast.FunctionLiteral:
		r.function(node.ParameterList, node.Body, &node.DeclarationList, node.Async)
	case *ast.ArrowFunctionLiteral:
		r.function(node.ParameterList, node.Body, &node.DeclarationList, node.Async)
	case *ast.ClassLiteral:
		r.within(nil).walk(pointer.Elem())
	case *ast.CallExpression:
		text := r.text(node.Callee)
		r.walk(reflect.ValueOf(&node.Callee).Elem())
		r.callback = true
		r.walk(reflect.ValueOf(node.ArgumentList))
		r.noteCall(node, text)
		r.change(node)
	case *ast.TryStatement:
		r.heard = true
		r.walk(pointer.Elem())
	case *ast.AssignExpression:
		if base, key := memberOf(node.Left); base != nil && node.Operator == token.ASSIGN {
			r.walk(reflect.ValueOf(node.Left).Elem())
			r.check(base, writeHelper, node.Left.Idx1()-1, key)
			r.walk(reflect.ValueOf(&node.Right).Elem())
			return
		}
		r.walk(pointer.Elem())
	case *ast.Binding:
		described := r.text(node.Initializer)
		r.walk(pointer.Elem())
		if key := firstKey(node.Target); key != nil && node.Initializer != nil && described != nil {
			r.check(&node.Initializer, destructureHelper, node.Idx0(), key, described)
		}
	default:
		r.walk(pointer.Elem())
		r.change(node)
	}
}

func (r *rewriter) function(parameters *ast.ParameterList, body ast.Node, variables *[]*ast.VariableDeclaration, async bool) {
	r.within(nil).walk(reflect.ValueOf(parameters))
	inner := r.within(variables)
	inner.heard = r.callback || async && r.nested // the outermost function is the program, whose promise nobody can catch
	inner.walk(reflect.ValueOf(body))
}

func (r *rewriter) change(node any) {
	switch node := node.(type) {
	case *ast.DotExpression:
		base, key := memberOf(node)
		r.check(base, readHelper, node.Identifier.Idx, key)
	case *ast.BracketExpression:
		if base, key := memberOf(node); base != nil {
			r.check(base, readHelper, node.LeftBracket, key)
		}
	case *ast.CatchStatement:
		rewordCaught(node)
	case *ast.CallExpression:
		callee, ok := node.Callee.(*ast.DotExpression)
		if !ok || len(node.ArgumentList) != 1 || isSpread(node.ArgumentList[0]) {
			return
		}
		switch at := node.LeftParenthesis; callee.Identifier.Name {
		case "catch":
			node.ArgumentList[0] = call(handlerHelper, at, node.ArgumentList[0])
		case "exec":
			node.ArgumentList[0] = call(subjectHelper, at, node.ArgumentList[0])
		case "matchAll":
			if !inOptionalChain(callee.Left) {
				callee.Left = call(subjectHelper, at, callee.Left)
			}
		}
	}
}

// check makes the expression call the helper, which throws, when its value is null or undefined.
// goja's own error does not say which it was.
func (r *rewriter) check(expression *ast.Expression, helper string, at file.Idx, args ...ast.Expression) {
	value, again := *expression, *expression
	switch e := value.(type) {
	case *ast.ThisExpression, *ast.SuperExpression, *ast.ArrayLiteral, *ast.ObjectLiteral, *ast.StringLiteral, *ast.NewExpression, *ast.RegExpLiteral:
		return
	case *ast.Identifier:
		if name := e.Name; name == "console" || 'A' <= name[0] && name[0] <= 'Z' {
			return
		}
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.ClassLiteral:
		return // an assignment would give it a name
	default:
		if r.variables == nil || inOptionalChain(value) {
			return
		}
		holder := &ast.Identifier{Name: scratch, Idx: value.Idx0()}
		if !r.declared {
			*r.variables, r.declared = append(*r.variables, &ast.VariableDeclaration{List: []*ast.Binding{{Target: holder}}}), true
		}
		value, again = &ast.AssignExpression{Operator: token.ASSIGN, Left: holder, Right: value}, holder
	}
	*expression = &ast.BinaryExpression{Operator: token.COALESCE, Left: value, Right: call(helper, at, append([]ast.Expression{again}, args...)...)}
}

// memberOf returns the object of a.b or a[b], and its key, if that is safe to evaluate twice.
func memberOf(expression ast.Expression) (base *ast.Expression, key ast.Expression) {
	switch e := expression.(type) {
	case *ast.DotExpression:
		return &e.Left, &ast.StringLiteral{Idx: e.Identifier.Idx, Value: e.Identifier.Name}
	case *ast.BracketExpression:
		switch e.Member.(type) {
		case *ast.Identifier, *ast.NumberLiteral, *ast.StringLiteral:
			return &e.Left, e.Member
		}
	}
	return nil, nil
}

func firstKey(target ast.BindingTarget) ast.Expression {
	if pattern, ok := target.(*ast.ObjectPattern); ok && len(pattern.Properties) > 0 {
		switch property := pattern.Properties[0].(type) {
		case *ast.PropertyShort:
			return &ast.StringLiteral{Idx: property.Name.Idx, Value: property.Name.Name}
		case *ast.PropertyKeyed:
			if key, ok := property.Key.(*ast.StringLiteral); ok {
				return key
			}
		}
	}
	return nil
}

// text returns an expression's source as a string literal, with a call's arguments left out as V8 does.
func (r *rewriter) text(expression ast.Expression) ast.Expression {
	if expression == nil {
		return nil
	}
	end, suffix := expression.Idx1(), ""
	if call, ok := expression.(*ast.CallExpression); ok {
		end, suffix = call.LeftParenthesis, "(...)"
	}
	from, to := int(expression.Idx0())-r.file.Base(), int(end)-r.file.Base()
	if from < 0 || from > to || to > min(len(r.file.Source()), from+200) {
		return nil
	}
	return literal(expression.Idx0(), r.file.Source()[from:to]+suffix)
}

// inOptionalChain reports whether a ?. further left may skip the expression.
func inOptionalChain(expression ast.Expression) bool {
	switch e := expression.(type) {
	case *ast.Optional:
		return true
	case *ast.DotExpression:
		return inOptionalChain(e.Left)
	case *ast.PrivateDotExpression:
		return inOptionalChain(e.Left)
	case *ast.BracketExpression:
		return inOptionalChain(e.Left)
	case *ast.CallExpression:
		return inOptionalChain(e.Callee)
	}
	return false
}
