package node

import (
	"runtime"
	"strings"
	"sync"
	"time"
)

// Native returns the Go function that lib/native.d.ts declares under that name, or nil.
func Native(name string) any { return natives()[name] }

var natives = sync.OnceValue(func() map[string]any {
	start := time.Now()
	return map[string]any{
		"checkModule": checkModule,
		"clock":       func() float64 { return float64(time.Since(start)) / float64(time.Millisecond) },
		"platform":    func() string { return strings.Replace(runtime.GOOS, "windows", "win32", 1) },
		"arch":        func() string { return strings.NewReplacer("amd64", "x64", "386", "ia32").Replace(runtime.GOARCH) },
		"heapSize":    heapSize,

		"width":        columns,
		"quote":        quote,
		"hexPairs":     hexPairs,
		"stripEscapes": func(text string) string { return terminalEscapes().ReplaceAllString(text, "") },
	}
})

func heapSize() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
