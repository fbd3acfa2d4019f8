//go:build !linux

package sandbox

import "time"

var startedAt = time.Now()

// threadTimes takes the worker for one thread that never rests, since only Linux tells more of another process.
func (*process) threadTimes() map[string]time.Duration {
	return map[string]time.Duration{"": time.Since(startedAt)}
}
