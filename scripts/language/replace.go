package language

import (
	"strconv"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// replacement returns what takes a node's place, or nil.
func replacement(node any) ast.Node {
	switch node := node.(type) {
	case *ast.BinaryExpression:
		if node.Operator == token.EXPONENT {
			return call(powHelper, node.Idx0(), node.Left, node.Right)
		}
	case *ast.RegExpLiteral:
		if hasNewFlag(node.Flags) {
			return call(regexpHelper, node.Idx, literal(node.Idx, node.Pattern), literal(node.Idx, node.Flags))
		}
	case *ast.CallExpression:
		if isLoweredGenerator(node) {
			return call(generatorHelper, node.Idx0(), node)
		}
	case *ast.ThrowStatement:
		return restoredReturn(node)
	}
	return nil
}

// expandPowerAssignment turns a **= b into a = pow(a, b), in which the parts of a are evaluated once.
func (r *rewriter) expandPowerAssignment(node *ast.AssignExpression) {
	if node.Operator != token.EXPONENT {
		return
	}
	// hold leaves the part's value in a variable, and returns the way to read it.
	hold := func(part *ast.Expression) ast.Expression {
		if _, super := (*part).(*ast.SuperExpression); super {
			return *part
		}
		holder := r.temporary(unistring.String("%part"+strconv.Itoa(len(r.declared))), (*part).Idx0())
		*part = assign(holder, *part)
		return holder
	}
	current := node.Left
	if _, plain := current.(*ast.Identifier); !plain && r.variables == nil {
		return
	}
	switch target := node.Left.(type) {
	case *ast.DotExpression:
		current = &ast.DotExpression{Left: hold(&target.Left), Identifier: target.Identifier}
	case *ast.PrivateDotExpression:
		current = &ast.PrivateDotExpression{Left: hold(&target.Left), Identifier: target.Identifier}
	case *ast.BracketExpression:
		current = &ast.BracketExpression{Left: hold(&target.Left), Member: hold(&target.Member), LeftBracket: target.LeftBracket}
	}
	node.Operator, node.Right = token.ASSIGN, call(powHelper, node.Idx0(), current, node.Right)
}

// shareSubject passes the text of x.exec(text) and text.matchAll(x) through regexpSubject. That changes no value,
// so it does not matter whose methods of those names they are.
func shareSubject(node *ast.CallExpression) {
	callee, ok := node.Callee.(*ast.DotExpression)
	if !ok || len(node.ArgumentList) != 1 || isSpread(node.ArgumentList[0]) {
		return
	}
	_, super := callee.Left.(*ast.SuperExpression)
	switch at := node.LeftParenthesis; {
	case callee.Identifier.Name == "exec":
		node.ArgumentList[0] = call(subjectHelper, at, node.ArgumentList[0])
	case callee.Identifier.Name == "matchAll" && !super && !inOptionalChain(callee.Left):
		callee.Left = call(subjectHelper, at, callee.Left)
	}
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
		caught := &ast.Identifier{Name: "%caught", Idx: parameter.Idx0()}
		binding := &ast.Binding{Target: parameter, Initializer: call(rewordHelper, caught.Idx, caught)}
		clause.Parameter, first = caught, &ast.LexicalDeclaration{Idx: caught.Idx, Token: token.LET, List: []*ast.Binding{binding}}
	}
	clause.Body.List = append([]ast.Statement{first}, clause.Body.List...)
}
