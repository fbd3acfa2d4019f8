package run

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
)

const (
	// longestWait is how long a waiting run goes without another look, if nothing wakes it.
	longestWait = time.Minute
	// keyPatience is how long a run waits for a state key with its lane in hand. Most keys are free well before that.
	keyPatience = 250 * time.Millisecond
)

func waitsForModel(err error) bool {
	return errors.Is(err, llm.ErrUnavailable) || errors.Is(err, agent.ErrBudget)
}

// wait holds the lane until the model, the budget or an approval is there. It looks again ever less often.
func (e *execution) wait(p store.Postponement, reason error) {
	now := e.Now()
	age := now.Time().Sub(e.claim.Work[0].Run.Queued.Time())
	p.Status, p.Due, p.Error = store.Waiting, now.Add(min(max(age/2, time.Second), longestWait)), reason.Error()
	e.postpone(p)
}

// awaitKey gets in line for the key of a conflict, and reports whether that is now reserved for the run, whose repeat
// then cannot lose there again.
func (e *execution) awaitKey(conflict *store.Conflict) (granted bool, err error) {
	e.inLine = true
	forget := e.journal.forgetReads(conflict)
	err = store.Retry(e.ctx, func(ctx context.Context) (err error) {
		granted, err = e.Store.AwaitKey(ctx, e.claim, conflict.Key, forget, keyPatience)
		return err
	})
	return granted && e.ctx.Err() == nil, err
}

// tellOfWait tells the owner once that events wait for the model, and once that they wait for the budget.
func (r *Runner) tellOfWait(ctx context.Context, reason error) {
	told := &r.toldOutage
	if errors.Is(reason, agent.ErrBudget) {
		told = &r.toldBudget
	}
	r.mu.Lock()
	known := *told
	*told = true
	r.mu.Unlock()
	if known {
		return
	}
	slog.Warn("events are waiting for the model", "reason", reason)
	text := r.redact(r.Outbox.Language("").T("Events that need the model are waiting, and will go on by themselves. %v", reason))
	_, _ = r.Outbox.Post(ctx, store.OutboxMessage{Kind: store.KindNotice, Text: text}) // the log has it too
}

// modelAnswered ends a wait that the owner was told of.
func (r *Runner) modelAnswered(ctx context.Context, unattended bool) {
	r.mu.Lock()
	outage := r.toldOutage
	r.toldOutage, r.toldBudget = false, r.toldBudget && !unattended
	r.mu.Unlock()
	if outage && r.Store.WakeWaitingRuns(ctx, r.Now()) == nil { // otherwise they wake by their own time
		r.Queue.Wake()
	}
}
