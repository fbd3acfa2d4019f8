package agent_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

// inLanes runs an unattended turn in each of several sessions at once, and counts those that met the budget.
func (r *rig) inLanes(lanes int) (overBudget int) {
	errs := make([]error, lanes)
	sibling := r.Sibling(config.NewLive(r.config), r, r.hub)
	var running sync.WaitGroup
	for i := range lanes {
		turn := event(fmt.Sprint(i))
		turn.Session = turn.ID
		running.Go(func() { _, errs[i] = []*agent.Agent{r.Agent, sibling}[i%2].Run(r.t.Context(), turn) })
	}
	running.Wait()
	for _, err := range errs {
		if errors.Is(err, agent.ErrBudget) {
			overBudget++
		} else {
			check(r.t, err)
		}
	}
	return overBudget
}

func TestParallelLanesGoAtMostOneCallOverTheBudget(t *testing.T) {
	for _, inDollars := range []bool{false, true} {
		r := newRig(t)
		if inDollars {
			r.price, r.config.Policy.DailyCost = llm.Price{Input: 1000, Output: 1000}, new(0.25)
		} else {
			r.config.Policy.DailyTokens = 250
		}
		r.always = func(ctx context.Context, request llm.Request) (llm.Reply, error) {
			runtime.Gosched()
			return say("ok")(ctx, request)
		}
		equal(t, "the count of turns that must wait", r.inLanes(20), 17)
		usage, err := r.UsageToday(t.Context())
		check(t, err)
		equal(t, "the tokens spent", usage.UnattendedTokens, 300)
	}
}

func TestLanesRunSideBySideWhileTheBudgetIsFar(t *testing.T) {
	r := newRig(t)
	var all sync.WaitGroup
	all.Add(8)
	r.always = func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		all.Done()
		all.Wait()
		return say("ok")(ctx, request)
	}
	equal(t, "the count of turns that must wait", r.inLanes(8), 0)
}
