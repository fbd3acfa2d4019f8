package language

import (
	"github.com/dop251/goja/ast"
	"github.com/evanw/esbuild/pkg/api"
)

// ConvertModule turns an ES module into a function with the parameters of a CommonJS one, and then its __link.
// Pass the parsed result to ShareNamespaces.
func ConvertModule(name, code string) api.TransformResult {
	return api.Transform(code, api.TransformOptions{
		Format: api.FormatCommonJS, Sourcefile: name, Supported: UnsupportedSyntax(), Charset: api.CharsetUTF8,
		// In the block, a module may declare its own __dirname.
		Banner: "(function (exports, require, module, __filename, __dirname, __link) { require = __link.import; {", Footer: "}})",
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, LegalComments: api.LegalCommentsNone,
		Define: map[string]string{"import.meta": linkHelper + ".meta"},
	})
}

// ShareNamespaces replaces the two helpers by which esbuild copies a module's exports, for the module itself and for each
// importer. A copy is slow, and in a circle of imports it lacks the names that come later.
func ShareNamespaces(tree *ast.Program) {
	for _, s := range expressionOf(tree.Body[0]).(*ast.FunctionLiteral).Body.List[1].(*ast.BlockStatement).List {
		declaration, ok := s.(*ast.VariableStatement)
		if !ok {
			continue
		}
		switch helper := declaration.List[0]; {
		case tree.File.Position(int(helper.Idx0())-tree.File.Base()).Filename != tree.File.Name():
			return // esbuild's own code comes first, and is not in the source map
		case isName(helper.Target, "__toESM"):
			helper.Initializer = linkMember("same", declaration.Var)
		case isName(helper.Target, "__toCommonJS"):
			helper.Initializer = linkMember("asModule", declaration.Var)
		}
	}
}
