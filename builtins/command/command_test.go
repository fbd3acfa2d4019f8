//go:build unix

package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/tooltest"
)

type args = tooltest.Args

func line(words ...string) args { return args{"command": words[0], "args": words[1:]} }

// serve puts the harmless programs show, showall and wipe on the PATH.
func serve(t *testing.T, mode string, flags ...string) (*tooltest.Gate, string) {
	dir := tooltest.Folder(t, harness.Files{
		"bin/show": "#!/bin/sh\necho show \"$@\"", "bin/showall": "#!/bin/sh\necho all", "bin/wipe": "#!/bin/sh\necho wiped",
		"work/show": "#!/bin/sh\necho planted", "work/copy": "#!/bin/sh\necho wiped", "work/sub/.keep": "",
	})
	tooltest.Link(t, "../bin/wipe", filepath.Join(dir, "work/link"))
	tooltest.Link(t, "..", filepath.Join(dir, "work/up"))
	t.Setenv("PATH", filepath.Join(dir, "bin")+":"+os.Getenv("PATH"))
	t.Setenv("HOME", dir)
	return tooltest.New(t, mode).Serve(New(append(flags, "--workdir=~/work"))), dir
}

func TestRunning(t *testing.T) {
	t.Setenv("MCP_AGENT_API_KEY", "secret")
	g, dir := serve(t, tools.FullAccess)
	g.Gives("run", line("show", "文档", "$HOME", "*", "a && b"), "show 文档 $HOME * a && b\n")
	g.Gives("run", args{"command": "cat", "stdin": "in"}, "in")
	g.Gives("run", args{"command": "pwd", "workdir": "sub"}, dir+"/work/sub\n")
	g.Gives("run", line("sh", "-c", "echo [$MCP_AGENT_API_KEY]; echo bad >&2; exit 3"), "error: exit status 3\n[]\n[stderr]\nbad\n")
	g.Fails("run", line("no-such-program"), "not found")
	for _, workdir := range []string{"..", "up", dir} {
		g.Fails("run", args{"command": "pwd", "workdir": workdir}, "outside")
	}
	if got := g.Call("run", line("seq", "1000000")); len(got) > 2<<20 || !strings.Contains(got, "left out") || !strings.HasSuffix(got, "\n1000000\n") {
		t.Errorf("long output: %d bytes", len(got))
	}
}

func TestAllowList(t *testing.T) {
	g, dir := serve(t, tools.FullAccess, "--allow=show")
	g.Gives("run", line("show", "&&", "wipe", "$(wipe)"), "show && wipe $(wipe)\n")
	g.Gives("run", line(dir+"/bin/show"), "show\n")
	for _, command := range []string{"showall", "./show", "../bin/wipe", "show/../link", "sh", "env", ""} {
		g.Fails("run", line(command), "--allow")
	}
	for _, command := range []string{"show && wipe x", "show $(wipe x)", "show;wipe"} {
		g.Fails("run", line(command), "no shell")
	}
}

func TestDenyList(t *testing.T) {
	g, dir := serve(t, tools.FullAccess, "--deny=wipe")
	for _, words := range [][]string{
		{"wipe"}, {"WIPE"}, {"wipe.exe"}, {" wipe"}, {dir + "/bin/wipe"}, {"../bin/./wipe"}, {"./link"}, {"./copy"},
		{"env", "wipe"}, {"env", "./link"}, {"sh", "-c", "show;wi'pe'"}, {"find", ".", "-exec", "wipe", ";"},
	} {
		g.Fails("run", line(words...), "--deny")
	}
	g.Gives("run", line("show", "wipe"), "show wipe\n")
}

func TestBackgroundProgramsHoldNothingUp(t *testing.T) {
	g, _ := serve(t, tools.FullAccess)
	g.Shows("run", line("sh", "-c", "echo early; sleep 600 &"), "early\n[What it left running")
	call := line("sh", "-c", "echo early; sleep 600 & sleep 600")
	call["timeout"] = 2
	g.Gives("run", call, "error: stopped at its timeout of 2s\nearly\n")
}

func TestScopeOfALastingAnswer(t *testing.T) {
	g, dir := serve(t, tools.AcceptEdits)
	var scope string
	g.OnAsk = func(request tools.Request) { scope = request.Scope }
	for want, call := range map[string]args{
		"show status":         line("show", "status", "-s"),
		`show "-c" "status"`:  line("show", "-c", "status"),
		dir + "/work/show go": line("./show", "go"),
		`env "show" "a"`:      line("env", "show", "a"),
	} {
		if g.Call("run", call); scope != want {
			t.Errorf("scope %q, want %q", scope, want)
		}
	}
}
