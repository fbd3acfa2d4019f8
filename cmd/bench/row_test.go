package bench

import (
	"slices"
	"testing"
	"time"
)

// minRounds gives slow rows a median too.
const minRounds = 3

// A contender does a row's job once each time that it is run, and says how long that took.
type contender struct {
	name string
	run  func() time.Duration
}

// compare prints a row: our median time, each rival's, and ours divided by theirs.
//
//	compare(b, timed(ask), contender{"floor", timed(bareAsk)})
func compare(b *testing.B, ours func() time.Duration, rivals ...contender) {
	b.Helper()
	times := medians(b, ours, rivals)
	b.ReportMetric(times[0].Seconds()*1000, "ms")
	for i, rival := range rivals {
		b.ReportMetric(times[i+1].Seconds()*1000, "ms-"+rival.name)
		b.ReportMetric(times[0].Seconds()/times[i+1].Seconds(), "x-"+rival.name)
	}
}

// compareRates is compare for a job that handles count things, in things a second.
func compareRates(b *testing.B, count int, ours func() time.Duration, rivals ...contender) {
	b.Helper()
	times := medians(b, ours, rivals)
	b.ReportMetric(float64(count)/times[0].Seconds(), "per-s")
	for i, rival := range rivals {
		b.ReportMetric(float64(count)/times[i+1].Seconds(), "per-s-"+rival.name)
		b.ReportMetric(times[i+1].Seconds()/times[0].Seconds(), "x-"+rival.name)
	}
}

// medians runs the contenders in turn, so that a busy moment of the machine hits them alike. The first round only
// warms up.
func medians(b *testing.B, ours func() time.Duration, rivals []contender) []time.Duration {
	all := append([]contender{{run: ours}}, rivals...)
	samples := make([][]time.Duration, len(all))
	round := func() {
		for i, one := range all {
			samples[i] = append(samples[i], one.run())
		}
	}
	round()
	for b.Loop() {
		round()
	}
	for len(samples[0]) <= minRounds {
		round()
	}
	b.ReportMetric(0, "ns/op") // It would be the sum over all contenders.
	times := make([]time.Duration, len(all))
	for i, sample := range samples {
		sample = sample[1:]
		slices.Sort(sample)
		times[i] = sample[len(sample)/2]
	}
	return times
}

// timed makes a contender's run of a job that is timed whole.
func timed(job func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		job()
		return time.Since(start)
	}
}
