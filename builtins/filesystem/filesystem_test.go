package filesystem

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/tooltest"
)

func TestMain(m *testing.M) {
	sandbox.Main(map[string]func() sandbox.Handler{documents.WorkerKind: documents.Worker})
	m.Run()
}

type args = tooltest.Args

// fixture is a root that is an agent folder too.
type fixture struct {
	*tooltest.Gate
	dir string
}

func newFixture(t *testing.T, mode string, files harness.Files) *fixture {
	f := &fixture{tooltest.New(t, mode), filepath.Join(t.TempDir(), "app")}
	harness.Check(t, os.Mkdir(f.dir, 0o755))
	tooltest.Save(t, f.dir, files)
	f.Serve(New([]string{f.path("../absent"), f.dir}, guard.Protected{
		Hidden:  []string{f.path("mcp-agent.toml"), f.path(".mcp-agent")},
		Guarded: func() []string { return []string{f.path("mcp-agent.toml"), f.path("plugins")} },
	}, tooltest.Documents(t)))
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) save(name, content string) { tooltest.Save(f.T, f.dir, harness.Files{name: content}) }

func (f *fixture) holds(name, want string) {
	f.Helper()
	if data, err := os.ReadFile(f.path(name)); err != nil || string(data) != want {
		f.Errorf("%s holds %q (%v), want %q", name, data, err, want)
	}
}

func TestRead(t *testing.T) {
	f := newFixture(t, tools.Default, harness.Files{
		"a": "1\n2\n3\n4", "bom": "\ufeff文档\n", "wide": "\xff\xfea\x00\n\x00b\x00", "old": "caf\xe9", "bin": "a\x00b", "empty": "",
		"pic": "\x89PNG\r\n\x1a\n\x00", "d/x": "", "mac": "a\rb\rc",
	})
	f.Gives("read_file", args{"path": "a"}, "1\n2\n3\n4")
	f.Gives("read_file", args{"path": f.path("a"), "offset": 2, "limit": 2}, "2\n3\n")
	f.Gives("read_file", args{"path": "a", "offset": -2}, "3\n4")
	f.Gives("read_file", args{"path": "a", "offset": -9}, "1\n2\n3\n4")
	f.Gives("read_file", args{"path": "bom"}, "文档\n")
	f.Gives("read_file", args{"path": "wide", "offset": -1}, "b")
	f.Gives("read_file", args{"path": "mac", "offset": 2}, "b\nc")
	f.Gives("search_files", args{"path": "mac", "text": "c"}, "mac:3: c")
	f.Gives("read_file", args{"path": "empty"}, "")
	f.Fails("read_file", args{"path": "old"}, "not UTF-8; give its encoding")
	f.Fails("read_file", args{"path": "a", "offset": 5}, "has 4 lines")
	f.Fails("read_file", args{"path": "bin"}, "binary")
	f.Fails("read_file", args{"path": "d"}, "list_directory")
	result, err := f.Hub.Call(t.Context(), "it.read_file", json.RawMessage(`{"path":"pic"}`))
	if err != nil || len(result.Images) != 1 || result.Images[0].MIME != "image/png" || len(result.Images[0].Data) != 9 {
		t.Errorf("image: %+v, %v", result, err)
	}
}

func TestPagesAddUpToTheFile(t *testing.T) {
	lines := strings.Repeat("a line of 文字\n", 9000)
	content := lines + "x" + strings.Repeat("长", 40000) + "\n" + lines + "end"
	f := newFixture(t, tools.Default, harness.Files{"big": content})
	note := regexp.MustCompile(`(?:\n\[Cut within|\[Cut after) .* offset=(\d+)(?: and column=(\d+))?\.\]$`)
	var whole strings.Builder
	for next := (args{"path": "big"}); next != nil; {
		page := f.Call("read_file", next)
		if len(page) > tools.ModelResultLimit {
			t.Fatalf("a page of %d bytes", len(page))
		}
		next = nil
		if match := note.FindStringSubmatch(page); match != nil {
			next = args{"path": "big", "offset": json.Number(match[1]), "column": json.Number(match[2])}
		}
		whole.WriteString(note.ReplaceAllString(page, ""))
	}
	if whole.String() != content {
		t.Errorf("the pages make %d bytes of %d", whole.Len(), len(content))
	}
	result, err := f.Hub.Call(tools.WithResultLimit(t.Context(), tools.ScriptResultLimit), "it.read_file", json.RawMessage(`{"path":"big"}`))
	if err != nil || result.Text != content {
		t.Errorf("a script got %d bytes of %d: %v", len(result.Text), len(content), err)
	}
}

