package render

import (
	"regexp"
	"strings"
	"sync"
)

// The highlighter knows only what most languages share: strings, numbers, line comments and the commonest keywords.
const keywords = " and as async await break case catch class const continue def default defer do done elif else enum except export " +
	"extends false False fi finally fn for from func function go if impl import in interface let match mut new nil None not null " +
	"or package private pub public raise range return static struct switch then throw true True try type use var void while with yield "

var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\d[\w.]*|[\pL_][\pL\w]*`)
})

// commentMark returns what starts a comment, or "" for a language that is not highlighted.
func commentMark(language string) string {
	switch language {
	case "go", "js", "javascript", "jsx", "ts", "typescript", "tsx", "json", "jsonc", "c", "cpp", "c++", "cs", "csharp", "java", "kotlin", "rust", "rs", "swift", "php":
		return "//"
	case "sh", "bash", "zsh", "shell", "python", "py", "ruby", "toml", "yaml", "yml", "dockerfile", "powershell":
		return "#"
	case "sql", "lua":
		return "--"
	}
	return ""
}

// Code colours one line of a program or of a diff.
func Code(source, language string) (line Line) {
	if language == "diff" || language == "patch" {
		return diffStyle(source).Of(source)
	}
	mark := commentMark(language)
	if mark == "" || len(source) > parsedBytes {
		return Plain.Of(source)
	}
	done := 0
	for _, found := range append(token().FindAllStringIndex(source, -1), []int{len(source), len(source)}) {
		between, word := source[done:found[0]], source[found[0]:found[1]]
		if at := strings.Index(between, mark); at >= 0 && (done+at == 0 || strings.ContainsAny(source[done+at-1:done+at], " \t;")) {
			return Join(line, Plain.Of(between[:at]), Dim.Of(source[done+at:]))
		}
		line, done = append(line, Join(Plain.Of(between), wordStyle(word).Of(word))...), found[1]
	}
	return line
}

func wordStyle(word string) Style {
	switch {
	case strings.IndexAny(word, `"'`) == 0:
		return Green
	case strings.IndexAny(word, "0123456789") == 0:
		return Yellow
	case strings.Contains(keywords, " "+word+" "):
		return Magenta
	}
	return Plain
}

func diffStyle(line string) Style {
	switch {
	case strings.HasPrefix(line, "@@"):
		return Cyan
	case strings.HasPrefix(line, "+"):
		return Green
	case strings.HasPrefix(line, "-"):
		return Red
	}
	return Plain
}
