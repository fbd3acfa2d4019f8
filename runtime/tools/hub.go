package tools

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
)

// Hub is where servers publish their tools and callers call them. It is safe for concurrent use.
type Hub struct {
	// AfterGuardedChange may be set before the first call. It runs after a call that acts and that asks in every mode,
	// as any change of the agent's own files does, so that the change is in force when the call returns.
	AfterGuardedChange func()

	rules    *atomic.Pointer[Rules] // shared with siblings
	approver Approver
	hooks    atomic.Pointer[Hooks]

	mu       sync.Mutex
	servers  map[string]Server
	starting map[string]bool
	catalog  *Catalog // nil when out of date
	changed  chan struct{}
}

// NewHub returns an empty hub. With a nil approver, a call that needs approval is refused.
func NewHub(rules Rules, approver Approver) *Hub {
	hub := &Hub{
		rules:    new(atomic.Pointer[Rules]),
		approver: approver,
		servers:  map[string]Server{},
		starting: map[string]bool{},
		changed:  make(chan struct{}),
	}
	hub.rules.Store(&rules)
	hub.SetHooks(Hooks{})
	return hub
}

// Sibling returns an empty hub behind the same gate, for a subagent with servers of its own.
func (h *Hub) Sibling() *Hub {
	sibling := NewHub(Rules{}, h.approver)
	sibling.rules, sibling.AfterGuardedChange = h.rules, h.AfterGuardedChange
	sibling.SetHooks(*h.hooks.Load())
	return sibling
}

// SetRules replaces the rules, for the siblings too. It counts as a change, since deny decides which tools are offered.
func (h *Hub) SetRules(rules Rules) {
	h.change(func() { h.rules.Store(&rules) })
}

// Expect announces a server that is still starting, and withdraws any of the same name. Calls of it wait for its Set or
// Remove, which must follow.
func (h *Hub) Expect(name string) {
	h.change(func() {
		delete(h.servers, name)
		h.starting[name] = true
	})
}

// Set publishes a server, in place of any of the same name. Calls in flight finish on the old tools.
func (h *Hub) Set(server Server) {
	h.change(func() {
		h.servers[server.Name] = server
		delete(h.starting, server.Name)
	})
}

// Remove withdraws a server.
func (h *Hub) Remove(name string) {
	h.change(func() {
		delete(h.servers, name)
		delete(h.starting, name)
	})
}

func (h *Hub) change(apply func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	apply()
	h.catalog = nil
	close(h.changed)
	h.changed = make(chan struct{})
}

// Catalog returns the tools as they are now.
func (h *Hub) Catalog() *Catalog {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.catalog == nil {
		h.catalog = newCatalog(h.servers)
	}
	return h.catalog
}

// Changed returns a channel that closes at the next change. Take it before reading the Catalog.
func (h *Hub) Changed() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed
}

// Wait returns when every expected server has started or failed, or ctx ends.
func (h *Hub) Wait(ctx context.Context) {
	h.waitFor(ctx, func(string) bool { return true })
}

// WaitFor is Wait for one server.
func (h *Hub) WaitFor(ctx context.Context, server string) {
	h.waitFor(ctx, func(name string) bool { return name == server })
}

func (h *Hub) waitFor(ctx context.Context, wanted func(server string) bool) {
	for {
		h.mu.Lock()
		changed, waiting := h.changed, false
		for name := range h.starting {
			waiting = waiting || wanted(name)
		}
		h.mu.Unlock()
		if !waiting {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// Find returns the tool "server.tool", waiting for its server if that is still starting.
func (h *Hub) Find(ctx context.Context, name string) (*Entry, error) {
	if tool := h.Catalog().Find(name); tool != nil {
		return tool, nil
	}
	h.waitFor(ctx, func(server string) bool { return strings.HasPrefix(name, server+".") })
	catalog := h.Catalog()
	if tool := catalog.Find(name); tool != nil {
		return tool, nil
	}
	return nil, catalog.missing(name)
}

// Hooks returns the hooks in force.
func (h *Hub) Hooks() Hooks { return *h.hooks.Load() }
