package agent

import (
	"slices"
	"sync"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

// Kind is what an Update is about.
type Kind int

// A turn's updates come between Began and Ended.
const (
	Began Kind = iota
	// Text and Reasoning carry the next piece of the model's reply. Discard takes back those of a reply that failed.
	Text
	Reasoning
	Discard
	// Notice is a sentence for the person, such as that the model is being tried again.
	Notice
	CallBegan
	CallProgress
	// CallEnded carries the result in Text.
	CallEnded
	// Stored carries a Message that is now in the store. A reply may come after its calls, if they were quick.
	Stored
	Ended
)

// Update is news of a running turn, for showing it as it goes. Its answer reaches a chat by the outbox all the same.
type Update struct {
	Kind      Kind
	Session   string
	SessionID int64
	// Chat is where the turn began. Nested is set for a subagent's or a policy's turn on behalf of that chat.
	Chat   string
	Nested bool
	// Unattended is set if no person began the turn, whose answer may then be none for the chat.
	Unattended bool

	Text    string
	Message *llm.Message
	Call    *llm.ToolCall
	// Tool is nil for the loop's own tools and for unknown ones.
	Tool   *tools.Entry
	Failed bool
}

type watchers struct {
	mu   sync.RWMutex
	list []*func(Update)
}

// Watch has every update passed to see, until stop. see runs on the turn's goroutines, so it must not block.
func (a *Agent) Watch(see func(Update)) (stop func()) {
	w := &a.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list = append(w.list, &see)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.list = slices.DeleteFunc(w.list, func(other *func(Update)) bool { return other == &see })
	}
}

func (t *turn) emit(update Update) {
	update.Session, update.SessionID, update.Chat, update.Nested = t.Session, t.outcome.Session, t.Caller.Chat, !t.Standard
	update.Unattended = t.Caller.Unattended
	w := &t.agent.watchers
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, see := range w.list {
		(*see)(update)
	}
}
