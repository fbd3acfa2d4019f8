package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAbortedFetchDoesNotHoldItsRun(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(site.Close)
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": fmt.Sprintf(
		`on('webhook.x', () => fetch(%q, { signal: AbortSignal.timeout(50) }).catch((error) => error.name))`, site.URL)})
	f.Start()
	mustHold(t, string(f.WaitEvent(f.Post("x", "{}"), "done").Result), "TimeoutError")
}

func TestPolicyCheckWritesDurationsAsPeopleDo(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"autopilot.js": `['1m', '90m', '36h', 0.5, 61].forEach((batch, i) => on('webhook.' + i, { batch }, () => {}))`})
	mustHold(t, f.Output("policy", "check")+"\n", "batch 1m\n", "batch 1h30m\n", "batch 1d12h\n", "batch 500ms\n", "batch 1m1s\n")
}

func TestHostileProposalDoesNotEndTheAgent(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": serversAt("nodejs", "policy"), "lib/a.js": ""})
	const deep = "'['.repeat(4e6)"
	wantScriptLines(t, f.Output("js", "--timeout=5m", "-e", attempts(
		"tools.policy.propose({code: "+deep+"})", "tools.policy.propose({code: '', tests: "+deep+"})",
		"tools.policy.propose({code: 'require(`./lib/${Date.now()}`)'})",
	)), "nested too deeply", "nested too deeply", "./lib/")
}
