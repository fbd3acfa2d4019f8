package language

import (
	"errors"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
)

// Parse is goja's parser, which would otherwise read the file that a sourceMappingURL comment names.
func Parse(name, code string) (*ast.Program, error) {
	return parser.ParseFile(nil, name, code, 0, parser.WithDisableSourceMaps)
}

// Function is a parsed script or module, as the body of one function.
type Function struct {
	Tree *ast.Program
	Body *ast.BlockStatement
	// Module reports whether it had an import or export statement.
	Module bool
}

// ParseFunction parses a function in brackets, whose body follows the opening and may hold import and export.
// A bundler would refuse the code that models write, which mixes those with return, require and await.
//
// goja's parser stops at those keywords, and only where they are keywords. There the declaration is read, and goja gets
// a stand-in of the same length. In the tree, the stand-ins then give way to calls of the __link of lib/require.js.
func ParseFunction(name, opening, code string) (Function, error) {
	tree, err := Parse(name, code)
	var declarations map[file.Idx]declaration
	if err != nil {
		code, declarations = standIns(opening, code)
		if tree, err = Parse(name, code); err != nil {
			return Function{}, err
		}
	}
	function, ok := expressionOf(tree.Body[0]).(*ast.FunctionLiteral)
	if !ok || len(tree.Body) > 1 {
		return Function{}, errors.New("the brackets do not match")
	}
	if len(declarations) > 0 {
		err = link(function.Body, declarations)
	}
	return Function{Tree: tree, Body: function.Body, Module: len(declarations) > 0}, err
}

// standIns replaces each import and export at which the parser stops. It returns the statements by their places.
func standIns(opening, code string) (string, map[file.Idx]declaration) {
	text, declarations := []byte(code), map[file.Idx]declaration{}
	start := len(opening) // of the latest statement that is known; the parser need not read what is before it again
	for at := start; at < len(code); at++ {
		if !strings.HasPrefix(code[at:], "import") && !strings.HasPrefix(code[at:], "export") {
			continue
		}
		d, seen, ok := readDeclaration(code[at:])
		if !ok || !stopsAt(opening+string(text[start:at+seen]), len(opening)+at-start) {
			continue
		}
		standIn := d.standIn + strings.Repeat("\n", strings.Count(code[at:at+d.size], "\n")) // lines keep their numbers
		copy(text[at:at+d.size], standIn+strings.Repeat(" ", d.size))
		if d.kind != importExpression {
			declarations[file.Idx(at+1)], start = d, at
		}
		at += d.size - 1
	}
	return string(text), declarations
}

// stopsAt reports whether the parser finds an error at the offset.
func stopsAt(code string, offset int) bool {
	_, err := Parse("", code)
	failures, _ := errors.AsType[parser.ErrorList](err)
	return slices.ContainsFunc(failures, func(failure *parser.Error) bool { return failure.Offset == offset })
}

// link puts first the exports, as getters that may name what is declared later, and then the imports.
func link(body *ast.BlockStatement, declarations map[file.Idx]declaration) error {
	var l linker
	var rest []ast.Statement
	for i, s := range body.List {
		standIn, ok := expressionOf(s).(*ast.NumberLiteral)
		if !ok || declarations[standIn.Idx].size == 0 {
			rest = append(rest, s)
			continue
		}
		l.add(declarations[standIn.Idx], standIn.Idx, body.List[min(i+1, len(body.List)-1)])
	}
	if len(body.List)-len(rest) < len(declarations) {
		return errors.New("import and export belong at the top level")
	}
	// In a block, a module may declare its own require or __dirname, which are the function's parameters too.
	body.List = []ast.Statement{block(body.LeftBrace, slices.Concat(l.first, l.imports, rest)...)}
	return nil
}

type linker struct{ first, imports []ast.Statement }

func (l *linker) add(d declaration, at file.Idx, next ast.Statement) {
	export := func(name string, value ast.Expression) {
		l.first = append(l.first, statement(linkCall("export", at, literal(at, name), arrow(at, value))))
	}
	imported := func(name string) ast.Expression {
		namespace := linkCall("import", at, literal(at, *d.from))
		if name == wholeModule {
			return namespace
		}
		return &ast.BracketExpression{Left: namespace, Member: literal(at, name), LeftBracket: at, RightBracket: at}
	}
	if d.from != nil {
		// With void, it is never taken for the script's last value.
		l.imports = append(l.imports, statement(&ast.UnaryExpression{Operator: token.VOID, Idx: at, Operand: imported(wholeModule)}))
	}
	switch d.kind {
	case importNames:
		for _, n := range d.names {
			// It is a let, which is set later if the module is still loading, as in a circle of imports.
			local := identifier(at, n.as)
			bind := linkCall("setName", at, literal(at, *d.from), arrow(at, assign(local, imported(n.name))))
			l.first = append(l.first, declare(token.LET, local, nil))
			l.imports = append(l.imports, statement(bind))
		}
	case exportNames:
		for _, n := range d.names {
			if d.from != nil {
				export(n.as, imported(n.name))
			} else {
				export(n.as, identifier(at, n.name))
			}
		}
	case exportAll:
		l.imports = append(l.imports, statement(linkCall("exportAll", at, literal(at, *d.from))))
	case exportNext:
		for _, name := range declaredBy(next) {
			export(name.Name.String(), name)
		}
	case exportDefault, exportUnnamed:
		for _, name := range declaredBy(next) {
			if d.kind == exportUnnamed {
				name.Name = "default" // which is then the name of a function, as in Node
			}
			export("default", name)
		}
	case importExpression:
	}
}

func linkCall(method string, at file.Idx, args ...ast.Expression) ast.Expression {
	node := call(linkHelper, at, args...)
	node.Callee = linkMember(method, at)
	return node
}

func linkMember(name string, at file.Idx) ast.Expression {
	return &ast.DotExpression{Left: identifier(at, linkHelper), Identifier: *identifier(at, name)}
}
