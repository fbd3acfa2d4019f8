package llm

import (
	"context"
	"slices"
	"sync"
)

// slots limits the requests in flight. Waiters are served in order, those of a live chat first.
type slots struct {
	mu           sync.Mutex
	free         int
	live, others []chan struct{}
}

func (s *slots) acquire(ctx context.Context, live bool) error {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return nil
	}
	queue := &s.others
	if live {
		queue = &s.live
	}
	granted := make(chan struct{})
	*queue = append(*queue, granted)
	s.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(*queue, granted); i >= 0 {
		*queue = slices.Delete(*queue, i, i+1)
	} else {
		s.passOn()
	}
	return ctx.Err()
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passOn()
}

func (s *slots) passOn() {
	for _, queue := range []*[]chan struct{}{&s.live, &s.others} {
		if len(*queue) > 0 {
			close((*queue)[0])
			*queue = (*queue)[1:]
			return
		}
	}
	s.free++
}
