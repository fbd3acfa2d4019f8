package bench

import (
	"os"
	"testing"

	"mcp-agent/testdata/harness"
)

// The size of the stripped binary, in millions of bytes.
func BenchmarkBinarySize(b *testing.B) {
	for path := harness.Binary(b); b.Loop(); {
		binary, err := os.Stat(path)
		harness.Check(b, err)
		b.ReportMetric(float64(binary.Size())/1e6, "MB")
	}
	b.ReportMetric(0, "ns/op")
}

// The size of the first request of a question, with the default prompt and servers.
func BenchmarkFirstRequest(b *testing.B) {
	model := newReadingModel(b)
	ours := ourAgent(b, model.url)
	var first turn
	for b.Loop() {
		first, _ = model.play(b, ours, 0)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(first.firstSize), "bytes")
}
