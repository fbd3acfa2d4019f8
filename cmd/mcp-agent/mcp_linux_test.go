package main

import (
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestKilledAgentLeavesNoServerBehind(t *testing.T) {
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": "[[mcp.servers]]\nendpoint = 'sh stubborn.sh'\ntimeout = 600\n",
		"stubborn.sh":    "trap '' TERM\nsleep 120 &\necho $$ $! > pids\nwait\n",
		"pids":           "",
	})
	agent := f.Start()
	agent.Until("the server", func() bool { return strings.HasSuffix(f.Read("pids"), "\n") })
	agent.Kill()
	for pid := range strings.FieldsSeq(f.Read("pids")) {
		harness.Eventually(t, "the end of process "+pid, func() bool {
			status, err := os.ReadFile("/proc/" + pid + "/status")
			return err != nil || strings.Contains(string(status), "zombie")
		})
	}
}
