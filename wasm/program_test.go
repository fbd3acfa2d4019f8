package wasm

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/templates"
	"mcp-agent/wasm/testdata/guests"
)

func command(stdin string, args ...string) object { return object{"args": args, "stdin": stdin} }

func TestProgram(t *testing.T) {
	t.Setenv("SECRET", "not for plugins")
	r := loadRig(t, guests.Program(t, "testdata/program"), `config = { unit = "km", tries = 3 }`)
	r.wantText("p.run", command("标准\n输入", "echo", "a b"), "a b|标准\n输入")
	r.wantText("p.run", command("", "year"), strconv.Itoa(time.Now().Year()))
	r.wantError("p.run", nil, "status 3", "no such command")
	r.wantError("p.run", command("", "panic", "out of cheese"), "panic: out of cheese")
	r.wantError("p.run", object{"args": "echo"}, `"args"`)
	if env := r.call("p.run", command("", "env")).Text; env != "[unit=km tries=3]" && env != "[tries=3 unit=km]" {
		t.Errorf("its environment is %s, want only its config", env)
	}
	if !r.hub.Catalog().Find("p.run").ReadOnly {
		t.Error("a program without grants is not read-only")
	}
}

func TestStarterPlugin(t *testing.T) {
	sidecar := templates.Starter()["wordcount.toml"]
	for name, text := range map[string]string{
		"as written":   sidecar,
		"from Notepad": "\uFEFF" + strings.ReplaceAll(sidecar, "\n", "\r\n"),
		"JSON schema":  "description = 'Counts'\ninput_schema = '''\n{\"type\": \"object\", \"required\": [\"text\"]}\n'''",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			r.write("plugins/wordcount.wasm", guests.Program(t, "templates/wordcount"))
			r.write("plugins/wordcount.toml", []byte(text))
			r.start()
			r.wantText("wordcount.run", object{"text": "hello 世界\n"}, `{"words":3,"lines":1,"characters":9}`+"\n")
			r.wantError("wordcount.run", nil, `"text" is required`)
			r.wantError("wordcount.run", object{"text": 1}, `takes {"text"`)
			if tool := r.hub.Catalog().Find("wordcount.run"); !strings.HasPrefix(tool.Description, "Counts") || !strings.Contains(string(tool.Schema), `["text"]`) {
				t.Errorf("it is described as %q, %s", tool.Description, tool.Schema)
			}
		})
	}
}

func TestFilesWithinGrants(t *testing.T) {
	r := loadRig(t, guests.Program(t, "testdata/program"), "read = ['docs']\nwrite = ['out']")
	large := strings.Repeat("0123456789", 100_000)
	r.write("docs/文档.txt", []byte(large))
	r.write("out/kept", []byte("old"))
	r.wantText("p.run", command("", "read", "docs/文档.txt"), large)
	r.wantText("p.run", command("", "read", r.path("docs/文档.txt")), large)
	r.wantError("p.run", command("", "read", "docs/none"), "No such file")
	for _, step := range []object{
		command("", "mkdir", "out/a/b"), command("123456", "write", "out/a/b/c"), command("abc", "write", "out/kept"),
		command("xy", "patch", "out/a/b/c", "out/a/d"), command("!", "append", "out/a/d"), command("", "move", "out/a/d", "out/e"),
		command("", "write", "out/a/b/empty"), command("", "remove", "out/a"), command(large, "write", "out/large"),
	} {
		r.wantText("p.run", step, "")
	}
	r.wantText("p.run", command("", "list", "out"), "[- e - kept - large]")
	for name, want := range map[string]string{"out/e": "12xy56!", "out/kept": "abc", "out/large": large} {
		if got, _ := os.ReadFile(r.path(name)); string(got) != want {
			t.Errorf("%s holds %.20q, want %.20q", name, got, want)
		}
	}
	if r.hub.Catalog().Find("p.run").ReadOnly {
		t.Error("a program that may write is read-only")
	}
}

func TestFilesOutsideGrants(t *testing.T) {
	r := newRig(t, "[plugins.p]\nread = ['docs']\n[plugins.wide]\nwrite = ['.']")
	for _, name := range []string{"p", "wide", "bare"} {
		r.write("plugins/"+name+".wasm", guests.Program(t, "testdata/program"))
	}
	r.write("docs/a", []byte("a"))
	r.write("docs2/b", []byte("b"))
	harness.Check(t, os.Symlink("../docs2", r.path("docs/link")))
	r.start()
	r.wantError("bare.run", command("", "read", "docs/a"), "refused read access to "+r.path("docs/a"), "read under [plugins.bare]")
	r.wantError("bare.run", command("", "list", "/"), "read under [plugins.bare]")
	for _, path := range []string{"docs2/b", "docs/../docs2/b", "docs/link/b", r.path("docs2/b")} {
		r.wantError("p.run", command("", "read", path), "read under [plugins.p]")
	}
	for _, change := range [][]string{{"write", "docs/a"}, {"append", "docs/new"}, {"mkdir", "docs/d"}, {"move", "docs/a", "docs/b"}} {
		r.wantError("p.run", command("x", change...), "write under [plugins.p]")
	}
	r.wantError("wide.run", command("", "read", "mcp-agent.toml"), "protected")
	r.wantError("wide.run", command("x", "write", "mcp-agent.toml"), "protected")
	r.wantError("wide.run", command("x", "write", "plugins/new.wasm"), "protected")
	r.wantError("wide.run", command("", "move", "docs2/b", "plugins/new.wasm"), "protected")
	r.wantText("p.run", command("", "list", "docs"), "[- a L link]")
	r.wantText("p.run", command("", "read", "docs/a"), "a")
}
