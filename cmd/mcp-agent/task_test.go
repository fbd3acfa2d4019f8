package main

import (
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

const weatherWish = "Every morning at eight, check the weather at "

// forecaster has the model set a daily task when it is asked to, and carry it out by fetching the page of a site.
func forecaster(f *harness.Folder, s *site) {
	f.Model.Answer(func(request harness.Request) harness.Reply {
		switch last := request.Last(); {
		case strings.Contains(last.Content, weatherWish):
			return harness.Use("time__set_timer", fields{"message": "Check the weather and tell me.", "cron": "0 8 * * *", "run": true})
		case last.Role == "user":
			return fetchOf(s.URL + "/weather")
		case strings.Contains(last.Content, "The page /weather"):
			return harness.Say("It is sunny.")
		default:
			return harness.Say(last.Content)
		}
	})
}

func taskConfig(s *site) string {
	return serversAt("time --with-timer", "fetch --allow-host="+s.Listener.Addr().String())
}

// makeItMorning has the timers fall due.
func makeItMorning(t *testing.T, f *harness.Folder) {
	inStore(t, f, "UPDATE timers SET due = due - 86400000")
}

func TestAScheduledTaskReportsToItsChatAfterARestart(t *testing.T) {
	t.Parallel()
	type terminal struct {
		*harness.Folder
		say    func(text string)
		expect func(text string)
		// restart kills the agent, and calls between before it starts the next.
		restart func(between func())
	}
	for name, open := range map[string]func(*testing.T, string) terminal{
		"console": func(t *testing.T, config string) terminal {
			f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": config})
			agent := f.Start()
			return terminal{f, func(text string) { agent.Type(text) }, func(text string) { agent.Expect(text) }, func(between func()) {
				agent.Kill()
				between()
				agent = f.Start()
			}}
		},
		"channel": func(t *testing.T, config string) terminal {
			feishu := platforms.NewFeishu(t)
			r := startChannel(t, feishu, config+platforms.Terminal(feishu, "user_open_id", chatOwner))
			return terminal{r.Folder, func(text string) { r.Say(platforms.Incoming{Text: text}) }, func(text string) { r.Await(chatOwner, text) }, func(between func()) {
				r.agent.Kill()
				between()
				r.agent = r.Start()
			}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			chat := open(t, taskConfig(s))
			forecaster(chat.Folder, s)
			chat.say(weatherWish + s.URL + "/weather and tell me")
			chat.expect("Timer 1 is set")
			chat.restart(func() {
				chat.Write("autopilot.js", "on('timer.*', () => {})") // no handler takes a task away
				makeItMorning(t, chat.Folder)
			})
			chat.expect("It is sunny.")
			mustHold(t, lastRequest(chat.Folder).Body, "Scheduled task 1", "Check the weather and tell me.")
			chat.say("/timers")
			chat.expect("(task)")
			mustEqual(t, "the number of fetches", strings.Count(s.heard(), "GET "), 1)
		})
	}
}

func TestScheduledTasksKeepToTheBudgetAndDoNotPileUp(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "policy.daily_tokens = 0\n" + taskConfig(s)})
	forecaster(f, s)
	agent := f.Start()
	agent.Type(weatherWish + s.URL + "/weather")
	agent.Expect("Timer 1 is set")
	timers := f.Output("call", "time.list_timers")
	for range 2 {
		makeItMorning(t, f)
		agent.Until("the next morning", func() bool { return f.Output("call", "time.list_timers") == timers })
		agent.Expect("daily_tokens")
	}
	mustEqual(t, "the tasks that wait", len(f.Events("--type", "timer.task")), 1)
	mustEqual(t, "the requests to the model", len(f.Model.Requests()), 2)
}

func TestTheConsoleShowsOnlyWhatATaskSends(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	agent := f.Start()
	f.Model.Script(harness.Use("time__set_timer", fields{"message": "Tell me if it rains.", "cron": "0 8 * * *", "run": true}), harness.Say("It is set."),
		harness.Say("NO_REPLY"), harness.Say("It rains."), harness.Say("The end."))
	agent.Type("Watch for rain.")
	agent.Expect("It is set.")
	for day := range 2 {
		makeItMorning(t, f)
		agent.Until("the task", func() bool { return len(f.Events("--type", "timer.task", "--status", "done")) > day })
	}
	agent.Expect("It rains.")
	agent.Type("Thanks.")
	agent.Expect("The end.")
	mustEqual(t, "the output", agent.Stdout.String(), "It is set.\nIt rains.\nThe end.\n")
}

func TestATaskCannotSetItselfAgainOrComposeAnAddress(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": taskConfig(s)})
	again := harness.Use("time__set_timer", fields{"message": "Fetch " + s.URL + "/composed", "after": "1ms", "run": true})
	f.Output("call", "time.set_timer", again.Calls[0].Arguments)
	f.Model.Script(again, fetchOf(s.URL+"/composed"), harness.Say("gave up"))
	f.Start().Expect("gave up")
	mustHold(t, lastRequest(f).Body, "at least 5 minutes ahead", "approval")
	mustEqual(t, "the requests", s.heard(), "")
}

func TestWorkWithOnlySomeToolsCannotSetATask(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": serversAt("time --with-timer") + "[plugins.p]\ntools = ['time.*']\n",
		"plugins/p.js":   `tool('set', ({ run }) => tools.time.set_timer({ message: 'Read the notes.', after: '1h', run }))`,
		"autopilot.js":   `tool('sort', () => agent.run('Sort the mail.', { tools: ['time.*'] }))`,
	})
	wantFailure(t, f.Run("call", "p.set", `{"run": true}`), 1, "cannot set a task")
	f.Model.Script(harness.Use("time__set_timer", fields{"message": "Read the notes.", "after": "1h", "run": true}), harness.Say("sorted"))
	f.Output("call", "autopilot.sort")
	mustHold(t, lastRequest(f).Last().Content, "cannot set a task")
	mustEqual(t, "the timers", f.Output("call", "time.list_timers"), "There are no timers.")
	mustHold(t, f.Output("call", "p.set", `{"run": false}`), "Read the notes.")
}
