package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

// count waits until exactly that many elements are visible.
func (b *tab) count(selector, text string, want int) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s.length === %d", visible(selector, text), want))
}

// point moves the mouse.
func (b *tab) point(x, y float64) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: x, Y: y})
	harness.Check(b.t, err)
}

// countPosts has the page note what it posts, and returns a check that it has posted exactly these since the last.
func (b *tab) countPosts() func(paths ...string) {
	eval[bool](b, `window.posts = []; { const real = fetch; window.fetch = (address, options) => {
		if (options?.method === 'POST') posts.push(address.match(/api\/([^?]*)/)[1])
		return real(address, options)
	} } true`)
	return func(paths ...string) {
		b.t.Helper()
		if got := eval[string](b, "posts.splice(0).join(' ')"); got != strings.Join(paths, " ") {
			b.t.Errorf("the page posted %q, want %q", got, paths)
		}
	}
}

func TestADoubleClickInTheMonitorActsOnce(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		on('webhook.risky', { key: 'id' }, ({ data }) => tools.time.now({ timezone: data.zone }))
		hook('beforeTool', (call) => call.name === 'time.now' && { ask: 'May it?' })
		on('webhook.question', ({ data }) => ask('Ship ' + data.n + '?', { choices: ['ship', 'hold'] }))
		on('webhook.timers', async () => {
			for (const message of ['first', 'second', 'third']) await tools.time.set_timer({ message, after: '2h' })
			emit('late', {}, { delay: '3h' })
		})
		on('webhook.bad', async () => { await tools.filesystem.write_file({ path: 'a.txt', content: 'x' }); throw new Error('no') })
		on('webhook.hello', () => {})`})
	f.Start()
	for _, city := range []string{"Paris", "Rome", "Oslo"} {
		f.WaitEvent(f.Post("risky", `{"zone":"Europe/`+city+`"}`), "waiting")
	}
	b := open(t, f.URL, "#/monitor/approvals")
	posted := b.countPosts()
	b.see(".approval .cause", "#1 webhook.risky")
	b.doubleClick(".approval button", "Allow once")
	b.count(".approval", "", 2)
	b.point(5, 5)
	b.doubleClick(".approval button", "Deny")
	b.count(".approval", "Oslo", 1)
	b.click(".approval button", "Deny")
	posted("requests/answer", "requests/answer", "requests/answer")

	first := f.WaitEvent(f.Post("question", `{"n":1}`), "sleeping")
	f.WaitEvent(f.Post("question", `{"n":2}`), "sleeping")
	b.point(5, 5)
	b.see(".question .cause", "webhook.question")
	b.doubleClick(".question button", "ship")
	if event := f.WaitEvent(first.ID, "done"); string(event.Result) != `"ship"` {
		t.Errorf("got %v", event)
	}
	posted("questions/answer")

	f.WaitEvent(f.Post("timers", `{}`), "done")
	b.click(".tabs a", "Timers")
	b.see(".list tr", "third")
	b.doubleClick(".list button", "Cancel")
	b.count(".list button", "Cancel", 3)
	posted("timers/cancel")

	// A timer that goes by itself leaves a gap under the mouse, and the next does not take its place.
	b.point(5, 5)
	b.until("!document.querySelector('.gap')")
	x, y := b.locate(".list button", "Cancel")
	b.point(x, y)
	post(t, f, "timers/cancel", object{"id": 2})
	b.count(".list button", "Cancel", 2)
	b.clickAt(x, y, 1)
	posted()
	b.click(".list tr:nth-child(3) button", "Cancel")
	b.count(".list tr", "late", 0)
	posted("events/drop")

	bad := f.WaitEvent(f.Post("bad", `{}`), "failed")
	eval[string](b, "location.hash = '#/monitor/events/"+string(bad.ID)+"'")
	b.doubleClick("#retry", "")
	b.count(".trace .retried", "", 1)
	b.see(".trace > header", "Failed")
	b.doubleClick("#drop", "")
	b.see(".trace > header", "Dropped")
	b.doubleClick("#pause", "Pause")
	b.see("#pause", "Resume")
	b.doubleClick("#emit", "")
	b.count("dialog", "", 1)
	b.doubleClick("dialog .primary", "")
	b.see(".trace > header", "webhook.hello")
	posted("events/retry", "events/drop", "pause", "events/add")

	// Another tab turns the button into its opposite under a resting mouse.
	x, y = b.locate("#pause", "Resume")
	b.point(x, y)
	eval[bool](b, `addEventListener('pointerover', (event) => {
		event.target.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, detail: 1, clientX: event.clientX, clientY: event.clientY }))
		window.clicked = event.target.textContent
	}, { once: true }); true`)
	post(t, f, "pause", object{"paused": false})
	b.see("#pause", "Pause")
	b.point(x, y)
	b.until("window.clicked === 'Pause'")
	posted()
}

func TestATraceKeepsFailuresAndShowsBatchesAndWaits(t *testing.T) {
	t.Parallel()
	const rest = `
		on('webhook.log', { batch: '1s' }, async (events) => { await tools.time.now({}); send(events.length + ' lines') })
		on('webhook.merge', async () => {
			await sleep('1ms')
			await waitFor('webhook.ci', { match: { 'data.sha': 'abc' }, timeout: '1h' })
			return ask('Which note?')
		})
		on('webhook.ci', () => {})`
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `on('webhook.order', () => tools.filesystem.read_file({ path: 'missing.txt' }))` + rest})
	agent := f.Start()
	order, merge := f.Post("order", `{}`), f.Post("merge", `{}`)
	post(t, f, "pause", object{"paused": true})
	first, second := f.Post("log", `{}`), f.Post("log", `{}`)
	post(t, f, "pause", object{"paused": false})

	b := open(t, f.URL, "#/monitor/events/"+string(second))
	b.see(".trace .batch", "One batch of 2 events.")
	b.see(".trace .tool", "time.now")
	b.see(".trace .send", "2 lines")
	b.click(".batch a", "#"+string(first))
	b.see(".trace > header", "#"+string(first))

	b.click(".row", "Sleeping")
	b.see(".trace .wait", "Over")
	b.see(".trace .wait.open", `webhook.ci {"data.sha":"abc"}`)
	other := open(t, f.URL, "#/monitor/timers")
	other.see(".list tr", "Wait for an event")
	ci := f.Post("ci", `{"sha":"abc"}`)
	b.see(".trace .wait", "Took event #"+string(ci))
	other.see(".list tr", "Which note?")
	other.click(".tabs a", "Approvals")
	other.write(".question input", "all green")

	f.WaitEvent(order, "failed")
	agent.Kill()
	other.see(".offline", "")
	f.Write("autopilot.js", `on('webhook.orders', () => {}); otherwise(() => 'ignored')`+rest)
	f.Start()
	other.gone(".offline")
	other.doubleClick(".question button", "Send")
	b.see(".trace .wait", "Answered: all green")
	f.WaitEvent(merge, "done")

	b.click(".row", "Failed")
	b.click("#retry", "")
	b.see(".trace .result", "ignored")
	b.do(chromedp.Reload())
	b.click(".retried summary", "on webhook.order")
	b.see(".retried .alert", "missing.txt")
	b.see(".retried li.failed", "filesystem.read_file")
	if shown := f.Output("events", "show", string(order), string(second)); !strings.Contains(shown, "on webhook.order: retried after a failure") ||
		!strings.Contains(shown, "are with event "+string(first)) {
		t.Errorf("events show printed:\n%s", shown)
	}
}

func TestTheMonitorsListsHideNothingUnsaid(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"mcp-agent.toml": "[policy]\nhourly_sends = 60\n", "autopilot.js": `
		every('0 9 * * *', { timezone: 'Asia/Tokyo' }, () => {})
		on('webhook.fill', () => {
			for (let i = 0; i < 260; i++) state.set('key ' + (1000 + i), i)
			state.set('a long one', 'x'.repeat(3000) + 'the end', { ttl: '30d' })
			for (let i = 0; i < 130; i++) emit('item', { i })
			emit('follow.up', {}, { delay: '2h', key: 'ann' })
			for (let i = 0; i < 61; i++) send(i < 60 ? 'note ' + i : 'y'.repeat(600) + 'the tail')
			return tools.time.set_timer({ message: 'stand up', cron: '0 10 * * *', timezone: 'Europe/Paris' })
		})
		on('*item', () => {})`})
	f.Start()
	f.WaitEvent(f.Post("fill", `{}`), "done")
	b := open(t, f.URL, "#/monitor")
	b.write(".event-list input", "item")
	b.click(".plot .segments button", "24 h")
	b.do(chromedp.Reload())
	b.see(".plot [aria-pressed=true]", "24 h")
	b.count(".row", "item", 50)
	b.click(".older", "Older events")
	b.count(".row", "item", 100)
	b.until(`[...document.querySelectorAll('.row .gist')].every((e, i) => e.textContent === '{"i":' + (129 - i) + '}')`)
	b.click(".row", `{"i":79}`)
	b.see(".trace", `{"i":79}`)
	b.count(".row", "item", 100)

	// A new event does not move the rows under the mouse.
	b.point(b.locate(".row", `{"i":79}`))
	f.Post("item", `{}`)
	b.see(".newer", "newer")
	b.count(".row", "webhook.item", 0)
	b.point(5, 5)
	b.see(".row", "webhook.item")

	b.click(".tabs a", "Timers")
	b.see(".list tr", "Asia/Tokyo")
	b.see(".list tr", "Europe/Paris")
	b.see(".list tr", "follow.up#132 policy:ann")

	b.click(".tabs a", "Outbox")
	b.see(".list tr:first-child", "hourly_sends is spent")
	b.see(".filters", "1 not sent yet")
	b.click(".filters button", "Waiting")
	b.do(chromedp.Reload())
	b.count(".list tbody tr", "", 1)
	b.click(".show-all", "")
	b.see("dialog", "the tail")
	b.click("dialog button", "Close")

	b.click(".tabs a", "State")
	b.see(".list tr:first-child time", "")
	b.click(".show-all", "")
	b.see("dialog", "the end")
	b.click("dialog button", "Close")
	for _, rows := range []int{100, 200, 261} {
		b.click(".older", "Show more")
		b.count(".list tbody tr", "", rows)
	}
	b.gone(".older")
	b.write(".sheet .search input", "1259")
	b.do(chromedp.Reload())
	b.count(".list tbody tr", "", 1)
}
