package agent

import (
	"context"
	"errors"
	"fmt"

	"mcp-agent/runtime/llm"
)

// stuckAfter is how many times running the same calls may give the same results.
const stuckAfter = 5

// loop asks the model and runs its calls until it answers in words.
func (t *turn) loop(ctx context.Context) error {
	var repeats repeatCounter
	for round := 0; ; {
		reply, err := t.ask(ctx)
		if err != nil {
			return err
		}
		if len(reply.ToolCalls) > 0 && round == t.settings.MaxIterations {
			return t.end(Paused, fmt.Sprintf("I paused after %d rounds of tool calls (max_iterations).", round))
		}
		t.add(reply)
		if len(reply.ToolCalls) == 0 {
			if err := t.save(ctx); err != nil {
				return err
			}
			if done, err := t.answer(ctx, reply); done {
				return err
			}
			continue
		}
		round++
		results, err := t.runCalls(ctx, reply.ToolCalls)
		if err != nil {
			return err
		}
		if repeats.count(reply.ToolCalls, results) >= stuckAfter {
			return t.end(Stuck, fmt.Sprintf("I stopped because calling %s gave the same result %d times running.", reply.ToolCalls[0].Name, stuckAfter))
		}
	}
}

// ask gets the model's next message, making the history shorter when it is too long.
func (t *turn) ask(ctx context.Context) (llm.Message, error) {
	if err := t.checkBudget(ctx); err != nil {
		return llm.Message{}, err
	}
	if threshold := t.settings.AutoCompactThreshold; t.session.history.Size() > threshold {
		if _, err := t.compact(ctx, threshold/keptShare); err != nil {
			return llm.Message{}, err
		}
	}
	reply, err := t.agent.model.Chat(ctx, t.request(ctx))
	if errors.Is(err, llm.ErrOverflow) {
		if compacted, compactErr := t.makeRoom(ctx); compacted {
			reply, err = t.agent.model.Chat(ctx, t.request(ctx))
		} else if compactErr != nil {
			err = compactErr
		}
	}
	if err != nil {
		return llm.Message{}, err
	}
	t.addUsage(reply.Usage)
	if reply.Truncated {
		t.emit(Update{Kind: Notice, Text: "The reply was cut off at a token limit: max_tokens under [llm], or the model's context size."})
	}
	return reply.Message, nil
}

func (t *turn) request(ctx context.Context) llm.Request {
	t.refreshToolset(ctx)
	return llm.Request{
		Model: t.Model, System: t.system, History: t.session.history, Tools: t.tools.encoded,
		Live: !t.Caller.Unattended,
		// Retrying for ever would hold the session. The queue waits instead, and holds only a lane.
		NoRetry:     t.Caller.Unattended && t.settings.RetryCount < 0,
		OnText:      func(text string) { t.emit(Update{Kind: Text, Text: text}) },
		OnReasoning: func(text string) { t.emit(Update{Kind: Reasoning, Text: text}) },
		OnNotice:    func(text string) { t.emit(Update{Kind: Notice, Text: text}) },
		OnDiscard:   func() { t.emit(Update{Kind: Discard}) },
	}
}

func (t *turn) end(end End, text string) error {
	t.outcome.End, t.outcome.Text = end, text
	return nil
}

// repeatCounter counts the rounds running that were the same in calls and results.
type repeatCounter struct {
	calls   []llm.ToolCall
	results []string
	times   int
}

func (r *repeatCounter) count(calls []llm.ToolCall, results []string) int {
	same := len(calls) == len(r.calls)
	for i := 0; same && i < len(calls); i++ {
		same = calls[i].Name == r.calls[i].Name && calls[i].Arguments == r.calls[i].Arguments && results[i] == r.results[i]
	}
	if !same {
		r.times = 0
	}
	r.calls, r.results = calls, results
	r.times++
	return r.times
}
