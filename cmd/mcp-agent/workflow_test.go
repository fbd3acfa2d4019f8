package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"mcp-agent/testdata/harness"
)

type listedQuestion struct {
	ID      int64
	Text    string
	Choices []string
}

// awaitQuestions returns the open questions once there are that many.
func awaitQuestions(t *testing.T, f *harness.Folder, count int) (open []listedQuestion) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " open questions"), func() bool {
		open = harness.Lines[listedQuestion](t, f.Output("answer", "--json"))
		return len(open) == count
	})
	return open
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

// requestLog is a server that notes each request's path and credentials.
type requestLog struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newRequestLog(t *testing.T) *requestLog {
	log := &requestLog{}
	log.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.mu.Lock()
		defer log.mu.Unlock()
		log.seen = append(log.seen, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Authorization")))
		_, _ = fmt.Fprint(w, r.URL.Path)
	}))
	t.Cleanup(log.Close)
	return log
}

func (l *requestLog) want(t *testing.T, requests ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.seen, requests) {
		t.Errorf("the requests were %q, want %q", l.seen, requests)
	}
}

func TestTheRulesOfWaits(t *testing.T) {
	t.Parallel()
	files := harness.Files{}
	for _, name := range []string{"autopilot.js", "autopilot.test.js"} {
		text, err := os.ReadFile(harness.Root("testdata", "policies", "waits", name))
		harness.Check(t, err)
		files[name] = string(text)
	}
	f := harness.NewAutopilot(t, files)
	wantText(t, f.Output("policy", "test"), " 0 failed")
	wantText(t, f.Output("policy", "test", "--run", "frees its lane"), "1 passed, 0 failed")
	wantText(t, f.Run("policy", "test", "--run", "no such").Stderr, `no test has "no such" in its name`)
}

func TestASleeperFinishesOnItsOwnCodeWithTodaysToken(t *testing.T) {
	t.Parallel()
	server := newRequestLog(t)
	const config = "[policy]\nenv = { TOKEN = '${API_TOKEN}' }\n"
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": config, ".env": "API_TOKEN=first-secret-token\n",
		"autopilot.js": fmt.Sprintf(`
			const post = async (path) => (await fetch('%s' + path, { method: 'POST', headers: { authorization: process.env.TOKEN } })).text()
			on('webhook.job', async () => {
			  const [a, b] = await Promise.all([post('/a'), post('/a').then(() => post('/b'))])
			  const refusal = await ask('Anyone?', { to: 'nowhere' }).catch((error) => error.message)
			  const answer = await ask('Go on?')
			  return [a, b, refusal.includes('cannot send'), answer, await post('/c')].join(' ')
			})`, server.URL),
	})
	agent := f.Start()
	event := f.Post("job", "{}")
	question := awaitQuestions(t, f, 1)[0]
	wantText(t, f.Output("events", "show", string(event)), "sleeping", fmt.Sprintf(`ask: ["Go on?"] → waiting (mcp-agent answer %d TEXT)`, question.ID))
	wantText(t, f.Output("status"), "1 sleeping")
	if sleeping := f.Events("--status", "sleeping"); len(sleeping) != 1 {
		t.Errorf("sleeping are %v", sleeping)
	}
	agent.Kill()

	f.Write("autopilot.js", "// The handler is gone.")
	f.Write(".env", "API_TOKEN=second-secret-token\n")
	f.Output("answer", fmt.Sprint(question.ID), "yes,", "do")
	wantText(t, f.Run("answer", fmt.Sprint(question.ID), "no").Stderr, `already has the answer "yes, do"`)
	wantText(t, f.Run("answer", "99", "no").Stderr, "question 99 was not found")
	f.Start()
	if result := string(f.WaitEvent(event, "done").Result); result != `"/a /b true yes, do /c"` {
		t.Errorf("the result is %s", result)
	}
	server.want(t, "/a first-secret-token", "/a first-secret-token", "/b first-secret-token", "/c second-secret-token")
}

