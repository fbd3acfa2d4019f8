package bench

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

const workflowsPerRound = 5000

// Each call is recorded, and does as little as the steps of restate/service.mts.
const workflowPolicy = `
on('webhook.order', { key: 'data.id' }, async ({ data }) => {
  await tools.time.now({})
  await tools.time.now({})
  if (!(await waitFor('webhook.paid', { match: { 'data.id': data.id }, timeout: '1h' }))) throw new Error('no payment')
  await tools.time.now({})
})
on('webhook.sleeper', { key: 'data.id' }, ({ data }) => waitFor('webhook.woken', { match: { 'data.id': data.id }, timeout: '7d' }))
`

// earlyPayments keeps one that comes before its wait from the model, and costs each payment a run.
const earlyPayments = `on('webhook.paid', { key: 'data.id' }, () => {})`

func startWorkflows(b *testing.B, more string) *counter {
	return startAgent(b, harness.NewAutopilot(b, harness.Files{
		"mcp-agent.toml": "[[mcp.servers]]\nendpoint = 'time'\n", "autopilot.js": countingPolicy + workflowPolicy + more,
	}))
}

// idsFrom gives bodies with the ids that follow one.
func idsFrom(last int) func([]byte) []byte {
	var next atomic.Int64
	next.Store(int64(last))
	return func(body []byte) []byte { return fmt.Appendf(body, `{"id":%d}`, next.Add(1)) }
}

// Workflows of three recorded calls and a wait, from HTTP to done. All the orders are posted, and then all the payments:
// once every order is waiting, or at once, so that some come early.
func BenchmarkWorkflows(b *testing.B) {
	for _, row := range []struct {
		name, policy string
		late         bool
	}{{"late", "", true}, {"mixed", earlyPayments, false}} {
		b.Run(row.name, func(b *testing.B) {
			var rivals []contender
			if r := startRestate(b); r != nil {
				rivals = append(rivals, contender{"restate", r.workflowRound(row.late)})
			} else {
				b.Log("Restate is left out: run make bench-setup")
			}
			compareRates(b, workflowsPerRound, startWorkflows(b, row.policy).workflowRound(row.late), rivals...)
		})
	}
}

func (c *counter) workflowRound(late bool) func() time.Duration {
	begun := 0
	return func() time.Duration {
		start := time.Now()
		if postToAgent(c.b, c.folder, "order", workflowsPerRound, idsFrom(begun)); late {
			c.waitUntilDone()
		}
		postToAgent(c.b, c.folder, "paid", workflowsPerRound, idsFrom(begun))
		c.waitUntilDone()
		elapsed := time.Since(start)
		begun += workflowsPerRound
		c.wantBacklog(store.Backlog{})
		return elapsed
	}
}

func (c *counter) wantBacklog(want store.Backlog) {
	backlog, err := c.store.Backlog(c.b.Context())
	if harness.Check(c.b, err); backlog != want {
		c.b.Fatalf("the backlog is %+v, want %+v", backlog, want)
	}
}

func (r *restate) workflowRound(late bool) func() time.Duration {
	begun := 0
	post := func(handler string) {
		var next atomic.Int64
		postAll(r.b, r.address, "", workflowsPerRound, func(body []byte) (string, []byte) {
			id := int64(begun) + next.Add(1)
			return fmt.Sprintf("/order/%d/%s/send", id, handler), fmt.Appendf(body, `{"id":%d}`, id)
		})
	}
	return timed(func() {
		if post("run"); late {
			r.awaitProgress("waiting", begun+workflowsPerRound)
		}
		post("paid")
		begun += workflowsPerRound
		r.awaitProgress("finished", begun)
	})
}

func (r *restate) awaitProgress(stage string, want int) {
	for deadline := time.Now().Add(5 * harness.Patience); ; time.Sleep(20 * time.Millisecond) {
		count, err := postJSON(fmt.Sprintf("http://%s/progress/%s", r.address, stage), "null")
		if harness.Check(r.b, err); count == strconv.Itoa(want) {
			return
		}
		if time.Now().After(deadline) {
			r.b.Fatalf("%s of Restate's %d workflows are %s", count, want, stage)
		}
	}
}

// Other events beside 100,000 sleepers, against an agent with none; the peak memory of each in the same
// work; and the median time from posting a matching event until its run is done.
func BenchmarkSleepers(b *testing.B) {
	const sleepers, wakes = 100_000, 101
	needProc(b)
	crowded, none := startWorkflows(b, ""), startWorkflows(b, "")
	for posted := 0; posted < sleepers; posted += eventsPerRound {
		postToAgent(b, crowded.folder, "sleeper", eventsPerRound, idsFrom(posted))
		crowded.waitUntilDone()
	}
	crowded.process.Stop() // or its worker would still have the VMs of that burst, which the other's never had
	crowded.process = crowded.folder.Start()
	crowded.wantBacklog(store.Backlog{Sleeping: sleepers})
	compareRates(b, eventsPerRound, crowded.round, contender{"none", none.round})
	peak := func(c *counter) float64 { return peakMiB(b, c.process.Pid, func() { c.round() }) }
	b.ReportMetric(peak(crowded)-peak(none), "MiB-more")

	times := make([]time.Duration, wakes)
	for i := range times {
		// The first events are the sleepers, in about the order of their ids.
		event := int64(1 + i*sleepers/wakes)
		sleeper, err := crowded.store.Event(b.Context(), event)
		harness.Check(b, err)
		start := time.Now()
		crowded.folder.Post("woken", string(sleeper.Data))
		for done := false; !done; time.Sleep(100 * time.Microsecond) {
			listed, err := crowded.store.Listed(b.Context(), event)
			harness.Check(b, err)
			if done = listed.Status == store.Done; time.Since(start) > harness.Patience {
				b.Fatalf("event %d is still %s", event, listed.Status)
			}
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	b.ReportMetric(times[wakes/2].Seconds()*1000, "ms-wake")
	b.ReportMetric(times[wakes-1].Seconds()*1000, "ms-slowest-wake")
}
