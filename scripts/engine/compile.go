package engine

import (
	"errors"
	"fmt"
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
	code    *goja.Program // evaluates to the function that is the program's body
	file    *file.File
	patches patchSet
	module  bool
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
	return compileTree(tree, source.Code, false)
}

// CompileScript takes what a model writes for Node: CommonJS, an ES module or TypeScript, with await and return
// allowed at the top level. The program's value is what it returns, or else its last expression.
func CompileScript(name, code string) (*Program, error) {
	tree, module, err := parseBody(name, "(async function () {", code)
	if err != nil {
		return nil, err
	}
	if last, ok := tree.Body[len(tree.Body)-1].(*ast.ExpressionStatement); ok {
		if function, ok := last.Expression.(*ast.FunctionLiteral); ok {
			language.ReturnLastValue(function.Body)
		}
	}
	return compileTree(tree, code, module)
}

// compileFile prepares a file that a script requires.
func compileFile(name, code string) (*Program, error) {
	const opening = "(function (exports, require, module, __filename, __dirname, __import) {"
	if !language.NeedsExportList(code) {
		tree, module, err := parseBody(name, opening, code)
		if err != nil {
			return nil, err
		}
		return compileTree(tree, code, module)
	}
	listed := lower(name, code, api.FormatESModule) // which names all the exports in one list at the end
	if len(listed.Errors) > 0 {
		return nil, buildError(listed.Errors[0])
	}
	body, _ := language.RewriteModule(string(listed.Code))
	tree, err := parseMapped(Source{opening + body + "\n})", string(listed.Map)})
	if err != nil {
		return nil, err
	}
	return compileTree(tree, code, true)
}

// parseBody parses code as the body of a function, by the cheapest means that works. Lines keep their numbers.
func parseBody(name, opening, code string) (tree *ast.Program, module bool, err error) {
	// JavaScript reads every kind of line end as a line feed, in templates too.
	code = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(code, "\ufeff"), "\r\n", "\n"), "\r", "\n")
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	if strings.Contains(code, "import") || strings.Contains(code, "export") {
		code, module = language.RewriteModule(code)
	}
	wrapped := opening + code + "\n})"
	if tree, err = parse(name, wrapped); err == nil && !language.NeedsLowering(code) {
		return tree, module, nil
	}
	lowered := lower(name, wrapped, api.FormatDefault)
	if len(lowered.Errors) > 0 {
		failure := buildError(lowered.Errors[0])
		if lines := strings.Count(code, "\n") + 1; len(failure.Frames) > 0 && failure.Frames[0].Line > lines {
			failure.Message, failure.Frames[0].Line = "SyntaxError: Unexpected end of input: the brackets do not match", lines
		}
		return nil, false, failure
	}
	tree, err = parseMapped(Source{string(lowered.Code), string(lowered.Map)})
	return tree, module, err
}

func lower(name, code string, format api.Format) api.TransformResult {
	syntax := unsupportedSyntax()
	syntax["dynamic-import"], syntax["import-meta"] = true, true // RewriteModule sees to them
	return api.Transform(code, api.TransformOptions{
		Loader: api.LoaderTS, Format: format, Sourcefile: name, Supported: syntax, Charset: api.CharsetUTF8,
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
	})
}

// unsupportedSyntax tells esbuild what to rewrite for goja.
func unsupportedSyntax() map[string]bool {
	return map[string]bool{
		"async-generator": false, "using": false, "decorators": false, "dynamic-import": false, "import-meta": false, "hashbang": false,
	}
}

func parse(name, code string) (*ast.Program, error) {
	// The parser would otherwise read the file that a sourceMappingURL comment names.
	return parser.ParseFile(nil, name, code, 0, parser.WithDisableSourceMaps)
}

// parseMapped parses what esbuild wrote. Only the source map has the user's file names.
func parseMapped(source Source) (*ast.Program, error) {
	tree, err := parse(bundleName, source.Code)
	if err != nil {
		return nil, &Error{Message: fmt.Sprint("SyntaxError: this engine cannot run the code: ", err)}
	}
	if places, err := sourcemap.Parse("", []byte(source.Map)); err == nil {
		tree.File.SetSourceMap(places)
	}
	return tree, nil
}

func compileTree(tree *ast.Program, code string, module bool) (*Program, error) {
	language.Rewrite(tree)
	compiled, err := goja.CompileAST(tree, module)
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && syntax.File != nil {
		place := syntax.File.Position(syntax.Offset)
		frame := Frame{File: plainFileName(place.Filename), Line: place.Line}
		return nil, &Error{Message: "SyntaxError: " + syntax.Message, Frames: []Frame{frame}}
	}
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	return &Program{code: compiled, file: tree.File, patches: patchesFor(code), module: module}, nil
}

func buildError(message api.Message) *Error {
	e := &Error{Message: "SyntaxError: " + message.Text}
	if place := message.Location; place != nil {
		e.Frames = []Frame{{File: place.File, Line: place.Line}}
	}
	return e
}
