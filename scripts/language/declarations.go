package language

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// The grammar of import and export, which goja's parser lacks. It covers no expression: what follows "export" or
// "export default" is left to goja.

type declarationKind int

const (
	importExpression declarationKind = iota // import(…) or import.meta
	importNames                             // import a, * as b, {c as d} from 'x'
	exportNames                             // export {a as b}; export {a as b} from 'x'; export * as b from 'x'
	exportAll                               // export * from 'x'
	exportNext                              // export, before a declaration
	exportDefault                           // export default, before a named function or class
	exportUnnamed                           // export default, before anything else
)

// wholeModule stands for the * of "* as name". No name in a text can be invalid UTF-8.
const wholeModule = "\xff"

// defaultName is given to a default export that has no name, until it has been parsed.
const defaultName = "__dflt"

type declaration struct {
	kind    declarationKind
	names   []renaming
	from    *string
	size    int    // of the text that it covers
	standIn string // what goja parses in the place of that text; never longer
}

type renaming struct{ name, as string }

// placeholder is a statement by which a declaration is found again in the tree.
const placeholder = "0;"

// readDeclaration reads the import or export with which the text begins. seen is how far it had to look.
func readDeclaration(text string) (d declaration, seen int, ok bool) {
	r := tokenReader{text: text}
	d.standIn = placeholder
	switch r.next() {
	case "import":
		ok = r.readImport(&d)
	case "export":
		ok = r.readExport(&d)
	}
	d.size = r.at
	r.next()
	return d, r.at, ok
}

func (r *tokenReader) readImport(d *declaration) bool {
	if ahead := *r; ahead.take("(") || ahead.take(".") && ahead.take("meta") {
		d.kind, d.standIn = importExpression, linkHelper
		return true
	}
	d.kind = importNames
	if isString(r.peek()) {
		return r.readSpecifier(d)
	}
	more := true
	if isWord(r.peek()) {
		d.names = append(d.names, renaming{"default", r.next()})
		more = r.take(",")
	}
	return (!more || r.readNames(d)) && r.take("from") && r.readSpecifier(d)
}

func (r *tokenReader) readExport(d *declaration) bool {
	switch ahead := *r; ahead.next() {
	case "var", "let", "const", "function", "async", "class":
		d.kind = exportNext
		return true
	case "default":
		r.next()
		r.readDefault(d)
		return true
	case "*":
		if ahead.take("from") {
			d.kind, *r = exportAll, ahead
			return r.readSpecifier(d)
		}
		d.kind = exportNames
		return r.readNames(d) && r.take("from") && r.readSpecifier(d)
	}
	d.kind = exportNames
	return r.readNames(d) && (!r.take("from") || r.readSpecifier(d))
}

// readDefault makes what follows "export default" a declaration, if it is not one.
func (r *tokenReader) readDefault(d *declaration) {
	ahead := *r
	var head string
	if ahead.take("async") {
		head = "async "
	}
	switch {
	case ahead.take("function"):
		if head += "function "; ahead.take("*") {
			head += "*"
		}
	case head == "" && ahead.take("class"):
		head = "class "
	default:
		d.kind, d.standIn = exportUnnamed, placeholder+"let "+defaultName+"="
		return
	}
	if name := ahead.peek(); isWord(name) && name != "extends" {
		d.kind = exportDefault
		return
	}
	d.kind, d.standIn, *r = exportUnnamed, placeholder+head+defaultName, ahead
}

// readNames reads "* as a" or "{a, b as c}".
func (r *tokenReader) readNames(d *declaration) bool {
	if r.take("*") {
		if !r.take("as") {
			return false
		}
		as, ok := r.readName()
		d.names = append(d.names, renaming{wholeModule, as})
		return ok
	}
	if !r.take("{") {
		return false
	}
	for !r.take("}") {
		name, ok := r.readName()
		as := name
		if ok && r.take("as") {
			as, ok = r.readName()
		}
		if !ok || !r.take(",") && r.peek() != "}" {
			return false
		}
		d.names = append(d.names, renaming{name, as})
	}
	return true
}

// readName reads a word or a string.
func (r *tokenReader) readName() (string, bool) {
	token := r.next()
	if !isString(token) {
		return token, isWord(token)
	}
	tree, err := parser.ParseFile(nil, "", token, 0, parser.WithDisableSourceMaps)
	if err != nil {
		return "", false
	}
	return expressionOf(tree.Body[0]).(*ast.StringLiteral).Value.String(), true
}

// readSpecifier reads the module's name, and skips attributes such as: with { type: 'json' }.
func (r *tokenReader) readSpecifier(d *declaration) bool {
	if !isString(r.peek()) {
		return false
	}
	from, ok := r.readName()
	d.from = &from
	if ahead := *r; (ahead.take("with") || ahead.take("assert")) && ahead.take("{") {
		for !slices.Contains([]string{"}", ""}, ahead.peek()) {
			ahead.next()
		}
		*r, ok = ahead, ok && ahead.peek() == "}"
		r.next()
	}
	return ok
}

// tokenReader reads words, strings and single characters, which is all that the grammar above has.
type tokenReader struct {
	text string
	at   int
}

const lineEnds = "\n\r\u2028\u2029"

// next returns the next token, or nothing at the end.
func (r *tokenReader) next() string {
	rest := skipBlanks(r.text[r.at:])
	_, size := utf8.DecodeRuneInString(rest)
	if isWord(rest) {
		size = len(rest) - len(strings.TrimLeftFunc(rest, inWord))
	} else if isString(rest) {
		for ; size < len(rest) && rest[size] != rest[0]; size++ {
			if rest[size] == '\\' {
				size++
			}
		}
		size = min(size+1, len(rest))
	}
	r.at = len(r.text) - len(rest) + size
	return rest[:size]
}

func (r *tokenReader) peek() string {
	ahead := *r
	return ahead.next()
}

func (r *tokenReader) take(token string) bool {
	found := r.peek() == token
	if found {
		r.next()
	}
	return found
}

// skipBlanks drops the spaces and comments with which the text begins.
func skipBlanks(text string) string {
	for {
		text = strings.TrimLeftFunc(text, isSpace)
		if strings.HasPrefix(text, "//") {
			text = strings.TrimLeftFunc(text, func(char rune) bool { return !strings.ContainsRune(lineEnds, char) })
		} else if comment, ok := strings.CutPrefix(text, "/*"); ok {
			_, text, _ = strings.Cut(comment, "*/")
		} else {
			return text
		}
	}
}

func inWord(char rune) bool {
	return char == '$' || unicode.In(char, unicode.L, unicode.Nl, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc)
}

func isWord(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	return inWord(first) && !unicode.IsDigit(first)
}

func isString(token string) bool { return token != "" && (token[0] == '"' || token[0] == '\'') }
