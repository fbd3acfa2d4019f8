package mcpclient

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

// journal is the file in which a scripted server notes what it gets.
type journal string

func newJournal(t *testing.T) journal { return journal(filepath.Join(t.TempDir(), "journal")) }

func (j journal) flag() string { return "-journal=" + string(j) }

func (j journal) count(part string) int {
	text, _ := os.ReadFile(string(j))
	return strings.Count(string(text), part)
}

func (j journal) await(t *testing.T, part string) {
	t.Helper()
	harness.Eventually(t, part, func() bool { return j.count(part) > 0 })
}

func (a *agent) pid(tool string) int {
	pid, err := strconv.Atoi(a.call(tool, `{}`).Text)
	harness.Check(a.t, err)
	return pid
}

func kill(t *testing.T, pid int) {
	process, err := os.FindProcess(pid)
	harness.Check(t, err)
	harness.Check(t, process.Kill())
}

func TestOlderRevisions(t *testing.T) {
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		a := start(t, self("scripted", "-revision="+revision))
		a.call("echo", `{"id": 9007199254740993}`, "9007199254740993")
		if got := a.clients.Protocol("s"); got != revision {
			t.Errorf("protocol = %q, want %s", got, revision)
		}
	}
}

func TestServersThatCannotTakeTheProbe(t *testing.T) {
	t.Parallel()
	for _, habit := range []string{"exit", "ignore"} {
		notes := newJournal(t)
		a := start(t, self("scripted", "-on-probe="+habit, notes.flag()))
		a.call("echo", `{}`)
		a.clients.Close()
		a.start().call("echo", `{}`)
		if probes := notes.count("server/discover"); probes != 1 {
			t.Errorf("%s: %d probes in two starts, want 1", habit, probes)
		}
	}
}

func TestListIsPagedAndSurvivesOddTools(t *testing.T) {
	a := start(t, self("scripted")+"denied_tools = ['cra*']\ndescription = 'Mine'\ndefer = true")
	catalog := a.hub.Catalog()
	if echo := catalog.Find("s.echo"); !echo.ReadOnly || echo.Description != "Echoes." {
		t.Errorf("echo = %+v", echo)
	}
	contains(t, string(catalog.Find("s.odd").Schema), `"required":true`)
	if pid := catalog.Find("s.pid"); pid.ReadOnly || pid.Risk != tools.Edits || string(pid.Schema) != `{"type":"object","properties":{}}` {
		t.Errorf("pid = %+v", pid)
	}
	if server := catalog.Servers[0]; server.Description != "Mine" || !*server.Defer || a.has("crash") || a.has("list_prompts") {
		t.Errorf("server = %+v", server)
	}
	contains(t, catalog.Servers[0].Prompt(t.Context()), "Echo first.")
}

func TestChangedList(t *testing.T) {
	a := start(t, self("scripted"))
	a.call("grow", `{}`)
	harness.Eventually(t, "the new tool", func() bool { return a.has("grown") })
}

func TestChildGetsOnlyTheBaseEnvironmentAndItsOwn(t *testing.T) {
	t.Setenv("MCP_AGENT_API_KEY", "the-model-key")
	t.Setenv("GITHUB_TOKEN", "another-secret")
	env := start(t, self("scripted")+"env = { Mixed_Case = 'kept' }").call("env", `{}`, "PATH=", "Mixed_Case=kept").Text
	if strings.Contains(env, "the-model-key") || strings.Contains(env, "another-secret") {
		t.Errorf("a secret reached the child:\n%s", env)
	}
}

func TestToolErrorHidesTheServersKey(t *testing.T) {
	start(t, self("scripted")+"env = { API_KEY = 'sk-very-secret' }").fails("refuse", `{}`, "bad key ***")
}

func TestProgramIsFoundOnItsOwnPath(t *testing.T) {
	program, _ := os.Executable()
	start(t, commandLine(filepath.Base(program), "scripted")+fmt.Sprintf("env = { PATH = %q }", filepath.Dir(program))).call("echo", `{}`)
}

