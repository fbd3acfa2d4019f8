package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"mcp-agent/testdata/harness"
)

// linkPackage installs one of the test packages as npm link would.
func linkPackage(t *testing.T, f *harness.Folder, name string) {
	harness.Check(t, os.MkdirAll(f.Path("node_modules"), 0o700))
	harness.Check(t, os.Symlink(harness.NeedNPM(t, name), filepath.Join(f.Path("node_modules"), name)))
}

func TestPolicyToolChecksItsArguments(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"autopilot.js": `
		import { z } from 'zod'
		const order = z.object({ email: z.string().describe('Whose'), items: z.array(z.object({ count: z.number() })).default([]) })
		tool('order', { description: 'Takes an order.', input: order.refine(async (o) => o.email !== 'spam', 'no spam'), readOnly: true }, (args) => args)
		tool('plain', { input: { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] }, readOnly: true }, ({ n }) => 'n is ' + n)
		tool('set', () => new Set([1]))`})
	linkPackage(t, f, "zod")
	f.Model.Script(harness.Reply{Calls: []harness.Call{
		{Name: "autopilot__order", Arguments: `{"email": "a", "other": 1}`},
		{Name: "autopilot__order", Arguments: `{"email": "a", "items": [{"count": "two"}]}`},
		{Name: "autopilot__order", Arguments: `{"email": "spam"}`},
		{Name: "autopilot__plain", Arguments: `{"n": 2}`},
		{Name: "autopilot__plain", Arguments: `{}`},
	}}, harness.Say("Done."))
	f.Output("ask", "go")
	request := f.Model.Requests()[1]
	mustHold(t, request.Schemas[slices.Index(request.Tools, "autopilot__order")], `"description":"Whose"`, `"required":["email"]`)
	for i, want := range []string{`{"email":"a","items":[]}`, "bad arguments: items.0.count: ", "bad arguments: no spam", "n is 2", `"n"`} {
		mustHold(t, request.Messages[len(request.Messages)-5+i].Content, want)
	}
	mustFail(t, f.Run("call", "autopilot.set"), 1, "its result is a Set")
}

func TestABadToolIsRefusedAtItsLine(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		`tool('a.b', () => 1)`:                                              "cannot be a tool's name",
		`tool('a', () => 1); tool('a', () => 2)`:                            "there twice",
		`tool('a', { readonly: true }, () => 1)`:                            `no option "readonly"`,
		`tool('a', { readOnly: 'yes' }, () => 1)`:                           "readOnly cannot be",
		`tool('a', { input: { email: 'string' } }, () => 1)`:                "type: 'object'",
		`tool('a', { input: { type: 'string' } }, () => 1)`:                 "type: 'object'",
		`tool('a', { input: { '~standard': {} } }, () => 1)`:                "zod 4.2",
		`tool('a', { input: { type: 'object', $ref: 'x.json' } }, () => 1)`: "not a JSON Schema that can be checked",
	} {
		f := harness.NewFolder(t, harness.Files{"autopilot.js": "\n" + code})
		mustFail(t, f.Run("policy", "check"), 2, want, "autopilot.js:2")
	}
	f := harness.NewFolder(t, harness.Files{"autopilot.js": "tool('a', () => 1)", "mcp-agent.toml": "[[mcp.servers]]\nname = 'autopilot'\nendpoint = 'time'"})
	mustFail(t, f.Run("check"), 2, "rename")
}

func TestAnActingToolAsksOnceAndThenHasTheOwnersRights(t *testing.T) {
	t.Parallel()
	ops, s := newOpsServer(t), newSite(t)
	f, agent := startPolicy(t, ops.config, fmt.Sprintf(`
		tool('deploy', { input: { properties: { service: { type: 'string' } } } }, async ({ service }) => {
			state.set('deployed', service)
			await tools.ops.restart({ service })
			await fetch('%s/deployed', { method: 'POST' })
			emit('deployed', service)
			if (service === 'bad') throw new Error('it broke')
		})
		on('deployed', ({ data }) => send('deployed ' + data))
		on('command.narrow', () => agent.run('Deploy.', { tools: ['autopilot.deploy'], allow: ['autopilot.deploy'] }).then(send))`, s.URL))
	f.Model.Script(harness.Use("autopilot__deploy", `{"service": "api"}`), harness.Say("said one"))
	agent.Type("go")
	agent.Expect("Approval 1")
	ops.expect(t)
	agent.Type("/approve")
	agent.Expect("said one")
	agent.Expect("deployed api")
	mustHold(t, s.heard(), "POST /deployed")

	// A turn that has only this tool still gets all that the tool does. A failure commits nothing.
	f.Model.Script(harness.Use("autopilot__deploy", `{"service": "bad"}`), harness.Say("said two"))
	agent.Type("/narrow")
	agent.Expect("said two")
	mustHold(t, f.Model.Requests()[3].Last().Content, "it broke", "autopilot.js:7")
	ops.expect(t, "restart api", "restart bad")
	mustEqual(t, "the state", strings.TrimSpace(f.Output("policy", "state", "deployed")), `"api"`)

	f.Write("autopilot.js", "// no tools")
	agent.Expect("The policy was reloaded.")
	f.Model.Script(harness.Say("said three"))
	agent.Type("go")
	agent.Expect("said three")
	mustEqual(t, "whether the tool is still there", slices.Contains(f.Model.Requests()[4].Tools, "autopilot__deploy"), false)
}

