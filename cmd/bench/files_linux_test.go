package bench

import (
	"fmt"
	"io"
	"os"
	"strings"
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
	readEnd := func(megabytes int) {
		cmd := f.Command("call", "filesystem.read_file", fmt.Sprintf(`{"path": "%d.log", "offset": %d}`, megabytes, megabytes*linesInMB-99))
		if out, err := cmd.Output(); err != nil || strings.Count(string(out), "x\n") != 100 {
			b.Fatalf("%v: %s", err, out)
		}
	}
	compare(b, timed(func() { readEnd(1000) }), contender{"floor", timed(func() {
		_, err := io.Copy(io.Discard, io.NewSectionReader(log, 0, 1000*int64(len(megabyte))))
		harness.Check(b, err)
	})})
	b.ReportMetric(peakReadingMiB(b, f, "1000.log"), "MiB")
	b.ReportMetric(peakReadingMiB(b, f, "1.log"), "MiB-for-1MB")
}

// peakReadingMiB asks a process that stays, since the usage of one that has ended includes its parent's memory.
func peakReadingMiB(b *testing.B, f *harness.Folder, log string) float64 {
	f.Model.Script(harness.Use("filesystem__read_file", map[string]any{"path": log, "offset": -100}), harness.Say("It is read."))
	agent := f.Start()
	defer agent.Stop()
	agent.Type("Read the log's end.")
	agent.Expect("It is read.")
	if requests := f.Model.Requests(); strings.Count(requests[len(requests)-1].Last().Content, "x\n") != 100 {
		b.Fatal("the model did not get the page")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.Pid))
	harness.Check(b, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(peak, &kib)
	harness.Check(b, err)
	return kib / 1024
}
