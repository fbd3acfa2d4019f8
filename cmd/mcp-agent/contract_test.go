package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
)

// A receiver notes the body of each POST. Those to /slow are answered only once released, and the first to /flaky fails.
type receiver struct {
	config  string
	release func()

	mu     sync.Mutex
	bodies []string
}

func newReceiver(t *testing.T) *receiver {
	r, released := &receiver{}, make(chan struct{})
	r.release = sync.OnceFunc(func() { close(released) })
	var failed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.bodies = append(r.bodies, string(body))
		r.mu.Unlock()
		if request.URL.Path == "/slow" {
			<-released
		}
		if request.URL.Path == "/flaky" && !failed.Swap(true) {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(func() { r.release(); server.Close() })
	r.config = fmt.Sprintf("[policy]\nenv = { HOOK = %q }\n", server.URL)
	return r
}

const postHelper = "const post = (body, path = '') => fetch(process.env.HOOK + path, { method: 'POST', body: String(body) })\n"

func (r *receiver) got() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bodies)
}

func (r *receiver) expect(t *testing.T, bodies ...string) {
	t.Helper()
	if got := r.got(); !slices.Equal(got, bodies) {
		t.Errorf("the posts were %q, want %q", got, bodies)
	}
}

// switchModel gives the folder a model that answers only while up is set.
func switchModel(f *harness.Folder) (up *atomic.Bool) {
	up = new(atomic.Bool)
	f.Model.Answer(func(harness.Request) harness.Reply {
		if !up.Load() {
			return harness.Reply{Status: http.StatusServiceUnavailable, Text: "loading"}
		}
		return harness.Say("fine")
	})
	return up
}

func editPolicy(f *harness.Folder, agent *harness.Process, policy string) {
	reloads := strings.Count(agent.Stderr.String(), "reloaded")
	f.Write("autopilot.js", policy)
	agent.Until("a reload", func() bool { return strings.Count(agent.Stderr.String(), "reloaded") > reloads })
}

func waitForDone(t *testing.T, f *harness.Folder, count int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " events to be done"), func() bool { return len(f.Events("--status", "done")) == count })
}

func TestLanesThatPostOneCounterPostEachNumberOnce(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	f, _ := startPolicy(t, hook.config, postHelper+`
		on('webhook.n', { key: 'id' }, async () => {
			state.set('n', (state.get('n') ?? 0) + 1)
			await post(state.get('n'), '/slow')
		})
		on('webhook.read', () => state.get('n') ?? 'none yet')`)
	first := f.Post("n", `{}`)
	harness.Eventually(t, "the first post", func() bool { return len(hook.got()) == 1 })
	var last harness.ID
	want := []string{"1"}
	for n := 2; n <= 30; n++ {
		last, want = f.Post("n", `{}`), append(want, strconv.Itoa(n))
	}
	f.WaitEvent(last, "waiting")
	mustHold(t, f.Output("events", "show", string(last)), "waits for event "+string(first), `"n"`)
	mustEqual(t, "what a reader gets meanwhile", string(f.WaitEvent(f.Post("read", `{}`), "done").Result), `"none yet"`)
	hook.release()
	waitForDone(t, f, 31)
	hook.expect(t, want...)
}

func TestReservationOutlivesACrash(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	f, agent := startPolicy(t, hook.config, postHelper+`on('webhook.n', { key: 'id' }, async ({ data }) => {
		state.set('n', (state.get('n') ?? 0) + 1)
		await post(state.get('n'))
		if (data.think) await agent.run('Well?')
	})`)
	up := switchModel(f)
	f.WaitEvent(f.Post("n", `{"think": true}`), "waiting")
	agent.Kill()
	f.Start()
	f.WaitEvent(f.Post("n", `{}`), "waiting")
	up.Store(true)
	waitForDone(t, f, 2)
	hook.expect(t, "1", "2")
}

