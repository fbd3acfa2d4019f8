package language

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
)

// refuse records the first syntax error of those that goja lets through.
func (r *rewriter) refuse(at file.Idx, problem string) {
	if r.invalid == nil && problem != "" {
		source := r.sites.file
		r.invalid = &goja.CompilerSyntaxError{CompilerError: goja.CompilerError{Message: problem, File: source, Offset: int(at) - source.Base()}}
	}
}

// checkSyntax looks at a node that has not been rewritten yet.
func (r *rewriter) checkSyntax(node any) {
	switch node := node.(type) {
	case *ast.CallExpression:
		count := len(node.ArgumentList)
		if isName(node.Callee, linkHelper) && (count < 1 || count > 2 || slices.ContainsFunc(node.ArgumentList, isSpread)) {
			r.refuse(node.Idx0(), "import() takes a specifier, and perhaps options")
		}
	case *ast.NewExpression:
		if isName(node.Callee, linkHelper) {
			r.refuse(node.New, "Cannot use new with import")
		}
	case *ast.AssignExpression:
		if call, ok := node.Left.(*ast.CallExpression); ok && isName(call.Callee, linkHelper) {
			r.refuse(node.Idx0(), "Invalid left-hand side in assignment")
		}
	case *ast.RegExpLiteral:
		r.refuse(node.Idx, patternError(node.Pattern, node.Flags))
		if strings.Contains(node.Flags, "v") {
			_, problem := WithoutClassSets(node.Pattern)
			r.refuse(node.Idx, problem)
		}
	case *ast.ExpressionStatement:
		if pattern, ok := node.Expression.(*ast.RegExpLiteral); ok { // goja checks a pattern only if its value is used
			node.Expression = &ast.ArrayLiteral{LeftBracket: pattern.Idx, Value: []ast.Expression{pattern}, RightBracket: pattern.Idx}
		}
	}
}

// patternError finds the syntax of other dialects, such as (?i) and \pL, which regexp2 would take. It is empty if there is none.
func patternError(pattern, flags string) string {
	problem := patternProblemIn(pattern, strings.ContainsAny(flags, "uv"))
	if problem == "" {
		return ""
	}
	return fmt.Sprintf("Invalid regular expression: /%s/%s: %s", pattern, flags, problem)
}

func patternProblemIn(pattern string, strict bool) string {
	var groups []bool // for each that is open, whether it is an assertion that cannot be repeated
	for i, inClass := 0, false; i < len(pattern); i++ {
		rest := pattern[i+1:]
		next := func(choices string) bool { return rest != "" && strings.IndexByte(choices, rest[0]) >= 0 }
		switch char := pattern[i]; {
		case char == '\\':
			if i++; strict && next("pP") {
				name, _, closed := strings.Cut(rest[1:], "}")
				if !closed || !strings.HasPrefix(name, "{") || strings.ContainsAny(name, " -^") || strings.HasPrefix(name, "{Other_") && !isCategory(name[1:]) {
					return "Invalid property name"
				}
			}
		case char == '[' || char == ']':
			inClass = char == '['
		case inClass:
		case char == '(':
			special := next("?")
			if rest = strings.TrimPrefix(rest, "?"); special && !next(":=!<") {
				return "Invalid group"
			}
			groups = append(groups, special && (strings.HasPrefix(rest, "<=") || strings.HasPrefix(rest, "<!") || strict && next("=!")))
		case char == ')' && len(groups) > 0:
			if groups[len(groups)-1] && next("*+?{") {
				return "Invalid quantifier"
			}
			groups = groups[:len(groups)-1]
		}
	}
	return ""
}

func isCategory(name string) bool { return unicode.CategoryAliases[name] != "" }
