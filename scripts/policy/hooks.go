package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/tools"
)

// errStuckHook is for a hook that waits. The worker stops one that computes.
var errStuckHook = errors.New("it did not answer within a minute")

// hooks are a program's hooks, which read the state that runs have.
type hooks struct {
	*Program
	runs *run.Runner
}

// forTools leaves out a hook that the policy does not have, so that it costs nothing.
func (h hooks) forTools() (guards tools.Hooks) {
	if slices.Contains(h.Hooks, "beforeTool") {
		guards.Before = h.beforeTool
	}
	if slices.Contains(h.Hooks, "afterTool") {
		guards.After = h.afterTool
	}
	return guards
}

func (h hooks) forTurns() agent.BeforeTurn {
	if slices.Contains(h.Hooks, "beforeTurn") {
		return h.beforeTurn
	}
	return nil
}

func (h hooks) run(ctx context.Context, name string, input map[string]any, answers any) error {
	encoded, err := json.Marshal(input)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loadLimit, errStuckHook)
	defer cancel()
	payload := h.payload(header{Label: name}, encoded)
	host := h.host(func(ctx context.Context, call string, args []byte) ([]byte, error) {
		return h.runs.ReadState(ctx, call, args)
	})
	answer, err := h.runner.hooks.Run(ctx, "hook", payload, host)
	if diedShared(err) {
		answer, err = h.runner.hooks.RunAlone(ctx, "hook", payload, host)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(answer, answers); err != nil {
		return fmt.Errorf("its answer has a value of the wrong type: %w", err)
	}
	return nil
}

// reason is a hook's sentence, for which true will also do.
type reason string

func (r *reason) UnmarshalJSON(text []byte) error {
	if string(text) == "true" || string(text) == `""` {
		*r = "the policy says so"
		return nil
	}
	return json.Unmarshal(text, (*string)(r))
}

func (h hooks) beforeTool(ctx context.Context, name string, args json.RawMessage) (verdict tools.Verdict, err error) {
	caller := tools.CallerOf(ctx)
	var answers []struct {
		Deny, Ask reason
		Args      map[string]json.RawMessage
	}
	input := map[string]any{"name": name, "args": args, "terminal": caller.Terminal, "owner": isOwner(caller)}
	err = h.run(ctx, "beforeTool", input, &answers)
	for _, answer := range answers {
		verdict.Deny, verdict.Ask = string(answer.Deny), cmp.Or(verdict.Ask, string(answer.Ask))
		if answer.Args != nil {
			verdict.Args, _ = json.Marshal(answer.Args) // it was JSON
		}
	}
	return verdict, err
}

// isOwner is true when the owner began the work: not a guest, and not an outside event.
func isOwner(caller tools.Caller) bool { return !caller.Guest && !caller.Unattended }

func (h hooks) afterTool(ctx context.Context, name string, args json.RawMessage, text string) (string, error) {
	var answers []struct{ Text *string }
	err := h.run(ctx, "afterTool", map[string]any{"name": name, "args": args, "text": text}, &answers)
	for _, answer := range answers {
		if answer.Text != nil {
			text = *answer.Text
		}
	}
	return text, err
}

func (h hooks) beforeTurn(ctx context.Context, turn agent.Turn) (verdict agent.Verdict, err error) {
	var answers []struct {
		Skip                  reason
		Reply, Model, Context string
		Tools                 []string
	}
	input := map[string]any{
		"text": turn.Text, "terminal": turn.Caller.Terminal, "owner": isOwner(turn.Caller), "group": turn.Group, "mentioned": turn.Mentioned,
	}
	err = h.run(ctx, "beforeTurn", input, &answers)
	for _, answer := range answers {
		verdict.Skip, verdict.Reply, verdict.Model = answer.Skip != "", answer.Reply, cmp.Or(answer.Model, verdict.Model)
		verdict.Context = strings.TrimSpace(verdict.Context + "\n\n" + answer.Context)
		if answer.Tools != nil {
			verdict.Limits = append(verdict.Limits, answer.Tools)
		}
	}
	return verdict, err
}