func TestAnEventThatCameInTimeWhileTheAgentWasDownWins(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		on('webhook.job', async () => {
		  const event = await waitFor('webhook.ci', { match: { 'data.id': '7300000000000000123' }, timeout: '1h' })
		  return event.data.id
		})`})
	agent := f.Start()
	event := f.Post("job", "{}")
	f.WaitEvent(event, "sleeping")
	agent.Stop()
	f.Output("emit", "ci", `{"id": 7300000000000000123}`)
	f.Start()
	if result := string(f.WaitEvent(event, "done").Result); result != `"7300000000000000123"` {
		t.Errorf("the result is %s", result)
	}
}

func TestDroppingAndRetryingASleeper(t *testing.T) {
	t.Parallel()
	server := newRequestLog(t)
	policy := func(edition string) string {
		return fmt.Sprintf(`on('webhook.job', async () => {
		  state.set('count', (state.get('count') ?? 0) + 1)
		  await fetch('%s/%s', { method: 'POST' })
		  return '%[2]s ' + (await ask('Go on?'))
		})`, server.URL, edition)
	}
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": policy("old")})
	agent := f.Start()
	event := f.Post("job", "{}")
	question := awaitQuestions(t, f, 1)[0]
	f.Output("events", "drop", string(event))
	wantText(t, f.Run("answer", fmt.Sprint(question.ID), "yes").Stderr, "was withdrawn")
	f.Write("autopilot.js", policy("new"))
	agent.Expect("reloaded")

	f.Output("events", "retry", string(event))
	awaitQuestions(t, f, 1)
	wantText(t, f.Output("policy", "state", "count"), "1")
	server.want(t, "/old")

	f.Output("events", "drop", string(event))
	f.Output("events", "retry", "--fresh", string(event))
	f.Output("answer", fmt.Sprint(awaitQuestions(t, f, 1)[0].ID), "yes")
	if result := string(f.WaitEvent(event, "done").Result); result != `"new yes"` {
		t.Errorf("the result is %s", result)
	}
	server.want(t, "/old", "/new")
}

func TestASleepRacesACall(t *testing.T) {
	t.Parallel()
	slow := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-slow
		} else {
			close(slow)
		}
	}))
	t.Cleanup(server.Close)
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": fmt.Sprintf(`
		on('webhook.job', async () => {
		  const winner = await Promise.race([fetch('%[1]s/slow').then(() => 'call'), sleep(0.02).then(() => 'sleep')])
		  await fetch('%[1]s/release')
		  await new Promise((resolve) => setTimeout(resolve, 10))
		  await sleep(0)
		  return winner
		})`, server.URL)})
	f.Start()
	if result := string(f.WaitEvent(f.Post("job", "{}"), "done").Result); result != `"sleep"` {
		t.Errorf("the result is %s", result)
	}
}

// A package that was left waiting must not hold up the runs that follow.
func TestASleepInsideAPackagesLockHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"node_modules/lock/index.js": `let last = Promise.resolve()
			export function lock(work) { const before = last; return (last = (async () => { await before; await work() })()) }`,
		"autopilot.js": `import { lock } from 'lock'
			on('webhook.job', ({ data }) => lock(async () => { await null; if (data.sleeps) await sleep('1d') }))`,
	})
	f.Start()
	f.WaitEvent(f.Post("job", `{"sleeps": true}`), "sleeping")
	event := f.Post("job", "{}")
	f.WaitEvent(event, "done")
	if shown := f.Output("events", "show", string(event), "--json"); strings.Contains(shown, "failed_tries") {
		t.Errorf("it lost a try: %s", shown)
	}
}

func TestReplayGivesWaitsTheirEventsAndAnswers(t *testing.T) {
	t.Parallel()
	const policy = `on('webhook.job', { key: 'id' }, async () => {
	  const ci = await waitFor('webhook.ci', { timeout: '1h' })
	  send('%s ' + ci.data.name + ' ' + (await ask('Ship?')))
	  await sleep('1d')
	  send('a day later')
	})`
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": fmt.Sprintf(policy, "old")})
	agent := f.Start()
	event := f.Post("job", "{}")
	f.WaitEvent(event, "sleeping")
	f.Post("ci", `{"name": "green"}`)
	f.Output("answer", fmt.Sprint(awaitQuestions(t, f, 1)[0].ID), "ship")
	harness.Eventually(t, "the last wait", func() bool { return strings.Contains(f.Output("events", "show", string(event)), "sleep: ") })
	agent.Stop()

	wantText(t, f.Output("policy", "replay"), "0 of 2 events would differ")
	f.Write("autopilot.js", fmt.Sprintf(policy, "new"))
	wantText(t, f.Output("policy", "replay"), "- send to the owner: old green ship\n+ send to the owner: new green ship\n1 of 2")
	wantText(t, f.Output("emit", "--dry-run", "job"), "sleeping", `waitFor: ["webhook.ci",{"timeout":"1h"}] → waiting until`)
}

func TestRunFailedTakesThePlaceOfTheNotice(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"mcp-agent.toml": "[[terminals]]\ntype = 'console'\n", "autopilot.js": `
		on('webhook.job', { retry: { times: 0 } }, () => { throw new Error('broken') })
		on('run.failed', { retry: { times: 0 } }, ({ data }) => {
		  if (data.event.data.twice) throw new Error('broken too')
		  send('heard of ' + data.event.id + ' in ' + data.handler)
		})`})
	agent := f.Start()
	first := f.Post("job", "{}")
	agent.Expect(fmt.Sprintf("heard of %s in on webhook.job", first))
	f.Post("job", `{"twice": true}`)
	agent.Expect(`(run.failed) failed in "on run.failed"`)
	if output := agent.Stop().String(); strings.Contains(output, `(webhook.job) failed in`) {
		t.Errorf("the owner got the notice too:\n%s", output)
	}
}

func TestQuestionsInTheConsole(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"mcp-agent.toml": "[[terminals]]\ntype = 'console'\n", "autopilot.js": `
		on('webhook.job', async ({ data }) => send(data.name + ' got ' + (await ask('Ship ' + data.name + '?', { choices: ['Ship', 'Hold'] }))))`})
	agent := f.Start()
	f.Post("job", `{"name": "web"}`)
	agent.Expect("Ship web?")
	f.Post("job", `{"name": "api"}`)
	agent.Expect("Ship api?")
	agent.Type("ship")
	agent.Expect("could answer several questions")
	agent.Type("/answer 2 later")
	agent.Expect("takes one of these answers: Ship, Hold")
	agent.Type("/answer 2 hold")
	agent.Expect("api got Hold")
	agent.Type("ship")
	agent.Expect("web got Ship")
	f.Model.Script(harness.Say("Ship what?"))
	agent.Type("ship")
	agent.Expect("Ship what?")
}
