package engine

import (
	"errors"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"

	"mcp-agent/scripts/language"
)

// Program is compiled code. Any number of VMs may run it, at the same time too.
type Program struct {
	code   *goja.Program // evaluates to the function that is the program's body
	sites  *language.Sites
	module bool
	top    *topLevel // of a bundle
}

// Source is JavaScript that goja can parse, as Bundle makes it. It can travel to a worker as JSON.
type Source struct {
	Code string `json:"code"`
	Map  string `json:"map,omitempty"`
}

// Compile prepares a bundle. Like CompileScript, it belongs in a worker, under a deadline:
// hostile code can exhaust the stack, and goja works out constants such as 7n ** 1000000000n while it compiles.
func Compile(source Source) (*Program, error) {
	tree, err := parseMapped(source)
	if err != nil {
		return nil, err
	}
	top := readTopLevel(tree)
	program, err := compileTree(tree, false)
	if err == nil {
		program.top = top
	}
	return program, err
}

// CompileScript takes what a model writes for Node: CommonJS, an ES module or TypeScript, with await and return
// allowed at the top level. The program's value is what it returns, or else its last expression.
func CompileScript(name, code string) (*Program, error) {
	return compileBody(name, "(async function () {", code, language.ReturnLastValue)
}

// compileFile prepares a file that a script requires or imports.
func compileFile(name, code string) (*Program, error) {
	return compileBody(name, "(function (exports, require, module, __filename, __dirname, __link) {", code, func(*ast.BlockStatement) {})
}

// compileBody compiles code as the body of the function that the opening begins, after adjust has changed that body.
// Only what goja cannot take goes through esbuild first. Lines keep their numbers.
func compileBody(name, opening, code string, adjust func(*ast.BlockStatement)) (*Program, error) {
	// JavaScript reads every kind of line end as a line feed, in templates too.
	code = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(code, "\ufeff"), "\r\n", "\n"), "\r", "\n")
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	compile := func(function language.Function) (*Program, error) {
		adjust(function.Body)
		return compileTree(function.Tree, function.Module)
	}
	loader := api.LoaderTS
	if function, err := language.ParseFunction(name, opening, opening+code+"\n})"); err == nil {
		if program, err := compile(function); !errors.Is(err, language.ErrNeedsLowering) {
			return program, err
		}
		loader = api.LoaderJS
	}
	lowered := language.Lower(name, opening, code, loader)
	if len(lowered.Errors) > 0 {
		return nil, buildError(lowered.Errors[0])
	}
	function, err := language.ParseFunction(bundleName, opening, string(lowered.Code))
	if err != nil {
		return nil, unsupported(err, lowered.Map)
	}
	setSourceMap(function.Tree.File, lowered.Map)
	return compile(function)
}

// parseMapped parses a bundle.
func parseMapped(source Source) (*ast.Program, error) {
	tree, err := language.Parse(bundleName, source.Code)
	if err != nil {
		return nil, unsupported(err, []byte(source.Map))
	}
	setSourceMap(tree.File, []byte(source.Map))
	return tree, nil
}

// setSourceMap gives what esbuild wrote the user's file names and lines.
func setSourceMap(parsed *file.File, text []byte) {
	if places, err := sourcemap.Parse("", text); err == nil {
		parsed.SetSourceMap(places)
	}
}

// unsupported is the error for code that esbuild takes and goja does not.
func unsupported(err error, sourceMap []byte) *Error {
	const prefix = "SyntaxError: this engine cannot run the code: "
	failures, _ := errors.AsType[parser.ErrorList](err)
	if len(failures) == 0 {
		return &Error{Message: prefix + err.Error()}
	}
	first := failures[0]
	setSourceMap(first.File, sourceMap)
	return &Error{Message: prefix + first.Message, Frames: framesAt(first.File, first.Offset)}
}

func framesAt(parsed *file.File, offset int) []Frame {
	place := parsed.Position(offset)
	return []Frame{{File: plainFileName(place.Filename), Line: place.Line}}
}

// compileTree changes the tree.
func compileTree(tree *ast.Program, module bool) (*Program, error) {
	sites, err := language.Rewrite(tree, module)
	if errors.Is(err, language.ErrNeedsLowering) {
		return nil, err
	}
	var compiled *goja.Program
	if err == nil {
		compiled, err = goja.CompileAST(tree, module)
	}
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && syntax.File != nil {
		return nil, &Error{Message: "SyntaxError: " + syntax.Message, Frames: framesAt(syntax.File, syntax.Offset)}
	}
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	return &Program{code: compiled, sites: sites, module: module}, nil
}

func buildError(message api.Message) *Error {
	e := &Error{Message: "SyntaxError: " + message.Text}
	if place := message.Location; place != nil {
		e.Frames = []Frame{{File: place.File, Line: place.Line}}
	}
	return e
}
