package channel

import (
	"context"
	"sync"
	"time"
)

// Token is an access token that is fetched when it is needed. Its expiry is checked at each use, by the wall clock,
// so that neither sleep nor a short life leaves a dead one.
type Token struct {
	// Fetch returns a token and how long it may be used.
	Fetch func(context.Context) (string, time.Duration, error)

	mu      sync.Mutex
	value   string
	err     error
	expires time.Time
}

// Get returns a token that has not expired.
func (t *Token) Get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.expires) {
		return t.value, t.err
	}
	var life time.Duration
	if t.value, life, t.err = t.Fetch(ctx); t.err != nil && ctx.Err() == nil {
		life = 500 * time.Millisecond // those who wait for it share the failure
	}
	t.expires = time.Now().Round(0).Add(life)
	return t.value, t.err
}

// Drop forgets a token that the platform has refused, unless a newer one has replaced it.
func (t *Token) Drop(refused string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.value == refused {
		t.expires = time.Time{}
	}
}

// Use calls try with a token, and once more with a new one if it fails with the code that refuses a token.
func (t *Token) Use(ctx context.Context, refusal int, try func(token string) error) error {
	for retried := false; ; retried = true {
		token, err := t.Get(ctx)
		if err != nil {
			return err
		}
		if err = try(token); FailureOf(err).Code != refusal {
			return err
		}
		if t.Drop(token); retried {
			return err
		}
	}
}
