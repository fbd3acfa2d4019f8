package engine

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"mcp-agent/scripts/language"
)

// topLevel is what is known of a bundle's code, for the sake of using one evaluation for many jobs.
type topLevel struct {
	source      *file.File
	groups      []variableGroup
	assignments []assignment
	toolCalls   []toolCallSite
	// hasPackages is set if it has code from npm. The user's then has write barriers.
	hasPackages bool
	places      sync.Map // of each range of offsets and each goja.StackFrame that was asked for, its place
}

// readTopLevel studies a bundle, and changes it as exposeVariables says.
func readTopLevel(tree *ast.Program) *topLevel {
	p := &topLevel{source: tree.File}
	p.exposeVariables(tree)
	return p
}

// variable is one that a bundle declares at its top level, where the bundler puts those of all modules.
type variable struct {
	name   string
	offset int
}

// variableGroup has the top-level variables of one package, or with no name those of the user's files.
type variableGroup struct {
	from      string
	variables []variable
}

// exposeVariables makes a bundle's body return an array with a function for each group, which returns the values of
// its variables. The first group is the user's. A bundle of another shape is left as it is, and has no groups.
func (p *topLevel) exposeVariables(tree *ast.Program) {
	outer := onlyExpression(tree.Body)
	function, isFunction := outer.(*ast.FunctionLiteral)
	if !isFunction {
		return
	}
	body, declarations := function.Body, function.DeclarationList
	if !function.Async { // then it only calls the function that has the modules
		call, _ := onlyExpression(body.List).(*ast.CallExpression)
		if call == nil {
			return
		}
		inner, isArrow := call.Callee.(*ast.ArrowFunctionLiteral)
		if !isArrow {
			return
		}
		body.List[len(body.List)-1] = &ast.ReturnStatement{Return: call.Idx0(), Argument: call}
		body, declarations = inner.Body.(*ast.BlockStatement), inner.DeclarationList
	}
	p.groups = []variableGroup{{}}
	for _, declaration := range declarations {
		p.declareAll(declaration.List)
	}
	var users []ast.Statement
	for _, statement := range body.List {
		if at := p.placeOfRange(int(statement.Idx0())-1, int(statement.Idx1())-1); at.isUsers() {
			assignmentFinder{topLevel: p}.walk(statement)
			users = append(users, statement)
		} else if at.from != "" && !strings.HasPrefix(at.from, libraryPrefix) {
			p.hasPackages = true
		}
		switch statement := statement.(type) {
		case *ast.LexicalDeclaration:
			p.declareAll(statement.List)
		case *ast.FunctionDeclaration:
			p.declare(statement.Function.Name, statement)
		case *ast.ClassDeclaration:
			p.declare(statement.Class.Name, statement)
		}
	}
	if p.hasPackages {
		for _, statement := range users {
			addWriteBarriers(statement)
		}
	}
	var readers strings.Builder
	for _, group := range p.groups {
		readers.WriteString("() => [")
		for _, v := range group.variables {
			readers.WriteString(v.name + ",")
		}
		readers.WriteString("],")
	}
	parsed, err := language.Parse(bundleName, "["+readers.String()+"]")
	if err != nil {
		p.groups = nil
		return
	}
	body.List = append(body.List, &ast.ReturnStatement{Return: body.RightBrace, Argument: onlyExpression(parsed.Body)})
}

// onlyExpression returns the last statement's expression, if all before it are directives such as "use strict".
func onlyExpression(statements []ast.Statement) (last ast.Expression) {
	for _, statement := range statements {
		_, isDirective := last.(*ast.StringLiteral)
		next, isExpression := statement.(*ast.ExpressionStatement)
		if !isExpression || last != nil && !isDirective {
			return nil
		}
		last = next.Expression
	}
	return last
}

func (p *topLevel) declareAll(bindings []*ast.Binding) {
	for _, binding := range bindings {
		for _, name := range boundNames(binding.Target) {
			p.declare(name, binding)
		}
	}
}

func (p *topLevel) declare(name *ast.Identifier, declaration ast.Node) {
	start := int(name.Idx) - 1
	from := p.placeOfRange(start, max(int(declaration.Idx1())-1, start+1)).from
	at := slices.IndexFunc(p.groups, func(group variableGroup) bool { return group.from == from })
	if at < 0 {
		at, p.groups = len(p.groups), append(p.groups, variableGroup{from: from})
	}
	p.groups[at].variables = append(p.groups[at].variables, variable{name.Name.String(), start})
}

// boundNames lists the variables of a name or a destructuring pattern.
func boundNames(target ast.Node) (names []*ast.Identifier) {
	switch target := target.(type) {
	case *ast.Identifier:
		return []*ast.Identifier{target}
	case *ast.AssignExpression: // with a default
		return boundNames(target.Left)
	case *ast.PropertyShort:
		return []*ast.Identifier{&target.Name}
	case *ast.PropertyKeyed:
		return boundNames(target.Value)
	case *ast.ArrayPattern:
		for _, element := range target.Elements {
			names = append(names, boundNames(element)...)
		}
		return append(names, boundNames(target.Rest)...)
	case *ast.ObjectPattern:
		for _, property := range target.Properties {
			names = append(names, boundNames(property)...)
		}
		return append(names, boundNames(target.Rest)...)
	}
	return nil
}

// inspect visits a syntax tree from the top, by reflection because goja has no walker. It skips the children of a node
// for which visit returns false.
func inspect(v reflect.Value, visit func(node any) bool) {
	switch v.Kind() {
	case reflect.Interface:
		inspect(v.Elem(), visit)
	case reflect.Pointer:
		if !v.IsNil() && visit(v.Interface()) {
			inspect(v.Elem(), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			inspect(v.Index(i), visit)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.Type() != reflect.TypeFor[[]*ast.VariableDeclaration]() { // it repeats what the body holds
				inspect(field, visit)
			}
		}
	default:
	}
}
