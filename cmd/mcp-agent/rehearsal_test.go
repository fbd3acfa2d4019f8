package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestExamplePoliciesPassTheirTests(t *testing.T) {
	t.Parallel()
	configs, err := filepath.Glob(harness.Root("scripts", "examples", "*", "mcp-agent.toml"))
	harness.Check(t, err)
	mustEqual(t, "the number of examples", len(configs), 15)
	for _, config := range configs {
		t.Run(filepath.Base(filepath.Dir(config)), func(t *testing.T) {
			t.Parallel()
			f := harness.NewFolder(t, nil)
			harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
			harness.Check(t, os.CopyFS(f.Dir, os.DirFS(filepath.Dir(config))))
			if _, err := os.Stat(f.Path("package.json")); err == nil { // the test tools have the examples' packages
				harness.Check(t, os.Symlink(filepath.Dir(harness.NeedNPM(t, "papaparse")), f.Path("node_modules")))
			}
			mustHold(t, f.Output("policy", "test"), " passed, 0 failed")
		})
	}
}

func TestPolicyTestReportsFailuresWithTheirLines(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"autopilot.js": "on('webhook.a', () => send('a'))\non('webhook.b', () => tools.ops.logs())",
		"autopilot.test.js": `test('wrong', (t) => { t.event('webhook.a')
			assert.deepEqual(t.sends, ['b']) })
			test('throws unnoticed', (t) => { t.event('webhook.b') })
			test('right', (t) => { assert.equal(t.state.get('x'), undefined) })`,
	})
	result := f.Run("policy", "test")
	mustEqual(t, "the exit code", result.Code, 1)
	mustHold(t, result.Stdout, "FAIL  wrong", "autopilot.test.js:2", "FAIL  throws unnoticed", "no tool ops.logs", "1 passed, 2 failed")
	if _, err := os.Stat(f.Path(".mcp-agent")); err == nil {
		t.Error("a test made the state folder")
	}
}

// These run on the fake clock what would take hours on the real one.
func TestContractOverTime(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[agent]\ntimezone = 'America/New_York'\n[policy]\nhourly_sends = 3",
		"autopilot.js": `
			const note = (name) => () => { state.set(name, [...state.get(name) ?? [], new Date().toISOString().slice(5, 16)]) }
			every('30 2 * * *', note('skipped'))
			every('30 1 * * *', note('repeated'))
			every('0 9 * * *', { timezone: 'Asia/Shanghai' }, note('shanghai'))
			on('webhook.say', ({ data }) => send(data.text))
			on('command.echo', (event) => event.reply(event.data.text))
			on('webhook.window', { batch: '1m' }, (events) => { state.set('sizes', [...state.get('sizes') ?? [], events.length]) })
			on('webhook.fail', () => { throw new Error('at ' + new Date().getSeconds()) })
			on('webhook.set', () => state.set('seen', new Set([1])))`,
		"autopilot.test.js": `
			test('a skipped time runs once, when the gap ends', { now: '2026-03-08 00:00' }, (t) => {
				t.advance('30h')
				assert.deepEqual(t.state.get('skipped'), ['03-08T07:00', '03-09T06:30'])
				assert.deepEqual(t.state.get('shanghai'), ['03-09T01:00'])
			})
			test('a repeated time runs once', { now: '2026-11-01 00:00' }, (t) => {
				t.advance('30h')
				assert.deepEqual(t.state.get('repeated'), ['11-01T05:30', '11-02T06:30'])
			})
			test('an idle hour asks no model', (t) => { t.advance('1h'); assert.deepEqual(t.turns, []) })
			test('sends past the limit come as one digest, and replies are free', (t) => {
				for (const text of 'abcdef') t.event('webhook.say', { text })
				t.chat('/echo free')
				assert.deepEqual(t.sends, ['a', 'b', 'c', 'free'])
				t.advance('61m')
				t.event('webhook.window')
				assert.match(t.sends[4], /^3 messages.*\n- d\n- e\n- f$/)
				assert.equal(t.sends.length, 5)
			})
			test('a window is counted from its first event', (t) => {
				for (let i = 0; i < 5; i++) { t.event('webhook.window'); t.advance('25s') }
				t.advance('1m')
				assert.deepEqual(t.state.get('sizes'), [3, 2])
			})
			test('the tries are one and five seconds apart', (t) => {
				t.event('webhook.fail'); assert.match(t.failures[0], /at 0/)
				t.advance(1); assert.match(t.failures[0], /at 1/)
				t.advance(60); assert.match(t.failures[0], /at 6/)
				assert.equal(t.sends.length, 1)
			})
			test('state refuses what JSON would lose', (t) => { t.event('webhook.set'); assert.match(t.failures[0], /no Set/) })`,
	})
	result := f.Run("policy", "test")
	mustHold(t, result.String(), "7 passed, 0 failed")
}

