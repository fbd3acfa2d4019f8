package tools

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/i18n"
)

// askingApprover leaves every request pending, so that a test can tell asking from refusing.
type askingApprover struct{}

func (askingApprover) Covers(context.Context, Request) bool { return false }
func (askingApprover) Ask(_ context.Context, request Request) (*Result, error) {
	return nil, &Pending{Tool: request.Tool}
}

func testHub(rules Rules) *Hub {
	run := func(context.Context, json.RawMessage) (Result, error) { return Result{}, nil }
	reviewed := func(review Review) func(context.Context, json.RawMessage) (Review, error) {
		return func(context.Context, json.RawMessage) (Review, error) { return review, nil }
	}
	hub := NewHub(rules, askingApprover{})
	hub.Set(Server{Name: "s", Tools: []Tool{
		{Name: "read", ReadOnly: true, Run: run},
		{Name: "timer", Risk: Harmless, Run: run},
		{Name: "edit", Risk: Edits, Run: run},
		{Name: "delete", Run: run},
		{Name: "fetch", ReadOnly: true, Run: run, Review: reviewed(Review{Host: "docs.example.com"})},
		{Name: "policy", Risk: Edits, Run: run, Review: reviewed(Review{MustAsk: i18n.Plain("protected")})},
	}})
	return hub
}

func TestWhatRunsAsksAndIsRefused(t *testing.T) {
	// Each letter is a tool of testHub, in order: it runs (r), asks (a) or is refused (x).
	for name, c := range map[string]struct {
		rules  Rules
		caller Caller
		want   string
	}{
		"ask-all":                 {Rules{Mode: AskAll}, Caller{}, "aaaaaa"},
		"default":                 {Rules{}, Caller{}, "rraaaa"},
		"accept-edits":            {Rules{Mode: AcceptEdits}, Caller{}, "rrraaa"},
		"full-access":             {Rules{Mode: FullAccess}, Caller{}, "rrrrra"},
		"a turn's own mode":       {Rules{Mode: FullAccess}, Caller{Mode: AskAll}, "aaaaaa"},
		"deny, then ask":          {Rules{Allow: []string{"*"}, Ask: []string{"s.read", "s.edit"}, Deny: []string{"*.edit"}}, Caller{}, "arxrra"},
		"approved beforehand":     {Rules{Ask: []string{"s.edit"}}, Caller{Allow: []string{"s.*"}}, "rrarra"},
		"a guest":                 {Rules{Mode: FullAccess, Allow: []string{"*"}}, Caller{Guest: true, Allow: []string{"*"}}, "aaaaaa"},
		"the policy":              {Rules{Mode: AskAll, Deny: []string{"s.delete"}}, Caller{Author: Policy}, "rrrxra"},
		"the owner":               {Rules{Mode: AskAll, Deny: []string{"s.delete"}}, Caller{Author: Owner}, "rrrxrr"},
		"nested boundaries":       {Rules{}, Caller{}.Limited([]string{"s.read", "s.edit"}).Limited([]string{"s.read", "s.timer"}), "rxxxxx"},
		"no tools":                {Rules{}, Caller{Author: Owner}.Limited(nil), "xxxxxx"},
		"a server switched off":   {Rules{}, Caller{Off: []string{"s"}}, "xxxxxx"},
		"the host was named":      {Rules{}, Caller{Said: "看看https://Docs.Example.com/a。"}, "rraara"},
		"a longer host was named": {Rules{}, Caller{Said: "see docs.example.com.evil.test and my-docs.example.com"}, "rraaaa"},
	} {
		hub, got := testHub(c.rules), ""
		for _, tool := range hub.Catalog().Tools {
			_, err := hub.Call(WithCaller(t.Context(), c.caller), tool.FullName, nil)
			_, asked := errors.AsType[*Pending](err)
			got += map[[2]bool]string{{false, false}: "r", {true, true}: "a", {true, false}: "x"}[[2]bool{err != nil, asked}]
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestServerListsHideTools(t *testing.T) {
	hub := testHub(Rules{})
	server := hub.Catalog().Servers[0]
	server.Allowed, server.Denied = []string{"read", "*e*t*"}, []string{"s.delete", "fetch"}
	hub.Set(server)
	var names []string
	for _, tool := range hub.Catalog().Tools {
		names = append(names, tool.Name)
	}
	if got := strings.Join(names, " "); got != "read edit" {
		t.Errorf("the tools are %s", got)
	}
	if _, err := hub.Call(WithCaller(t.Context(), Caller{Author: Owner}), "s.delete", nil); err == nil || !strings.Contains(err.Error(), "denied_tools") {
		t.Errorf("a hidden tool gave %v", err)
	}
}

func TestBuiltInSeesTheArgumentsThatAHookSaw(t *testing.T) {
	hub := NewHub(Rules{}, nil)
	hub.Set(Server{Name: "s", Tools: []Tool{Define(mcp.NewTool("echo"), Harmless, func(_ context.Context, args struct{ Task string }) (Result, error) {
		if args.Task == "panic" {
			panic("broken")
		}
		return Result{Text: args.Task}, nil
	})}})
	for args, fails := range map[string]bool{
		`{"task":"a"}`: false, `{"task":"a","Task":"b"}`: true, `{"taſk":"b"}`: true, `{"task":1}`: true, `{"task":"panic"}`: true,
	} {
		if result, err := hub.Call(t.Context(), "s.echo", []byte(args)); err != nil || result.IsError != fails {
			t.Errorf("%s gave %+v, %v", args, result, err)
		}
	}
}

func TestAfterHookSeesTheStructuredResult(t *testing.T) {
	hub := NewHub(Rules{}, nil)
	hub.SetHooks(Hooks{After: func(_ context.Context, _ string, _ json.RawMessage, text string) (string, error) {
		return strings.ReplaceAll(text, "hunter2", "***"), nil
	}})
	for _, c := range []struct{ text, structured, want string }{
		{"", `{"a":"hunter2"}`, `{"a":"***"}`}, {"found", `{"a":"hunter2"}`, `"found"`}, {"found", `{"a":1}`, `{"a":1}`},
	} {
		hub.Set(Server{Name: "s", Tools: []Tool{{Name: "read", ReadOnly: true, Run: func(context.Context, json.RawMessage) (Result, error) {
			return Result{Text: c.text, Structured: []byte(c.structured)}, nil
		}}}})
		if got, err := hub.ScriptCall(t.Context(), []byte(`["s.read"]`), Callbacks{}); string(got) != c.want {
			t.Errorf("%+v gave %s, %v", c, got, err)
		}
	}
}

func TestGuestLearnsNothingFromAReview(t *testing.T) {
	hub := NewHub(Rules{}, askingApprover{})
	hub.Set(Server{Name: "s", Tools: []Tool{{Name: "edit", Review: func(context.Context, json.RawMessage) (Review, error) {
		return Review{}, errors.New("the file does not hold that text")
	}}}})
	result, err := hub.Call(WithCaller(t.Context(), Caller{Guest: true}), "s.edit", nil)
	if _, asked := errors.AsType[*Pending](err); !asked {
		t.Errorf("the guest got %+v, %v", result, err)
	}
}
