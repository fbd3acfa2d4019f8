// Package agent is the one loop that serves every terminal, subagent and policy: ask the model, run its calls, repeat.
package agent

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

// Model answers requests. *llm.Client is one, and documents the methods.
type Model interface {
	Settings(alias string) (config.Model, error)
	Price(alias string) (price llm.Price, known bool)
	Chat(context.Context, llm.Request) (llm.Reply, error)
	Summarise(ctx context.Context, like llm.Request, messages []llm.Message) (string, llm.Usage, error)
}

// Tools lists tools and calls them through the gate. *tools.Hub is one, and documents the methods.
type Tools interface {
	Wait(context.Context)
	Catalog() *tools.Catalog
	Denies(name string) bool
	CallWith(ctx context.Context, name string, args json.RawMessage, callbacks tools.Callbacks) (tools.Result, error)
}

// Agent runs turns. It is safe for concurrent use; the turns of one session run one at a time.
type Agent struct {
	config   *config.Live
	model    Model
	sessions Sessions
	tools    Tools

	beforeTurn  atomic.Pointer[BeforeTurn]
	lastToolset atomic.Pointer[toolset]
	watchers    watchers
	cache       sessionCache
	budget      *budget

	mu sync.Mutex
	// unmatched are the globs on tools that the owner has been warned of.
	unmatched []string
}

// New returns an agent. Of the config it uses the system prompt, the time zone and the day's budget.
func New(cfg *config.Live, model Model, sessions Sessions, tools Tools) *Agent {
	return &Agent{config: cfg, model: model, sessions: sessions, tools: tools, cache: sessionCache{byName: map[string]*session{}}, budget: newBudget()}
}

// Sibling returns an agent with other models and tools, for a subagent. It shares a's sessions and budget.
func (a *Agent) Sibling(cfg *config.Live, model Model, tools Tools) *Agent {
	sibling := New(cfg, model, a.sessions, tools)
	sibling.budget = a.budget
	return sibling
}

// Turn is one message to the model, with all that it takes to answer it.
type Turn struct {
	// Session names the conversation. With none, or with Fresh, the turn has a new one to itself.
	Session string
	Fresh   bool
	// ID marks the turn's messages in the store. With Repeat, a turn of that ID was begun before and is resumed.
	ID     string
	Repeat bool
	// Acted, with Repeat, says that a call of an earlier try got past BeforeAct. A call that was left open and may have
	// acted then gets "outcome unknown" as its result. Otherwise it is simply made.
	Acted bool
	// Rejoin, if set, is asked about such a call first, since it may only have been waiting for approval. It returns the
	// call's outcome, or else tools.ErrNotAsked.
	Rejoin func(ctx context.Context, tool string, args json.RawMessage) (tools.Result, error)

	Text   string
	Images []llm.Image
	// Files are the paths of the message's attachments. Run does not read them: its caller adds to Text and Images.
	Files []string
	// Skill is the one that the message starts. Retry sets the last answer aside, since the message is the last one again.
	Skill *tools.Instructions
	Retry bool
	// Private says that Text holds private data. That goes without saying if it is more than Caller.Said.
	Private bool
	// Model is an alias or a model's name. System takes the place of the owner's system prompt.
	Model, System string
	// Schema, if set, is the JSON Schema of the answer.
	Schema json.RawMessage
	// Caller has the rights of the turn's calls. Whoever began the turn, it is the model that writes them.
	Caller tools.Caller
	// Callbacks take part in each of its calls. If one ends the turn's context, that call stays open for a Repeat.
	Callbacks tools.Callbacks

	// Standard marks a turn of a chat, an event or `ask`, which the beforeTurn hook sees, with Group and Mentioned.
	Standard, Group, Mentioned bool
}

// End is how a turn ended.
type End int

// The ends of a turn. With all but Answered and Skipped, Outcome.Text says what happened.
const (
	Answered End = iota
	// Skipped by the beforeTurn hook.
	Skipped
	// Paused at max_iterations.
	Paused
	// Stuck on one call with one result.
	Stuck
	Stopped
)

// Outcome is what came of a turn. Acted, Warnings and the usage are set even when it failed.
type Outcome struct {
	End  End
	Text string
	// Value is the answer, when the turn had a Schema.
	Value   json.RawMessage
	Session int64
	// Warnings are sentences for the person, about an answer that is cut or a part of the conversation that is left out.
	Warnings []string
	// Refusals are those of its calls, nested ones too.
	Refusals []error
	// Acted is set if a call got past BeforeAct.
	Acted bool
	llm.Usage
}

// Tokens is the sum of the usage.
func (o Outcome) Tokens() int { return o.PromptTokens + o.CompletionTokens }

// BeforeTurn is the policy's say in every standard turn. An error denies the turn.
type BeforeTurn func(context.Context, Turn) (Verdict, error)

// Verdict is a BeforeTurn's answer.
type Verdict struct {
	Skip bool
	// Reply answers in place of the model.
	Reply string
	// Limits are added to the caller's.
	Limits [][]string
	Model  string
	// Context is added to the message.
	Context string
}

// SetBeforeTurn replaces the hook. Nil removes it.
func (a *Agent) SetBeforeTurn(hook BeforeTurn) { a.beforeTurn.Store(&hook) }