const watchingPolicy = `on('webhook.alert', async ({ data }) => {
	if (state.get('status') === data.status) return
	state.set('status', data.status)
	await tools.ops.restart({ service: data.status })
	send('now ' + data.status + ': ' + await agent.run('Why?'))
})`

func TestReplayAndDryRunShowDifferencesAndTouchNothing(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, ops.config, watchingPolicy)
	f.Model.Script(harness.Say("disk"), harness.Say("mended"))
	for _, status := range []string{"down", "down", "up"} {
		f.WaitEvent(f.Post("alert", `{"status": "`+status+`"}`), "done")
	}
	agent.Stop()
	mustEqual(t, "the replay of the same policy", f.Output("policy", "replay"), "0 of 3 events would differ. Model turns: 2 before, 2 after.")

	f.Write("autopilot.js", strings.Replace(watchingPolicy, "await tools", "if (data.status === 'up') return send('all well')\nawait tools", 1))
	mustHold(t, f.Output("policy", "replay", "--since", "1h"), "Event 3", "- tool ops.restart", "- turn agent.run",
		"- send to the owner: now up: mended", "+ send to the owner: all well", "1 of 3 events would differ. Model turns: 2 before, 1 after.")
	mustHold(t, f.Output("emit", "--dry-run", "alert", `{"status": "slow"}`), "on webhook.alert: done", "tool ops.restart", "now slow", `state status = "slow"`)
	mustHold(t, f.Output("emit", "--dry-run", "other"), "otherwise", "agent.handle")

	ops.expect(t, "restart down", "restart up")
	mustEqual(t, "the number of requests", len(f.Model.Requests()), 2)
	mustEqual(t, "the number of events", len(f.Events()), 3)
	mustEqual(t, "the state", f.Output("policy", "state", "status"), `"up"`)
}

func TestReplayShowsAChangeLateInALongLine(t *testing.T) {
	t.Parallel()
	const long = `on('webhook.x', () => send('start ' + '告警'.repeat(200) + ' old ' + 'z'.repeat(900)))`
	f, agent := startPolicy(t, "", long)
	f.WaitEvent(f.Post("x", `{}`), "done")
	agent.Stop()
	f.Write("autopilot.js", strings.Replace(long, "old", "new", 1))
	mustHold(t, f.Output("policy", "replay"), "- send to the owner: start", "…告警告警", "告警 old z", "告警 new z", "z…\n")
}

func TestBeginnersSlipsAreExplained(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"autopilot.js": ""})
	mustHold(t, f.Run("emit", "webhook.alert").Stderr, "this event is webhook.webhook.alert; for webhook.alert, emit alert")
	mustEqual(t, "the warning without the prefix", f.Run("emit", "webhooks").Stderr, "")
	mustHold(t, f.Run("events", "--status", "fail").Stderr, "done, failed or dropped")
	harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
	mustHold(t, f.Run("policy", "check").Stderr, "only beside its mcp-agent.toml")
}

func TestModelProposesPolicyAndTheOwnerApprovesIt(t *testing.T) {
	t.Parallel()
	const before, after = "on('webhook.x', () => send('old'))\n", "on('webhook.x', () => send('new'))\n"
	f, agent := startPolicy(t, fullAccess+"[policy]\nenv = { KEY = 'hunter2hunter2' }\n"+serversAt("policy"), before)
	f.Write("autopilot.test.js", `test('sends', (t) => { t.event('webhook.x'); assert.equal(t.sends.length, 1) })`)
	f.Write("private.json", `"private words"`)
	f.WaitEvent(f.Post("x", `{}`), "done")
	propose := func(code string) harness.Reply {
		return harness.Use("policy__propose", map[string]string{"code": code})
	}
	f.Model.Script(harness.Use("policy__read", `{}`), propose("on("), propose("on('webhook.x', () => {})"),
		propose("import text from './private.json'; throw new Error(text)"), propose("throw new Error(process.env.KEY)"),
		propose(after), harness.Say("It is live."))
	agent.Type("change it")
	agent.Expect("Approval 1")
	mustHold(t, f.Output("approve"), "-"+before, "+"+after, "passes 1 tests", "+ send to the owner: new")
	mustEqual(t, "the policy before approval", f.Read("autopilot.js"), before)
	agent.Type("/approve")
	agent.Expect("It is live.")
	for i, want := range []string{"declare function every", "does not load", `fails the test "sends"`, "may import only", "(KEY)"} {
		mustHold(t, f.Model.Requests()[i+1].Last().Content, want)
	}
	mustEqual(t, "the policy", f.Read("autopilot.js"), after)
	mustHold(t, f.Output("events", "show", string(f.WaitEvent(f.Post("x", `{}`), "done").ID)), "send to the owner: new")
}
