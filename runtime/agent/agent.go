// Package agent is the one loop that serves every terminal, subagent and policy: ask the model, run its calls, repeat.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// ErrBudget matches the failure of a turn that no person began, when the day's tokens are spent.
var ErrBudget = errors.New("today's tokens for unattended turns are spent")

// Agent runs turns. It is safe for concurrent use; the turns of one session run one at a time.
type Agent struct {
	config *config.Config
	store  *store.Store
	hub    *tools.Hub
	model  *llm.Client

	beforeTurn atomic.Pointer[BeforeTurn]
	lastOffer  atomic.Pointer[offer]
	watchers   watchers

	mu       sync.Mutex
	sessions map[string]*session
	// unmatched are the globs on tools that the owner has been warned of.
	unmatched []string
}

// New returns an agent on the config's models.
func New(cfg *config.Config, db *store.Store, hub *tools.Hub) *Agent {
	return &Agent{config: cfg, store: db, hub: hub, model: llm.New(cfg.LLM, cfg.Models), sessions: map[string]*session{}}
}

// Close drops the connections to the model.
func (a *Agent) Close() { a.model.Close() }

// Turn is one message to the model, with all that it takes to answer it.
type Turn struct {
	// Session names the conversation. With none, or with Fresh, the turn has a new one to itself.
	Session string
	Fresh   bool
	// ID marks the turn's messages in the store. With Repeat, a turn of that ID was begun before and is resumed.
	ID     string
	Repeat bool

	Text   string
	Images []llm.Image
	// Model is an alias or a model's name. System takes the place of the owner's system prompt.
	Model, System string
	// Schema, if set, is the JSON Schema of the answer.
	Schema json.RawMessage
	// Caller has the rights of the turn's calls. Whoever began the turn, it is the model that writes them.
	Caller tools.Caller
	// Callbacks take part in each of its calls.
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

// Outcome is what came of a turn. Acted and the usage are set even when it failed.
type Outcome struct {
	End  End
	Text string
	// Value is the answer, when the turn had a Schema.
	Value   json.RawMessage
	Session int64
	// Refusals are those of its calls, nested ones too.
	Refusals []error
	// Acted is set if it called anything that is not read-only.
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
