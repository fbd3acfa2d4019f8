package llm

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// hintedRetries is how often a short Retry-After is honoured, whatever retry_count says.
const hintedRetries = 3

// afterEmptyReply is added to a request that is asked again, since the same one would tend to get the same reply.
const afterEmptyReply = "Your reply was empty. Answer now, or call a tool."

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: 30 * time.Second}
}

// askChain tries each model in turn. A model that retries for ever would never reach its fallbacks, so then it is the
// whole chain that is repeated.
func (c *call) askChain(ctx context.Context, chain []*endpoint) (Reply, error) {
	req, delays := c.req, newBackOff()
	for {
		var failures []error
		var repeatFor *failure
		for i, e := range chain {
			reply, err := c.askModel(ctx, e)
			f, ok := errors.AsType[*failure](err)
			if !ok || f.class == overflow || f.class == refused || f.class <= misbehaved && i == 0 {
				return reply, err
			}
			failures = append(failures, f)
			if repeatFor == nil && f.class == transient && e.RetryCount < 0 && !req.NoRetry {
				repeatFor = f
			}
			if i+1 < len(chain) {
				req.notify(req.Language.T("Trying %s, because %s", chain[i+1].label, f.summary(req.Language)))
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
func (c *call) askModel(ctx context.Context, e *endpoint) (Reply, error) {
	delays := newBackOff()
	var hinted, retried int
	var lastWord string
	for {
		reply, err := c.askAdapting(ctx, e, lastWord)
		f, ok := errors.AsType[*failure](err)
		if !ok {
			return reply, err
		}
		wait := f.retryAfter
		switch {
		case f.class == empty && lastWord == "":
			lastWord = afterEmptyReply
			continue
		case f.class != transient:
			return Reply{}, f
		case f.hinted && hinted < hintedRetries:
			hinted++
		case retried < e.RetryCount && !c.req.NoRetry:
			retried++
			wait = max(wait, delays.NextBackOff())
		default:
			return Reply{}, f
		}
		if err := pause(ctx, c.req, f, wait); err != nil {
			return Reply{}, err
		}
	}
}

// pause says why and how long it waits, remedy included: with endless retries, no error will ever say it.
func pause(ctx context.Context, req *Request, f *failure, wait time.Duration) error {
	req.notify(req.Language.T("Retrying in %s, because %v", wait.Round(100*time.Millisecond), f))
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