func TestAReadOnlyToolGainsItsCallerNothing(t *testing.T) {
	t.Parallel()
	ops, s := newOpsServer(t), newSite(t)
	attempts := [][2]string{
		{"tools.ops.logs({})", "did logs"},
		{"tools.ops.restart({})", "needs approval"},
		{"fetch(site + '/get')", "needs approval"},
		{"fetch(site + '/post', { method: 'POST' })", "readOnly tool cannot POST"},
		{"state.set('a', 1)", "readOnly tool cannot change state"},
		{"state.delete('a')", "readOnly tool cannot change state"},
		{"emit('a')", "readOnly tool cannot emit"},
		{"cancel('a')", "readOnly tool cannot emit"},
		{"send('a')", "readOnly tool cannot emit"},
		{"agent.handle()", "no event"},
		{"sleep(1)", "only a handler can call sleep"},
		{"tools.autopilot.loop()", "8 deep"},
	}
	policy := fmt.Appendf(nil, "const site = %q\ntool('loop', { readOnly: true }, () => tools.autopilot.loop())\n", s.URL)
	var calls harness.Reply
	for i, attempt := range attempts {
		policy = fmt.Appendf(policy, "tool('t%d', { readOnly: true }, async () => { try { return await %s } catch (e) { return e.message + ' ' + e.cause?.message } })\n", i, attempt[0])
		calls.Calls = append(calls.Calls, harness.Call{Name: fmt.Sprint("autopilot__t", i), Arguments: "{}"})
	}
	f := harness.NewFolder(t, harness.Files{"autopilot.js": string(policy), "mcp-agent.toml": ops.config + serversAt("fetch --allow-host="+s.Listener.Addr().String())})
	f.Model.Script(calls, harness.Say("Done."))
	f.Run("ask", "go")
	messages := f.Model.Requests()[1].Messages
	for i, attempt := range attempts {
		mustHold(t, messages[len(messages)-len(attempts)+i].Content, attempt[1])
	}
	ops.expect(t, "logs")
	mustEqual(t, "the requests", s.heard(), "")

	// The owner's own call has the owner's rights.
	f.Output("call", "autopilot.t2")
	mustHold(t, s.heard(), "GET /get")
}

func TestToolCallsSideBySideLoseNoUpdateAndActOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	f, _ := startPolicy(t, "", fmt.Sprintf(`
		tool('count', async () => {
			const id = crypto.randomUUID()
			await fetch('%s/' + id, { method: 'POST' })
			state.set('n', (state.get('n') ?? 0) + 1)
			await new Promise((done) => setTimeout(done, 2))
		})
		on('webhook.go', { key: 'id' }, () => tools.autopilot.count())`, s.URL))
	var posts sync.WaitGroup
	for range 12 {
		posts.Go(func() { f.WaitEvent(f.Post("go", `{}`), "done") })
	}
	posts.Wait()
	mustEqual(t, "the count", strings.TrimSpace(f.Output("policy", "state", "n")), "12")
	mustEqual(t, "the number of requests", strings.Count(s.heard(), "POST /"), 12)
}

func TestPolicyTestsCallItsTools(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"autopilot.js": `tool('note', async ({ text }) => { state.set('note', text); send(await tools.time.now()); return text.length })`,
		"autopilot.test.js": `test('a note', (t) => {
			t.tool('time.now', 'noon')
			assert.equal(t.call('autopilot.note', { text: 'abc' }), '3')
			assert.deepEqual([t.state.get('note'), t.sends], ['abc', ['noon']])
		})`,
	})
	mustHold(t, f.Output("policy", "test"), "1 passed")
	mustHold(t, f.Output("policy", "check"), "tool note")
}
