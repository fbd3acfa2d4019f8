package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// getHelper defines get(ms), which takes that long, and gives a number that no other call has had.
func getHelper(t *testing.T) string {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		delay, _ := time.ParseDuration(request.URL.Path[1:])
		select {
		case <-time.After(delay):
		case <-request.Context().Done():
		}
		fmt.Fprint(w, count.Add(1))
	}))
	t.Cleanup(server.Close)
	return postHelper + fmt.Sprintf(`const get = async (ms, options) => (await fetch(%q + ms + 'ms', options)).text()
		const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms, 'timer'))
		`, server.URL+"/")
}

func TestRepeatHasTheOrderAndTheClocksOfTheFirstAttempt(t *testing.T) {
	t.Parallel()
	handlers := []struct {
		body  string
		posts int
	}{
		{`const out = []; await Promise.all([300, 150, 0].map(async (ms) => { await get(ms); out.push(ms) })); await post(out)`, 1},
		{`await Promise.all([300, 150, 0].map(async (ms) => { await get(ms); await post([ms, crypto.randomUUID(), Date.now()]) }))`, 3},
		{`await post(await Promise.all(Array.from({ length: 100 }, () => get(0))))`, 1},
		{`await post(await Promise.race([get(300), sleep(50)]))`, 1},
		{`await post(await Promise.race([get(300), get(0)]))`, 1},
		{`await post(await get(9000, { signal: AbortSignal.timeout(100) }).catch((error) => error.name))`, 1},
		{`let ticks = 0; const timer = setInterval(() => ticks++, 20); await get(200); clearInterval(timer); await post(ticks)`, 1},
		{`const start = performance.now(); await get(50)
			await post([performance.now() - start, performance.timeOrigin, process.hrtime(), process.hrtime.bigint(), process.uptime()])`, 1},
	}
	hook, policy, posts := newReceiver(t), getHelper(t), 0
	for i, h := range handlers {
		policy += fmt.Sprintf("on('webhook.h%d', async () => { %s; await agent.run('Well?'); await post('end') })\n", i, h.body)
		posts += h.posts + 1
	}
	f, agent := startPolicy(t, hook.config, policy)
	up := switchModel(f)
	var ids []harness.ID
	for i := range handlers {
		ids = append(ids, f.Post(fmt.Sprint("h", i), `{}`))
	}
	for _, id := range ids {
		f.WaitEvent(id, "waiting")
	}
	agent.Stop()
	up.Store(true)
	f.Start()
	for _, id := range ids {
		f.WaitEvent(id, "done")
	}
	mustEqual(t, "the number of posts", len(hook.got()), posts)
}

func TestWhatFollowsAWaitComesAfterTheRecordedOrder(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	f, agent := startPolicy(t, hook.config, postHelper+`on('webhook.x', async () => {
		const draw = (name) => post([name, crypto.randomUUID()])
		const [first] = await Promise.allSettled([
			agent.run('Well?').then(() => draw('thought'), (error) => { console.log('no model'); throw error }),
			post('gate', '/slow').then(() => draw('other')),
		])
		if (first.reason) throw first.reason
	})`)
	up := switchModel(f)
	id := f.Post("x", `{}`)
	agent.Until("the turn to fail", func() bool { return strings.Contains(agent.Stdout.String()+agent.Stderr.String(), "no model") })
	hook.release()
	f.WaitEvent(id, "waiting")
	up.Store(true)
	f.WaitEvent(id, "done")
	mustEqual(t, "the number of posts", len(hook.got()), 3)
}

func TestEditedRepeatGoesOnWithoutWhatItNoLongerAsksFor(t *testing.T) {
	t.Parallel()
	const handler = `on('webhook.%s', async () => {
		await Promise.all([%s, get(200).then(() => post('%[1]s' + crypto.randomUUID()))])
		await agent.run('Well?')
	})
	`
	edits := map[string]string{"less": `0`, "other": `get(1)`, "act": `post('new').then(() => get(0))`, "timer": `sleep(10).then(() => get(0))`}
	hook, before := newReceiver(t), getHelper(t)
	after := before
	for name, edit := range edits {
		before, after = before+fmt.Sprintf(handler, name, `get(0)`), after+fmt.Sprintf(handler, name, edit)
	}
	f, agent := startPolicy(t, hook.config, before)
	up := switchModel(f)
	var ids []harness.ID
	for name := range edits {
		ids = append(ids, f.Post(name, `{}`))
	}
	for _, id := range ids {
		f.WaitEvent(id, "waiting")
	}
	editPolicy(f, agent, after)
	up.Store(true)
	for _, id := range ids {
		f.WaitEvent(id, "done")
	}
	mustEqual(t, "the number of posts", len(hook.got()), len(edits)+1)
}

func TestRealPolicyKeepsItsVM(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.AddRealPolicy()
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("Light.") })
	agent := f.Start()
	f.WaitEvent(f.Post("stock", `{"sku": "TEA-1", "change": 50, "reason": "delivery"}`), "done")
	f.WaitEvent(f.Post("order.placed", `{"id": "A-1", "customer": {"name": "A", "email": "a@example.com", "country": "fr"},
		"lines": [{"sku": "TEA-1", "quantity": 3, "cents": 4000, "grams": 250}]}`), "done")
	if log := agent.Stop().Stderr; strings.Contains(log, "evaluated anew") || strings.Contains(log, "top level anew") {
		t.Errorf("the log says %s", log)
	}
}
