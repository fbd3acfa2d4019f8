package main

import (
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestCheckAndDoctorCoverTheToolsOfScripts(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[plugins.p]\ntools = ['time.*', 'autopilot.*', 'q.*']\n[plugins.off]\nenabled = false\n",
		"autopilot.js":   "tool('own', () => 1)",
		"plugins/q.js":   "tool('other', () => 1)",
		"plugins/off.js": "tool('hidden', () => tools.no.such())",
		"plugins/p.js": `tool('a', () => tools.time.now() + tools.autopilot.own() + tools.q.other())
			tool('b', () => tools.time.nwo())
			tool('c', () => tools.filesystem.read_file({ path: 'x' }))`,
	})
	result := f.Run("check")
	wantExit(t, result, 0, "p.js:2: there is no tool time.nwo", "p.js:3: filesystem.read_file is not granted")
	mustEqual(t, "the number of warnings", strings.Count(result.Stderr, "warning:"), 2)

	f.Model.Script(harness.Use("ping", `{}`))
	result = f.Run("doctor")
	wantExit(t, result, 0, "server p: a plugin, 3 tools", "server autopilot: in the policy, 1 tool")
	mustEqual(t, "a line for the plugin that is off", strings.Contains(result.Stdout, "server off"), false)
	mustHold(t, lastRequest(f).Body, "p__a", "q__other", "autopilot__own")
}
