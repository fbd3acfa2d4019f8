package language

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// Small ways to read and build the syntax tree.

func isName(expression ast.Expression, name unistring.String) bool {
	identifier, ok := expression.(*ast.Identifier)
	return ok && identifier.Name == name
}

func isSpread(expression ast.Expression) bool {
	_, spread := expression.(*ast.SpreadElement)
	return spread
}

// directives returns the strings that open a function's body.
func directives(body *ast.BlockStatement) []ast.Statement {
	for i, statement := range body.List {
		if _, ok := expressionOf(statement).(*ast.StringLiteral); !ok {
			return body.List[:i]
		}
	}
	return body.List
}

func isUseStrict(directive ast.Statement) bool {
	return expressionOf(directive).(*ast.StringLiteral).Value == "use strict"
}

// expressionOf returns nil for a statement that is no expression.
func expressionOf(statement ast.Statement) ast.Expression {
	if s, ok := statement.(*ast.ExpressionStatement); ok {
		return s.Expression
	}
	return nil
}

// declaredBy returns the identifiers that a declaration binds, or none for another statement.
func declaredBy(statement ast.Statement) []*ast.Identifier {
	switch s := statement.(type) {
	case *ast.FunctionDeclaration:
		return []*ast.Identifier{s.Function.Name}
	case *ast.ClassDeclaration:
		return []*ast.Identifier{s.Class.Name}
	case *ast.VariableStatement:
		return boundByAll(s.List)
	case *ast.LexicalDeclaration:
		return boundByAll(s.List)
	}
	return nil
}

func boundByAll[T ast.Expression](targets []T) (names []*ast.Identifier) {
	for _, target := range targets {
		names = append(names, boundBy(target)...)
	}
	return names
}

// boundBy returns the identifiers in a binding or a pattern.
func boundBy(target ast.Expression) []*ast.Identifier {
	switch t := target.(type) {
	case *ast.Identifier:
		return []*ast.Identifier{t}
	case *ast.Binding:
		return boundBy(t.Target)
	case *ast.AssignExpression:
		return boundBy(t.Left)
	case *ast.PropertyShort:
		return []*ast.Identifier{&t.Name}
	case *ast.PropertyKeyed:
		return boundBy(t.Value)
	case *ast.ArrayPattern:
		return append(boundByAll(t.Elements), boundBy(t.Rest)...)
	case *ast.ObjectPattern:
		return append(boundByAll(t.Properties), boundBy(t.Rest)...)
	}
	return nil
}

// prepend puts statements first in a function's body, but for its directives.
func prepend(body *ast.BlockStatement, statements ...ast.Statement) {
	body.List = slices.Insert(body.List, len(directives(body)), statements...)
}

func identifier(at file.Idx, name string) *ast.Identifier {
	return &ast.Identifier{Name: unistring.NewFromString(name), Idx: at}
}

func literal(at file.Idx, text string) *ast.StringLiteral {
	return &ast.StringLiteral{Idx: at, Value: unistring.NewFromString(text)}
}

func number(at file.Idx, value int64) *ast.NumberLiteral {
	return &ast.NumberLiteral{Idx: at, Value: value}
}

func call(helper string, at file.Idx, args ...ast.Expression) *ast.CallExpression {
	return &ast.CallExpression{Callee: identifier(at, helper), LeftParenthesis: at, ArgumentList: args, RightParenthesis: at}
}

func assign(target, value ast.Expression) ast.Expression {
	return &ast.AssignExpression{Operator: token.ASSIGN, Left: target, Right: value}
}

func arrow(at file.Idx, result ast.Expression, parameters ...*ast.Binding) ast.Expression {
	list := &ast.ParameterList{Opening: at, List: parameters, Closing: at}
	return &ast.ArrowFunctionLiteral{Start: at, End: at, ParameterList: list, Body: &ast.ExpressionBody{Expression: result}}
}

// declare makes a let or a const.
func declare(kind token.Token, target ast.BindingTarget, value ast.Expression) ast.Statement {
	return &ast.LexicalDeclaration{Idx: target.Idx0(), Token: kind, List: []*ast.Binding{{Target: target, Initializer: value}}}
}

func statement(expression ast.Expression) ast.Statement {
	return &ast.ExpressionStatement{Expression: expression}
}

func block(at file.Idx, statements ...ast.Statement) *ast.BlockStatement {
	return &ast.BlockStatement{LeftBrace: at, List: statements, RightBrace: at}
}
