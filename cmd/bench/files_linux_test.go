package bench

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"mcp-agent/testdata/harness"
)

// BenchmarkLogPage reads the last 100 lines of a 1 GB log by their number. The floor reads the file and no more.
// Peak memory is shown beside that for a log of 1 MB.
func BenchmarkLogPage(b *testing.B) {
	const linesInMB = 10_000
	f := harness.NewFolder(b, nil)
	megabyte := strings.Repeat(strings.Repeat("x", 99)+"\n", linesInMB)
	f.Write("1.log", megabyte)
	log, err := os.Create(f.Path("1000.log"))
	harness.Check(b, err)
	defer log.Close()
	for range 1000 {
		_, err := log.WriteString(megabyte)
		harness.Check(b, err)
	}
	peakMiB := func(megabytes int) float64 {
		cmd := f.Command("call", "filesystem.read_file", fmt.Sprintf(`{"path": "%d.log", "offset": %d}`, megabytes, megabytes*linesInMB-99))
		if out, err := cmd.Output(); err != nil || strings.Count(string(out), "x\n") != 100 {
			b.Fatalf("%v: %s", err, out)
		}
		return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	}
	compare(b, timed(func() { peakMiB(1000) }), contender{"floor", timed(func() {
		_, err := io.Copy(io.Discard, io.NewSectionReader(log, 0, 1000*int64(len(megabyte))))
		harness.Check(b, err)
	})})
	b.ReportMetric(peakMiB(1000), "MiB")
	b.ReportMetric(peakMiB(1), "MiB-for-1MB")
}
