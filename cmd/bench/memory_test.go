package bench

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// Memory over all processes while a stuck handler lets a backlog of 50,000 grow tenfold, and after a restart with it.
func BenchmarkBacklogMemory(b *testing.B) {
	const policy = `on('webhook.alert', { key: 'data.service' }, () => new Promise((wake) => setTimeout(wake, 500_000)))`
	const small, large = 50_000, 500_000
	for name, lanes := range map[string]int64{"100-lanes": laneCount, "a-lane-each": math.MaxInt64} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f, lane := harness.NewAutopilot(b, harness.Files{"autopilot.js": policy}), inTurn(lanes)
				agent := f.Start()
				postEvents(b, f, "alert", small, lane)
				before := settledMiB(b, agent.Pid)
				postEvents(b, f, "alert", large-small, lane)
				after := settledMiB(b, agent.Pid)
				agent.Kill()

				b.ReportMetric(0, "ns/op")
				b.ReportMetric(before, "MiB-50k")
				b.ReportMetric(after, "MiB-500k")
				b.ReportMetric(settledMiB(b, f.Start().Pid), "MiB-500k-restarted")
				b.ReportMetric(after/before, "x-50k")
			}
		})
	}
}

// settledMiB gives a process two seconds to settle, and returns the PSS of it and its descendants.
func settledMiB(b *testing.B, pid int) float64 {
	time.Sleep(2 * time.Second)
	return treeMiB(b, strconv.Itoa(pid))
}

// peakMiB runs a job, and returns the highest PSS of a process and its descendants that it saw meanwhile.
func peakMiB(b *testing.B, pid int, job func()) float64 {
	peak := treeMiB(b, strconv.Itoa(pid))
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			now, _ := readTreeMiB(strconv.Itoa(pid)) // If the process ends, the job fails.
			peak = max(peak, now)
		}
	})
	job()
	stop()
	sampler.Wait()
	return peak
}

func treeMiB(b *testing.B, pid string) float64 {
	needProc(b)
	total, err := readTreeMiB(pid)
	harness.Check(b, err)
	return total
}

// procMiB returns one process's Pss, Rss or Anonymous.
func procMiB(b *testing.B, pid, field string) float64 {
	needProc(b)
	size, err := readMiB(pid, field)
	harness.Check(b, err)
	return size
}

func needProc(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("needs Linux's /proc")
	}
}

func readTreeMiB(pid string) (float64, error) {
	total, err := readMiB(pid, "Pss")
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%s/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for child := range strings.FieldsSeq(string(children)) {
			size, _ := readTreeMiB(child) // So may the child.
			total += size
		}
	}
	return total, err
}

func readMiB(pid, field string) (float64, error) {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%s/smaps_rollup", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(rollup), "\n"+field+":")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib / 1024, err
}
