package main

import (
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func writeCall(path, content string) harness.Reply {
	return harness.Use("filesystem__write_file", map[string]string{"path": path, "content": content})
}

func TestChatApprovalsOnceForTheSessionAndNo(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, ops.config, "")
	for _, step := range []struct{ call, asked, answer, said string }{
		{"restart a", "Approval 1", "/approve", "one"},
		{"restart b", "Approval 2", "/deny 2", "two"},
		{"restart c", "Approval 3", "/approve 3 session", "three"},
		{"restart d", "", "", "four"},
	} {
		f.Model.Script(callsTo(step.call), harness.Say("said "+step.said))
		agent.Type("go")
		agent.Expect(step.asked)
		agent.Type(step.answer)
		agent.Expect("said " + step.said)
	}
	ops.expect(t, "restart a", "restart c", "restart d")
	mustHold(t, f.Model.Requests()[3].Last().Content, "the owner said no")

	// The answer for the session does not reach an event's turn, and can be taken back.
	f.Model.Script(callsTo("restart e"), harness.Say("said five"))
	f.Post("outside", `{}`)
	agent.Expect("said five")
	agent.Type("/mode revoke 1")
	agent.Expect("Revoked")
	f.Model.Script(callsTo("restart f"))
	agent.Type("go")
	agent.Expect("Approval 5")
	agent.Type("/stop")
	agent.Expect("Stopped")
	mustEqual(t, "the open requests", strings.Count(f.Output("approve", "--json"), `"id"`), 1)
	ops.expect(t, "restart a", "restart c", "restart d")
}

func TestLateApprovalRunsTheCallOnceAfterARestart(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, ops.config, "")
	agent.Expect(`allow = ["ops.drain", "ops.restart"]`)
	for range 2 {
		f.Model.Script(callsTo("restart api"), harness.Say("NO_REPLY"))
		f.WaitEvent(f.Post("down", `{}`), "done")
	}
	mustHold(t, f.Model.Requests()[1].Last().Content, "pending")
	mustEqual(t, "the number of requests", strings.Count(f.Output("approve"), `ops.restart {"service":"api"}`), 1)
	agent.Kill()

	f.Output("approve", "1")
	mustFail(t, f.Run("approve", "1"), 1, "no longer open")
	agent = f.Start()
	agent.Expect("did restart api")
	f.Model.Script(harness.Say("NO_REPLY"))
	f.WaitEvent(f.Post("later", `{}`), "done")
	mustHold(t, f.Model.Requests()[4].Last().Content, "did restart api")
	ops.expect(t, "restart api")
}

func TestLateWriteFailsIfItsFileChanged(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", "")
	f.Write("notes.txt", "old\n")
	f.Model.Script(writeCall("notes.txt", "new\n"), harness.Say("NO_REPLY"))
	f.WaitEvent(f.Post("x", `{}`), "done")
	mustHold(t, f.Output("approve"), "-old", "+new")
	f.Write("notes.txt", "the owner's\n")
	f.Output("approve", "1")
	agent.Expect("the file changed")
	mustEqual(t, "the file", f.Read("notes.txt"), "the owner's\n")
}

func TestHandlerWaitsForItsApprovalAcrossARestart(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, ops.config, `
		hook('beforeTool', ({ name, args }) => name === 'ops.restart' && { ask: 'Restart ' + args.service + '?' })
		on('webhook.down', { key: 'id' }, ({ data }) => tools.ops.restart(data))`)
	approved := f.Post("down", `{"service": "api"}`)
	f.WaitEvent(approved, "waiting")
	denied := f.Post("down", `{"service": "db"}`)
	agent.Expect("Restart db?")
	f.WaitEvent(denied, "waiting")
	agent.Kill()
	f.Start()
	f.Output("approve", "1", "--always")
	f.Output("deny", "2")
	mustEqual(t, "the result", string(f.WaitEvent(approved, "done").Result), `"did restart api"`)
	mustHold(t, f.WaitEvent(denied, "failed").Error, "said no")
	f.WaitEvent(f.Post("down", `{"service": "api"}`), "waiting") // a hook asks every time
	ops.expect(t, "restart api")
}

func TestOwnFilesAreProtectedInEveryMode(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fullAccess, "autopilot.js": "import './lib/rules.js'", "lib/rules.js": "// rules"})
	for _, path := range []string{"autopilot.js", "autopilot.ts", "autopilot.test.js", "lib/rules.js", "PROMPT.md", "plugins/x.wasm", ".git/config", "mcp-agent.toml"} {
		f.Model.Script(writeCall(path, "taken"), harness.Say("tried"))
		mustFail(t, f.Run("ask", "go"), 1, "needs approval every time")
		if text, _ := os.ReadFile(f.Path(path)); string(text) == "taken" {
			t.Errorf("%s was written", path)
		}
	}
	for _, path := range []string{"mcp-agent.toml", ".mcp-agent/agent.db"} {
		mustFail(t, f.Run("call", "filesystem.read_file", harness.JSON(map[string]string{"path": path})), 1, "protected")
	}
	f.Model.Script(writeCall("lib/other.js", "fine"), harness.Say("done"))
	f.Output("ask", "go")
	mustEqual(t, "an ordinary file", f.Read("lib/other.js"), "fine")
}

