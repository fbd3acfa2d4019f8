package engine

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"mcp-agent/scripts/snapshot"
)

// assignment is a place where the user's code sets a variable or a private field.
type assignment struct {
	offset int
	name   string // a private field's begins with #
	// within has the functions around it, outermost first, and class the offset of the innermost class.
	within []*function
	class  int
}

// function is one of the user's, with the names that it declares. The bundler lets no name shadow another.
type function struct {
	offset   int
	declares []string
}

// assignmentFinder walks the user's part of a bundle.
type assignmentFinder struct {
	*topLevel
	within []*function
	class  int
}

func (f assignmentFinder) walk(node any) { inspect(reflect.ValueOf(node), f.visit) }

func (f assignmentFinder) visit(node any) (descend bool) {
	switch node := node.(type) {
	case *ast.FunctionLiteral:
		f.enter(node.Source, node.ParameterList, node.Body)
		return false
	case *ast.ArrowFunctionLiteral:
		f.enter(node.Source, node.ParameterList, node.Body)
		return false
	case *ast.ClassLiteral:
		f.class, _ = f.offsetOf(node.Source)
		f.walk(node.Body)
		return false
	case *ast.Binding:
		f.declares(node.Target)
	case *ast.ParameterList:
		f.declares(node.Rest)
	case *ast.CatchStatement:
		f.declares(node.Parameter)
	case *ast.ForDeclaration:
		f.declares(node.Target)
	case *ast.CallExpression:
		f.noteToolCall(node)
	case *ast.AssignExpression:
		f.assigns(node.Left)
	case *ast.UnaryExpression:
		if node.Operator == token.INCREMENT || node.Operator == token.DECREMENT {
			f.assigns(node.Operand)
		}
	}
	return true
}

func (f assignmentFinder) enter(text string, parameters *ast.ParameterList, body any) {
	offset, _ := f.offsetOf(text)
	f.within = append(slices.Clip(f.within), &function{offset: offset})
	f.walk(parameters)
	f.walk(body)
}

func (f assignmentFinder) declares(target ast.Node) {
	for _, name := range boundNames(target) {
		for _, around := range f.within {
			around.declares = append(around.declares, name.Name.String())
		}
	}
}

func (f assignmentFinder) assigns(target ast.Expression) {
	if field, isPrivate := target.(*ast.PrivateDotExpression); isPrivate {
		f.assignments = append(f.assignments, assignment{int(target.Idx0()) - 1, "#" + field.Identifier.Name.String(), f.within, f.class})
	}
	for _, name := range boundNames(target) {
		f.assignments = append(f.assignments, assignment{int(name.Idx) - 1, name.Name.String(), f.within, f.class})
	}
}

// LastingAssignments lists the places where a job could set a variable or a private field that the top level has made.
// It is advice for the author, after Keep: Release finds these changes and all others by itself.
func (vm *VM) LastingAssignments() (notes []*Note) {
	alive := vm.reuse.snapshot
	if alive == nil {
		return nil
	}
	for _, a := range vm.reuse.top.assignments {
		lasts := slices.ContainsFunc(a.within, func(f *function) bool {
			return slices.Contains(alive.Functions, snapshot.Origin(f.offset)) && !slices.Contains(f.declares, a.name)
		})
		if lasts && (a.name[0] != '#' || slices.Contains(alive.Classes, snapshot.Origin(a.class))) {
			notes = append(notes, noteAt(vm.reuse.top.placeAt(a.offset), "a run may change %s", a.name))
		}
	}
	return slices.CompactFunc(notes, func(a, b *Note) bool { return *a == *b })
}
