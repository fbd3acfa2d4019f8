package main

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestRespondGivesTheSenderTheResult(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", `
		on('webhook.*', () => 'only a bystander')
		on('webhook.echo', { respond: true }, ({ data }) => data.value)
		on('webhook.moved', { respond: true }, () => Response.redirect('https://example.org', 303))
		on('webhook.bytes', { respond: true }, () => new Response(new Uint8Array([0xff, 0, 1])))
		on('webhook.page', { respond: { get: true } }, ({ query }) => new Response('<p>' + query.q, { status: 201, headers: {
			'content-type': 'text/html', 'x-mine': 'a', 'set-cookie': 'a=b', 'content-security-policy': "script-src *", 'content-length': '1',
			'clear-site-data': '"*"', 'x-content-type-options': '' } }))`)
	const forged = `{"status":302,"headers":{"location":"/"},"body":"","is_response":true}`
	for _, c := range []struct{ path, body, wantType, want string }{
		{"echo", `{"value": {"a": [1]}}`, "application/json", `{"a":[1]}`},
		{"echo", `{"value": "<b>中"}`, "text/plain; charset=utf-8", "<b>中"},
		{"echo", `{"value": false}`, "application/json", "false"},
		{"echo", `{}`, "text/plain; charset=utf-8", ""},
		{"echo", `{"value": ` + forged + `}`, "application/json", forged},
		{"bytes", "", "application/octet-stream", "\xff\x00\x01"},
	} {
		response := mustAnswer(t, f, 200, "POST /event/"+c.path, c.body, "Authorization", bearer)
		mustEqual(t, "the answer", response.Header.Get("Content-Type")+" "+response.Body, c.wantType+" "+c.want)
		mustEqual(t, "the policy", response.Header.Get("Content-Security-Policy"), "sandbox")
	}
	for range 2 { // the second is a repeat
		page := mustAnswer(t, f, 201, "GET /event/page?q=hi&token="+harness.EventToken, "", "Idempotency-Key", "k")
		mustEqual(t, "the page", page.Body, "<p>hi")
		for name, want := range map[string]string{
			"Content-Type": "[text/html]", "X-Mine": "[a]", "Set-Cookie": "[]", "Clear-Site-Data": "[]",
			"Content-Security-Policy": "[sandbox]", "X-Content-Type-Options": "[nosniff]",
		} {
			mustEqual(t, name, fmt.Sprint(page.Header[name]), want)
		}
	}
	mustAnswer(t, f, 401, "GET /event/page", "")
	for _, request := range []string{"GET /event/echo", "GET /event/other", "HEAD /event/page", "PUT /event/page"} {
		mustAnswer(t, f, 405, request, "", "Authorization", bearer)
	}
	mustEqual(t, "the number of events", len(f.Events()), 7)
	moved := f.WaitEvent(harness.ID(f.Output("emit", "moved")), "done")
	mustHold(t, f.Output("events", "show", string(moved.ID)), `{"status":303,"headers":{"location":"https://example.org/"},"body":""}`)
}

func TestRespondFallsBackTo202AndHidesFailures(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, ops.config, `
		hook('beforeTool', ({ args }) => args.service === 'ask' && { ask: true })
		on('webhook.slow', { respond: { within: '100ms' } }, () => tools.ops.watch())
		on('webhook.asks', { respond: { within: '1h' } }, () => tools.ops.restart({ service: 'ask' }))
		on('webhook.fails', { respond: { within: '1h' } }, async () => { await tools.ops.restart(); throw new Error('the details') })
		on('webhook.odd', { respond: { within: '1h' } }, async () => { await tools.ops.restart(); return new Response('', { status: 101 }) })
		on('webhook.stuck', { respond: { within: '1h' } }, () => new Promise((resolve) => setTimeout(resolve, 60_000)))`)
	slow := f.Post("slow", `{}`, "Idempotency-Key", "slow")
	mustEqual(t, "the event of a repeat", f.Post("slow", `{}`, "Idempotency-Key", "slow"), slow)
	ops.release()
	f.WaitEvent(slow, "done")
	mustEqual(t, "the late answer", mustAnswer(t, f, 200, "POST /event/slow", "", "Authorization", bearer, "Idempotency-Key", "slow").Body, "did watch")

	f.WaitEvent(f.Post("asks", `{}`), "waiting")
	for _, name := range []string{"fails", "fails", "odd"} {
		failure := mustAnswer(t, f, 500, "POST /event/"+name, "", "Authorization", bearer, "Idempotency-Key", name)
		mustEqual(t, "the answer", failure.Body, `{"error":"the handler failed"}`+"\n")
	}
	ops.expect(t, "watch", "restart", "restart")

	var waiting sync.WaitGroup
	waiting.Go(func() {
		if response, err := f.TryPost("stuck", `{}`); response.Status != 202 {
			t.Errorf("at the stop, the sender got %v, %v", response, err)
		}
	})
	agent.Until("the run", func() bool { return len(f.Events("--status", "running")) == 1 })
	agent.Stop()
	waiting.Wait()
}

// Lanes that raise one counter conflict, so most attempts return a number that is never committed.
// The line for the key is long enough for runs to be put aside in it, which is no reason for a 202.
func TestRespondAnswersOnlyWhatWasCommitted(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", `on('webhook.next', { key: 'id', respond: { within: '1m' } }, async () => {
		const number = (state.get('last') ?? 0) + 1
		await new Promise((resolve) => setTimeout(resolve, 50))
		state.set('last', number)
		return number
	})`)
	numbers := make([]int, 30)
	var senders sync.WaitGroup
	for i := range numbers {
		senders.Go(func() {
			response, _ := f.TryPost("next", `{}`)
			numbers[i], _ = strconv.Atoi(response.Body)
		})
	}
	senders.Wait()
	agent.Kill()
	slices.Sort(numbers)
	for i, number := range numbers {
		mustEqual(t, fmt.Sprint("a number of ", numbers), number, i+1)
	}
	mustEqual(t, "the state", f.Output("policy", "state", "last"), "30")
}

func TestRespondGives202AtTheFirstWait(t *testing.T) {
	t.Parallel()
	const id = "7300000000000000123"
	f, agent := startPolicy(t, "", `on('webhook.order', { respond: { within: '1h' } }, async ({ data }) => {
		const paid = await waitFor('webhook.paid', { match: { 'data.id': data.id }, timeout: '1h' })
		return new Response(paid.data.id + ' by ' + paid.query.by, { status: 201 })
	})`)
	order := f.Post("order", `{"id":`+id+`}`, "Idempotency-Key", "k")
	f.WaitEvent(order, "sleeping")
	agent.Kill()
	f.Start()
	mustEqual(t, "the event of a repeat", f.Post("order", `{}`, "Idempotency-Key", "k"), order)
	f.Post("paid?by=card", `{"id":`+id+`}`)
	f.WaitEvent(order, "done")
	mustEqual(t, "the answer", mustAnswer(t, f, 201, "POST /event/order", "", "Authorization", bearer, "Idempotency-Key", "k").Body, id+" by card")
}
