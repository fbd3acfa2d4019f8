package language

import (
	"errors"
	"reflect"
	"slices"
	"unicode/utf16"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// ErrNeedsLowering is Rewrite's error for an async generator, which goja parses but cannot compile.
var ErrNeedsLowering = errors.New("async generators must be lowered first")

// Rewrite changes a program where goja's own instructions give other results or words than V8's.
// The program then calls the globals that Support.Helper makes. Pass its Sites to Support.Load.
func Rewrite(program *ast.Program, strict bool) (*Sites, error) {
	r := rewriter{findings: &findings{sites: &Sites{file: program.File}}, strict: strict}
	r.walk(reflect.ValueOf(program.Body))
	if r.asyncGenerator {
		return nil, ErrNeedsLowering
	}
	if r.invalid != nil {
		return nil, r.invalid
	}
	declareCallCounter(program)
	return r.sites, nil
}

// The variables that rewriting adds have a % in their names, so that they can hide none of the script's.
const scratch = "%value" // holds a value while it is checked

// findings are about the whole program.
type findings struct {
	sites          *Sites
	asyncGenerator bool
	invalid        error
}

// rewriter walks one function's body, or parameters, or a class.
type rewriter struct {
	*findings
	strict bool
	// variables are those of the function whose body this is; nil in parameters and class fields.
	variables *[]*ast.VariableDeclaration
	declared  []unistring.String
	calls     bool // whether a call was seen
}

// temporary declares a variable in the function, once.
func (r *rewriter) temporary(name unistring.String, at file.Idx) *ast.Identifier {
	identifier := &ast.Identifier{Name: name, Idx: at}
	if !slices.Contains(r.declared, name) {
		r.declared = append(r.declared, name)
		*r.variables = append(*r.variables, &ast.VariableDeclaration{List: []*ast.Binding{{Target: identifier}}})
	}
	return identifier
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
	r.sites.note(pointer.Interface())
	r.checkSyntax(pointer.Interface())
	switch node := pointer.Interface().(type) {
	case *ast.Identifier, *ast.StringLiteral, *ast.NumberLiteral:
	case *ast.FunctionLiteral:
		r.asyncGenerator = r.asyncGenerator || node.Async && node.Generator
		markAsyncGenerator(node)
		r.function(node.ParameterList, node.Body, &node.DeclarationList)
	case *ast.ArrowFunctionLiteral:
		r.function(node.ParameterList, node.Body, &node.DeclarationList)
	case *ast.ClassLiteral:
		(&rewriter{findings: r.findings, strict: true}).walk(pointer.Elem())
	case *ast.AssignExpression:
		if base, key := memberOf(node.Left); base != nil && node.Operator == token.ASSIGN {
			r.walk(reflect.ValueOf(node.Left).Elem())
			r.check(base, writeHelper, node.Left.Idx1()-1, key)
			r.walk(reflect.ValueOf(&node.Right).Elem())
			return
		}
		r.walk(pointer.Elem())
		r.change(node)
	case *ast.Binding:
		key := firstKey(node.Target)
		if key == nil || node.Initializer == nil {
			r.walk(pointer.Elem())
			if name, ok := node.Target.(*ast.Identifier); ok {
				adoptGenerator(&node.Initializer, name.Name.String())
			}
			return
		}
		described := literal(node.Idx0(), describe(node.Initializer))
		r.walk(pointer.Elem())
		r.check(&node.Initializer, destructureHelper, node.Idx0(), key, described)
	default:
		r.walk(pointer.Elem())
		r.change(node)
	}
}

func (r *rewriter) function(parameters *ast.ParameterList, body ast.ConciseBody, variables *[]*ast.VariableDeclaration) {
	block, _ := body.(*ast.BlockStatement)
	strict := r.strict || block != nil && slices.ContainsFunc(directives(block), isUseStrict)
	(&rewriter{findings: r.findings, strict: strict}).walk(reflect.ValueOf(parameters))
	inner := &rewriter{findings: r.findings, strict: strict, variables: variables}
	inner.walk(reflect.ValueOf(body))
	if block != nil && !strict {
		inner.hoistBlockFunctions(parameters, block)
	}
	// A small callback, such as a comparator, is called most and calls nothing.
	if block != nil || inner.calls {
		countCall(body, parameters.Opening)
	}
}

func (r *rewriter) change(node any) {
	switch node := node.(type) {
	case *ast.BlockStatement:
		adoptDeclaredGenerators(node)
	case *ast.DotExpression:
		adoptGenerator(&node.Left, "")
		base, key := memberOf(node)
		r.check(base, readHelper, node.Identifier.Idx, key)
	case *ast.BracketExpression:
		if base, key := memberOf(node); base != nil {
			r.check(base, readHelper, node.LeftBracket, key)
		}
	case *ast.AssignExpression:
		r.expandPowerAssignment(node)
	case *ast.CatchStatement:
		rewordCaught(node)
	case *ast.RegExpLiteral:
		if guarded, changed := guardSurrogates(utf16.Encode([]rune(node.Pattern)), node.Flags); changed && !hasNewFlag(node.Flags) {
			node.Pattern = guarded
		}
	case *ast.NewExpression:
		r.calls = true
	case *ast.TemplateLiteral:
		r.calls = r.calls || node.Tag != nil
	case *ast.CallExpression:
		r.calls = true
		shareSubject(node)
		for i := range node.ArgumentList {
			adoptGenerator(&node.ArgumentList[i], "")
		}
	}
}

// check makes the expression call the helper, which throws, when its value is null or undefined.
// goja's own error does not say which it was.
func (r *rewriter) check(expression *ast.Expression, helper string, at file.Idx, args ...ast.Expression) {
	value, again := *expression, *expression
	switch value.(type) {
	case *ast.ThisExpression, *ast.SuperExpression, *ast.ArrayLiteral, *ast.ObjectLiteral, *ast.StringLiteral, *ast.NewExpression, *ast.RegExpLiteral:
		return
	case *ast.Identifier:
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.ClassLiteral:
		return // an assignment would give it a name
	default:
		if r.variables == nil || inOptionalChain(value) {
			return
		}
		holder := r.temporary(scratch, value.Idx0())
		value, again = assign(holder, value), holder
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
