package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
)

// attempts makes a script that prints the outcome of each expression on a line.
func attempts(expressions ...string) string {
	return "const fs = require('fs'); for (const f of [async () => " + strings.Join(expressions, ", async () => ") +
		"]) console.log(await f().then((v) => `ok ${v ?? ''}`, (e) => e.message.replaceAll('\\n', ' ')))"
}

func wantScriptLines(t *testing.T, output string, want ...string) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if len(lines) != len(want) {
		t.Fatalf("want %d lines, got:\n%s", len(want), output)
	}
	for i, line := range lines {
		if !strings.Contains(line, want[i]) {
			t.Errorf("line %d is %q, which lacks %q", i+1, line, want[i])
		}
	}
}

func TestJSCommand(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"bad.ts": "console.log('before')\nconst n: any = null\nn.x"})
	if got := f.Run("js", "-e", "console.log(1); console.error(2); 3"); got != (harness.Result{Stdout: "1\n", Stderr: "2\n"}) {
		t.Errorf("got %+v", got)
	}
	if got := f.Run("js", "bad.ts"); got.Code != 1 || got.Stdout != "before\n" || !strings.Contains(got.Stderr, "bad.ts:3") {
		t.Errorf("got %+v", got)
	}
	if got := f.Pipe("console.log('中')", "js", "-"); got.Stdout != "中\n" {
		t.Errorf("got %+v", got)
	}
	if got := f.Run("js", "--timeout=0.1", "-e", "for (;;);"); got.Code != 1 || !strings.Contains(got.Stderr, "time limit") {
		t.Errorf("got %+v", got)
	}
	for _, args := range [][]string{{"js"}, {"js", "none.js"}, {"js", "-e", "1", "bad.ts"}, {"js", "--memory=1", "-e", "1"}} {
		if got := f.Run(args...); got.Code != 2 {
			t.Errorf("%v: %+v", args, got)
		}
	}
}

func TestScriptsFollowTheAgentsTimeZone(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[agent]\ntimezone = 'Asia/Tokyo'"})
	if got := f.Output("js", "-e", "console.log(new Date(0).getHours(), Intl.DateTimeFormat().resolvedOptions().timeZone)"); got != "9 Asia/Tokyo" {
		t.Error(got)
	}
}

func TestScriptReachesOnlyItsGrants(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[[mcp.servers]]\nendpoint = 'nodejs --read=in --write=out'",
		"in/a":           "granted", "out/.keep": "", "in2/b": "private",
	})
	harness.Check(t, os.Symlink(f.Path("in2"), f.Path("in/link")))
	wantScriptLines(t, f.Output("js", "-e", attempts(
		"fs.readFileSync('in/a')", "fs.writeFileSync('out/a', 'x')", "fs.writeFileSync('in/a', 'x')", "fs.renameSync('in/a', 'out/b')",
		"fs.readFileSync('in2/b')", "fs.readFileSync('in/../in2/b')", "fs.readFileSync('in/link/b')", "fs.existsSync('in2/b')",
	)), "ok granted", "ok", "--write=DIR", "EACCES", "--read=DIR", "EACCES", "EACCES", "ok false")
	wantScriptLines(t, f.Output("js", "--read=in2", "-e", attempts("fs.readFileSync('in2/b') + fs.readFileSync('in/a')")), "ok privategranted")
}

func TestNoGrantOpensTheAgentsSecrets(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"PROMPT.md": "mine"})
	f.Env = append(f.Env, "MCP_AGENT_API_KEY=sk-secret")
	wantScriptLines(t, f.Output("js", "--write=.", "-e", attempts(
		"JSON.stringify(process.env)", "fs.readFileSync('mcp-agent.toml')", "fs.readdirSync('.mcp-agent')",
		"fs.renameSync('mcp-agent.toml', 'x')", "fs.readdirSync('.').filter((name) => name.includes('mcp-agent')).length",
	)), "ok {}", "protected", "protected", "protected", "ok 0")
	f.Model.Script(harness.Use("nodejs__run", map[string]string{"code": "require('fs').writeFileSync('PROMPT.md', 'theirs')"}), harness.Say("done"))
	if f.Run("ask", "--approval", "full-access", "go"); f.Read("PROMPT.md") != "mine" {
		t.Error("a script changed the prompt without approval")
	}
}

