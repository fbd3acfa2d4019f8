package bench

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

const respondingPolicy = `
const count = (key) => ({ data }) => {
  state.set(key + data.service, (state.get(key + data.service) ?? 0) + 1)
  return state.get(key + data.service)
}
on('webhook.ask', { key: 'data.service', respond: true }, count('asked:'))
on('webhook.tell', { key: 'data.service' }, count('told:'))
`

// From a request to the answer of a respond handler that updates state, beside the 202 for the same handler without
// respond. One sender asks at a time, and the agent is idle at each request.
func BenchmarkRespond(b *testing.B) {
	agent := startAgent(b, harness.NewAutopilot(b, harness.Files{"autopilot.js": respondingPolicy}))
	post := func(name string, status int) (elapsed time.Duration, answer string) {
		agent.waitUntilDone()
		start := time.Now()
		response, err := http.Post(agent.folder.URL+"/event/"+name+"?token="+harness.EventToken, "application/json", strings.NewReader(`{"service":"db"}`))
		harness.Check(b, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		elapsed = time.Since(start)
		if err != nil || response.StatusCode != status {
			b.Fatalf("%s got %s %s, %v", name, response.Status, body, err)
		}
		return elapsed, string(body)
	}
	asked := 0
	compare(b, func() time.Duration {
		elapsed, answer := post("ask", http.StatusOK)
		entries, err := agent.store.AllState(b.Context()) // another connection sees only what is committed
		harness.Check(b, err)
		asked++
		committed := slices.ContainsFunc(entries, func(e store.StateEntry) bool { return e.Key == "asked:db" && string(e.Value) == answer })
		if answer != strconv.Itoa(asked) || !committed {
			b.Fatalf("answer %d is %s, and the store has %v", asked, answer, entries)
		}
		return elapsed
	}, contender{"202", func() time.Duration {
		elapsed, _ := post("tell", http.StatusAccepted)
		return elapsed
	}})
}
