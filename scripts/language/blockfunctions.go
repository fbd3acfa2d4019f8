package language

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// hoistBlockFunctions makes a function that is declared in a block visible after it, as the standard's Annex B does
// outside strict mode: the enclosing function gets a var of that name, which is set where the declaration stands.
func (r *rewriter) hoistBlockFunctions(parameters *ast.ParameterList, body *ast.BlockStatement) {
	h := hoister{rewriter: r}
	taken := append(boundByAll(parameters.List), boundBy(parameters.Rest)...)
	for _, s := range body.List {
		if _, function := s.(*ast.FunctionDeclaration); !function {
			taken = append(taken, lexicalNames(s)...)
		}
	}
	for _, s := range body.List {
		h.enter(s, taken)
	}
	prepend(body, h.setters...)
}

type hoister struct {
	*rewriter
	setters []ast.Statement
}

func lexicalNames(s ast.Statement) []*ast.Identifier {
	if _, isVar := s.(*ast.VariableStatement); isVar {
		return nil
	}
	return declaredBy(s)
}

// enter finds the blocks in a statement. taken has the names that a var would clash with there.
func (h *hoister) enter(s ast.Statement, taken []*ast.Identifier) {
	switch s := s.(type) {
	case *ast.BlockStatement:
		h.scope(taken, &s.List)
	case *ast.IfStatement:
		for _, branch := range [...]*ast.Statement{&s.Consequent, &s.Alternate} {
			if _, function := (*branch).(*ast.FunctionDeclaration); function {
				*branch = block(s.If, *branch)
			}
			h.enter(*branch, taken)
		}
	case *ast.SwitchStatement:
		var lists []*[]ast.Statement
		for _, clause := range s.Body {
			lists = append(lists, &clause.Consequent)
		}
		h.scope(taken, lists...)
	case *ast.TryStatement:
		h.enter(s.Body, taken)
		if s.Catch != nil {
			h.enter(s.Catch.Body, taken)
		}
		if s.Finally != nil {
			h.enter(s.Finally, taken)
		}
	case *ast.ForStatement:
		if head, ok := s.Initializer.(*ast.ForLoopInitializerLexicalDecl); ok {
			taken = slices.Concat(taken, declaredBy(&head.LexicalDeclaration))
		}
		h.enter(s.Body, taken)
	case *ast.ForInStatement:
		h.enter(s.Body, slices.Concat(taken, loopNames(s.Into)))
	case *ast.ForOfStatement:
		h.enter(s.Body, slices.Concat(taken, loopNames(s.Into)))
	case *ast.WhileStatement:
		h.enter(s.Body, taken)
	case *ast.DoWhileStatement:
		h.enter(s.Body, taken)
	case *ast.WithStatement:
		h.enter(s.Body, taken)
	case *ast.LabelledStatement:
		h.enter(s.Statement, taken)
	}
}

func loopNames(into ast.ForInto) []*ast.Identifier {
	if declaration, ok := into.(*ast.ForDeclaration); ok {
		return boundBy(declaration.Target)
	}
	return nil
}

// scope takes the statements of one block, or of all the cases of a switch.
func (h *hoister) scope(taken []*ast.Identifier, lists ...*[]ast.Statement) {
	inner := slices.Clip(taken)
	for _, list := range lists {
		for _, s := range *list {
			inner = append(inner, lexicalNames(s)...)
		}
	}
	for _, list := range lists {
		for i, s := range slices.Backward(*list) {
			h.enter(s, inner)
			declaration, ok := s.(*ast.FunctionDeclaration)
			if !ok || declaration.Function.Async || declaration.Function.Generator {
				continue
			}
			name := declaration.Function.Name
			if !slices.ContainsFunc(taken, func(other *ast.Identifier) bool { return other.Name == name.Name }) {
				*list = slices.Insert(*list, i+1, h.setVar(name))
			}
		}
	}
}

// setVar returns the statement that copies the function to the var. In the block the function hides the var, so that
// goes through a setter which is made outside.
func (h *hoister) setVar(name *ast.Identifier) ast.Statement {
	setter, value := "%set "+name.Name.String(), identifier(name.Idx, scratch)
	if !slices.Contains(h.declared, name.Name) {
		set := arrow(name.Idx, assign(h.temporary(name.Name, name.Idx), value), &ast.Binding{Target: value})
		h.setters = append(h.setters, declare(token.CONST, identifier(name.Idx, setter), set))
	}
	return statement(call(setter, name.Idx, name))
}
