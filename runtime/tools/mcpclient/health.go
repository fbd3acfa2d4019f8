package mcpclient

import (
	"context"
	"sync"
	"time"
)

const (
	// A connection whose health is asked for is probed every probeInterval, and has probePatience to answer.
	probeInterval = 5 * time.Second
	probePatience = 3 * time.Second
)

// Health is what the hub does not show of a server, since its known tools stay on offer.
type Health struct {
	// Starting lasts until the first attempt to connect is over.
	Starting bool
	// Silent is set while a connected server does not answer. It may be hung, or only busy.
	Silent bool
}

// Health returns at once. It also has the server probed, which shows in a later call.
func (c *Clients) Health(name string) Health {
	c.mu.Lock()
	s := c.servers[name]
	c.mu.Unlock()
	if s == nil {
		return Health{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return Health{Starting: !s.settled, Silent: s.Stateful && s.conn != nil && s.conn.ctx.Err() == nil && s.conn.silent()}
}

// probe is the last question of whether a connection works.
type probe struct {
	mu              sync.Mutex
	began           time.Time
	running, failed bool
}

func (c *connection) silent() bool {
	p := &c.probe
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running && time.Since(p.began) > probeInterval {
		p.began, p.running = time.Now(), true
		go func() {
			ctx, cancel := context.WithTimeout(c.ctx, c.server.Timeout)
			defer cancel()
			answered := c.answers(ctx)
			p.mu.Lock()
			defer p.mu.Unlock()
			p.running, p.failed = false, !answered
		}()
	}
	return p.failed || p.running && time.Since(p.began) > probePatience
}
