package language

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// replacement returns the call that takes a node's place, or nil.
func replacement(node any) *ast.CallExpression {
	switch node := node.(type) {
	case *ast.BinaryExpression:
		if node.Operator == token.EXPONENT {
			return call(powHelper, node.Idx0(), node.Left, node.Right)
		}
	case *ast.RegExpLiteral:
		if strings.ContainsAny(node.Flags, "dv") {
			return call(regexpHelper, node.Idx, literal(node.Idx, node.Pattern), literal(node.Idx, node.Flags))
		}
	case *ast.CallExpression:
		if isName(node.Callee, "__asyncGenerator") { // as esbuild writes the body of an async generator
			return call(generatorHelper, node.Idx0(), node)
		}
	case *ast.NewExpression:
		args := node.ArgumentList
		if isName(node.Callee, "Date") && len(args) > 0 && !slices.ContainsFunc(args, isSpread) {
			node.ArgumentList = []ast.Expression{call(localTimeHelper, node.New, args...)}
		} else if isName(node.Callee, "RegExp") && len(args) == 2 {
			if flags, ok := args[1].(*ast.StringLiteral); ok && strings.ContainsAny(flags.Value.String(), "dv") {
				return call(regexpHelper, node.New, args...)
			}
		}
	}
	return nil
}

// rewordCaught has the caught error reworded before the clause sees it.
func rewordCaught(clause *ast.CatchStatement) {
	var first ast.Statement
	switch parameter := clause.Parameter.(type) {
	case nil:
		return
	case *ast.Identifier:
		first = &ast.ExpressionStatement{Expression: call(rewordHelper, parameter.Idx, parameter)}
	default:
		caught := &ast.Identifier{Name: "__caught", Idx: parameter.Idx0()}
		binding := &ast.Binding{Target: parameter, Initializer: call(rewordHelper, caught.Idx, caught)}
		clause.Parameter, first = caught, &ast.LexicalDeclaration{Idx: caught.Idx, Token: token.LET, List: []*ast.Binding{binding}}
	}
	clause.Body.List = append([]ast.Statement{first}, clause.Body.List...)
}

func isName(expression ast.Expression, name unistring.String) bool {
	identifier, ok := expression.(*ast.Identifier)
	return ok && identifier.Name == name
}

func isSpread(expression ast.Expression) bool {
	_, spread := expression.(*ast.SpreadElement)
	return spread
}

func literal(at file.Idx, text string) *ast.StringLiteral {
	return &ast.StringLiteral{Idx: at, Value: unistring.NewFromString(text)}
}

func call(helper string, at file.Idx, args ...ast.Expression) *ast.CallExpression {
	callee := &ast.Identifier{Name: unistring.String(helper), Idx: at}
	return &ast.CallExpression{Callee: callee, LeftParenthesis: at, ArgumentList: args, RightParenthesis: at}
}