func TestListAndSearch(t *testing.T) {
	f := newFixture(t, tools.Default, harness.Files{
		"a.md": "one\r\nTwo École\r\n", "src/b.go": "two two\n\nTWO", "src/deep/Report.txt": "\xfe\xff\x00t\x00w\x00o",
		"bin": "two\x00", "node_modules/m.js": "two hidden",
	})
	b, report := filepath.FromSlash("src/b.go"), filepath.FromSlash("src/deep/Report.txt")
	f.Gives("list_directory", args{"path": "src"}, "b.go (12 bytes)\ndeep/")
	f.Gives("search_files", args{"text": "two"}, fmt.Sprintf("a.md:2: Two École\n%s:1: two two\n%[1]s:3: TWO\n%s:1: two", b, report))
	f.Gives("search_files", args{"text": "Two"}, "a.md:2: Two École")
	f.Gives("search_files", args{"text": "école", "path": "a.md"}, "a.md:2: Two École")
	f.Gives("search_files", args{"text": "TWO", "pattern": "*.{go,md}"}, b+":3: TWO")
	f.Gives("search_files", args{"pattern": "report"}, report)
	f.Gives("search_files", args{"pattern": "src/**/*.txt"}, report)
	f.Gives("search_files", args{"text": "hidden"}, "Nothing found. Not searched: binary files, node_modules (give it as path).")
	f.Gives("search_files", args{"text": "hidden", "path": "node_modules"}, filepath.FromSlash("node_modules/m.js")+":1: two hidden")
	f.Fails("search_files", args{"pattern": "["}, "not a glob")
	f.Fails("search_files", args{"pattern": strings.Repeat("{*,*}", 40) + "q"}, "1000 alternatives")
	f.save("many", strings.Repeat("needle\n", 50000))
	if got := f.Call("search_files", args{"text": "needle"}); len(got) > tools.ModelResultLimit || !strings.HasSuffix(got, "or text.]") {
		t.Errorf("a full page has %d bytes and ends %q", len(got), got[len(got)-40:])
	}
}

func TestSearchAcrossBuffers(t *testing.T) {
	f := newFixture(t, tools.Default, nil)
	for shift := range 8 {
		for _, filler := range []string{"x", "\n"} {
			before := strings.Repeat(filler, scanBuffer-shift)
			f.save("f", before+"NeEdLe"+strings.Repeat("y", 3*scanBuffer)+"needle\nneedle")
			line := strings.Count(before, "\n") + 1
			got := strings.Split(f.Call("search_files", args{"text": "needle"}), "\n")
			if len(got) != 2 || !strings.HasPrefix(got[0], fmt.Sprintf("f:%d: ", line)) || got[1] != fmt.Sprintf("f:%d: needle", line+1) {
				t.Errorf("shift %d after %q: %q", shift, filler, got)
			}
		}
	}
}

func TestSearchAgreesWithAPlainOne(t *testing.T) {
	harness.Check(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("azAZ文é\n"))).Draw(t, "text")
		needle := rapid.StringOfN(rapid.RuneFrom([]rune("azZ文é")), 1, 3, -1).Draw(t, "needle")
		var got, want []int
		for i, line := range strings.Split(text, "\n") {
			if strings.Contains(line, needle) || strings.Contains(strings.ToLower(line), needle) {
				want = append(want, i+1)
			}
		}
		scanner := newScanner(needle)
		scanner.begin(strings.NewReader(text))
		err := scanner.scan(t.Context(), charset{}, func(number int, _ string) bool {
			got = append(got, number)
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("lines %v, want %v: %v", got, want, err)
		}
	})
}

