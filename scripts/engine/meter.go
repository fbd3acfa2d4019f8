package engine

import (
	"runtime"
	"sync"
	"time"
)

// meter counts the processor time that a VM spends running JavaScript. While it counts, the VM's goroutine has a thread
// to itself, whose clock neither other VMs nor other processes move. A nil meter counts nothing.
type meter struct {
	budget time.Duration

	mu       sync.Mutex
	timer    *time.Timer // nil once stopped
	used     time.Duration
	exceeded bool
	counting bool
	thread   thread
	since    time.Duration // by the thread's clock
}

var processStart = time.Now()

// clock is the thread's processor time, or the wall's on a system that does not tell it.
func (t thread) clock() time.Duration {
	used, err := t.processorTime()
	if err != nil {
		return time.Since(processStart)
	}
	return used
}

// startMeter starts paused. It calls exceeded, from another goroutine, when the budget is spent.
func startMeter(budget time.Duration, exceeded func()) *meter {
	m := &meter{budget: budget}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timer = time.AfterFunc(budget, func() {
		if m.spent() {
			exceeded()
		}
	})
	return m
}

// spent reports whether the budget is gone, and otherwise sets the timer for the earliest time that it could be.
func (m *meter) spent() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer == nil {
		return false
	}
	left := m.budget - m.used
	if m.counting {
		left -= m.thread.clock() - m.since
	}
	m.exceeded = left <= 0
	if !m.exceeded {
		m.timer.Reset(max(left, 10*time.Millisecond))
	}
	return m.exceeded
}

// run switches the count on or off, and returns how it was before. Only the VM's goroutine may call it.
func (m *meter) run(on bool) (was bool) {
	if m == nil || m.counting == on {
		return on
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counting = on; on {
		runtime.LockOSThread()
		m.thread = currentThread()
		m.since = m.thread.clock()
	} else {
		m.used += m.thread.clock() - m.since
		runtime.UnlockOSThread()
	}
	return !on
}

// restart gives the whole budget again, while it is not counting.
func (m *meter) restart() {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.used = 0
	}
}

// stop ends the count for good, and reports whether the budget was found to be spent.
func (m *meter) stop() (exceeded bool) {
	if m == nil {
		return false
	}
	m.run(false)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer != nil {
		m.timer.Stop()
		m.timer = nil
	}
	return m.exceeded
}
