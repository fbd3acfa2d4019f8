package agent

import (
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
	callsAtOnce = 16
	// stopGrace is how long a stopped turn waits for a tool to say what it had done.
	stopGrace      = 300 * time.Millisecond
	unknownOutcome = "This call was cut off, and its outcome is unknown: it may or may not have taken effect. " +
		"Check before you rely on it, and do not simply repeat it."
)

// runCalls appends a result for every call and returns their texts. Neighbouring read-only calls run side by side.
func (t *turn) runCalls(ctx context.Context, calls []llm.ToolCall) (texts []string) {
	for len(calls) > 0 {
		count := t.together(calls)
		running := make([]<-chan tools.Result, count)
		for i, call := range calls[:count] {
			running[i] = t.start(ctx, call)
		}
		var deadline time.Time
		for i, call := range calls[:count] {
			result, finished := await(ctx, running[i], &deadline)
			if ctx.Err() != nil && (!finished || result.IsError) && !errors.Is(context.Cause(ctx), tools.ErrStopped) {
				return texts // the call stays open, for the resumed turn to judge
			}
			texts = append(texts, result.Text)
			t.appendResult(call, result)
		}
		calls = calls[count:]
	}
	return texts
}

// together counts the calls at the front that run side by side.
func (t *turn) together(calls []llm.ToolCall) int {
	parallel := func(call llm.ToolCall) bool {
		tool := t.offer.byName[call.Name]
		return tool != nil && (tool.ReadOnly || tool.Parallel)
	}
	count := 1
	for count < min(len(calls), callsAtOnce) && parallel(calls[0]) && parallel(calls[count]) {
		count++
	}
	return count
}

func (t *turn) readOnly(call llm.ToolCall) bool {
	tool := t.offer.byName[call.Name]
	return tool != nil && tool.ReadOnly
}

func (t *turn) start(ctx context.Context, call llm.ToolCall) <-chan tools.Result {
	done := make(chan tools.Result, 1)
	tool := t.offer.byName[call.Name]
	t.tell(Update{Kind: CallBegan, Call: &call, Tool: tool})
	switch {
	case ctx.Err() != nil:
		done <- failure("Not run: the turn was stopped.")
	case call.Broken != "":
		done <- failure(call.Broken)
	case call.Name == findTools.Name:
		done <- t.findTools(call)
	case call.Name == readMore.Name:
		done <- t.readMore(call)
	case tool == nil:
		done <- failure(t.offer.unknown(call.Name))
	default:
		go func() { done <- t.call(ctx, tool, call) }()
	}
	return done
}

func (t *turn) call(ctx context.Context, tool *tools.Entry, call llm.ToolCall) tools.Result {
	callbacks := t.Callbacks
	callbacks.OnProgress = func(text string) { t.tell(Update{Kind: CallProgress, Call: &call, Tool: tool, Text: text}) }
	args := llm.CoerceArguments(tool.Schema, json.RawMessage(call.Arguments))
	result, err := t.agent.hub.CallWith(ctx, tool.FullName, args, callbacks)
	if err != nil {
		return failure(err.Error())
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
	select {
	case result = <-running:
		return result, true
	case <-time.After(max(time.Until(*deadline), time.Millisecond)):
		return failure(unknownOutcome), false
	}
}

func failure(text string) tools.Result {
	return tools.Result{Text: text, IsError: true}
}

func (t *turn) appendResult(call llm.ToolCall, result tools.Result) {
	if result.Text == "" {
		result.Text = string(result.Structured)
	}
	t.tell(Update{Kind: CallEnded, Call: &call, Tool: t.offer.byName[call.Name], Text: result.Text, Failed: result.IsError})
	message := llm.Message{Role: llm.RoleTool, ToolCallID: call.ID, Content: t.firstPage(result.Text)}
	if result.IsError {
		message.Content = ErrorPrefix + message.Content
	}
	for _, image := range result.Images {
		message.Images = append(message.Images, llm.Image(image))
	}
	t.append(message)
}

// ErrorPrefix starts the stored result of a call that failed.
const ErrorPrefix = "Error: "

// finishOpenCalls completes the round in which a turn was cut. A call acts only after a sync,
// so of the calls without a result, only those that ran together with the first can have acted.
func (t *turn) finishOpenCalls(ctx context.Context) {
	var open, rest []llm.ToolCall
	for _, message := range t.session.history.Messages() {
		if message.Role != llm.RoleTool {
			open = slices.Clone(message.ToolCalls)
		}
		open = slices.DeleteFunc(open, func(call llm.ToolCall) bool { return call.ID == message.ToolCallID })
	}
	t.refreshOffer(ctx)
	for i, call := range open {
		if i < t.together(open) && !t.readOnly(call) {
			t.appendResult(call, failure(unknownOutcome))
		} else {
			rest = append(rest, call)
		}
	}
	t.runCalls(ctx, rest)
}

func parseCall[A any](call llm.ToolCall, spec llm.ToolSpec, required ...string) (A, error) {
	args, err := tools.Decode[A](llm.CoerceArguments(spec.Schema, json.RawMessage(call.Arguments)), required...)
	if err != nil {
		err = fmt.Errorf("%s: %w", spec.Name, err)
	}
	return args, err
}
