package llm

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// hintedRetries is how often a short Retry-After is honoured, whatever retry_count says.
const hintedRetries = 3

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: 30 * time.Second}
}

// askChain tries each model in turn. A model that retries for ever would never reach its fallbacks, so then it is the
// whole chain that is repeated.
func (c *Client) askChain(ctx context.Context, chain []*endpoint, req *Request) (Reply, error) {
	delays := newBackOff()
	for {
		var failures []error
		var repeatFor *failure
		for i, e := range chain {
			reply, err := c.askModel(ctx, e, req)
			f, ok := errors.AsType[*failure](err)
			if !ok || f.class == overflow || f.class == rejected && i == 0 {
				return reply, err
			}
			failures = append(failures, f)
			if repeatFor == nil && f.class == transient && e.RetryCount < 0 && !req.NoRetry {
				repeatFor = f
			}
			if i+1 < len(chain) {
				req.notify("Trying %s, because %s", chain[i+1].label, f.summary())
			}
		}
		if repeatFor == nil {
			return Reply{}, errors.Join(failures...)
		}
		if err := pause(ctx, req, repeatFor, max(delays.NextBackOff(), repeatFor.retryAfter)); err != nil {
			return Reply{}, err
		}
	}
}

// askModel asks one model, with its retries. It holds no slot while it waits.
func (c *Client) askModel(ctx context.Context, e *endpoint, req *Request) (Reply, error) {
	const adaptations = 3 // the cases of adapt
	delays := newBackOff()
	var adapted, hinted, retried int
	for {
		reply, err := c.askOnce(ctx, e, req)
		f, ok := errors.AsType[*failure](err)
		if !ok {
			return reply, err
		}
		wait := f.retryAfter
		switch {
		case adapted < adaptations && e.adapt(f, req):
			adapted++
			continue
		case f.class != transient:
			return Reply{}, f
		case f.hinted && hinted < hintedRetries:
			hinted++
		case retried < e.RetryCount && !req.NoRetry:
			retried++
			wait = max(wait, delays.NextBackOff())
		default:
			return Reply{}, f
		}
		if err := pause(ctx, req, f, wait); err != nil {
			return Reply{}, err
		}
	}
}

// pause says why and how long it waits, remedy included: with endless retries, no error will ever say it.
func pause(ctx context.Context, req *Request, f *failure, wait time.Duration) error {
	req.notify("Retrying in %s, because %v", wait.Round(100*time.Millisecond), f)
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
