package language

import (
	"slices"

	"github.com/dop251/goja/ast"
)

// ReturnLastValue makes a function's body return the value of its last expression, as a REPL would show it.
func ReturnLastValue(body *ast.BlockStatement) {
	for i, statement := range slices.Backward(body.List) {
		switch statement.(type) {
		case *ast.EmptyStatement, *ast.FunctionDeclaration:
		default:
			body.List[i] = returning(statement)
			return
		}
	}
}

func returning(statement ast.Statement) ast.Statement {
	switch s := statement.(type) {
	case *ast.ExpressionStatement:
		return &ast.ReturnStatement{Return: s.Idx0(), Argument: s.Expression}
	case *ast.BlockStatement:
		ReturnLastValue(s)
	case *ast.IfStatement:
		s.Consequent, s.Alternate = returning(s.Consequent), returning(s.Alternate)
	case *ast.TryStatement:
		ReturnLastValue(s.Body)
		if s.Catch != nil {
			ReturnLastValue(s.Catch.Body)
		}
	}
	return statement
}
