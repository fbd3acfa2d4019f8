package sandbox

import "sync"

// prestarted holds, by kind, a process that waits for its limits.
var prestarted sync.Map

// Prestart starts the next worker of a kind now, so that it loads while a brief command reads its config.
// discard ends it unless Start has taken it.
func Prestart(kind string) (discard func()) {
	if p, err := startProcess(kind); err == nil { // otherwise Start tries again, and says why it cannot
		prestarted.Store(kind, p)
	}
	return func() {
		if p, unused := prestarted.LoadAndDelete(kind); unused {
			_ = p.(*process).wait() // it is killed
		}
	}
}

func takeProcess(kind string) (*process, error) {
	if p, waiting := prestarted.LoadAndDelete(kind); waiting {
		return p.(*process), nil
	}
	return startProcess(kind)
}
