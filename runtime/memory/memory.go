// Package memory sets how often garbage is collected, and returns unused memory to the system when a process is idle.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// gcPercent replaces Go's 100. The live heap is a few megabytes, so under load that would collect dozens of times a second.
	gcPercent = 200
	// A process that allocates less than idleBytes in idleTime is idle.
	idleBytes = 1 << 20
	idleTime  = 5 * time.Second
)

// SetGCPercent makes collections less frequent, unless the user has set GOGC.
func SetGCPercent() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

// Release collects garbage and returns the freed pages to the system. Go would keep them for minutes.
func Release() {
	runtime.GC() // a sync.Pool takes two collections to empty
	debug.FreeOSMemory()
}

// ReleaseWhenIdle calls Release each time that the process becomes idle with something to release. It never returns.
func ReleaseWhenIdle() {
	var stats runtime.MemStats
	var atLastTick, atLastRelease uint64
	for range time.Tick(idleTime) {
		runtime.ReadMemStats(&stats)
		allocated := stats.TotalAlloc
		if allocated-atLastTick < idleBytes && allocated-atLastRelease >= idleBytes {
			Release()
			atLastRelease = allocated
		}
		atLastTick = allocated
	}
}
