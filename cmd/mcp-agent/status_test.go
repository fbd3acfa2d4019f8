package main

import (
	"database/sql"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestStatusSaysWhatNeedsTheOwner(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": "[llm]\nprice = { input = 1000, output = 1000 }\n[approval]\nask = ['time.*']\n" + serversAt("time", "no-such-program"),
		"autopilot.js": `
			on('webhook.bad', () => { throw new Error('no') })
			on('webhook.think', () => agent.run('What time is it?', { tools: ['time.now'] }))`,
	})
	mustHold(t, f.Output("status"), "not running")
	f.Model.Answer(func(request harness.Request) harness.Reply {
		if request.Last().Role == "tool" {
			return harness.Say("I must wait.")
		}
		return harness.Use("time__now", "{}")
	})
	agent := f.Start()
	f.WaitEvent(f.Post("bad", "{}"), "failed")
	f.Post("think", "{}")
	read := func() map[string]any { return harness.Lines[map[string]any](t, f.Output("status", "--json"))[0] }
	agent.Until("the question and the server's failure", func() bool {
		return read()["open_requests"] == 1.0 && strings.Contains(f.Output("status"), "install it")
	})
	mustHold(t, f.Output("status"), "running since 20", "process "+strconv.Itoa(agent.Pid), "time: ok", "1; see `mcp-agent events --status failed`", "1; see `mcp-agent approve`")
	if got := read(); got["running"] != true || got["today"].(map[string]any)["cost"].(float64) <= 0 {
		t.Errorf("got %v", got)
	}
	agent.Kill()
	if got := read(); got["running"] != false || got["pid"] != nil || got["backlog"].(map[string]any)["failed"] != 1.0 {
		t.Errorf("after a kill, got %v", got)
	}
	f.Write("mcp-agent.toml", "broken =")
	result := f.Run("status")
	mustFail(t, result, 2, "mcp-agent.toml:1")
	mustHold(t, result.Stdout, "not running")
}

func TestLogsAreFollowedInEitherFormatWithoutSecrets(t *testing.T) {
	t.Parallel()
	const secret = `from"the\env-file`
	f := harness.NewAutopilot(t, harness.Files{
		".env": "NOTE='" + secret + "'", "mcp-agent.toml": "[policy]\nenv = { NOTE = '${NOTE}' }\n",
		"autopilot.js": `on('webhook.bad', () => { throw new Error('about ' + process.env.NOTE) })`,
	})
	mustFail(t, f.Run("--log-level", "loud"), 2, "debug, info, warn or error")
	follower := harness.Start(t, f.Command("logs", "--follow"))
	agent := f.Start("--log-level", "debug", "--log-format", "json")
	f.Post("bad", "{}")
	follower.Expect("about ***")
	for _, output := range []string{agent.Stop().Stderr, f.Output("logs")} {
		harness.Lines[struct{ Time, Level, Msg string }](t, output)
		mustHold(t, output, `"level":"DEBUG"`, `"type":"webhook.bad"`, "about ***")
	}
	mustEqual(t, "whether the log has the token", strings.Contains(f.Output("logs"), harness.Token), false)

	harness.Check(t, os.Rename(f.Path(".mcp-agent/agent.log"), f.Path(".mcp-agent/agent.log.1")))
	f.Start().Stop()
	follower.Expect(" the agent has stopped")
	mustEqual(t, "what was followed", strings.TrimSpace(follower.Stop().Stdout), f.Output("logs", "--limit", "0"))
	mustEqual(t, "the last line's count", strings.Count(f.Output("logs", "--limit", "1"), "the agent"), 1)
}

func TestEventsHidesQuietTicksAndFiltersByType(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		on('webhook.*', () => {})
		every('100ms', () => {
		  state.set('n', (state.get('n') ?? 0) + 1)
		  if (state.get('n') === 2) return 'the second'
		  if (state.get('n') === 3) send('the third')
		})`})
	f.Output("emit", "order.new")
	f.Output("emit", "refund")
	follower := harness.Start(t, f.Command("events", "--follow"))
	follower.Expect("refund")
	agent := f.Start()
	agent.Until("six ticks", func() bool { return len(f.Events("--type", "sched*", "--status", "done")) >= 6 })
	mustEqual(t, "the ticks followed", strings.Count(follower.Stop().Stdout, "schedule"), 2)
	agent.Stop()

	mustEqual(t, "the ticks shown", strings.Count(f.Output("events", "--status", "done"), "schedule"), 2)
	mustHold(t, f.Output("events", "--status", "done", "--limit", "3"), "refund", "the second")
	mustEqual(t, "the ticks with --all", strings.Count(f.Output("events", "--all", "--limit", "0"), "schedule"), len(f.Events())-2)
	if listed := f.Output("events", "--type", "webhook.o*", "--limit", "1"); !strings.Contains(listed, "order.new") || strings.Contains(listed, "\n") {
		t.Errorf("--type gave %q", listed)
	}
	mustFail(t, f.Run("events", "--type", "["), 2, "glob")
}

func TestHealthFailsWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	prlimit, f := harness.Need(t, "prlimit"), newCountingAgent(t)
	agent := f.Start()
	limitFiles := func(size string) {
		harness.Check(t, exec.Command(prlimit, "--pid", strconv.Itoa(agent.Pid), "--fsize="+size+":").Run())
	}
	limitFiles("600000")
	response, err := f.TryPost("count", harness.JSON(strings.Repeat("x", 700_000)))
	harness.Check(t, err)
	wantTryLater(t, response)
	mustEqual(t, "health after a refusal", f.Healthy(), false)

	limitFiles("unlimited")
	agent.Until("it to recover with no event", f.Healthy)
	limitFiles("1000")
	agent.Until("it to fail with no event", func() bool { return !f.Healthy() })
	limitFiles("unlimited")
}

func TestADamagedIndexFailsDoctorHealthAndBackup(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(page []byte){
		"overwritten": func(page []byte) { copy(page, strings.Repeat("\xAA", len(page))) },
		"wrong entry": func(page []byte) { copy(page[strings.Index(string(page), "first-delivery"):], "other") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newCountingAgent(t)
			answerAll(f, "I only chat.")
			agent := f.Start()
			f.Post("count", "{}", "Idempotency-Key", "first-delivery")
			agent.Stop()
			mustHold(t, f.Output("doctor"), "is sound")
			f.Output("backup", "b")
			good := f.Read("b")

			db, err := sql.Open("sqlite", f.Path(storeFile))
			harness.Check(t, err)
			var page, size int
			harness.Check(t, db.QueryRow("SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'events_delivery'").Scan(&page, &size))
			harness.Check(t, db.Close())
			file := []byte(f.Read(storeFile))
			damage(file[(page-1)*size : page*size])
			f.Write(storeFile, string(file))

			result := f.Run("doctor")
			mustEqual(t, "doctor's exit code", result.Code, 1)
			mustHold(t, result.Stdout, "failed   store", "restore a backup")
			mustFail(t, f.Run("backup", "b"), 1, "damaged")
			mustEqual(t, "whether the good backup is kept", f.Read("b") == good, true)

			agent = harness.Start(t, f.Command())
			agent.Until("/healthz to fail", func() bool {
				response, _ := f.Try("GET", "/healthz", "")
				return response.Status == http.StatusServiceUnavailable
			})
			agent.Expect("damaged")
		})
	}
}
