package main

import (
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestTheModelReadsAndProposesAPolicyOfSeveralFiles(t *testing.T) {
	t.Parallel()
	const entry = "import { greet } from './lib/greet.js'\nimport keys from './credentials.json'\non('webhook.x', () => greet(keys))"
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": serversAt("policy"), "autopilot.js": entry, "credentials.json": `"SECRET-keys"`, "package.json": `{"name": "PRIVATE-name"}`,
		"lib/greet.js": "export const greet = () => 'old'", "lib/mark.js": "export default '?'", "node_modules/loud/index.js": "export default (text) => text.toUpperCase()",
		"autopilot.test.js": "import { greet } from './lib/greet.js'\ntest('greets', () => assert.notEqual(greet(), 'wrong'))",
	})
	read := f.Output("call", "policy.read")
	mustHold(t, read, "=== lib/greet.js ===\nexport const greet", "=== credentials.json ===\n(not shown")
	mustHoldNoSecret(t, "the model", read)

	for _, bad := range [][3]string{
		{"lib/greet.js", "export const greet = () => 'wrong'", `fails the test "greets"`},
		{"lib/greet.js", "export { default as greet } from './mark.js'", "may import only"},
		{"lib/unused.js", "", "does not import unused.js"},
		{"../out.js", "", "in the policy's folder"},
		{"node_modules/loud/index.js", "", "outside node_modules"},
		{"plugins/new.js", "", "taken or protected"},
		{"package.json", "{}", "taken or protected"},
		{"credentials.json", "1", "may hold secrets"},
	} {
		mustFail(t, f.Run("call", "policy.propose", harness.JSON(fields{"files": fields{bad[0]: bad[1]}})), 1, bad[2])
	}

	f.Start()
	f.Model.Script(harness.Use("policy__propose", fields{"files": fields{
		"lib/greet.js":        "export { greet } from './words/new'\nexport const mark = '!'",
		"lib/words/new.ts":    "import loud from 'loud'\nimport { mark } from '../greet.js'\nimport word from './word.json'\nexport const greet = (): string => loud(word) + mark",
		"lib/words/word.json": `"new"`,
	}}), harness.Say("NO_REPLY"))
	f.WaitEvent(f.Post("change", `{}`), "done")
	mustHold(t, f.Output("approve"), "--- lib/greet.js", "+++ lib/words/new.ts", "passes 1 tests")
	mustHold(t, f.Read("lib/greet.js"), "old")
	answerAll(f, "NO_REPLY")
	f.Output("approve", "1")
	harness.Eventually(t, "the new policy", func() bool { return strings.Contains(string(f.WaitEvent(f.Post("x", `{}`), "done").Result), "NEW!") })
	mustEqual(t, "the main file", f.Read("autopilot.js"), entry)
}
