// Package memory keeps a process small while it rests.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// The heap may grow by these percentages between collections. It is small, so under load the default collects
	// dozens of times a second; at rest, what it may grow to is most of the agent's memory.
	busyGrowth, restingGrowth = 400, 50
	// busyBytes is how much must be allocated within paceTime to count as load.
	busyBytes = 2 << 20
	paceTime  = 250 * time.Millisecond
	// restAfter is how many quiet looks make a rest. Light work is no load, but also leaves memory to give back.
	restAfter, restAgain = 8, 40
)

// Releaser returns what gives back all the memory that the process does not need. Unlike Releaser, that opens no file.
func Releaser() func() {
	unmapCode := codeUnmapper()
	return func() {
		runtime.GC() // a sync.Pool takes two collections to empty
		debug.FreeOSMemory()
		unmapCode()
	}
}

// Pace trades memory for speed while the process starts or is busy, and gives the memory back when it rests.
func Pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(busyGrowth)
	var stats runtime.MemStats // runtime/metrics would add to every start
	var before uint64
	release := sync.OnceValue(Releaser)
	for quiet := 1; ; quiet++ {
		time.Sleep(paceTime)
		runtime.ReadMemStats(&stats)
		now := stats.TotalAlloc
		if now-before > busyBytes {
			quiet = 0
			debug.SetGCPercent(busyGrowth)
		} else if quiet%restAgain == restAfter {
			debug.SetGCPercent(restingGrowth)
			release()()
		}
		before = now
	}
}
