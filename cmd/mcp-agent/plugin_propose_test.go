package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

var readPluginSkill = harness.Use("skill__read_skill", `{"name": "write-plugin"}`)

func TestTheModelWritesTriesAndOffersAPlugin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	host := s.Listener.Addr().String()
	f, agent := startPolicy(t, "# mine\n", "")
	draft := func(tool string, grants fields) harness.Reply {
		return harness.Use("skill__"+tool, fields{
			"file": "site.js", "grants": grants,
			"code":  fmt.Sprintf("tool('status', { readOnly: true }, async () => {\n  console.log('asking')\n  return (await fetch('%s/real')).status\n})\n", s.URL),
			"tests": "test('status', (t) => { t.fetch('*', '', { status: 204 }); assert.equal(t.call('site.status'), '204') })",
		})
	}
	grants := fields{"hosts": []string{host}, "read": []string{"notes"}, "send": false}
	f.Model.Script(readPluginSkill, draft("propose_plugin", nil), draft("try_plugin", grants), draft("propose_plugin", grants), harness.Say("said one"))
	agent.Type("Make me a tool.")
	agent.Expect("Approval 1")
	requests := f.Model.Requests()
	mustEqual(t, "whether a first request has the tools", strings.Contains(requests[0].Body, "propose_plugin"), false)
	mustEqual(t, "whether the skill brings them", slices.Contains(requests[1].Tools, "skill__propose_plugin"), true)
	mustHold(t, requests[2].Last().Content, "FAIL: status", "to hosts")
	mustHold(t, requests[3].Last().Content, "site.status", "ok: status", "asking")
	mustHold(t, f.Output("approve"), fmt.Sprintf("send requests to %q; read %q", host, f.Path("notes")), "passes 1 of 1", "+  console.log('asking')")
	agent.Type("/deny")
	agent.Expect("said one")
	if _, err := os.Stat(f.Path("plugins")); err == nil || s.heard() != "" || strings.Contains(f.Read("mcp-agent.toml"), "plugins") {
		t.Error("a plugin that was only tried and denied has left a trace")
	}

	f.Model.Script(draft("propose_plugin", grants), harness.Use("site__status", "{}"), harness.Say("said two"))
	agent.Type("Ask again.")
	agent.Expect("Approval 2")
	agent.Type("/approve")
	agent.Expect("said two")
	mustEqual(t, "the new tool's answer", f.Model.Requests()[7].Last().Content, "200")
	mustHold(t, f.Read("mcp-agent.toml"), "# mine", `read = ["notes"]`, host)
	mustHold(t, f.Output("plugin", "test"), "1 passed")
}

func TestAPluginThatTheModelSavesAsAFileIsThereAtOnce(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, fullAccess, "")
	f.Model.Script(writeCall("plugins/hi.js", "tool('say', () => 'hi')"), harness.Use("hi__say", "{}"), harness.Say("said it"))
	agent.Type("go")
	agent.Expect("Approval 1")
	agent.Type("/approve")
	agent.Expect("said it")
	mustEqual(t, "the new tool's answer", f.Model.Requests()[2].Last().Content, "hi")
}

func TestAnApprovalCoversTheWholeBundleAndMovesThePin(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": fullAccess + "[plugins.p]\nsend = true\nconfig = { key = 'k' }\n" + consoleTerminal,
		"plugins/p.js":   "tool('t', () => 'old')", "plugins/p/word.js": "export default 'seen'",
	})
	f.Output("plugin", "grant", "p", "--pin")
	agent := f.Start()
	offer := func() {
		f.Model.Script(harness.Use("skill__propose_plugin", fields{"file": "p.js", "code": "import word from './p/word.js'\ntool('t', () => word)"}), harness.Say("NO_REPLY"))
		f.WaitEvent(f.Post("x", `{}`), "done")
	}
	offer()
	mustHold(t, f.Output("approve"), "keeps its leave to: send you messages", "the values of key in its config", "imports ./p/word.js", "-tool('t', () => 'old')")
	f.Write("plugins/p/word.js", "export default 'unseen'")
	f.Output("approve", "1")
	agent.Expect("the file changed")
	mustEqual(t, "the answer", f.Output("call", "p.t"), "old")

	offer()
	f.Output("approve", "2")
	agent.Expect("saved and in force")
	mustEqual(t, "the answer", f.Output("call", "p.t"), "unseen")
	mustHold(t, f.Output("plugin", "list"), "send, pinned")
}

func TestADraftGetsNoSecretAndNoHiddenGrant(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[plugins.p]\nread = ['.']\nconfig = { city = 'PRIVATE-city' }\n", "notes.txt": "PRIVATE-note", "plugins/w.wasm": "",
	})
	const code = "tool('t', () => {})"
	for _, row := range []struct {
		draft fields
		want  string
	}{
		{fields{"file": "p.js", "code": "console.log(process.env);" + code}, "(city)"},
		{fields{"file": "p.js", "code": "tool('t', () => require('fs').readFileSync('notes.txt', 'utf8'))", "tests": "test('a', (t) => console.log(t.call('p.t')))"}, "no files"},
		{fields{"file": "p.js", "code": code, "tests": "import note from '../notes.txt'\ntest(note, () => {})"}, "imports only"},
		{fields{"file": "p.js", "code": "on('chat.message', () => {})"}, `add "chat.message" to events`},
		{fields{"file": "../autopilot.js", "code": code}, "NAME.js"},
		{fields{"file": "a/b.js", "code": code}, "cannot be a plugin's name"},
		{fields{"file": "p.test.js", "code": code}, "NAME.js"},
		{fields{"file": "time.js", "code": code}, "already a server"},
		{fields{"file": "W.js", "code": code}, "already a plugin w.wasm"},
		{fields{"file": "p.js", "code": code, "grants": fields{"hosts": []string{"${HOME}.example.com"}}}, "cannot be granted"},
		{fields{"file": "p.js", "code": code, "grants": fields{"config": fields{"a": "${HOME}"}}}, "the owner sets config"},
	} {
		result := f.Run("call", "skill.try_plugin", harness.JSON(row.draft))
		mustHold(t, result.Stdout+result.Stderr, row.want)
		mustEqual(t, "what leaked", planted.FindString(result.String()), "")
	}
}

func TestPluginSkillsScriptPassesItsTests(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	var blocks []string
	for _, block := range strings.Split(f.Output("call", "skill.read_skill", `{"name": "write-plugin"}`), "```js\n")[1:] {
		code, _, _ := strings.Cut(block, "```")
		blocks = append(blocks, code)
	}
	draft := fields{"file": "money.js", "code": blocks[0], "tests": blocks[1], "grants": fields{"hosts": []string{"rates.example.com"}}}
	mustHold(t, f.Output("call", "skill.try_plugin", harness.JSON(draft)), "ok: euros are converted", "ok: payments add up")
}

func TestStartersToolNeedsNoCompiler(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Env = append(f.Env, "PATH=")
	f.Output("init")
	mustEqual(t, "the count", f.Output("call", "words.count", `{"text": "hello - 世界"}`), `{"words":3}`)
}
