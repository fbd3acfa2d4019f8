package web_test

import (
	"net/http"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAnEventIsTracedRetriedAndDropped(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"app.log": "pool exhausted", "autopilot.js": `
		on('webhook.alert', async (event) => {
			await tools.filesystem.write_file({ path: 'seen.txt', content: 'x' })
			const cause = await agent.run('Why?', { tools: ['filesystem.read_file'] })
			await tools.filesystem.read_file({ path: 'runbook.md' })
			state.set('cause', cause)
			send('Down: ' + cause)
		})
		on('webhook.hello', () => 'greeted')`})
	f.Model.Script(harness.Use("filesystem__read_file", `{"path":"app.log"}`), harness.Say("the pool"))
	f.Start()
	b := open(t, f.URL, "#/monitor")
	b.see(".empty", "No events yet")

	f.Post("alert", `{"id":12345678901234567890}`)
	b.click(".row", "Failed")
	b.see(".trace .handler", "on webhook.alert")
	b.see(".trace li.failed", "filesystem.read_file")
	b.click(".event summary", "")
	b.see(".event pre", "12345678901234567890")
	b.click(".turn summary", "agent.run")
	b.click(".turn .call summary", "")
	b.see(".turn .call", "pool exhausted")

	f.Write("runbook.md", "restart it")
	b.click("#retry", "")
	b.see(".trace .send", "Down: the pool")
	b.see(".turn .call[open]", "pool exhausted")
	b.see(".row", "Done")

	b.click("#pause", "Pause")
	b.see(".monitor > .alert", "Paused")
	b.click("#emit", "")
	b.click("dialog .primary", "")
	b.see(".trace header", "Pending")
	b.click("#drop", "")
	b.see(".row", "Dropped")
	f.Post("hello", `{}`)
	f.Post("hello", `{}`)
	b.click("#pause", "Resume")
	b.see(".figure.share", "75%")
	b.click(".event-list .segments button", "Model")
	b.until(`document.querySelectorAll('.row').length === 1`)

	b.click(".tabs a", "State")
	b.see(".list", `"the pool"`)
	b.click(".tabs a", "Outbox")
	b.see(".list", "Down: the pool")
}

func TestMonitorAnswersApprovalsAndCancelsTimers(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.Model.Script(harness.Use("time__set_timer", `{"message":"water the plants","after":"2h"}`),
		harness.Use("filesystem__write_file", `{"path":"log.txt","content":"noted"}`), harness.Say("NO_REPLY"))
	f.Start()
	f.WaitEvent(f.Post("chore", `{}`), "done")

	b := open(t, f.URL, "#/monitor/approvals")
	b.click(".approval button", "Allow once")
	b.see(".empty", "Nothing awaits")
	b.click(".tabs a", "Timers")
	b.see(".list", "water the plants")
	b.doubleClick(".list button", "Cancel")
	b.see(".empty", "No timers")
	b.click(".sidebar nav a", "Chat")
	b.see(".event-mark", "webhook.chore")
	b.see(".outbox-message", "filesystem.write_file, ran")
	if got := f.Read("log.txt"); got != "noted" {
		t.Errorf("log.txt holds %q", got)
	}
}

func TestThePolicyIsEditedReplayedAndSaved(t *testing.T) {
	t.Parallel()
	const old, edited, onDisk = "on('webhook.ping', () => 'old')\n", "on('webhook.ping', () => 'new')\n", "on('webhook.ping', () => 'disk')\n"
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": old})
	f.Start()
	f.WaitEvent(f.Post("ping", `{}`), "done")
	b := open(t, f.URL, "#/monitor/policy")
	b.see(".source", "'old'")

	b.write(".editor textarea", "// broken\non('webhook.ping', () => {{)")
	b.click("#save", "")
	b.see(".report .failed", "autopilot.js:2")
	b.write(".editor textarea", edited)
	b.click("#check", "")
	b.see(".handlers", "on webhook.ping")
	b.click("#replay", "")
	b.see(".report .removed", "old")
	b.see(".report .added", "new")
	if f.Read("autopilot.js") != old {
		t.Fatal("the file changed before it was saved")
	}
	b.click("#save", "")
	b.see(".report", "Saved")
	if event := f.WaitEvent(f.Post("ping", `{}`), "done"); string(event.Result) != `"new"` || f.Read("autopilot.js") != edited {
		t.Errorf("the saved policy is not in force: %v", event)
	}

	b.write(".editor textarea", edited+"// mine")
	f.Write("autopilot.js", onDisk)
	b.reloadUnsaved()
	b.see(".source", "// mine")
	b.click("#save", "")
	b.see(".report .failed", "changed on disk")
	if f.Read("autopilot.js") != onDisk {
		t.Error("an edit on disk was overwritten")
	}
	b.click("#take-disk", "")
	b.see(".source", "'disk'")
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.Model.Script(harness.Use("time__now", `{}`), harness.Say("NO_REPLY"))
	f.Start()
	f.WaitEvent(f.Post("ping", `{}`), "done")
	response := get(t, f, "/metrics")
	for _, line := range []string{
		"# TYPE mcp_agent_events_total counter", "mcp_agent_events_total 1", `mcp_agent_runs{status="failed"} 0`, "mcp_agent_model_calls_total 2",
		`mcp_agent_tool_calls_total{status="done"} 1`, `mcp_agent_server_up{server="time"} 1`,
	} {
		if response.Status != http.StatusOK || !strings.Contains(response.Body, line+"\n") {
			t.Errorf("no line %q in:\n%s", line, response.Body)
		}
	}
}
