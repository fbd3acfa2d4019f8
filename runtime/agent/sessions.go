package agent

import (
	"context"
	"time"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

// Sessions stores conversations. But for Lock and Sync, each method is one transaction: when it returns nil, its
// change would survive the process, and when it fails, nothing has changed. A change is tried even if its context
// has ended, so that a stopped turn keeps what it has done.
type Sessions interface {
	// Lock waits until no other process has a turn in the named session.
	Lock(ctx context.Context, name string) (unlock func(), err error)
	// Open returns the session for a turn, and starts one if there is none.
	Open(context.Context, OpenRequest) (Session, error)
	// Append adds to a session, and returns the id of the last message that it added.
	Append(context.Context, Entry) (last int64, err error)
	// Sync returns once all earlier changes would survive a power cut.
	Sync(context.Context) error
	// Summarise lets summary stand for all but the last kept messages of a session.
	Summarise(ctx context.Context, session int64, summary string, kept int) error
	// Skills returns the instructions of the skills that a session has used, each once, the latest first.
	Skills(ctx context.Context, session int64) ([]tools.Instructions, error)
	// Replace sets the StandIn of messages, which are counted back from the session's last, at 0.
	Replace(ctx context.Context, session int64, standIns map[int]string) error
	// AddLongResult keeps a text that requests do not carry, and returns its id. The same text gets the same id.
	AddLongResult(ctx context.Context, session int64, text string) (id int64, err error)
	// ReadLongResult returns up to size bytes of such a text, and its whole length, which is 0 if the session has no such id.
	ReadLongResult(ctx context.Context, session, id int64, offset, size int) (part []byte, length int, err error)
	// UsageSince sums the model calls of all sessions.
	UsageSince(context.Context, time.Time) (Usage, error)
}

// OpenRequest says which session a turn needs.
type OpenRequest struct {
	// Name is empty for a task, whose session is then named for its Run, if it has one.
	Name string
	Run  int64
	// Fresh starts a new session. Guest marks a session that is started as a guest's.
	Fresh, Guest bool
	// Resume is the id of a turn that may have begun. If it has, Open returns the session where it did, even if the
	// owner has started anew since, and moves its messages to the end of that history.
	Resume string
	// Cached is the version of the history that the caller holds.
	Cached Version
}

// Version tells whether a stored history has changed. First and Last are ids of messages.
type Version struct{ Session, First, Last, Revision int64 }

// Session is a stored conversation.
type Session struct {
	ID       int64
	Name     string
	Settings Settings
	// Transient is set for the session of one run, which is unlikely to have another turn.
	Transient bool
	// Private is set once an Entry has been.
	Private bool
	// Resumed is set if the history ends with the turn of OpenRequest.Resume.
	Resumed bool
	// Sent are the latest messages that went to the session's chat outside its turns, and are not in its history yet.
	Sent []SentMessage

	Version Version
	// Summary stands for all that came before Messages. Messages and HasLongResults are unset if Version is the cached one.
	Summary        string
	Messages       []Message
	HasLongResults bool
}

// Settings are what the owner has chosen for one session.
type Settings struct {
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// Off lists the servers that are switched off.
	Off []string `json:"off,omitempty"`
}

// SentMessage is a message of the outbox.
type SentMessage struct {
	ID   int64
	Text string
}

// Entry is what a turn adds to its session at one time.
type Entry struct {
	Session int64
	// Turn and Run are the ids that the messages are stored with. Either may be zero.
	Turn     string
	Run      int64
	Messages []Message
	// Title is given to a session that has none.
	Title string
	// Private marks the session, for good, as holding private data.
	Private bool
	// Calls are the model calls since the last entry. Unattended counts them against the day's budget.
	Calls      []ModelCall
	Unattended bool
	// SentUpTo, unless 0, says that Messages tell of the messages that were sent to the session SentTo, up to that id.
	SentUpTo int64
	SentTo   string
}

// ModelCall is one billed request.
type ModelCall struct {
	Model string
	llm.Usage
}

// Usage is what the models have been used for.
type Usage struct {
	Calls, Tokens, UnattendedTokens, CachedTokens int
	// Cost is in dollars. It lacks the Unpriced calls.
	Cost, UnattendedCost float64
	Unpriced             int
}