func TestFailedStartIsExplained(t *testing.T) {
	start(t, endpoint("filesytem")).fails("read", `{}`, `"filesytem" was not found`, "filesystem")

	a := start(t, self("scripted", "-needs=/nowhere")+"env = { API_KEY = 'sk-very-secret' }")
	text := a.fails("echo", `{}`, "server s did not start", "exit status 3", "left-pad")
	if strings.Contains(text, "sk-very-secret") || strings.Contains(text, "\x1b") {
		t.Errorf("unclean error: %q", text)
	}

	start(t, self("scripted", "-waits-for=/nowhere")+"timeout = 0.2").fails("echo", `{}`, "no answer within 200ms", "timeout")
}

func TestDeathFailsTheCallAndTheNextOneWorks(t *testing.T) {
	notes := newJournal(t)
	a := start(t, self("scripted", notes.flag()))
	a.fails("crash", `{}`, "may or may not have run", "exit status 2", "out of cheese")
	pid := a.pid("pid")
	a.pid("spawn") // it holds the server's stdout open

	failure := make(chan tools.Result)
	go func() { failure <- a.try(t.Context(), "ignore", `{}`) }()
	notes.await(t, `"ignore"`)
	kill(t, pid)
	contains(t, (<-failure).Text, "may or may not have run")

	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { contains(t, a.try(t.Context(), "echo", `{"back":1}`).Text, `{"back":1}`) })
	}
	calls.Wait()
	if notes.count(`"crash"`) != 1 || notes.count(`"ignore"`) != 1 || notes.count("started") != 3 {
		t.Errorf("a call or a start was repeated: %d starts", notes.count("started"))
	}
}

func TestServerComesBackByItself(t *testing.T) {
	t.Parallel()
	needed := filepath.Join(t.TempDir(), "module")
	a := start(t, self("scripted", "-needs="+needed))
	if a.health() == nil {
		t.Fatal("no error for a server that cannot start")
	}
	harness.Check(t, os.WriteFile(needed, nil, 0o600))
	harness.Eventually(t, "the server", func() bool { return a.has("echo") && a.health() == nil })
}

func TestRepairCommand(t *testing.T) {
	program, _ := os.Executable()
	needed, notes := filepath.Join(t.TempDir(), "module"), newJournal(t)
	repair := func(args ...string) string {
		return "repair_command = " + harness.JSON(append([]string{program, "scripted"}, args...)) + "\n"
	}
	start(t, self("scripted", "-needs="+needed)+repair("-create="+needed)).call("echo", `{}`)

	a := start(t, self("scripted", "-needs=/nowhere")+repair("-needs=/nowhere", notes.flag()))
	a.fails("echo", `{}`, "left-pad")
	if a.clients.servers["s"].demand(t.Context()) == nil || notes.count("started") != 1 {
		t.Errorf("the repair ran %d times, want once", notes.count("started"))
	}

	a = newAgent(t, self("scripted", "-needs=/nowhere")+repair("-waits-for=/nowhere")+"repair_timeout = 0.1")
	_, err := newServer(t.Context(), nil, a.settings[0], a.options).connectOrRepair(t.Context())
	contains(t, fmt.Sprint(err), "repair_command failed", "repair_timeout")
}

func TestCancellationReachesTheServer(t *testing.T) {
	notes := newJournal(t)
	a := start(t, self("scripted", notes.flag()))
	pid := a.pid("pid")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		notes.await(t, `"ignore"`)
		cancel()
	}()
	contains(t, a.try(ctx, "ignore", `{}`).Text, "canceled")
	notes.await(t, "notifications/cancelled")
	if a.pid("pid") != pid {
		t.Error("the server was restarted")
	}
}

func TestFrozenServerIsReplaced(t *testing.T) {
	t.Parallel()
	notes := newJournal(t)
	a := start(t, self("scripted", notes.flag())+"invoke_timeout = 2\ntimeout = 5")
	a.fails("freeze", `{}`, "invoke_timeout")
	a.fails("echo", harness.JSON(map[string]string{"fills": strings.Repeat("the pipe", 1<<17)}))
	harness.Eventually(t, "a new process", func() bool { return notes.count("started") > 1 })
	a.call("echo", `{}`)
}

