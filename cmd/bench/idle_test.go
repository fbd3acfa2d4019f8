package bench

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

const (
	idleTime = 15 * time.Second
	// retireTime more is enough for idle workers to have ended.
	retireTime = 50 * time.Second
)

// The memory of an autopilot at rest: with no policy, and over all processes with the starter's policy and plugin,
// both of which have just handled an event. PicoClaw is waiting at its prompt.
func BenchmarkIdleMemory(b *testing.B) {
	for b.Loop() {
		bare := harness.NewAutopilot(b, nil).Start()
		atStart := procMiB(b, strconv.Itoa(bare.Pid), "Rss")

		starter := harness.NewAutopilot(b, nil)
		starter.Output("init")
		starter.BuildStarterPlugin()
		used := starter.Start()
		if event := starter.WaitEvent(starter.Post("hello", `{"text": "two words"}`), "done"); !strings.Contains(string(event.Result), `"words":2`) {
			b.Fatal("the plugin was not used: ", event)
		}

		var peer *harness.Process
		if program := os.Getenv("BENCH_PICOCLAW"); program != "" {
			f := picoclaw(b, program, starter.Model.URL).folder
			peer = harness.Start(b, inFolder(f, program, "agent"))
		}
		time.Sleep(idleTime)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(atStart, "MiB-rss-at-start")
		b.ReportMetric(procMiB(b, strconv.Itoa(bare.Pid), "Rss"), "MiB-rss")
		b.ReportMetric(procMiB(b, strconv.Itoa(bare.Pid), "Anonymous"), "MiB-anon")
		if peer != nil {
			b.ReportMetric(procMiB(b, strconv.Itoa(peer.Pid), "Rss"), "MiB-rss-picoclaw")
			b.ReportMetric(procMiB(b, strconv.Itoa(peer.Pid), "Anonymous"), "MiB-anon-picoclaw")
		}
		bare.Stop() // it shares the binary's pages, which would halve their PSS
		b.ReportMetric(treeMiB(b, strconv.Itoa(used.Pid)), "MiB-starter-pss")
		time.Sleep(retireTime)
		b.ReportMetric(treeMiB(b, strconv.Itoa(used.Pid)), "MiB-starter-pss-retired")
	}
}