func TestRepeatGetsTheStateThatItActedOn(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]string{
		"approval after the charge": `await post(state.get('price')); await tools.ops.restart({ service: 'at ' + state.get('price') })`,
		"approval of the charge":    `await tools.ops.restart({ service: 'at ' + state.get('price') }); await post(state.get('price'))`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hook, ops := newReceiver(t), newOpsServer(t)
			f, _ := startPolicy(t, hook.config+ops.config, postHelper+`hook('beforeTool', () => ({ ask: true }))
				on('webhook.buy', async () => { `+handler+` })`)
			f.Output("policy", "state", "set", "price", "10")
			event := f.WaitEvent(f.Post("buy", `{}`), "waiting").ID
			f.Output("policy", "state", "set", "price", "12")
			f.Output("approve", "1")
			f.WaitEvent(event, "done")
			hook.expect(t, "10")
			ops.expect(t, "restart at 10")
		})
	}
}

func TestRepeatThatDiffersFailsUntilItIsStartedAnew(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	const policy = postHelper + `on('webhook.n', async ({ data }) => {
		state.set('n', (state.get('n') ?? 0) + 1)
		await post('invoice ' + state.get('n'))
		if (data.breaks && %t) throw new Error('boom')
	})`
	f, agent := startPolicy(t, hook.config, fmt.Sprintf(policy, true))
	broken := f.WaitEvent(f.Post("n", `{"breaks": true}`), "failed").ID
	f.WaitEvent(f.Post("n", `{}`), "done")
	editPolicy(f, agent, fmt.Sprintf(policy, false))

	f.Output("events", "retry", string(broken))
	mustHold(t, f.WaitEvent(broken, "failed").Error, "differs", "POST", "--fresh")
	hook.expect(t, "invoice 1", "invoice 1")

	mustHold(t, f.Output("events", "retry", "--fresh", string(broken)), "may be made again", "POST")
	f.WaitEvent(broken, "done")
	hook.expect(t, "invoice 1", "invoice 1", "invoice 2")
}

func TestEditedCallIsNotMadeBesideTheOneThatWas(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	const policy = postHelper + `on('webhook.%s', async () => {
		try { await post('%s') } catch {}
		await agent.run('Well?')
	})`
	f, agent := startPolicy(t, hook.config, fmt.Sprintf(policy, "x", "old words"))
	switchModel(f)
	event := f.WaitEvent(f.Post("x", `{}`), "waiting").ID
	editPolicy(f, agent, fmt.Sprintf(policy, "*", "new words"))
	mustHold(t, f.WaitEvent(event, "failed").Error, "differs")
	hook.expect(t, "old words")
}

// The second branch reaches its recorded act last, long after the first has come to a new one.
func TestNewActWaitsForRecordedOnesInOtherBranches(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	f, _ := startPolicy(t, hook.config, postHelper+`on('webhook.x', () => Promise.allSettled([
		(async () => { await post('a1'); await agent.run('Well?'); await post('a2') })(),
		(async () => { await new Promise((done) => setTimeout(done, 500)); await post('b1') })(),
	]).then(([a]) => { if (a.reason) throw a.reason }))`)
	up := switchModel(f)
	event := f.WaitEvent(f.Post("x", `{}`), "waiting").ID
	up.Store(true)
	f.WaitEvent(event, "done")
	hook.expect(t, "a1", "b1", "a2")
}

func TestBatchThatHasActedKeepsItsEvents(t *testing.T) {
	t.Parallel()
	const policy = postHelper + `on('webhook.x', { %s }, async (events) => {
		await post([events].flat().length)
		await agent.run('Well?')
	})`
	for options, status := range map[string]string{"batch: 0.001": "done", "batch: '1h'": "done", "": "failed"} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			hook := newReceiver(t)
			f, agent := startPolicy(t, hook.config, fmt.Sprintf(policy, "batch: 3"))
			up := switchModel(f)
			first, second := f.Post("x", `{}`), f.Post("x", `{}`)
			f.WaitEvent(first, "waiting")
			editPolicy(f, agent, fmt.Sprintf(policy, options))
			up.Store(true)
			f.WaitEvent(first, status)
			f.WaitEvent(second, status)
			hook.expect(t, "2")
		})
	}
}

