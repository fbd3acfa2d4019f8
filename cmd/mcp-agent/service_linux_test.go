package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAServiceRunsTheAgentWithoutThisShell(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": "[policy]\nenv = { WORD = '${WORD}' }\n" + consoleTerminal,
		"autopilot.js":   `on('webhook.word', () => { send('hello'); return process.env.WORD })`,
		"bin/systemctl":  "#!/bin/sh\necho \"$*\" >> calls\n",
	})
	harness.Check(t, os.Chmod(f.Path("bin/systemctl"), 0o700))
	f.Env = append(f.Env, "PATH="+f.Path("bin"), "WORD=shell")
	units := func() []string {
		found, _ := filepath.Glob(filepath.Join(f.Home, ".config/systemd/user/*"))
		return found
	}
	mustFail(t, f.Run("service", "install"), 2, "MCP_AGENT_BASE_URL, WORD", ".env")
	f.Write(".env", "WORD=file\nMCP_AGENT_BASE_URL="+f.Model.URL)
	printed := f.Output("service", "install", "--print")
	mustHold(t, f.Output("service", "uninstall", "--print"), "disable --now")
	mustEqual(t, "the units after --print", len(units()), 0)

	f.Output("service", "install")
	unit, err := os.ReadFile(units()[0])
	harness.Check(t, err)
	mustEqual(t, "the unit", strings.TrimSpace(string(unit)), printed)
	name := filepath.Base(units()[0])

	words := strings.Split(regexp.MustCompile(`ExecStart="(.*)"`).FindStringSubmatch(printed)[1], `" "`)
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env = f.Home, []string{"HOME=" + f.Home}
	agent := harness.Start(t, command)
	agent.Until("it to listen", f.Healthy)
	mustEqual(t, "the result", string(f.WaitEvent(f.Post("word", "{}"), "done").Result), `"file"`)
	agent.Until("the message to reach the pages", func() bool { return strings.Contains(f.Output("status"), "0 unsent") })
	mustEqual(t, "what went to the journal in place of the owner", agent.Stop().Stdout, "")

	f.Output("service", "uninstall")
	mustEqual(t, "the units left", len(units()), 0)
	mustEqual(t, "the calls", f.Read("calls"), strings.ReplaceAll(
		"--user daemon-reload\n--user enable U\n--user restart U\n--user disable --now U\n--user daemon-reload\n", "U", name))

	f.Write("mcp-agent.toml", "")
	mustFail(t, f.Run("service", "install"), 2, "no console")
}
