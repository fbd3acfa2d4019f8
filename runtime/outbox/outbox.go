// Package outbox knows the ways to people, and delivers the messages that the store holds for them.
package outbox

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

// Autopilot names the autopilot terminal, and the one session that its events share.
const Autopilot = "autopilot"

const ownerChatSetting = "owner_chat"

// Terminal is a way to people. Its chats are named "NAME" or "NAME:ID".
type Terminal struct {
	Name string
	// Autopilot marks a terminal of autopilot. The owner's chats there share the session of its events, unless
	// OwnSessions is set: each then has its own, and messages to the owner go to the chat NAME.
	Autopilot, OwnSessions bool
	// OwnerChat returns the chat that reaches the owner, or "" while that is not known. Nil means the chat NAME.
	OwnerChat func() string
	// Deliver shows a message. A chat's messages come one at a time, in order. After an error the message stays in the
	// outbox and is tried again, ever less often and whenever that chat writes; an *Undelivered can say otherwise.
	// After a crash one may come twice.
	Deliver func(context.Context, store.OutboxMessage) error
	// Elicit, if set, puts a server's form to the owner, in work that they began in one of its chats. See tools.Callbacks.
	Elicit func(ctx context.Context, message string, schema json.RawMessage) (json.RawMessage, error)
}

func (t Terminal) ownerChat() string {
	if t.OwnerChat == nil {
		return t.Name
	}
	return t.OwnerChat()
}

// SharesSession reports whether the owner's chats there are in the session of autopilot's events.
func (t Terminal) SharesSession() bool { return t.Autopilot && !t.OwnSessions }

// TerminalOf returns the name of a chat's terminal.
func TerminalOf(chat string) string {
	name, _, _ := strings.Cut(chat, ":")
	return name
}

// Outbox takes messages in any process. It delivers them while Work runs, which one process at a time may do.
type Outbox struct {
	config  *config.Live
	store   *store.Store
	now     func() store.Time
	working atomic.Bool
	wake    chan struct{}
	// declared is nil but after Declare.
	declared atomic.Pointer[[]string]
	// languages has an i18n.Language for each setting that holds one.
	languages sync.Map

	mu sync.Mutex
	// terminals ends with the policy's, of which there are so many.
	terminals []Terminal
	scripted  int
	// lastUsed is the chat in which the owner last wrote.
	lastUsed   string
	deliveries map[string]*delivery
	warned     bool
}

// New returns an outbox with no terminals.
func New(cfg *config.Live, db *store.Store, now func() store.Time) *Outbox {
	return &Outbox{config: cfg, store: db, now: now, wake: make(chan struct{}, 1), deliveries: map[string]*delivery{}}
}

// Attach adds a terminal. Until the owner has written anywhere, the first that knows them gets their messages.
func (o *Outbox) Attach(terminal Terminal) {
	o.mu.Lock()
	o.terminals = slices.Insert(slices.Clip(o.terminals), len(o.terminals)-o.scripted, terminal)
	o.mu.Unlock()
	o.Wake()
}

// Detach takes a terminal away. Its messages wait.
func (o *Outbox) Detach(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.IndexFunc(o.terminals[:len(o.terminals)-o.scripted], func(t Terminal) bool { return t.Name == name }); i >= 0 {
		o.terminals = slices.Delete(slices.Clone(o.terminals), i, i+1)
	}
}

// SetScripted replaces the policy's channels, which come after every other terminal. The messages of one that is gone wait.
func (o *Outbox) SetScripted(terminals []Terminal) {
	o.mu.Lock()
	o.terminals, o.scripted = slices.Concat(o.terminals[:len(o.terminals)-o.scripted], terminals), len(terminals)
	o.mu.Unlock()
	o.Wake()
}

func (o *Outbox) all() []Terminal {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.terminals
}