func TestMessageOverTheLimit(t *testing.T) {
	t.Parallel()
	a := start(t, self("scripted"))
	a.fails("flood", `{}`, "32 MiB")
	large := harness.JSON(map[string]string{"text": strings.Repeat("y", 4<<20)})
	if got := a.call("echo", large).Text; got != large {
		t.Errorf("got %d bytes back, want %d", len(got), len(large))
	}
}

func TestStatelessServerIsStartedForEachCall(t *testing.T) {
	a := start(t, self("scripted")+"stateful = false")
	if first, second := a.pid("pid"), a.pid("pid"); first == second {
		t.Errorf("both calls went to process %d", first)
	}
}

func TestDisabledServerIsLeftAlone(t *testing.T) {
	if servers := start(t, self("scripted")+"enabled = false").hub.Catalog().Servers; len(servers) > 0 {
		t.Errorf("published %+v", servers)
	}
}

func TestCachedToolsComeBeforeASlowServer(t *testing.T) {
	ready := filepath.Join(t.TempDir(), "ready")
	harness.Check(t, os.WriteFile(ready, nil, 0o600))
	a := start(t, self("scripted", "-waits-for="+ready))
	a.clients.Close()
	harness.Check(t, os.Remove(ready))

	a.options.Fresh = false
	cached := a.start().hub.Catalog()
	if !a.has("echo") {
		t.Fatal("no cached tools")
	}
	answer := make(chan string)
	go func() { answer <- a.try(t.Context(), "echo", `{"late":true}`).Text }()
	harness.Check(t, os.WriteFile(ready, nil, 0o600))
	contains(t, <-answer, `{"late":true}`)
	if a.hub.Catalog() != cached {
		t.Error("an unchanged list was published again, which would change the prompt")
	}
}

func TestHungServerHoldsUpNothing(t *testing.T) {
	t.Parallel()
	ready := filepath.Join(t.TempDir(), "ready")
	a := newAgent(t, self("scripted")+"[[mcp.servers]]\nname = 'slow'\ntimeout = 600\n"+self("scripted", "-waits-for="+ready))
	a.options.Fresh = false
	a.start().call("echo", `{}`)
	contains(t, fmt.Sprint(a.hub.Catalog().Servers[1].Err), "slow is still starting")
	harness.Check(t, os.WriteFile(ready, nil, 0o600))
	harness.Eventually(t, "the slow server's tools", func() bool { return a.hub.Catalog().Find("slow.echo") != nil })
}

func TestAddAndRemoveWhileRunning(t *testing.T) {
	a := start(t, self("scripted"))
	first := a.pid("pid")
	a.clients.Add(a.settings[0])
	if a.pid("pid") == first {
		t.Error("the server was not replaced")
	}
	old := a.hub.Catalog().Find("s.echo")
	a.clients.Retire("s")
	a.hub.Remove("s")
	a.fails("echo", `{}`, "there is no tool")
	_, err := old.Run(t.Context(), []byte(`{}`))
	contains(t, fmt.Sprint(err), "switched off")
}

func TestAServerCannotFillTheMemory(t *testing.T) {
	t.Parallel()
	a := start(t, self("scripted"))
	a.fails("pester", `{}`, "without waiting for their answers")
	a.call("echo", `{}`)
	contains(t, fmt.Sprint(start(t, self("scripted", "-endless")+"timeout = '5m'").health()), "list of tools is over the limit of 32 MiB")
}

func TestEventsHideSecrets(t *testing.T) {
	t.Parallel()
	a := start(t, self("scripted")+`events = true`+"\n"+`env.API_KEY = 'a&b<c>"d-0123'`)
	a.call("blab", `{}`)
	a.events.await(t, `mcp.s.log {"data":[{"said":"key ***"}]}`)
}
