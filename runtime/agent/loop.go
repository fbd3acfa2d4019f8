package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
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
			return t.end(Paused, t.language.T("I paused after %d rounds of tool calls (max_iterations).", round))
		}
		t.add(reply)
		if len(reply.ToolCalls) == 0 {
			if err := t.save(ctx); err != nil {
				return err
			}
			if done, err := t.answer(ctx, reply.Message); done {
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
			return t.end(Stuck, t.language.T("I stopped because calling %s gave the same result %d times running.", reply.ToolCalls[0].Name, stuckAfter))
		}
	}
}

// ask gets the model's next message. It shortens a history that is too long, and leaves out what the provider refuses.
func (t *turn) ask(ctx context.Context) (Message, error) {
	t.refreshToolset(ctx)
	if err := t.shorten(ctx); err != nil {
		return Message{}, err
	}
	reply, err := t.agent.model.Chat(ctx, t.request(ctx))
	if errors.Is(err, llm.ErrOverflow) {
		reply, err = t.askWithRoom(ctx, err)
	}
	if isRefusal(err) {
		reply, err = t.askWithoutRefused(ctx, err)
	}
	if err != nil {
		return Message{}, cmp.Or(t.keepPartial(ctx, reply.Partial), err)
	}
	t.session.rejected = false
	message := Message{Message: capCalls(reply.Message)}
	if reply.Truncated {
		t.warn(t.language.T("The reply was cut off at a token limit: max_tokens under [llm], or the model's context size."))
	}
	if reply.Truncated && len(message.ToolCalls) == 0 {
		message.Cut = CutAtLimit
	}
	return message, nil
}

// keepPartial stores what a person has seen of an answer that was stopped or broke off.
func (t *turn) keepPartial(ctx context.Context, text string) error {
	if t.Caller.Unattended || strings.TrimSpace(text) == "" {
		return nil
	}
	message := Message{Message: llm.Message{Role: llm.RoleAssistant, Content: text}, Cut: CutByError}
	if errors.Is(context.Cause(ctx), tools.ErrStopped) {
		message.Cut = CutByStop
	}
	return t.append(ctx, message)
}

func (t *turn) request(ctx context.Context) llm.Request {
	t.refreshToolset(ctx)
	return llm.Request{
		Model: t.Model, System: t.system, History: t.session.history, Tools: t.tools.encoded,
		Session: fmt.Sprint(t.agent.config.Get().StateDir, t.outcome.Session), Live: !t.Caller.Unattended, Language: t.language,
		// Retrying for ever would hold the session. The queue waits instead, and holds only a lane.
		NoRetry: t.Caller.Unattended && t.settings.RetryCount < 0,
		Admit:   t.admit, OnUsage: t.addUsage,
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
