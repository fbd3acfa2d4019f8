package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/sessions"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// step is the scripted model's answer to one request.
type step func(context.Context, llm.Request) (llm.Reply, error)

func say(text string) step { return reply(llm.Message{Content: text}) }

// use calls tools, each written as "name" or "name arguments".
func use(calls ...string) step {
	return func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		var message llm.Message
		for i, call := range calls {
			name, args, found := strings.Cut(call, " ")
			if !found {
				args = "{}"
			}
			id := fmt.Sprintf("call-%d-%d", len(request.History.Messages()), i)
			message.ToolCalls = append(message.ToolCalls, llm.ToolCall{ID: id, Name: name, Arguments: args})
		}
		return reply(message)(ctx, request)
	}
}

func reply(message llm.Message) step {
	message.Role = llm.RoleAssistant
	return func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{Message: message, Usage: llm.Usage{PromptTokens: 90, CompletionTokens: 10}}, nil
	}
}

func fail(err error) step {
	return func(context.Context, llm.Request) (llm.Reply, error) { return llm.Reply{}, err }
}

// rig is an agent on a real store and gate, with a scripted model and the server s.
type rig struct {
	*agent.Agent
	t        *testing.T
	config   *config.Config
	settings config.Model
	price    llm.Price
	// always answers when the script is over.
	always   step
	hub      *tools.Hub
	sessions *countedSessions

	mu       sync.Mutex
	script   []step
	requests []llm.Request
	ran      []string // the tools that have run
}

// countedSessions counts the store's work, and fails appends on demand.
type countedSessions struct {
	agent.Sessions
	mu         sync.Mutex
	log        []string
	failAppend error
}

func (c *countedSessions) note(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = append(c.log, what)
}

func (c *countedSessions) Append(ctx context.Context, entry agent.Entry) (int64, error) {
	if c.failAppend != nil {
		return 0, c.failAppend
	}
	c.note("append")
	return c.Sessions.Append(ctx, entry)
}

func (c *countedSessions) Sync(ctx context.Context) error {
	c.note("sync")
	return c.Sessions.Sync(ctx)
}

func newRig(t *testing.T) *rig {
	dir := t.TempDir()
	db, err := store.OpenScratch()
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	r := &rig{t: t, config: &config.Config{}, hub: tools.NewHub(tools.Rules{Mode: tools.FullAccess}, nil)}
	r.config.Prompt.System, r.config.Agent.Location, r.config.Policy.DailyTokens = "Be brief.", time.UTC, 1e6
	r.settings = config.Model{MaxIterations: 20, AutoCompactThreshold: 1 << 20, Vision: true}
	r.sessions = &countedSessions{Sessions: sessions.New(db, dir)}
	r.hub.Set(tools.Server{Name: "s", Tools: []tools.Tool{r.tool("read", true), r.tool("write", false)}})
	r.restart()
	return r
}

// restart forgets what the agent holds in memory.
func (r *rig) restart() { r.Agent = agent.New(config.NewLive(r.config), r, r.sessions, r.hub) }

// tool answers with its argument "text", or else its own name, "repeat" times.
func (r *rig) tool(name string, readOnly bool) tools.Tool {
	return tools.Tool{Name: name, ReadOnly: readOnly, Run: func(_ context.Context, raw json.RawMessage) (tools.Result, error) {
		args := struct {
			Text   string
			Repeat int
		}{name, 1}
		err := json.Unmarshal(raw, &args)
		r.sessions.note(name)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ran = append(r.ran, name)
		return tools.Result{Text: strings.Repeat(args.Text, args.Repeat)}, err
	}}
}

func (r *rig) Settings(string) (config.Model, error) { return r.settings, nil }

func (r *rig) Price(string) (llm.Price, bool) { return r.price, r.price != llm.Price{} }

func (r *rig) Chat(ctx context.Context, request llm.Request) (llm.Reply, error) {
	if err := request.Admit(ctx); err != nil {
		return llm.Reply{}, err
	}
	r.mu.Lock()
	request.History = llm.NewHistory(request.History.Messages())
	r.requests = append(r.requests, request)
	next := fail(fmt.Errorf("the script has no reply to %s", outline(request)))
	if len(r.script) > 0 {
		next, r.script = r.script[0], r.script[1:]
	} else if r.always != nil {
		next = r.always
	}
	r.mu.Unlock()
	answer, err := next(ctx, request)
	if usage := &answer.Usage; usage.PromptTokens > 0 {
		usage.Calls, usage.Cost = 1, (float64(usage.PromptTokens)*r.price.Input+float64(usage.CompletionTokens)*r.price.Output)/1e6
		request.OnUsage("scripted", *usage)
	}
	return answer, err
}

func (r *rig) Summarise(ctx context.Context, like llm.Request, messages []llm.Message) (string, llm.Usage, error) {
	like.History = llm.NewHistory(messages)
	answer, err := r.Chat(ctx, like)
	return answer.Message.Content, answer.Usage, err
}

func (r *rig) play(steps ...step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = steps
}

// try runs a turn on a script, all of which it must use.
func (r *rig) try(turn agent.Turn, steps ...step) (agent.Outcome, error) {
	r.t.Helper()
	r.play(steps...)
	outcome, err := r.Run(r.t.Context(), turn)
	if len(r.script) > 0 {
		r.t.Errorf("%d replies are left after %+v, %v", len(r.script), outcome, err)
	}
	return outcome, err
}

func (r *rig) run(turn agent.Turn, steps ...step) agent.Outcome {
	r.t.Helper()
	outcome, err := r.try(turn, steps...)
	check(r.t, err)
	return outcome
}

func (r *rig) last() llm.Request { return r.requests[len(r.requests)-1] }

// wantHistory checks the last request, in the notation of outline.
func (r *rig) wantHistory(want string) {
	r.t.Helper()
	equal(r.t, "the history", outline(r.last()), want)
}

// outline writes the start of each message's first line, and a call as its name with ().
func outline(request llm.Request) string {
	var parts []string
	for _, message := range request.History.Messages() {
		text, _, _ := strings.Cut(message.Content, "\n")
		for _, call := range message.ToolCalls {
			text += call.Name + "()"
		}
		parts = append(parts, tools.Clip(text, 24))
	}
	return strings.Join(parts, " | ")
}

func chat(text string) agent.Turn { return agent.Turn{Session: "chat", Text: text} }

// event is the first try of an unattended turn, whose text is its id.
func event(id string) agent.Turn {
	return agent.Turn{Session: "autopilot", ID: id, Text: id, Caller: tools.Caller{Unattended: true}}
}

func repeat(turn agent.Turn) agent.Turn {
	turn.Repeat = true
	return turn
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is\n%v, and not\n%v", what, got, want)
	}
}

func equalLists(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: %q, and not %q", what, got, want)
	}
}

func toolNames(request llm.Request) (names []string) {
	for _, tool := range request.Tools.Specs() {
		names = append(names, tool.Name)
	}
	return names
}
