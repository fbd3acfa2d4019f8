package bench

import (
	"fmt"
	"testing"
)

// `policy replay` of stored events, each with a state update, beside the time that the agent took to handle them.
func BenchmarkReplay(b *testing.B) {
	for _, count := range []int{300, 3000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			c := startCounter(b)
			live := timed(func() {
				postEvents(b, c.folder, "alert", count, inTurn(laneCount))
				c.waitUntilDone()
			})()
			compareRates(b, count, timed(func() {
				if got, want := c.folder.Output("policy", "replay"), fmt.Sprintf("0 of %d events would differ. Model turns: 0 before, 0 after.", count); got != want {
					b.Fatalf("got %.200s", got)
				}
			}))
			b.ReportMetric(float64(count)/live.Seconds(), "per-s-live")
		})
	}
}
