package language

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/evanw/esbuild/pkg/api"
)

// UnsupportedSyntax tells esbuild what to rewrite for goja.
func UnsupportedSyntax() map[string]bool {
	return map[string]bool{
		"async-generator": false, "using": false, "decorators": false, "dynamic-import": false, "import-meta": false, "hashbang": false,
	}
}

// Lower takes out types and the syntax that goja lacks, but for import and export. The result is a function for
// ParseFunction, which begins with the opening, and its source map.
func Lower(name, opening, code string, loader api.Loader) api.TransformResult {
	syntax := UnsupportedSyntax()
	syntax["dynamic-import"], syntax["import-meta"] = true, true
	options := api.TransformOptions{
		Loader: loader, Sourcefile: name, Supported: syntax, Charset: api.CharsetUTF8, Banner: opening, Footer: "})",
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, LegalComments: api.LegalCommentsNone,
		TsconfigRaw: `{"compilerOptions": {"verbatimModuleSyntax": true}}`, // an import that is not used still runs
	}
	result := api.Transform(code, options)
	// esbuild refuses a return at the top level beside import, export or await, and says where each is.
	var returns []int
	others := slices.DeleteFunc(slices.Clone(result.Errors), func(failure api.Message) bool {
		at, isReturn := returnAt(code, failure.Location)
		if isReturn {
			returns = append(returns, at)
		}
		return isReturn
	})
	if len(others) > 0 || len(returns) == 0 {
		result.Errors = others
		return result
	}
	if again := api.Transform(returnsAsThrows(code, returns), options); len(again.Errors) == 0 {
		return again
	}
	return result
}

// returnAt gives the offset of an error that is about the keyword return.
func returnAt(code string, place *api.Location) (offset int, ok bool) {
	if place == nil || place.Length != len("return") {
		return 0, false
	}
	line := 1
	for at, char := range code {
		if line == place.Line {
			offset = min(at+place.Column, len(code))
			return offset, strings.HasPrefix(code[offset:], "return")
		}
		if strings.ContainsRune(lineEnds, char) {
			line++
		}
	}
	return 0, false
}

// returnMark, thrown before a value, stands for a return on the way through esbuild.
const returnMark = "__return"

func returnsAsThrows(code string, returns []int) string {
	slices.Sort(returns)
	for _, at := range slices.Backward(returns) {
		rest := code[at+len("return"):]
		next := skipBlanks(rest)
		standIn := "throw " + returnMark + ","
		if next == "" || next[0] == ';' || next[0] == '}' {
			standIn += "void 0"
		} else if strings.ContainsAny(rest[:len(rest)-len(next)], lineEnds) {
			standIn += "void 0;"
		}
		code = code[:at] + standIn + rest
	}
	return code
}

// restoredReturn undoes returnsAsThrows. It returns nil for a real throw.
func restoredReturn(node *ast.ThrowStatement) ast.Node {
	thrown, ok := node.Argument.(*ast.SequenceExpression)
	if !ok || !isName(thrown.Sequence[0], returnMark) {
		return nil
	}
	return &ast.ReturnStatement{Return: node.Throw, Argument: &ast.SequenceExpression{Sequence: thrown.Sequence[1:]}}
}
