package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAnUnchangedPageIsStoredOnce(t *testing.T) {
	t.Parallel()
	page := strings.Repeat("<p>价格</p>\n", 36_000)
	var requests atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Request-Id", fmt.Sprint(requests.Add(1)))
		fmt.Fprint(w, page)
	}))
	defer site.Close()
	f, agent := startPolicy(t, "", `on('webhook.poll', async ({ data }) => (await fetch(data.url)).text())`)
	var last harness.ID
	for range 10 {
		last = f.Post("poll", harness.JSON(map[string]string{"url": site.URL, "page": page}))
	}
	var result string
	harness.Check(t, json.Unmarshal(f.WaitEvent(last, "done").Result, &result))
	mustEqual(t, "the result being whole", result == page, true)
	agent.Stop()
	info, err := os.Stat(f.Path(".mcp-agent/agent.db"))
	if harness.Check(t, err); info.Size() > 3e6 { // once each as the event, the answer and the result
		t.Errorf("the store has %d bytes", info.Size())
	}
}

func TestAHeldSendHoldsUpNoAlertAndSaysSoInItsTrace(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", `
		on('webhook.noise', () => { for (let i = 1; i <= 200; i++) send('noise ' + i + '.'.repeat(1000)) })
		on('webhook.alert', () => send('the disk is full'))`)
	noise := f.WaitEvent(f.Post("noise", "{}"), "done").ID
	f.Post("alert", "{}")
	agent.Expect("the disk is full")
	mustEqual(t, "the sends that have arrived", strings.Count(agent.Stdout.String(), "noise "), 60)
	mustEqual(t, "the sends shown as held", strings.Count(f.Output("events", "show", string(noise)), "held: hourly_sends is spent"), 140)
}
