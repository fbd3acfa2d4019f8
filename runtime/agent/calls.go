package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

const (
	// maxCalls is how many calls of one reply are run.
	maxCalls         = 100
	maxParallelCalls = 16
	// quickCall is how long the messages before a read-only call may wait to share a transaction with its result.
	// The pages show a call only once it is stored.
	quickCall = 5 * time.Millisecond
	// stopGrace is how long a stopped turn waits for a tool to say what it had done.
	stopGrace      = 300 * time.Millisecond
	unknownOutcome = "This call was cut off, and its outcome is unknown: it may or may not have taken effect. " +
		"Check before you rely on it, and do not simply repeat it."
)

// capCalls keeps a reply that has run away from filling the history. One call past the cap stays, to tell the model.
func capCalls(reply llm.Message) llm.Message {
	if extra := len(reply.ToolCalls) - maxCalls; extra > 0 {
		reply.ToolCalls = slices.Clone(reply.ToolCalls[:maxCalls+1])
		reply.ToolCalls[maxCalls].Broken = fmt.Sprintf("Not run: one reply may make %d calls, so the last %d were dropped.", maxCalls, extra)
	}
	return reply
}

// runCalls stores a result for every call and returns their texts. Neighbouring read-only calls run side by side.
// If ctx ends, that is its error. Unless a person stopped it, the unfinished calls stay open for the resumed turn.
func (t *turn) runCalls(ctx context.Context, calls []llm.ToolCall) (texts []string, err error) {
	t.roundBytes = 0
	for len(calls) > 0 {
		group := calls[:t.groupSize(calls)]
		results, err := t.runGroup(ctx, group)
		if err != nil {
			return nil, err
		}
		texts, calls = append(texts, results...), calls[len(group):]
	}
	return texts, cmp.Or(t.save(ctx), context.Cause(ctx))
}

func (t *turn) runGroup(ctx context.Context, group []llm.ToolCall) (texts []string, err error) {
	if slices.ContainsFunc(group, func(call llm.ToolCall) bool { return !t.readOnly(call) }) {
		if err := t.save(ctx); err != nil { // a resumed turn must know of a call that may have acted
			return nil, err
		}
	}
	running := make([]<-chan tools.Result, len(group))
	for i, call := range group {
		running[i] = t.start(ctx, call)
	}
	var deadline time.Time
	for i, call := range group {
		result, finished := within(running[i], quickCall)
		if !finished {
			if err := t.save(ctx); err != nil {
				return nil, err
			}
			result, finished = await(ctx, running[i], &deadline)
		}
		if cause := context.Cause(ctx); cause != nil && (!finished || result.IsError) && !errors.Is(cause, tools.ErrStopped) {
			return nil, cmp.Or(t.save(ctx), cause)
		}
		texts = append(texts, result.Text)
		t.addResult(ctx, call, result)
	}
	return texts, nil
}

// groupSize counts the calls at the front that run side by side.
func (t *turn) groupSize(calls []llm.ToolCall) int {
	parallel := func(call llm.ToolCall) bool {
		tool := t.tools.byName[call.Name]
		return tool != nil && (tool.ReadOnly || tool.Parallel)
	}
	count := 1
	for count < min(len(calls), maxParallelCalls) && parallel(calls[0]) && parallel(calls[count]) {
		count++
	}
	return count
}

func (t *turn) readOnly(call llm.ToolCall) bool {
	tool := t.tools.byName[call.Name]
	return tool != nil && tool.ReadOnly
}

func (t *turn) start(ctx context.Context, call llm.ToolCall) <-chan tools.Result {
	done := make(chan tools.Result, 1)
	tool := t.tools.byName[call.Name]
	t.emit(Update{Kind: CallBegan, Call: &call, Tool: tool})
	switch {
	case ctx.Err() != nil:
		done <- failure("Not run: the turn was stopped.")
	case call.Broken != "":
		done <- failure(call.Broken)
	case call.Name == findTools.Name:
		done <- t.findTools(call)
	case call.Name == readMore.Name:
		done <- t.readMore(ctx, call)
	case tool == nil:
		done <- failure(t.tools.unknown(call.Name))
	default:
		go func() { done <- t.call(ctx, tool, call) }()
	}
	return done
}

