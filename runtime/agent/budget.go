package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcp-agent/runtime/llm"
)

// ErrBudget matches the failure of a turn that no person began, when the day's tokens are spent.
var ErrBudget = errors.New("today's tokens for unattended turns are spent")

func (t *turn) addUsage(usage llm.Usage) {
	t.record(func(o *Outcome) {
		o.PromptTokens += usage.PromptTokens
		o.CompletionTokens += usage.CompletionTokens
	})
	t.unsaved.Calls = append(t.unsaved.Calls, usage)
}

func (t *turn) checkBudget(ctx context.Context) error {
	if !t.Caller.Unattended {
		return nil
	}
	usage, err := t.agent.UsageToday(ctx)
	if limit := t.agent.config.Policy.DailyTokens; err == nil && usage.UnattendedTokens >= limit {
		return fmt.Errorf("%w: daily_tokens under [policy] is %d; raise it, or wait for midnight", ErrBudget, limit)
	}
	return err
}

// UsageToday is what the models have been used for since midnight in the agent's time zone.
func (a *Agent) UsageToday(ctx context.Context) (Usage, error) {
	zone := a.config.Agent.Location
	year, month, day := time.Now().In(zone).Date()
	return a.sessions.UsageSince(ctx, time.Date(year, month, day, 0, 0, 0, 0, zone))
}
