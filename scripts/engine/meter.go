package engine

import (
	"fmt"
	"sync"
	"time"

	"mcp-agent/runtime/sandbox"
)

// meter counts the time that a VM spends running JavaScript. A nil meter counts nothing.
type meter struct {
	budget time.Duration

	mu    sync.Mutex
	timer *time.Timer // nil once stopped
	used  time.Duration
	since time.Time // zero while the VM waits
}

// startMeter starts paused. It calls exceeded, from another goroutine, when the budget is spent.
func startMeter(budget time.Duration, exceeded func(error)) *meter {
	m := &meter{budget: budget}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timer = time.AfterFunc(budget, func() {
		if m.spent() {
			exceeded(fmt.Errorf("%w: more than %v of CPU", sandbox.ErrTimeLimit, budget))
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
	if !m.since.IsZero() {
		left -= time.Since(m.since)
	}
	if left > 0 {
		m.timer.Reset(max(left, 10*time.Millisecond))
	}
	return left <= 0
}

// run switches the count on or off, and returns how it was before.
func (m *meter) run(on bool) (was bool) {
	if m == nil {
		return false
	}
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	if was = !m.since.IsZero(); was {
		m.used += now.Sub(m.since)
	}
	if m.since = now; !on {
		m.since = time.Time{}
	}
	return was
}

func (m *meter) stop() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer != nil {
		m.timer.Stop()
		m.timer = nil
	}
}
