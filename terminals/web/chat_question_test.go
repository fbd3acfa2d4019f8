package web_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

func TestAQuestionIsAnsweredOnceAndClosesInEveryTab(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		on('webhook.merge', async () => {
			const where = await ask('Deploy **<b>v2</b>**?', { choices: ['staging', 'live'] })
			send(where + ': ' + await ask('Which note?'))
		})
		on('webhook.dropped', () => ask('Still there?', { choices: ['yes'] }))
		on('webhook.quick', () => ask('Quickly?', { timeout: '3s' }))`})
	agent := f.Start()
	f.Post("merge", `{}`)
	one, other := open(t, f.URL, ""), open(t, f.URL, "")
	one.see(".question", "Deploy **<b>v2</b>**?")
	other.see(".session .dot.asking", "")
	if response := get(t, f, "/api/questions/answer?id=1&text=live"); response.Status != http.StatusMethodNotAllowed {
		t.Errorf("a GET got %d", response.Status)
	}

	other.doubleClick(".question button", "live")
	one.see(".question .ending", "Answered: live")
	one.write(".question input", "first try")
	agent.Kill()
	one.see(".offline", "")
	f.Start()
	one.gone(".offline")
	one.write(".question input", "all green")
	one.doubleClick(".question button", "Send")
	other.see(".question .ending", "Answered: all green")
	other.conversation("live: all green")

	dropped := f.Post("dropped", `{}`)
	one.see(".question button", "yes")
	f.Output("events", "drop", string(dropped))
	f.Post("quick", `{}`)
	one.do(chromedp.Reload())
	for _, b := range []*tab{one, other} {
		b.see(".question .ending", "Withdrawn")
		b.see(".question .ending", "Timed out")
		b.gone(".question button, .toasts .alert, .dot.asking")
	}
}
