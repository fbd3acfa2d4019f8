package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// Events from HTTP to done through testdata/policies/real, whose handler checks each with zod and updates a key. Beside
// it are the bare policy, the floor, and Restate on the same job, called in both of its ways.
func BenchmarkRealPolicyEvents(b *testing.B) {
	f := harness.NewAutopilot(b, nil)
	f.AddRealPolicy()
	f.Output("call", "postage.run", `{"stdin": "home 1"}`) // or its plugin would be compiled during the rounds
	ours, bare := startAgent(b, f), startCounter(b)
	rivals := []contender{{"bare", bare.round}, {"floor", startFloorInbox(b)}}
	if r := startRestate(b); r != nil {
		rivals = append(rivals, contender{"restate-call", r.round("")}, contender{"restate-send", r.round("/send")})
	} else {
		b.Log("Restate is left out: run make bench-setup")
	}
	compareRates(b, eventsPerRound, ours.stockRound, rivals...)

	// Memory has a round of its own: reading it slows the agent, and another agent would halve the PSS of the binary.
	bare.process.Stop()
	b.ReportMetric(peakMiB(b, ours.process.Pid, func() { ours.stockRound() }), "MiB-peak-pss")
}

// stockRound is round for the real policy.
func (c *counter) stockRound() time.Duration {
	start, lane := time.Now(), inTurn(laneCount)
	postToAgent(c.b, c.folder, "stock", eventsPerRound, func(body []byte) []byte { return appendStockMove(body, lane()) })
	c.waitUntilDone()
	elapsed := time.Since(start)

	c.posted += eventsPerRound
	counted := 0
	for line := range strings.Lines(c.folder.Output("policy", "state")) {
		if fields := strings.Fields(line); strings.HasPrefix(line, "stock/") {
			units, err := strconv.Atoi(fields[len(fields)-1])
			harness.Check(c.b, err)
			counted += units
		}
	}
	if counted != c.posted {
		c.b.Fatalf("the handler counted %d of %d events", counted, c.posted)
	}
	return elapsed
}

// appendStockMove appends an event of about 100 bytes, which adds one unit to a product.
func appendStockMove(body []byte, product int64) []byte {
	return fmt.Appendf(body, `{"sku":"TEA-%d","change":1,"reason":"delivery","note":"Scanned at the back door by the early shift."}`, product)
}

// `policy test` of one simulated day of the real policy, whose two pollers each fetch a page every 5 seconds.
func BenchmarkRealPolicyDay(b *testing.B) {
	f := harness.NewFolder(b, nil)
	f.AddRealPolicy()
	f.Write("autopilot.test.js", `test('a quiet day', (t) => {
		t.fetch('*/health', { status: 'ok' })
		t.fetch('*/shipments*', [])
		t.advance('1d')
		assert.equal(t.calls.length, 2 * 24 * 60 * 12)
		assert.deepEqual(t.sends, [])
	})`)
	compare(b, timed(func() {
		if output, err := f.Command("policy", "test").CombinedOutput(); err != nil || !strings.Contains(string(output), "1 passed") {
			b.Fatalf("%v: %.2000s", err, output)
		}
	}))
}
