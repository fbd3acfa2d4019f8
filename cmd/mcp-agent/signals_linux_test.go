package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

func TestSIGTERMAtTheStartOfAskLeavesNoServer(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[[mcp.servers]]\nendpoint = 'sh server.sh'\ntimeout = 600\n",
		"pids":           "",
	})
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("Hello.") })
	const server = "echo $$ >> pids\nexec sleep 120\n" // It ignores the end of its input.

	f.Write("server.sh", server)
	for delay := range 20 {
		ask := harness.Start(t, f.Command("ask", "--no-stdin", "Hello?"))
		time.Sleep(time.Duration(delay) * time.Millisecond)
		ask.Stop()
	}
	// However slow the machine is, this signal comes just as the server starts.
	f.Write("server.sh", "trap '' TERM\nkill -s TERM $PPID\n"+server)
	for range 3 {
		if result := f.Run("ask", "Hello?"); result.Code != 1 {
			t.Errorf("the signal was not caught: %v", result)
		}
	}

	pids := strings.Fields(f.Read("pids"))
	if len(pids) == 0 {
		t.Fatal("no server was started")
	}
	for _, pid := range pids {
		harness.Eventually(t, "the end of process "+pid, func() bool {
			status, err := os.ReadFile("/proc/" + pid + "/status")
			return err != nil || strings.Contains(string(status), "zombie")
		})
	}
}
