package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"
)

// idleTime is how long a worker without jobs is kept.
const idleTime = 30 * time.Second

// Pool starts workers of one kind on first need, replaces dead ones and retires idle ones.
// A job cannot count on what an earlier one left in a worker: it asks its Host for what it misses.
type Pool struct {
	kind     string
	limits   Limits
	idleTime time.Duration

	mu      sync.Mutex
	members []*member
	sweeper *time.Timer // nil while there are no members
	closed  bool
}

type member struct {
	*Worker
	jobs  int
	alone bool // its one job shares it with no other
	used  bool // since the last sweep
}

// NewPool starts nothing yet.
func NewPool(kind string, limits Limits) *Pool {
	return &Pool{kind: kind, limits: limits, idleTime: idleTime}
}

// Run is Worker.Run on the worker that all such jobs share.
func (p *Pool) Run(ctx context.Context, method string, payload []byte, host Host) ([]byte, error) {
	return p.run(ctx, false, method, payload, host)
}

// RunAlone is Worker.Run on a worker that does nothing else meanwhile.
func (p *Pool) RunAlone(ctx context.Context, method string, payload []byte, host Host) ([]byte, error) {
	return p.run(ctx, true, method, payload, host)
}

// Close ends all workers. Running and later jobs fail with ErrClosed.
func (p *Pool) Close() {
	p.mu.Lock()
	members := p.members
	p.members, p.closed = nil, true
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	p.mu.Unlock()
	for _, m := range members {
		m.Close()
	}
}

func (p *Pool) run(ctx context.Context, alone bool, method string, payload []byte, host Host) ([]byte, error) {
	m, err := p.acquire(alone)
	if err != nil {
		return nil, err
	}
	defer func() {
		p.mu.Lock()
		m.jobs--
		m.used = true
		p.mu.Unlock()
	}()
	return m.Run(ctx, method, payload, host)
}

func (p *Pool) acquire(alone bool) (*member, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, ErrClosed
	}
	p.members = slices.DeleteFunc(p.members, func(m *member) bool { return !m.Alive() })
	i := slices.IndexFunc(p.members, func(m *member) bool { return m.alone == alone && (!alone || m.jobs == 0) })
	if i < 0 {
		w, err := Start(p.kind, p.limits)
		if err != nil {
			return nil, err
		}
		i, p.members = len(p.members), append(p.members, &member{Worker: w, alone: alone})
		if p.sweeper == nil {
			p.sweeper = time.AfterFunc(p.idleTime, p.sweep)
		}
	}
	p.members[i].jobs++
	return p.members[i], nil
}

// sweep retires the workers that have had no job since the last sweep.
func (p *Pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members = slices.DeleteFunc(p.members, func(m *member) bool {
		idle := m.jobs == 0 && !m.used
		if m.used = false; idle {
			m.kill(ErrClosed)
		}
		return idle
	})
	if len(p.members) == 0 {
		p.sweeper = nil
		return
	}
	p.sweeper.Reset(p.idleTime)
}