func TestEditChangesOnlyWhatWasAsked(t *testing.T) {
	f := newFixture(t, tools.AcceptEdits, nil)
	for _, c := range [][4]string{
		{"a\nb\nc", "b", "x\ny", "a\nx\ny\nc"},
		{"\ufeffa\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "\ufeffa\r\nx\r\nb\r\nc\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "a\nb\nx\nd", "a\nb\r\nx\nd\r\n"},
		{"a\rb\r", "a\nb", "x\ny", "x\ry\r"},
		{"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"café a \t\n", " a", " b", "café b \t\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "a", "文\nb", "\xff\xfe\x87\x65\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"文 $1", "文", "斈 $0", "斈 $0 $1"},
	} {
		f.save("f", c[0])
		f.Call("edit_file", args{"path": "f", "old": c[1], "new": c[2]})
		f.holds("f", c[3])
	}
	f.save("f", "aaa")
	for old, want := range map[string]string{"aa": "2 times", "b": "not in it", "": "empty"} {
		f.Fails("edit_file", args{"path": "f", "old": old, "new": "x"}, want)
	}
	f.holds("f", "aaa")
	f.save("f", "a\u00a0b")
	f.Fails("edit_file", args{"path": "f", "old": "a b", "new": "x"}, `"a\u00a0b"`)
}

func TestWriteMoveDelete(t *testing.T) {
	f := newFixture(t, tools.FullAccess, harness.Files{"keep": "kept"})
	f.Gives("write_file", args{"path": "a/b/c", "content": "文"}, "Wrote 3 bytes to a/b/c.")
	f.Fails("write_file", args{"path": "keep"}, `"content" is required`)
	f.Fails("move_file", args{"from": "a/b/c", "to": "keep"}, "exists")
	f.Gives("move_file", args{"from": "a/b/c", "to": "x/y"}, "Moved a/b/c to x/y.")
	f.holds("x/y", "文")
	f.Fails("delete_file", args{"path": "x"}, "not empty")
	f.Gives("delete_file", args{"path": "x/y"}, "Deleted x/y.")
	f.Gives("list_directory", args{"path": "x"}, "The folder is empty.")
	f.holds("keep", "kept")
}

func TestApprovalShowsADiffAndNoticesAChange(t *testing.T) {
	f := newFixture(t, tools.Default, harness.Files{"f": "a\nb\n"})
	var asked tools.Request
	f.OnAsk = func(request tools.Request) { asked = request }
	f.Gives("edit_file", args{"path": "f", "old": "b", "new": "c"}, "Edited f at line 2.")
	if !strings.HasSuffix(asked.Preview, " a\n-b\n+c\n") || filepath.Base(asked.Scope) != "app" || !asked.MayLast {
		t.Errorf("asked %+v", asked)
	}
	f.OnAsk = func(tools.Request) { f.save("f", "a\nd\n") }
	f.Fails("write_file", args{"path": "f", "content": "late"}, "changed after")
	f.holds("f", "a\nd\n")
}

func TestProtectedAndOutsideFiles(t *testing.T) {
	f := newFixture(t, tools.FullAccess, harness.Files{
		"mcp-agent.toml": "secret", ".mcp-agent/token": "secret", "../app2/x": "secret", "plain": "", "r/.git/config": "a",
	})
	for link, target := range map[string]string{"cfg": "mcp-agent.toml", "state": ".mcp-agent", "out": "../app2", "x": "../app2/x"} {
		tooltest.Link(t, target, f.path(link))
	}
	harness.Check(t, os.Link(f.path("mcp-agent.toml"), f.path("hard")))
	for _, path := range []string{"mcp-agent.toml", "MCP-Agent.toml", "cfg", "hard", "state/token", "out/x", "x", "../app2/x"} {
		f.Fails("read_file", args{"path": path}, "access "+path)
		f.Fails("edit_file", args{"path": path, "old": "secret", "new": ""}, "access "+path)
	}
	f.Gives("search_files", args{"text": "secret"}, "Nothing found. Not searched: .git (give it as path).")
	f.Fails("search_files", args{"path": "state"}, "protected")
	f.Fails("move_file", args{"from": ".mcp-agent", "to": "open"}, "protected")
	if listed := f.Call("list_directory", nil) + f.Call("search_files", nil); strings.Contains(listed, "mcp-agent") {
		t.Errorf("listed: %s", listed)
	}
	f.Fails("write_file", args{"path": "plugins/a.wasm", "content": ""}, "asked")
	f.Fails("edit_file", args{"path": "r/.git/config", "old": "a", "new": "b"}, "asked")
	f.Fails("move_file", args{"from": "plain", "to": "Plugins"}, "asked")
	f.Fails("delete_file", args{"path": "r/.git/config"}, "asked")
	f.Fails("delete_file", args{"path": "r", "recursive": true}, "asked")
	f.OnAsk = func(request tools.Request) {
		if strings.Contains(request.Preview, "secret") || request.MayLast {
			t.Errorf("asked %+v", request)
		}
	}
	f.Call("write_file", args{"path": "mcp-agent.toml", "content": "new"})
	f.holds("mcp-agent.toml", "new")
}

func TestArguments(t *testing.T) {
	if server, err := New([]string{t.TempDir(), "--read-only"}, guard.Protected{}, nil); err != nil || len(server.Tools) != 3 {
		t.Errorf("read-only: %d tools, %v", len(server.Tools), err)
	}
	if _, err := New([]string{"--readonly"}, guard.Protected{}, nil); err == nil || !strings.Contains(err.Error(), "--read-only") {
		t.Errorf("a wrong flag: %v", err)
	}
}
