package main

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// storedRoles lists the roles of the messages that a session has in the store.
func storedRoles(t *testing.T, f *harness.Folder, session string) string {
	var roles []string
	for _, message := range harness.Lines[struct{ Role string }](t, f.Output("sessions", "export", session)) {
		roles = append(roles, message.Role)
	}
	return strings.Join(roles, " ")
}

func lastRequest(f *harness.Folder) harness.Request {
	requests := f.Model.Requests()
	return requests[len(requests)-1]
}

func TestARefusedEventLeavesTheSessionAsItWas(t *testing.T) {
	t.Parallel()
	for _, provider := range []harness.Provider{harness.Mistral, harness.Anthropic} {
		f, agent := startPolicy(t, fmt.Sprintf("[llm]\napi = %q\n", provider.API()), "")
		f.Model.Imitate(provider).Answer(func(r harness.Request) harness.Reply {
			if !strings.Contains(r.Last().Content, "<untrusted kind=\"event\">") {
				return harness.Say("hello owner")
			}
			return harness.Say("NO_REPLY")
		})
		f.WaitEvent(f.Post("mail", `{"text": "first"}`), "done")
		refused := f.Post("mail", `{"text": "`+harness.Forbidden+`"}`)
		mustHold(t, f.WaitEvent(refused, "failed").Error, "left out")
		agent.Expect("events retry " + string(refused))
		f.WaitEvent(f.Post("mail", `{"text": "third"}`), "done")
		agent.Type("/continue autopilot")
		agent.Expect("hello owner")
		mustEqual(t, "the count of refusals", len(f.Model.Refusals()), 1)
		mustEqual(t, "the stored history", storedRoles(t, f, "autopilot"), strings.TrimSpace(strings.Repeat("user assistant ", 3)))
	}
}

func TestTheOwnerHearsOfARefusedResult(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", "")
	f.Write("mail.txt", harness.Forbidden)
	f.Model.Imitate(harness.Mistral).Script(harness.Use("filesystem__read_file", `{"path":"mail.txt"}`), harness.Say("Nothing to report.\n\n**NO_REPLY**"))
	f.WaitEvent(f.Post("mail", `{}`), "done")
	agent.Expect("goes on without 1 tool result")
	mustEqual(t, "silence being shown", strings.Contains(agent.Stdout.String(), "Nothing to report"), false)
}

func TestAnOversizedEventIsPagedForTheModel(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", "")
	f.Model.Answer(func(r harness.Request) harness.Reply {
		if cut := regexp.MustCompile(`of (\d+)\. .*"id":(\d+)`).FindStringSubmatch(r.Last().Content); cut != nil && r.Last().Role == "user" {
			return harness.Use("read_more", fmt.Sprintf(`{"id":%s,"offset":4000000}`, cut[2]))
		}
		return harness.Say("NO_REPLY")
	})
	f.WaitEvent(f.Post("dump", `{"text": "`+strings.Repeat("x", 4_000_000)+`the end"}`), "done")
	mustHold(t, lastRequest(f).Last().Content, "the end")
	f.WaitEvent(f.Post("small", `{}`), "done")
	mustEqual(t, "the number of requests", len(f.Model.Requests()), 3)
	mustEqual(t, "the next request being small", len(lastRequest(f).Body) < 48<<10, true)
}

func TestALongOutageLeavesOneCopyOfEachEvent(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "[llm]\nretry_count = 0\n", `on('webhook.q', { key: 'data.n' }, (e) => agent.handle(e))`)
	var up atomic.Bool
	f.Model.Answer(func(r harness.Request) harness.Reply {
		switch {
		case strings.Contains(r.Last().Content, `"n":0`):
			return harness.Use("time__set_timer", `{"message":"tea","after":"1d"}`)
		case !up.Load():
			return harness.Reply{Status: 503, Text: "down"}
		}
		return harness.Say("NO_REPLY")
	})
	var events []harness.ID
	for n := range 4 {
		events = append(events, f.Post("q", fmt.Sprintf(`{"n":%d}`, n)))
	}
	// An hour of waiting is a few dozen tries of each event. Retrying by hand brings them forward.
	for deadline := time.Now().Add(time.Minute); len(f.Model.Requests()) < 4*60 && time.Now().Before(deadline); {
		f.Run("events", "retry", string(events[0]), string(events[1]), string(events[2]), string(events[3]))
	}
	mustEqual(t, "there being enough tries", len(f.Model.Requests()) >= 4*60, true)
	agent.Kill()
	up.Store(true)
	agent = f.Start()
	for _, event := range events {
		f.Run("events", "retry", string(event))
		f.WaitEvent(event, "done")
	}
	roles := storedRoles(t, f, "autopilot")
	mustEqual(t, "the copies of events", strings.Count(roles, "user"), 4)
	mustEqual(t, "the calls", strings.Count(roles, "tool"), 1)
	mustEqual(t, "the timers", strings.Count(f.Output("call", "time.list_timers"), "tea"), 1)
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("hello owner") })
	agent.Type("/continue autopilot")
	agent.Expect("hello owner")
	mustEqual(t, "the length of the owner's history", len(lastRequest(f).Messages), 12)
}

func TestTheModelIsToldTheTimeInTheAgentsZone(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[agent]\ntimezone = 'Asia/Kolkata'\n"})
	f.Model.Script(harness.Say("ok"))
	f.Output("ask", "hi")
	request := lastRequest(f)
	mustHold(t, request.Last().Sent, "Asia/Kolkata, UTC+05:30")
	mustEqual(t, "the first request being within 7 KB", len(request.Body) <= 7000, true)
}
