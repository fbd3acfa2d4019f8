package guard

import (
	"context"
	"io"
	"sync"
)

const (
	// budgetSize is what the calls of one worker may hold together, beside the one call that may overdraw.
	budgetSize = 32 << 20
	// freeSize is what any call may hold, so that a small one never waits for large ones.
	freeSize = 256 << 10
)

// Budget bounds the answers that the agent gathers for a worker, which the worker's own memory limit does not cover.
// A call that finds it spent waits for others to end. One call at a time goes on regardless, so that some call does end.
// The zero value is ready to use.
type Budget struct {
	mu        sync.Mutex
	held      int
	overdrawn *Share
	freed     chan struct{} // closed when a share is; nil while nobody waits
}

// Share is what one call holds of a Budget.
type Share struct {
	budget *Budget
	held   int
	closed bool
}

type shareKey struct{}

// Open starts a call's share. Close it once the answer has been passed on.
func (b *Budget) Open() *Share { return &Share{budget: b} }

// WithShare returns a context whose reads count against the share. With nil they count against none,
// which is for work that lasts and lets go of what it reads, such as a turn.
func WithShare(ctx context.Context, share *Share) context.Context {
	return context.WithValue(ctx, shareKey{}, share)
}

// ShareOf returns the context's share, or nil.
func ShareOf(ctx context.Context) *Share {
	share, _ := ctx.Value(shareKey{}).(*Share)
	return share
}

// Take waits until the call may hold size bytes more, or ctx ends. A nil or closed share never waits.
func (s *Share) Take(ctx context.Context, size int) error {
	for s != nil {
		freed := s.try(size)
		if freed == nil {
			break
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// try takes the bytes, or else returns what to wait for.
func (s *Share) try(size int) <-chan struct{} {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case s.closed:
		return nil
	case s.held+size <= freeSize || b.held+size <= budgetSize:
	case b.overdrawn == nil || b.overdrawn == s:
		b.overdrawn = s
	default:
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		return b.freed
	}
	s.held += size
	b.held += size
	return nil
}

// Close gives back all that the share holds.
func (s *Share) Close() {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held, s.held, s.closed = b.held-s.held, 0, true
	if b.overdrawn == s {
		b.overdrawn = nil
	}
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// Counted returns a reader whose bytes count against the context's share.
func Counted(ctx context.Context, r io.Reader) io.Reader { return counted{ctx, ShareOf(ctx), r} }

type counted struct {
	ctx   context.Context
	share *Share
	r     io.Reader
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.r.Read(p[:min(len(p), freeSize)])
	if stopped := c.share.Take(c.ctx, n); stopped != nil {
		err = stopped
	}
	return n, err
}