func (t *turn) call(ctx context.Context, tool *tools.Entry, call llm.ToolCall) tools.Result {
	callbacks := t.Callbacks
	callbacks.OnProgress = func(text string) { t.emit(Update{Kind: CallProgress, Call: &call, Tool: tool, Text: text}) }
	args := llm.CoerceArguments(tool.Schema, json.RawMessage(call.Arguments))
	return resultOf(t.agent.tools.CallWith(ctx, tool.FullName, args, callbacks))
}

// resultOf makes a call's error a result that the model can read.
func resultOf(result tools.Result, err error) tools.Result {
	if err != nil {
		result = failure(err.Error())
	}
	if pending, ok := errors.AsType[*tools.Pending](err); ok {
		result.Pending = pending.ID
	} else if refusal, ok := errors.AsType[*tools.Refusal](err); ok {
		result.Denied = refusal.ByOwner
	}
	return result
}

// await gives up on a tool that outlasts its turn. The calls of one group share the deadline for that.
func await(ctx context.Context, running <-chan tools.Result, deadline *time.Time) (result tools.Result, finished bool) {
	select {
	case result = <-running:
		return result, true
	case <-ctx.Done():
	}
	if deadline.IsZero() {
		*deadline = time.Now().Add(stopGrace)
	}
	return within(running, max(time.Until(*deadline), time.Millisecond))
}

func within(running <-chan tools.Result, limit time.Duration) (result tools.Result, finished bool) {
	select {
	case result = <-running:
		return result, true
	case <-time.After(limit):
		return failure(unknownOutcome), false
	}
}

func failure(text string) tools.Result {
	return tools.Result{Text: text, IsError: true}
}

func (t *turn) addResult(ctx context.Context, call llm.ToolCall, result tools.Result) {
	result.Text = resultText(result)
	t.emit(Update{Kind: CallEnded, Call: &call, Tool: t.tools.byName[call.Name], Text: result.Text, Failed: result.IsError})
	message := llm.Message{Role: llm.RoleTool, ToolCallID: call.ID, Content: t.firstPageOfResult(ctx, result.Text), Failed: result.IsError}
	if result.IsError {
		message.Content = ErrorPrefix + message.Content
	}
	for _, image := range result.Images {
		message.Images = append(message.Images, llm.Image(image))
	}
	stored := Message{Message: message, Source: result.Source, Pending: result.Pending, Denied: result.Denied}
	if result.Skill != "" && !result.IsError {
		stored.Skill = &tools.Instructions{Skill: result.Skill, Text: result.Text}
	}
	t.add(stored)
}

// ErrorPrefix starts the result of a call that failed, since most APIs have no other way to tell the model.
const ErrorPrefix = "Error: "

// finishOpenCalls completes the round in which a turn was cut. A call acts only once the results before its group
// are stored and synced, so of the calls without a result, only those in a group with the first can have acted.
func (t *turn) finishOpenCalls(ctx context.Context) error {
	var open, rest []llm.ToolCall
	for _, message := range t.session.history.Messages() {
		if message.Role != llm.RoleTool {
			open = slices.Clone(message.ToolCalls)
		}
		open = slices.DeleteFunc(open, func(call llm.ToolCall) bool { return call.ID == message.ToolCallID })
	}
	t.refreshToolset(ctx)
	for i, call := range open {
		if t.Acted && i < t.groupSize(open) && !t.readOnly(call) {
			result := t.outcomeOfCut(ctx, call)
			if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, tools.ErrStopped) {
				return cause
			}
			t.addResult(ctx, call, result)
		} else {
			rest = append(rest, call)
		}
	}
	_, err := t.runCalls(ctx, rest)
	return err
}

// outcomeOfCut returns what is known of a call that was cut off, and must not be made again.
func (t *turn) outcomeOfCut(ctx context.Context, call llm.ToolCall) tools.Result {
	tool := t.tools.byName[call.Name]
	if tool == nil || t.Rejoin == nil {
		return failure(unknownOutcome)
	}
	t.emit(Update{Kind: CallBegan, Call: &call, Tool: tool})
	result, err := t.Rejoin(ctx, tool.FullName, llm.CoerceArguments(tool.Schema, json.RawMessage(call.Arguments)))
	if errors.Is(err, tools.ErrNotAsked) {
		return failure(unknownOutcome)
	}
	return resultOf(result, err)
}

func parseCall[A any](call llm.ToolCall, spec llm.ToolSpec, required ...string) (A, error) {
	args, err := tools.Decode[A](llm.CoerceArguments(spec.Schema, json.RawMessage(call.Arguments)), required...)
	if err != nil {
		err = fmt.Errorf("%s: %w", spec.Name, err)
	}
	return args, err
}
