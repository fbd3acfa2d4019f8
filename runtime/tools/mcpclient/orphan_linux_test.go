package mcpclient

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestCloseLeavesNoProcess(t *testing.T) {
	t.Parallel()
	a := start(t, self("scripted", "-stubborn"))
	pids := []int{a.pid("pid"), a.pid("spawn")}
	a.clients.Close()
	for _, pid := range pids {
		harness.Eventually(t, fmt.Sprint("the end of process ", pid), func() bool {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			return err != nil || strings.Contains(string(status), "zombie")
		})
	}
}