func TestHooksGuardEveryRoute(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, fullAccess+ops.config+serversAt("nodejs"), `
		hook('beforeTool', ({ name, args }) => {
			if (name === 'ops.restart') return { deny: 'not today' }
			if (args.service === 'spin') for (;;) {}
			if (args.service === 'write') state.set('a', 1)
			if (args.service === 'typo') return { block: true }
			if (args.service === 'alias') return { args: { service: state.get('alias') } }
		})
		hook('afterTool', ({ text }) => {
			if (text.includes('crash')) throw new Error(text)
			return { text: text.replace('secret', '***') }
		})
		hook('beforeTurn', ({ text, terminal }) => {
			if (text === 'rule') return { reply: 'by rule on ' + terminal }
			if (text === 'narrow') return { tools: ['ops.logs'], context: 'It is raining.', model: 'other' }
			return { skip: text === 'skip' }
		})
		on('webhook.direct', () => tools.ops.restart().catch(error => error.message))`)
	mustHold(t, string(f.WaitEvent(f.Post("direct", `{}`), "done").Result), "not today")
	mustFail(t, f.Run("call", "ops.restart"), 1, "not today")
	mustFail(t, f.Run("js", "-e", "await tools.ops.restart()"), 1, "not today")
	f.Model.Script(callsTo("restart"), harness.Use("nodejs__run", `{"code": "await tools.ops.restart()"}`), harness.Say("gave up"))
	agent.Type("go")
	agent.Expect("gave up")
	mustHold(t, f.Model.Requests()[1].Last().Content, "not today")
	mustHold(t, f.Model.Requests()[2].Last().Content, "not today")

	mustFail(t, f.Run("call", "ops.logs", `{"service": "spin"}`), 1, "one second")
	mustFail(t, f.Run("call", "ops.logs", `{"service": "write"}`), 1, "not allowed")
	mustFail(t, f.Run("call", "ops.logs", `{"service": "typo"}`), 1, "deny, ask, args")
	ops.expect(t)
	f.Output("policy", "state", "set", "alias", `"secret"`)
	mustEqual(t, "the rewritten, redacted call", f.Output("call", "ops.logs", `{"service": "alias"}`), "did logs ***")
	mustFail(t, f.Run("call", "ops.logs", `{"service": "crash"}`), 1, "the call ran", "withheld")

	mustEqual(t, "the hook's reply", f.Output("ask", "rule"), "by rule on ask")
	mustEqual(t, "a skipped turn's answer", f.Output("ask", "skip"), "")
	f.Model.Script(harness.Say("ok"))
	f.Output("ask", "narrow")
	narrowed := f.Model.Requests()[3]
	mustEqual(t, "the narrowed turn", narrowed.Model+" "+strings.Join(narrowed.Tools, " ")+" "+narrowed.Last().Content, "other ops__logs narrow\n\nIt is raining.")
}

func TestToolsOfAgentRunBoundNestedCalls(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, ops.config+serversAt("nodejs"), `on('webhook.x', () => agent.run('go', { tools: ['nodejs.*', 'ops.lgos', 'ops.restart'], allow: ['ops.*'] }))`)
	f.Model.Script(callsTo("logs a"), harness.Use("nodejs__run", `{"code": "await tools.ops.restart({service: 'b'}); await tools.ops.logs()"}`), harness.Say("done"))
	f.WaitEvent(f.Post("x", `{}`), "done")
	mustHold(t, f.Model.Requests()[1].Last().Content, "refused")
	mustHold(t, f.Model.Requests()[2].Last().Content, "ops.logs was refused")
	agent.Expect("tool=ops.lgos")
	ops.expect(t, "restart b")
}

func TestHandlerGetsTheOutcomeOfItsLateCall(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", `on('webhook.edit', async () => {
		try { await tools.filesystem.write_file({ path: '.git/denied', content: 'x' }) } catch (e) { if (!/said no/.test(e)) throw e }
		await tools.filesystem.write_file({ path: '.git/notes', content: 'new' })
	})`)
	f.Write(".git/notes", "old")
	id := f.Post("edit", `{}`)
	f.WaitEvent(id, "waiting")
	f.Output("deny", "1")
	harness.Eventually(t, "the second request", func() bool { return strings.Contains(f.Output("approve"), ".git/notes") })
	f.WaitEvent(id, "waiting")
	f.Output("approve", "2") // the write changes the very file that the request was about
	f.WaitEvent(id, "done")
	mustEqual(t, "the file", f.Read(".git/notes"), "new")
	mustEqual(t, "the open requests", f.Output("approve", "--json"), "")
}

func TestEmptyReplyOfAHookDoesNotSkipTheNext(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fullAccess, "autopilot.js": `
		hook('beforeTurn', () => ({ reply: '' }))
		hook('beforeTurn', () => ({ reply: 'closed' }))`})
	mustHold(t, f.Output("ask", "hello"), "closed")
}
