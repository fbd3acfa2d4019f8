package language

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
)

// esbuild lowers an async generator to a plain function that returns a plain object. The code here makes both look
// as they should, since packages find the built-in prototypes through them.

// isLoweredGenerator reports whether this is the call by which esbuild runs the body of an async generator.
func isLoweredGenerator(expression ast.Expression) bool {
	call, ok := expression.(*ast.CallExpression)
	return ok && isName(call.Callee, "__asyncGenerator")
}

func isGeneratorFunction(function *ast.FunctionLiteral) bool {
	return strings.HasPrefix(function.Source, generatorOpening)
}

const generatorOpening = "async function* "

// markAsyncGenerator makes the text of a lowered async generator begin as it was written, for inspect to see.
func markAsyncGenerator(function *ast.FunctionLiteral) {
	for _, statement := range function.Body.List {
		if result, ok := statement.(*ast.ReturnStatement); ok && isLoweredGenerator(result.Argument) {
			function.Source = generatorOpening + strings.TrimPrefix(function.Source, "function ")
		}
	}
}

// adoptGenerator gives the function that an expression makes its prototypes. name is the one that it would have got.
func adoptGenerator(expression *ast.Expression, name string) {
	if function, ok := (*expression).(*ast.FunctionLiteral); ok && isGeneratorFunction(function) {
		*expression = call(generatorFunctionHelper, function.Function, function, literal(function.Function, name))
	}
}

// adoptDeclaredGenerators is adoptGenerator for the declarations of a block. Methods keep a plain function's prototype.
func adoptDeclaredGenerators(block *ast.BlockStatement) {
	for _, s := range slices.Clone(block.List) {
		if declared, ok := s.(*ast.FunctionDeclaration); ok && isGeneratorFunction(declared.Function) {
			prepend(block, statement(call(generatorFunctionHelper, block.LeftBrace, declared.Function.Name)))
		}
	}
}
