package run

import (
	"sync"
	"time"
)

// countdown is a timer that stands still while anyone has paused it. A nil one does nothing.
type countdown struct {
	mu          sync.Mutex
	timer       *time.Timer
	limit, left time.Duration
	since       time.Time
	pauses      int
}

func startCountdown(limit time.Duration, expire func()) *countdown {
	return &countdown{timer: time.AfterFunc(limit, expire), limit: limit, left: limit, since: time.Now()}
}

func (c *countdown) pause() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
}

func (c *countdown) resume() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses--; c.pauses == 0 {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}

// restart gives the whole time again.
func (c *countdown) restart() {
	c.pause()
	c.mu.Lock()
	c.left = c.limit
	c.mu.Unlock()
	c.resume()
}
