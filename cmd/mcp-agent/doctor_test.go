package main

import (
	"fmt"
	"strings"
	"testing"

	"mcp-agent/cmd/internal/doctor"
	"mcp-agent/testdata/harness"
)

func TestDoctorOnAHealthyAgent(t *testing.T) {
	f := harness.NewFolder(t, nil)
	f.Output("mcp", "add", "w", outsideServer(t, weatherHandler()))
	f.Model.Script(harness.Use("ping", `{}`))
	wantExit(t, f.Run("doctor"), 0, "can call tools", "sandbox ", "server filesystem: built in, 7 tools", "server w: http, MCP 2026-07-28, 3 tools")
}

func TestDoctorSaysHowToMendEachFault(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"autopilot.js": "\non(", "mcp-agent.toml": fmt.Sprintf(`
[llm]
fallback = ["away"]
[models.away]
base_url = "http://127.0.0.1:%d/v1"
retry_count = -1
[[mcp.servers]]
endpoint = "no-such-program"
[[mcp.servers]]
name = "down"
endpoint = "http://127.0.0.1:%[1]d/mcp?key=secret-key"
[[mcp.servers]]
name = "w"
endpoint = %q
denied_tools = ["tomorow"]
[[terminals]]
type = "feishu"
app_id = "cli_a"
app_secret = "secret-key"
base_url = "http://127.0.0.1:%[1]d"
`, harness.FreePort(t), outsideServer(t, weatherHandler()))})
	f.Model.Script(harness.Say("I only chat."))
	result := f.Run("doctor", "--json")
	lines := map[string]string{}
	for _, line := range harness.Lines[doctor.Finding](t, result.Stdout) {
		lines[line.Name] = line.Status + ": " + line.Detail
	}
	for name, want := range map[string][2]string{
		"config":                 {"failed", "autopilot.js"},
		"model":                  {"warning", "choose a model that can use tools"},
		"model away":             {"failed", "127.0.0.1"},
		"server no-such-program": {"failed", "install it"},
		"server down":            {"failed", "that it is running"},
		"channel feishu":         {"failed", "127.0.0.1"},
		"server w":               {"warning", `"tomorow"`},
	} {
		if !strings.HasPrefix(lines[name], want[0]) || !strings.Contains(lines[name], want[1]) {
			t.Errorf("%s: got %q, want %q", name, lines[name], want)
		}
	}
	if result.Code != 1 || strings.Contains(result.Stdout+result.Stderr, "secret-key") {
		t.Error(result)
	}
}
