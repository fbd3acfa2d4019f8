package language

import (
	"testing"

	"github.com/dop251/goja"
)

// BenchmarkInstall is what every fresh VM pays for its built-ins.
func BenchmarkInstall(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		Install(goja.New(), nil)
	}
}
