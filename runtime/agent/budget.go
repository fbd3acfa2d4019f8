package agent

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
)

// ErrBudget matches the failure of a turn that no person began, when the day's tokens or dollars are spent.
var ErrBudget = i18n.Errorf("today's tokens for unattended turns are spent")

// costSpentError is ErrBudget for daily_cost.
type costSpentError float64

func (e costSpentError) Error() string { return e.In(i18n.English) }

func (e costSpentError) In(language i18n.Language) string {
	return language.T("today's dollars for unattended turns are spent: daily_cost under [policy] is %g; raise it, or wait for midnight", float64(e))
}

func (costSpentError) Is(target error) bool { return target == ErrBudget }

// longestReply is what a call is reckoned to write at most, in tokens, where max_tokens is not set.
const longestReply = 32_000

// budget keeps unattended calls within daily_tokens and daily_cost, but for the one call that crosses the limit.
// A call reserves the most that it could take until its usage is stored. Another starts beside it only if the day
// would still have room after that, so calls run side by side while the limit is far, and one by one near it.
type budget struct {
	mu       sync.Mutex
	reserved map[*reservation]bool
	released chan struct{} // closed, and replaced, at each release

	warnOfNoPrice sync.Once
}

type reservation struct {
	tokens int
	cost   float64
}

func newBudget() *budget {
	return &budget{reserved: map[*reservation]bool{}, released: make(chan struct{})}
}

// tryReserve reserves wanted, or returns a channel to wait on before trying again.
func (b *budget) tryReserve(wanted *reservation, limits config.Policy, today func() (Usage, error)) (<-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	spent, err := today() // under the lock, or a call could be neither stored nor reserved
	if err == nil {
		err = checkLimits(limits, spent.UnattendedTokens, spent.UnattendedCost)
	}
	if err != nil {
		return nil, err
	}
	for other := range b.reserved {
		spent.UnattendedTokens += other.tokens
		spent.UnattendedCost += other.cost
	}
	if checkLimits(limits, spent.UnattendedTokens, spent.UnattendedCost) != nil {
		return b.released, nil //nolint:nilerr // the others may take less than they have reserved
	}
	b.reserved[wanted] = true
	return nil, nil
}

func checkLimits(limits config.Policy, tokens int, cost float64) error {
	switch {
	case tokens >= limits.DailyTokens:
		return i18n.Errorf("%w: daily_tokens under [policy] is %d; raise it, or wait for midnight", ErrBudget, limits.DailyTokens)
	case limits.DailyCost != nil && cost >= *limits.DailyCost:
		return costSpentError(*limits.DailyCost)
	}
	return nil
}

func (b *budget) release(held *reservation) {
	if *held == (reservation{}) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	*held = reservation{}
	delete(b.reserved, held)
	close(b.released)
	b.released = make(chan struct{})
}

// admit runs before each request to a model, retries and summaries included.
func (t *turn) admit(ctx context.Context) error {
	if !t.Caller.Unattended {
		return nil
	}
	if err := t.saveUsage(ctx); err != nil {
		return err
	}
	limits := t.agent.config.Get().Policy
	price, known := t.agent.model.Price(t.Model)
	if !known && limits.DailyCost != nil {
		t.agent.budget.warnOfNoPrice.Do(func() {
			slog.Warn("daily_cost cannot count a model whose price is unknown; give it a price in the config", "model", t.settings.Model)
		})
	}
	// No tokeniser makes more than one token of a byte.
	input, output := t.session.history.Size()+len(t.system)+t.tools.size, cmp.Or(t.settings.MaxTokens, longestReply)
	t.reserved = reservation{input + output, (float64(input)*max(price.Input, price.CacheWrite) + float64(output)*price.Output) / 1e6}
	for {
		wait, err := t.agent.budget.tryReserve(&t.reserved, limits, func() (Usage, error) { return t.agent.UsageToday(ctx) })
		if wait == nil {
			return err
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (t *turn) addUsage(model string, usage llm.Usage) {
	t.record(func(o *Outcome) { o.Add(usage) })
	t.unsaved.Calls = append(t.unsaved.Calls, ModelCall{model, usage})
}

// UsageToday is what the models have been used for since midnight in the agent's time zone.
func (a *Agent) UsageToday(ctx context.Context) (Usage, error) {
	return a.sessions.UsageSince(ctx, a.config.Get().Agent.Midnight())
}
