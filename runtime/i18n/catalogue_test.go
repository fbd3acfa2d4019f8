package i18n

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

func TestEveryTextHasItsChinese(t *testing.T) {
	t.Parallel()
	files, _ := fs.Glob(catalogue, "zh/*.toml")
	for _, file := range files {
		if _, err := toml.DecodeFS(catalogue, file, new(map[string]string)); err != nil {
			t.Fatal(file, err)
		}
	}
	used := usedTexts(t)
	for text, place := range used {
		if translated := chinese()[text]; translated == "" {
			t.Errorf("%s: zh/ lacks %q", place, text)
		} else if !maps.Equal(verbsOf(text), verbsOf(translated)) {
			t.Errorf("%q and %q take different arguments", text, translated)
		}
	}
	for text := range chinese() {
		if used[text] == "" {
			t.Errorf("zh/ has %q, which nothing uses", text)
		}
	}
}

// usedTexts finds the first argument of each T, i18n.Text, i18n.Format and i18n.Errorf in the product, and where it is.
func usedTexts(t *testing.T) map[string]string {
	used, positions := map[string]string{}, token.NewFileSet()
	visit := func(node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 {
			return
		}
		if name, ok := call.Fun.(*ast.SelectorExpr); ok && (name.Sel.Name == "T" || fmt.Sprint(name.X) == "i18n" && (slices.Contains([]string{"Text", "Format", "Errorf"}, name.Sel.Name))) {
			if text := literal(call.Args[0]); text != "" {
				used[text] = positions.Position(call.Pos()).String()
			} else {
				t.Errorf("%s: the text must be a literal", positions.Position(call.Pos()))
			}
		}
	}
	for _, folder := range []string{"builtins", "cmd", "runtime", "scripts", "terminals", "wasm"} {
		err := filepath.WalkDir(filepath.Join("..", "..", folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := os.ReadFile(path)
			if err != nil || !strings.Contains(string(source), "i18n.") && !strings.Contains(string(source), ".T(") {
				return err
			}
			file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
			for node := range ast.Preorder(file) {
				visit(node)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return used
}

func literal(expression ast.Expr) (text string) {
	switch e := expression.(type) {
	case *ast.BasicLit:
		text, _ = strconv.Unquote(e.Value)
	case *ast.BinaryExpr:
		if left, right := literal(e.X), literal(e.Y); left != "" && right != "" {
			text = left + right
		}
	}
	return text
}

var verb = regexp.MustCompile(`%[-+# 0-9.]*(?:\[(\d+)\])?([a-z%])`)

// verbsOf gives the verb for each argument, by its number.
func verbsOf(format string) map[int]string {
	verbs, number := map[int]string{}, 1
	for _, match := range verb.FindAllStringSubmatch(format, -1) {
		if match[1] != "" {
			number, _ = strconv.Atoi(match[1])
		}
		if match[2] != "%" {
			verbs[number] = match[2]
			number++
		}
	}
	return verbs
}

func TestAnErrorIsTranslatedInsideOthers(t *testing.T) {
	t.Parallel()
	known := Errorf("the text is over the limit of 4 MiB")
	err := errors.Join(fmt.Errorf("a.txt: %w", known), Errorf("%w, %d%%", known, 5), fs.ErrClosed)
	if got := Chinese.Explain(err); got != "a.txt: 文本超过了 4 MiB 的上限\n文本超过了 4 MiB 的上限, 5%\nfile already closed" {
		t.Errorf("in Chinese it is %q", got)
	}
	if got := English.Explain(err); got != err.Error() || !errors.Is(Errorf("so %w", known), known) {
		t.Errorf("in English it is %q, or it has lost its cause", got)
	}
}
