package bench

import (
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// The commands that read or write the store, beside a running agent: with 200,000 events stored, and with a tenth of that.
func BenchmarkStoreCommands(b *testing.B) {
	const usual = 20_000
	filled := func(events int) *harness.Folder {
		c := startCounter(b)
		for c.posted < events {
			c.round()
		}
		return c.folder
	}
	small, large := filled(usual), filled(10*usual)
	for _, line := range []string{"events", "events --status failed", "events --status done", "events --limit 0 --json", "events show 1", `emit alert {"service":"s1"}`, "policy state"} {
		b.Run(strings.ReplaceAll(line, " --", "-"), func(b *testing.B) {
			in := func(f *harness.Folder) func() time.Duration {
				return timed(func() { harness.Check(b, f.Command(strings.Fields(line)...).Run()) })
			}
			compare(b, in(large), contender{"a-tenth", in(small)})
		})
	}
}
