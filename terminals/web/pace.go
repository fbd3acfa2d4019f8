package web

import (
	"context"
	"sync"
	"time"

	"mcp-agent/terminals/channel"
)

const (
	// refreshTime is how often a view that is watched is read again.
	refreshTime = 250 * time.Millisecond
	// restFactor keeps a view that is slow to read, such as of a million events, to a tenth of one core.
	restFactor = 10
)

// memo keeps a value that is costly to make for a moment.
type memo[T any] struct {
	mu    sync.Mutex
	value T
	until time.Time
}

func (m *memo[T]) get(life time.Duration, read func() (T, error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	start := time.Now()
	if start.Before(m.until) {
		return m.value, nil
	}
	value, err := read()
	if err == nil {
		m.value, m.until = value, start.Add(max(life, restFactor*time.Since(start)))
	}
	return value, err
}

// rest waits, and reports whether to go on.
func rest(ctx context.Context, duration time.Duration) bool {
	return channel.Sleep(ctx, duration) == nil
}
