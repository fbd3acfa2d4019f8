package engine

import (
	"time"

	"golang.org/x/sys/unix"
)

// thread names an operating system's thread to the others.
type thread int32

// currentThread is the id of the thread's processor clock, made as pthread_getcpuclockid makes it.
func currentThread() thread { return thread(^unix.Gettid()<<3 | 6) }

func (t thread) processorTime() (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(t), &used)
	return time.Duration(used.Nano()), err
}
