package language

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// RewriteModule turns import and export into what a function's body may hold, on the same lines.
// A bundler would refuse the code that models write, which mixes them with return, require and await at the top level.
// The result calls __import(specifier, importedNames) for a namespace, and reads __importMeta.
// module reports whether the code had an import or export statement.
func RewriteModule(code string) (rewritten string, module bool) {
	var out, exports strings.Builder
	done := 0
	for at, depth := range keywords(code, "import", "export") {
		if at < done {
			continue
		}
		rest := code[at:]
		size, text := rewriteImportExpression(rest)
		if size == 0 && depth == 0 {
			if size, text = rewriteImport(rest); size == 0 {
				size, text = rewriteExport(rest, &exports)
			}
			module = module || size > 0
		}
		out.WriteString(code[done:at] + text + strings.Repeat("\n", strings.Count(rest[:size], "\n")))
		done = at + size
	}
	return exports.String() + out.String() + code[done:], module
}

const (
	namePattern      = `[\p{L}_$][\p{L}\d_$]*`
	specifierPattern = `('[^'\n]*'|"[^"\n]*")(?:\s*(?:with|assert)\s*\{[^}]*\})?;?`
)

func pattern(expression string) func() *regexp.Regexp {
	// Unicode classes are slow to compile, and any non-ASCII character here is part of a name, but for the no-break
	// space, which code copied from a web page has.
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.NewReplacer(`\p{L}`, `A-Za-z\x{a1}-\x{10ffff}`, `\s`, `[\s\x{a0}]`).Replace(expression))
	})
}

var (
	importExpression = pattern(`^import\s*(\(|\.\s*meta)`)
	importStatement  = pattern(`^import\s*(type\b\s*)?(?:(` + namePattern + `)?\s*,?\s*(?:\*\s*as\s+(` + namePattern + `)|\{([^}]*)\})?\s*from\s*)?` + specifierPattern)
	importEquals     = pattern(`^import(\s+` + namePattern + `\s*=)`)
	exportList       = pattern(`^export\s*(type\b\s*)?(?:\{([^}]*)\}|(\*))(?:\s*from\s*` + specifierPattern + `)?`)
	exportKeyword    = pattern(`^(export\s+(default\b\s*)?)(?:(?:async\s+)?(?:function\b(?:\s|\*)*|(?:abstract\s+)?class\s+|const\s+enum\s+|const\s+|let\s+|var\s+|enum\s+)(` + namePattern + `))?`)
	comments         = pattern(`//.*|(?s:/\*.*?\*/)`)
)

func rewriteImportExpression(code string) (size int, text string) {
	m := importExpression().FindStringSubmatch(code)
	switch {
	case m == nil:
		return 0, ""
	case m[1] == "(":
		return len(m[0]), "__importLater("
	}
	return len(m[0]), "__importMeta"
}

func rewriteImport(code string) (size int, text string) {
	m := importStatement().FindStringSubmatch(code)
	if m == nil {
		if m = importEquals().FindStringSubmatch(code); m != nil {
			return len(m[0]), "const" + strings.ReplaceAll(m[1], "\n", " ")
		}
		return 0, ""
	}
	onlyTypes, defaultName, namespace, list, specifier := m[1] != "", m[2], m[3], m[4], m[5]
	if onlyTypes {
		return len(m[0]), ""
	}
	var fields []string
	if defaultName != "" {
		fields = append(fields, "default: "+defaultName)
	}
	for name, alias := range bindings(list) {
		fields = append(fields, name+": "+alias)
	}
	text = fmt.Sprintf("const {%s} = __import(%s);", strings.Join(fields, ", "), specifier)
	if namespace != "" {
		text += fmt.Sprintf("const %s = __import(%s);", namespace, specifier)
	}
	return len(m[0]), text
}

// rewriteExport adds getters to the prologue, which lets it name what is declared later.
func rewriteExport(code string, prologue *strings.Builder) (size int, text string) {
	export := func(name, value string) {
		fmt.Fprintf(prologue, "__export(exports, %q, () => %s);", name, value)
	}
	if m := exportList().FindStringSubmatch(code); m != nil {
		onlyTypes, list, all, specifier := m[1] != "", m[2], m[3] != "", m[4]
		if all {
			return len(m[0]), "Object.assign(exports, require(" + specifier + "));"
		}
		for name, alias := range bindings(list) {
			if specifier != "" {
				name = "__import(" + specifier + ")." + name
			}
			if !onlyTypes {
				export(alias, name)
			}
		}
		return len(m[0]), ""
	}
	m := exportKeyword().FindStringSubmatch(code)
	if m == nil {
		return 0, ""
	}
	switch isDefault, name := m[2] != "", m[3]; {
	case isDefault && (name == "" || name == "extends"):
		export("default", "__default")
		text = "var __default = "
	case isDefault:
		export("default", name)
	case name != "":
		export(name, name)
	}
	return len(m[1]), text
}

// bindings yields the name and alias of each value in "a, b as c, type D".
func bindings(list string) func(yield func(name, alias string) bool) {
	return func(yield func(name, alias string) bool) {
		if strings.Contains(list, "/") {
			list = comments().ReplaceAllString(list, " ")
		}
		for item := range strings.SplitSeq(list, ",") {
			words := strings.Fields(item)
			if (len(words) == 1 || len(words) == 3) && !yield(words[0], words[len(words)-1]) {
				return
			}
		}
	}
}

var exportOfMany = pattern(`^export\s*(\*\s*as|const|let|var)\b`)

// NeedsExportList reports whether code has an export in which RewriteModule might not find every name.
func NeedsExportList(code string) bool {
	for at, depth := range keywords(code, "export") {
		if depth == 0 && exportOfMany().MatchString(code[at:]) {
			return true
		}
	}
	return false
}

var asyncGenerator = pattern(`async\s*(function\s*)?\*`)

// NeedsLowering reports whether code may hold something that goja parses but cannot compile.
func NeedsLowering(code string) bool {
	return strings.Contains(code, "async") && strings.Contains(code, "yield") && asyncGenerator().MatchString(code)
}
