package mcpclient

import (
	"context"
	"slices"
)

// Retire ends the named server's connection and process once its calls in flight have finished, and does not wait for
// that. The hub then expects another server of that name, so Add or the hub's Set or Remove must follow.
// An unknown name is ignored.
func (c *Clients) Retire(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire(name)
}

func (c *Clients) retire(name string) {
	s := c.servers[name]
	if s == nil {
		return
	}
	delete(c.servers, name)
	c.retired = append(c.retired, s)
	s.mu.Lock()
	defer s.mu.Unlock()
	c.hub.Expect(name)
	s.replacement = func(ctx context.Context) *server {
		c.hub.WaitFor(ctx, name)
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.servers[name]
	}
	s.stopIfDrained()
	go c.forget(s)
}

// forget drops a retired server once it has ended.
func (c *Clients) forget(s *server) {
	<-s.ctx.Done()
	s.tasks.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = slices.DeleteFunc(c.retired, func(old *server) bool { return old == s })
}

// beginCall returns the server that takes a call, and keeps it running until its endCall. That is s, unless s was
// retired and has ended since the call looked up its tool. It returns nil if no server has taken its place.
func (s *server) beginCall(ctx context.Context) *server {
	for s != nil {
		s.mu.Lock()
		ended := s.retired() && s.calls == 0
		if !ended {
			s.calls++
		}
		s.mu.Unlock()
		if !ended {
			break
		}
		s = s.replacement(ctx)
	}
	return s
}

func (s *server) endCall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	s.stopIfDrained()
}

// retired needs mu.
func (s *server) retired() bool { return s.replacement != nil }

// stopIfDrained needs mu.
func (s *server) stopIfDrained() {
	if s.retired() && s.calls == 0 {
		s.cancel(errStopped)
	}
}