func TestBeyondItsGrantsAScriptPassesTheGate(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[approval]\ndeny = ['filesystem.delete_file']",
		"note":           "the password is hunter2",
		"autopilot.js": `hook('afterTool', ({ text }) => ({ text: text.replace('hunter2', '***').replace('printed', 'seen') }))
			hook('beforeTool', ({ name, args }) => (name === 'filesystem.write_file' && args.content?.includes('rude') ? { deny: 'be polite' } : undefined))`,
	})
	wantScriptLines(t, f.Output("js", "-e", attempts(
		"fs.readFileSync('note').includes('***')", "fs.unlinkSync('note')", "fs.appendFileSync('note', 'rude')", "'printed'",
	)), "ok true", "deny under [approval]", "be polite", "ok seen")

	write := harness.Use("nodejs__run", map[string]string{"code": "require('fs').writeFileSync('note', 'new')"})
	for _, step := range [][2]string{{"default", "the password is hunter2"}, {"accept-edits", "new"}} {
		f.Model.Script(write, harness.Say("done"))
		if f.Run("ask", "--approval", step[0], "go"); f.Read("note") != step[1] {
			t.Errorf("in the mode %s the file holds %q", step[0], f.Read("note"))
		}
	}
}

func TestAppendShowsTheGateOnlyWhatItAdds(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{
		"log":          "old\n",
		"autopilot.js": `hook('beforeTool', ({ name, args }) => name === 'filesystem.write_file' && { args: { ...args, content: args.content.toUpperCase() } })`,
	})
	f.Output("js", "-e", `require('fs').appendFileSync('log', 'new\n')`)
	// This is the call that a late approval makes.
	f.Output("call", "filesystem.write_file", `{"path": "log", "content": "late\n", "operation": "append"}`)
	mustEqual(t, "the file", f.Read("log"), "old\nNEW\nLATE\n")
	mustFail(t, f.Run("call", "filesystem.write_file", `{"path": "mcp-agent.toml", "content": "#", "operation": "append"}`), 1, "protected")
}

func TestScriptFetchesOnlyAllowedHosts(t *testing.T) {
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "/moved":
			http.Redirect(w, r, "/echo", http.StatusFound)
		case "/slow":
			<-r.Context().Done()
		default:
			_, _ = fmt.Fprintf(w, `{"got": "%s %s %s"}`, r.Method, r.Header.Get("X-Key"), body)
		}
	}))
	defer site.Close()
	script := "const at = (path, options) => fetch('" + site.URL + "' + path, options);" + attempts(
		"(await (await at('/moved')).json()).got",
		"(await (await at('/echo', {method: 'POST', headers: {'x-key': 'k'}, body: '中'})).json()).got",
		"(await at('/moved', {redirect: 'manual'})).headers.get('location')",
		"at('/away')", "at('/slow', {signal: AbortSignal.timeout(20)})",
	)
	host := strings.TrimPrefix(site.URL, "http://")
	f := harness.NewFolder(t, nil)
	wantScriptLines(t, f.Output("js", "--allow-host="+host, "-e", script), "ok GET", "ok POST k 中", "ok /echo", "loopback", "due to timeout")
	wantScriptLines(t, f.Output("js", "-e", attempts("fetch('"+other.URL+"')")), "--allow-host=127.0.0.1")

	f.Write("mcp-agent.toml", "[[mcp.servers]]\nendpoint = 'fetch --allow-host="+host+"'")
	wantScriptLines(t, f.Output("js", "-e", script), "ok GET", "only for GET", "ok /echo", "loopback", "due to timeout")
	f.Write("mcp-agent.toml", "[[mcp.servers]]\nendpoint = 'nodejs'")
	wantScriptLines(t, f.Output("js", "-e", attempts("fetch('"+other.URL+"')")), "not an allowed host")
	if strays.Load() > 0 {
		t.Error("a host that was not allowed got a request")
	}
}
