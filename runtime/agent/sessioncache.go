package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

// cachedSessions is how many idle sessions keep their encoded history in memory.
const cachedSessions = 32

// sessionCache holds the sessions in memory, and gives each to one turn at a time.
type sessionCache struct {
	mu     sync.Mutex
	byName map[string]*session
}

// session is a conversation in memory. The store has the last word: each turn checks that nothing else has changed it.
type session struct {
	// These belong to sessionCache.mu.
	name     string
	stop     context.CancelCauseFunc // set while a turn holds it
	queue    []*waiter
	released time.Time

	// These belong to the turn that holds it.
	version Version
	history *llm.History
	last    Message // as it is stored
	summary string  // the history's first message, if set
	// pages are the latest messages with addresses that the model did not compose.
	pages []tools.Page
	// skillResults are the texts of the results that hold a skill's instructions.
	skillResults []string
	// rejected is set from a request that the provider has rejected until the next answer.
	rejected bool
	// summariseAbove is the size at which a summary is tried again, after one has failed.
	summariseAbove int
	transient      bool
	// loaded are the deferred tools that find_tools has brought in. paged is set once a result has been cut.
	loaded []string
	paged  bool
	// skills are those that it has read.
	skills []string
}

// update takes over what the store has, unless that is what is cached.
func (s *session) update(stored Session) {
	if stored.Version == s.version {
		return
	}
	if stored.ID != s.version.Session {
		s.loaded, s.skills, s.summariseAbove = nil, nil, 0
	}
	messages := make([]llm.Message, len(stored.Messages))
	s.last, s.pages, s.skillResults = Message{}, nil, nil
	for i, message := range stored.Messages {
		messages[i], s.last = message.forModel(), message
		s.notePage(message)
		s.noteSkill(message)
	}
	s.version, s.history, s.summary = stored.Version, withSummary(stored.Summary, messages), stored.Summary
	s.transient, s.paged = stored.Transient, stored.HasLongResults
}

// invalidate makes the next turn read the history from the store.
func (s *session) invalidate() { s.version.First = -1 }

type waiter struct {
	live  bool
	stop  context.CancelCauseFunc
	ready chan struct{}
}

// acquire waits for the turn's session. A person's turn goes ahead of those that nobody waits for.
func (c *sessionCache) acquire(ctx context.Context, turn Turn, stop context.CancelCauseFunc) (*session, error) {
	if turn.Fresh {
		return &session{stop: stop}, nil
	}
	c.mu.Lock()
	s := c.byName[turn.Session]
	if s == nil {
		s = &session{name: turn.Session}
		c.byName[turn.Session] = s
	}
	if s.stop == nil {
		s.stop = stop
		c.mu.Unlock()
		return s, nil
	}
	self := &waiter{live: !turn.Caller.Unattended, stop: stop, ready: make(chan struct{})}
	s.queue = append(s.queue, self)
	c.mu.Unlock()

	select {
	case <-self.ready:
		return s, nil
	case <-ctx.Done():
	}
	c.mu.Lock()
	place := slices.Index(s.queue, self)
	if place >= 0 {
		s.queue = slices.Delete(s.queue, place, place+1)
	}
	c.mu.Unlock()
	if place < 0 { // it was handed over at that very moment
		c.release(s)
	}
	return nil, context.Cause(ctx)
}

func (c *sessionCache) release(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(s.queue) > 0 {
		place := max(0, slices.IndexFunc(s.queue, func(w *waiter) bool { return w.live }))
		next := s.queue[place]
		s.queue, s.stop = slices.Delete(s.queue, place, place+1), next.stop
		close(next.ready)
		return
	}
	s.stop, s.released = nil, time.Now()
	if s.transient {
		delete(c.byName, s.name)
	}
	idle := slices.DeleteFunc(slices.Collect(maps.Values(c.byName)), func(s *session) bool { return s.stop != nil })
	if len(idle) > cachedSessions {
		delete(c.byName, slices.MinFunc(idle, func(a, b *session) int { return a.released.Compare(b.released) }).name)
	}
}

// Stop ends the session's running turn, and reports whether there was one.
func (a *Agent) Stop(name string) bool {
	c := &a.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.byName[name]
	if s == nil || s.stop == nil {
		return false
	}
	s.stop(tools.ErrStopped)
	return true
}
