package language

import (
	"fmt"
	"slices"
	"sync"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
)

// Sites says what a program calls, constructs, iterates and reads at each place. V8's errors name those, and goja's
// give only the place. Any number of runtimes may share it.
type Sites struct {
	file  *file.File
	kinds [siteKinds]struct {
		sites   []site
		once    sync.Once
		byPlace map[string]string // made at the first error
	}
}

type siteKind int

const (
	called siteKind = iota
	constructed
	iterated
	variable
	siteKinds
)

type site struct {
	at   file.Idx
	text string
}

// Load tells Reword of a program that the runtime is about to run.
func (s *Support) Load(sites *Sites) {
	if !slices.Contains(s.programs, sites) {
		s.programs = append(s.programs, sites)
	}
}

// describe returns the text of the site at FILE:LINE:COLUMN, or nothing.
func (s *Support) describe(kind siteKind, place string) string {
	if place == "" {
		return ""
	}
	for _, program := range s.programs {
		list := &program.kinds[kind]
		list.once.Do(func() {
			list.byPlace = make(map[string]string, len(list.sites))
			for _, site := range list.sites {
				position := program.file.Position(int(site.at) - program.file.Base())
				list.byPlace[fmt.Sprintf("%s:%d:%d", position.Filename, position.Line, position.Column)] = site.text
			}
		})
		if text := list.byPlace[place]; text != "" {
			return text
		}
	}
	return ""
}

// note records a node's site, if it has one. The node must not have been rewritten yet.
func (s *Sites) note(node any) {
	switch node := node.(type) {
	case *ast.Identifier:
		s.add(variable, node.Idx, node)
	case *ast.PropertyShort:
		s.add(variable, node.Name.Idx, &node.Name)
	case *ast.CallExpression:
		s.add(called, node.LeftParenthesis, node.Callee)
	case *ast.NewExpression:
		s.add(constructed, node.New, node.Callee)
	case *ast.ForOfStatement:
		s.addIterated(node.Source)
	case *ast.SpreadElement:
		s.addIterated(node.Expression)
	case *ast.Binding:
		if _, array := node.Target.(*ast.ArrayPattern); array {
			s.addIterated(node.Initializer)
		}
	case *ast.AssignExpression:
		if _, array := node.Left.(*ast.ArrayPattern); array && node.Operator == token.ASSIGN {
			s.addIterated(node.Right)
		}
	}
}

// addIterated uses the place of the expression's last step, which is where goja reports the failure.
func (s *Sites) addIterated(source ast.Expression) {
	switch e := source.(type) {
	case *ast.Identifier:
		s.add(iterated, e.Idx, e)
	case *ast.DotExpression:
		s.add(iterated, e.Identifier.Idx, e)
	}
}

func (s *Sites) add(kind siteKind, at file.Idx, expression ast.Expression) {
	s.kinds[kind].sites = append(s.kinds[kind].sites, site{at, describe(expression)})
}

// describe writes an expression as V8's messages do.
func describe(expression ast.Expression) string { return describeWithin(expression, maxDescribedSteps) }

// maxDescribedSteps keeps a long chain of calls from costing the square of its length.
const maxDescribedSteps = 24

func describeWithin(expression ast.Expression, steps int) string {
	const other = "(intermediate value)"
	if steps--; steps < 0 {
		return other
	}
	switch e := expression.(type) {
	case *ast.Identifier:
		return e.Name.String()
	case *ast.ThisExpression:
		return "this"
	case *ast.NullLiteral:
		return "null"
	case *ast.NumberLiteral:
		return fmt.Sprint(e.Value)
	case *ast.StringLiteral:
		return `"` + e.Value.String() + `"`
	case *ast.OptionalChain:
		return describeWithin(e.Expression, steps)
	case *ast.Optional:
		return describeWithin(e.Expression, steps)
	case *ast.CallExpression:
		return describeWithin(e.Callee, steps) + "(...)"
	case *ast.DotExpression:
		return describeWithin(e.Left, steps) + optionalMark(e.Left, "?") + "." + e.Identifier.Name.String()
	case *ast.PrivateDotExpression:
		return describeWithin(e.Left, steps) + optionalMark(e.Left, "?") + ".#" + e.Identifier.Name.String()
	case *ast.BracketExpression:
		if key, ok := e.Member.(*ast.StringLiteral); ok {
			return describeWithin(e.Left, steps) + optionalMark(e.Left, "?") + "." + key.Value.String()
		}
		return describeWithin(e.Left, steps) + optionalMark(e.Left, "?.") + "[" + describeWithin(e.Member, steps) + "]"
	}
	return other
}

func optionalMark(base ast.Expression, mark string) string {
	if _, optional := base.(*ast.Optional); optional {
		return mark
	}
	return ""
}
