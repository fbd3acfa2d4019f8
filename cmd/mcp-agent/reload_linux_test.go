package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestOnlyChangedServersRestartAndTheirCallsFinish(t *testing.T) {
	t.Parallel()
	// Each server is another agent's `serve`, which notes its process id.
	entry := func(name, version string) string {
		return serverEntries("sh server.sh "+name+" "+version) + fmt.Sprintf("name = %q\n", name)
	}
	e := startEditable(t, entry("kept", "1")+entry("edited", "1"), harness.Files{
		"server.sh":        fmt.Sprintf("echo $$ >> $1.pids\nexec %q serve --config-file inner/inner.toml --state-dir $1-state\n", harness.Binary(t)),
		"inner/inner.toml": serverEntries("nodejs --write=flags"), "flags/keep": "",
	})
	pids := func(name string) []string { return strings.Fields(e.Read(name + ".pids")) }
	awaitEnd := func(pid string) {
		harness.Eventually(t, "the end of process "+pid, func() bool { _, err := os.Stat("/proc/" + pid); return err != nil })
	}
	sum := map[string]string{"code": "6 * 7"}
	e.wantCall("kept.nodejs__run", sum, "42")

	slow := e.beginCall("slow", "edited.nodejs__run", map[string]string{"code": `const fs = require('fs')
		fs.writeFileSync('flags/began', '')
		while (!fs.existsSync('flags/go')) await new Promise((resolve) => setTimeout(resolve, 20))
		return 'finished'`})
	harness.Eventually(t, "the call to begin", func() bool { _, err := os.Stat(e.Path("flags/began")); return err == nil })
	e.edit(entry("kept", "1") + entry("edited", "2"))
	e.wantCall("edited.nodejs__run", sum, "42")
	e.Write("flags/go", "")
	mustHold(t, e.result(slow), "finished")
	awaitEnd(pids("edited")[0])

	e.command("mcp", "remove", "edited")
	e.wantCall("edited.nodejs__run", sum, "there is no tool")
	awaitEnd(pids("edited")[1])
	mustEqual(t, "the starts of the edited server", len(pids("edited")), 2)
	mustEqual(t, "the starts of the other", len(pids("kept")), 1)
}
