package run

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"mcp-agent/runtime/store"
)

// Transact serves the host API outside any event, as to a plugin's tool. Its calls are made by the Caller in ctx.
// The effects commit durably when use returns nil. If its state conflicts with a run's, use is repeated until ctx ends.
// After ErrNeighbour it is repeated with Job.Alone.
func (r *Runner) Transact(ctx context.Context, source Source, use func(context.Context, Job) error) error {
	const longestPause = 100 * time.Millisecond
	if err := r.expireState(ctx); err != nil {
		return err
	}
	journal, alone := &journal{}, false
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		a := r.newAttempt(ctx, &source, nil, journal)
		job := a.job()
		job.Alone = alone
		err := a.finish(use(a.guestCtx, job))
		if err == nil {
			_, err = a.commit(store.Commit{})
		}
		a.close()
		if errors.Is(err, ErrNeighbour) && !alone {
			alone = true
			continue
		}
		conflict, conflicted := errors.AsType[*store.Conflict](err)
		if !conflicted {
			return err
		}
		journal.forgetReads(conflict)
		select { // with no run, it has no place in the line for the key
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), conflict)
		case <-time.After(rand.N(pause)):
		}
	}
}
