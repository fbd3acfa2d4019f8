package main

import (
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAMissingOrEmptyPolicyLeavesTheOldOneInForce(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.ts": "import './rules'", "rules.js": "on('webhook.x', () => 'ruled')", "blank.js": ""})
	agent := f.Start()
	stays := func(warning string) {
		t.Helper()
		agent.Expect(warning)
		mustEqual(t, "the result", string(f.WaitEvent(f.Post("x", `{}`), "done").Result), `"ruled"`)
	}
	harness.Check(t, os.Remove(f.Path("autopilot.ts")))
	stays("is missing")
	f.Write("autopilot.ts", "\n")
	stays("autopilot.ts is empty")
	f.Write("rules.js", "")
	f.Write("autopilot.ts", "import './rules'")
	stays("rules.js is empty")

	f.Write("autopilot.ts", "import './blank'\non('webhook.x', () => 'new')")
	agent.Expect("reloaded")
	mustEqual(t, "the result", string(f.WaitEvent(f.Post("x", `{}`), "done").Result), `"new"`)
}

func TestAnUnknownOptionOfAnyCallIsAnError(t *testing.T) {
	t.Parallel()
	calls := []string{
		"state.get('k', o)", "state.set('k', 1, o)", "state.delete('k', o)", "state.keys('', o)", "emit('e', {}, o)", "cancel('k', o)",
		"send('x', o)", "event.reply('x', o)", "agent.run('x', o)", "agent.handle(event, o)",
	}
	f := harness.NewFolder(t, harness.Files{
		"autopilot.js": `on('webhook.x', async (event) => {
			const o = { colour: 1 }, errors = [];
			['a', 'b'].forEach(state.delete)
			for (const call of [() => ` + strings.Join(calls, ", () => ") + `]) try { await call(); errors.push('none') } catch (e) { errors.push(e.message) }
			return errors
		})`,
		"autopilot.test.js": `test('all', (t) => t.event('webhook.x').result.forEach((error) => assert.match(error, /no option "colour"/)))`,
	})
	mustHold(t, f.Output("policy", "test"), "1 passed")
	f.Write("autopilot.js", "hook('beforeTool', { colour: 1 }, () => {})")
	mustFail(t, f.Run("policy", "check"), 2, `no option "colour"`)
}

func TestPolicyCheckNamesWhatKeepsRunsFromSharingTheTopLevel(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"autopilot.js": "on('webhook.x', () => started)\nconst started = Date.now()"})
	mustHold(t, f.Output("policy", "check"), "on webhook.x", "autopilot.js:2: the top level reads the clock")
	mustHold(t, f.Output("policy", "check", "--json"), `{"note":{"file":"autopilot.js","line":2,`)
}