func TestCallThatNeverLeftIsNoAct(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", fmt.Sprintf(`on('webhook.x', () => {
		console.log('trying')
		return fetch('http://127.0.0.1:%d', { method: 'POST' })
	})`, harness.FreePort(t)))
	failure := f.WaitEvent(f.Post("x", `{}`), "failed").Error
	mustEqual(t, "the number of tries", strings.Count(agent.Stderr.String(), "trying"), 3)
	mustEqual(t, "the mention of an act in "+failure, strings.Contains(failure, "acted"), false)
}

func TestOnlyTheOwnerRepeatsAnActOfUnknownOutcome(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	f, agent := startPolicy(t, hook.config, postHelper+`on('webhook.x', async () => { await post('first'); await post('cut', '/slow') })`)
	event := f.Post("x", `{}`)
	harness.Eventually(t, "the posts", func() bool { return len(hook.got()) == 2 })
	agent.Kill()
	hook.release()
	f.Start()
	mustHold(t, f.WaitEvent(event, "failed").Error, "outcome is unknown", "a retry makes it again")
	hook.expect(t, "first", "cut")
	f.Output("events", "retry", string(event))
	f.WaitEvent(event, "done")
	hook.expect(t, "first", "cut", "cut")
}

func TestTurnWaitsForAKeyBeforeItActs(t *testing.T) {
	t.Parallel()
	hook, ops := newReceiver(t), newOpsServer(t)
	f, _ := startPolicy(t, hook.config+ops.config, postHelper+`
		on('webhook.hold', async () => { state.set('k', 1); await post('holding', '/slow') })
		on('webhook.turn', async () => { state.set('k', 2); return agent.run('Restart.', { tools: ['ops.*'], allow: ['ops.*'] }) })`)
	f.Model.Script(harness.Use("ops__restart", `{}`), harness.Say("Restarted."))
	f.Post("hold", `{}`)
	harness.Eventually(t, "the post", func() bool { return len(hook.got()) == 1 })
	turn := f.WaitEvent(f.Post("turn", `{}`), "waiting").ID
	ops.expect(t)
	hook.release()
	mustEqual(t, "the result", string(f.WaitEvent(turn, "done").Result), `"Restarted."`)
	mustEqual(t, "what the model was told", f.Model.Requests()[1].Last().Content, "did restart")
	ops.expect(t, "restart")
}

func TestLanesThatAppendAtTheNumberOfKeysLoseNoNote(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", `on('webhook.note', { key: 'id' }, async ({ id }) => {
		const place = state.keys('note/').length
		await new Promise((done) => setTimeout(done, 5))
		state.set('note/' + place, id)
	})`)
	var posts sync.WaitGroup
	for range 100 {
		posts.Go(func() { _, _ = f.TryPost("note", `{}`) })
	}
	posts.Wait()
	waitForDone(t, f, 100)
	mustEqual(t, "the number of notes", len(harness.Lines[json.RawMessage](t, f.Output("policy", "state", "--json"))), 100)
}

func TestUnhandledEmitIsReportedAndCanBeRetried(t *testing.T) {
	t.Parallel()
	const policy = "on('webhook.x', () => { emit('reminder', { text: 'tea' }) })\n"
	f, agent := startPolicy(t, "", policy)
	f.Post("x", `{}`)
	agent.Expect(`No handler takes the emitted event "reminder"`)
	editPolicy(f, agent, policy+"on('reminder', ({ data }) => data.text)")
	dropped := f.Events("--status", "dropped")[0].ID
	f.Output("events", "retry", string(dropped))
	mustEqual(t, "the result", string(f.WaitEvent(dropped, "done").Result), `"tea"`)
}

func TestRetryMakesAgainOnlyTheCallThatFailed(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	f, _ := startPolicy(t, hook.config, postHelper+`on('webhook.x', async () => {
		const answers = [await post(1), await post(2, '/flaky'), await post(3)]
		if (!answers.every((answer) => answer.ok)) throw new Error('one failed')
	})`)
	event := f.WaitEvent(f.Post("x", `{}`), "failed").ID
	f.Output("events", "retry", string(event))
	f.WaitEvent(event, "done")
	hook.expect(t, "1", "2", "3", "2")
}

func TestRenamedHandlersKnowWhatTheOldOnesDid(t *testing.T) {
	t.Parallel()
	const charge = "async ({ id }) => { await post('charge ' + id) })\n"
	const chargeAndThink = "async ({ id }) => { await post('charge ' + id); await agent.run('Well?') })\n"
	for name, c := range map[string]struct{ before, status, after string }{
		"one is done": {
			"on('webhook.x', { name: 'charge' }, " + charge + "on('webhook.x', { name: 'sum', batch: '1h' }, () => {})", "pending",
			"on('webhook.x', " + charge,
		},
		"both move": {
			"on('webhook.x', { name: 'a', batch: '1h' }, () => {})\non('webhook.x', { name: 'b' }, " + chargeAndThink, "waiting",
			"on('webhook.*', { name: 'a' }, () => {})\non('webhook.*', { name: 'b' }, " + chargeAndThink,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hook := newReceiver(t)
			f, agent := startPolicy(t, hook.config, postHelper+c.before)
			up := switchModel(f)
			event := f.Post("x", `{}`)
			harness.Eventually(t, "the charge", func() bool { return len(hook.got()) == 1 })
			f.WaitEvent(event, c.status)
			editPolicy(f, agent, postHelper+c.after)
			up.Store(true)
			f.WaitEvent(event, "done")
			hook.expect(t, "charge "+string(event))
		})
	}
}

func TestTurnThatActedIsNotPromptedAnewWithoutItsMessages(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, _ := startPolicy(t, ops.config, `on('webhook.x', () => agent.run('Restart.', { tools: ['ops.*'], allow: ['ops.*'], session: 'kept' }))`)
	f.Model.Script(harness.Use("ops__restart", `{}`))
	switchModel(f)
	event := f.WaitEvent(f.Post("x", `{}`), "waiting").ID
	f.Output("sessions", "delete", "policy/kept")
	harness.Eventually(t, "the event to end", func() bool {
		return !slices.ContainsFunc(f.Events(), func(e harness.Event) bool {
			return e.ID == event && e.Status != "failed" && e.Status != "dropped"
		})
	})
	ops.expect(t, "restart")
}

func TestReplacingAKeyedEventSparesItsBatch(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", `
		on('webhook.item', ({ data }) => { for (const key of data) emit('item', key, { key }) })
		on('item', { batch: 0.2 }, async (items) => { await agent.run('Well?'); state.set('seen', [state.get('seen') ?? [], items.map((item) => item.data)].flat()) })`)
	up := switchModel(f)
	f.Post("item", `["a", "b", "c"]`)
	harness.Eventually(t, "the batch to wait", func() bool { return len(f.Events("--status", "waiting")) == 3 })
	harness.Eventually(t, "the first to be replaced", func() bool {
		f.WaitEvent(f.Post("item", `["a"]`), "done")
		return len(f.Events("--status", "dropped")) > 0
	})
	up.Store(true)
	harness.Eventually(t, "b and c", func() bool { return strings.HasPrefix(f.Run("policy", "state", "seen").Stdout, `["b","c"`) })
}

func TestSecretsStayOutOfTracesAndRequestsInEveryForm(t *testing.T) {
	t.Parallel()
	const secret = `plain "quoted" & secret/123456`
	hook, ops := newReceiver(t), newOpsServer(t)
	f, agent := startPolicy(t, strings.Replace(hook.config, "{ ", "{ KEY = '"+secret+"', ", 1)+ops.config, `
		hook('beforeTool', ({ name }) => name === 'ops.restart' && { ask: true })
		on('webhook.x', async () => {
			const key = process.env.KEY
			await fetch(process.env.HOOK + '/?key=' + encodeURIComponent(key), { method: 'POST', body: 'k=' + key, headers: { authorization: 'Basic ' + btoa('me:' + key) } })
			await tools.ops.logs({ service: key })
			await tools.ops.restart({ service: key })
		})`)
	event := string(f.WaitEvent(f.Post("x", `{}`), "waiting").ID)
	agent.Expect("Approval 1")
	shown := f.Output("events", "show", event) + f.Output("events", "show", event, "--json") + f.Output("approve") + agent.Stdout.String()
	for _, part := range []string{"123456", base64.StdEncoding.EncodeToString([]byte("me:" + secret))[8:28], base64.StdEncoding.EncodeToString([]byte("k=" + secret))[8:28]} {
		mustEqual(t, part+" being shown in\n"+shown, strings.Contains(shown, part), false)
	}
	f.Output("approve", "1")
	f.WaitEvent(harness.ID(event), "done")
	ops.expect(t, "logs "+secret, "restart "+secret)
}