// Terminal returns the terminal of a chat, if that is attached.
func (o *Outbox) Terminal(chat string) (_ Terminal, attached bool) {
	for _, terminal := range o.all() {
		if terminal.Name == TerminalOf(chat) {
			return terminal, true
		}
	}
	return Terminal{}, false
}

// SessionOf returns the name of the session in which the owner talks in a chat.
func (o *Outbox) SessionOf(chat string) string {
	if terminal, _ := o.Terminal(chat); terminal.SharesSession() {
		return Autopilot
	}
	return chat
}

// OwnerChats returns those in which the owner is known to be. It is never nil.
func (o *Outbox) OwnerChats() []string {
	chats := []string{o.OwnerChat()}
	for _, terminal := range o.all() {
		chats = append(chats, terminal.ownerChat())
	}
	slices.Sort(chats)
	return slices.DeleteFunc(slices.Compact(chats), func(chat string) bool { return chat == "" })
}

// OwnerChat returns where the owner is reached, or "".
func (o *Outbox) OwnerChat() string {
	o.mu.Lock()
	lastUsed := o.lastUsed
	o.mu.Unlock()
	notify := o.config.Get().Agent.Notify
	if terminal, attached := o.Terminal(lastUsed); attached && (notify == "" || notify == terminal.Name) {
		if terminal.Autopilot && terminal.OwnSessions {
			return terminal.Name
		}
		return lastUsed
	}
	for _, terminal := range o.all() {
		if chat := terminal.ownerChat(); chat != "" && (notify == "" || notify == terminal.Name) {
			return chat
		}
	}
	return ""
}

// resolve turns "" and a bare terminal's name into the owner's chat, where that is known.
func (o *Outbox) resolve(to string) string {
	if to == "" {
		return o.OwnerChat()
	}
	if terminal, found := o.Terminal(to); found && terminal.Name == to && terminal.ownerChat() != "" {
		return terminal.ownerChat()
	}
	return to
}

// Address makes a message ready to be stored. With joinsHistory, its text will join the history of its chat.
// A message to the owner gets its chat later, from whichever process delivers it.
func (o *Outbox) Address(message store.OutboxMessage, joinsHistory bool) store.OutboxMessage {
	message.Time = o.now()
	if message.Chat != "" {
		message.Chat = o.resolve(message.Chat)
	}
	if joinsHistory && message.Chat == "" {
		message.Session = store.OwnersSession
	} else if joinsHistory {
		message.Session = o.SessionOf(message.Chat)
	}
	return message
}

// Post durably puts a message into the outbox, and returns its id. No Chat means the owner.
func (o *Outbox) Post(ctx context.Context, message store.OutboxMessage) (id int64, err error) {
	if id, err = o.store.AddOutboxMessage(ctx, o.Address(message, false)); err != nil {
		return 0, err
	}
	if written, tracked := ctx.Value(writtenKey{}).(*sync.Map); tracked {
		written.Store(o.resolve(message.Chat), struct{}{})
	}
	o.Wake()
	return id, nil
}

type writtenKey struct{}

// TrackWrites returns a context for a turn, and a way to tell whether anything was posted to a chat under it.
func TrackWrites(ctx context.Context) (_ context.Context, wrote func(chat string) bool) {
	written := new(sync.Map)
	return context.WithValue(ctx, writtenKey{}, written), func(chat string) bool {
		_, found := written.Load(chat)
		return found
	}
}

// HeardFrom notes a chat that has written: it may take messages again, and may be where the owner now is.
func (o *Outbox) HeardFrom(ctx context.Context, event *store.Event) error {
	if !events.FromPerson(event) {
		return nil
	}
	o.Reopen(event.Chat)
	if !o.MovesOwner(event) {
		return nil
	}
	if err := o.store.SetSetting(ctx, ownerChatSetting, event.Chat); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastUsed = event.Chat
	return nil
}

// MovesOwner reports whether a person's message is the owner's, from another direct chat than their last.
func (o *Outbox) MovesOwner(event *store.Event) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return event.Owner && !event.Group && o.lastUsed != event.Chat
}
