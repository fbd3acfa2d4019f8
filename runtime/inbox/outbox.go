package inbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/store"
)

// Autopilot names the autopilot terminal, and the one session that its events share.
const Autopilot = "autopilot"

// The kinds of letter. Only sends count towards hourly_sends.
const (
	KindSend     = "send"
	KindReply    = "reply"
	KindReminder = "reminder"
	KindNotice   = "notice"
	KindDigest   = "digest"
	kindRefusal  = "refusal"
)

const ownerChatSetting = "owner_chat"

// Terminal is a way to people. Its chats are named "NAME" or "NAME:ID".
type Terminal struct {
	Name string
	// Autopilot puts the owner's chats into autopilot's single session.
	Autopilot bool
	// OwnerChat returns the chat that reaches the owner, or "" while that is not known. Nil means the chat NAME.
	// It is called inside the store's transactions, so it must not use the store.
	OwnerChat func() string
	// Deliver shows a letter. A chat's letters come one at a time, in order. After an error the letter stays in the
	// outbox and is tried again, ever less often and whenever that chat writes; an *Undelivered can say otherwise.
	// After a crash one may come twice.
	Deliver func(context.Context, store.Letter) error
	// Elicit, if set, puts a server's form to the owner, in work that they began in one of its chats. See tools.Callbacks.
	Elicit func(ctx context.Context, message string, schema json.RawMessage) (json.RawMessage, error)
}

// TerminalOf returns the name of a chat's terminal.
func TerminalOf(chat string) string {
	name, _, _ := strings.Cut(chat, ":")
	return name
}

// outbox knows the ways to people, and delivers the stored letters.
type outbox struct {
	in      *Inbox
	changed atomic.Bool

	mu        sync.Mutex
	terminals []Terminal
	lastUsed  *string // the owner's chat; nil until read from the store
	couriers  map[string]*courier
	warned    bool
}

func newOutbox(in *Inbox) *outbox {
	return &outbox{in: in, couriers: map[string]*courier{}}
}

// Attach adds a terminal. Until the owner has written anywhere, the first that knows them gets their letters.
func (in *Inbox) Attach(terminal Terminal) {
	in.outbox.mu.Lock()
	in.outbox.terminals = append(slices.Clip(in.outbox.terminals), terminal)
	in.outbox.mu.Unlock()
	in.Wake()
}

// Attached reports whether there is a terminal of this name.
func (in *Inbox) Attached(name string) bool {
	_, attached := in.outbox.terminal(name)
	return attached
}

// Working reports whether this process delivers the letters.
func (in *Inbox) Working() bool { return in.working.Load() }

// SessionOf returns the name of the session in which the owner talks in a chat.
func (in *Inbox) SessionOf(chat string) string { return in.outbox.sessionOf(chat) }

// OwnerChat returns where the owner is reached, or "".
func (in *Inbox) OwnerChat() string { return in.outbox.ownerChat() }

// Post puts a letter into the outbox, durably. No Chat means the owner.
// Inside a turn, it counts as the model having written to that chat.
func (in *Inbox) Post(ctx context.Context, letter store.Letter) error {
	_, err := in.PostTracked(ctx, letter)
	return err
}

// PostTracked is Post, and returns the letter's id.
func (in *Inbox) PostTracked(ctx context.Context, letter store.Letter) (id int64, err error) {
	err = in.Store.Commit(func(tx *store.Tx) { id = in.outbox.post(tx, letter, false) })
	if wrote, inTurn := ctx.Value(writtenKey{}).(*writtenChats); inTurn && err == nil {
		wrote.add(in.outbox.resolve(letter.Chat))
	}
	in.Wake()
	return id, err
}

// Reopen says that a chat has written, so that its held letters are tried at once.
func (in *Inbox) Reopen(chat string) {
	in.outbox.mu.Lock()
	defer in.outbox.mu.Unlock()
	in.outbox.reopen(chat)
}

// Flush delivers a chat's letters now. It is for a process that does not work the inbox, while no other does.
func (in *Inbox) Flush(ctx context.Context, chat string) {
	for _, claimed := range in.outbox.claim([]string{chat}) {
		in.outbox.deliver(ctx, claimed)
	}
}

func (o *outbox) all() []Terminal {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.terminals
}

func (o *outbox) terminal(chat string) (Terminal, bool) {
	for _, terminal := range o.all() {
		if terminal.Name == TerminalOf(chat) {
			return terminal, true
		}
	}
	return Terminal{}, false
}

func (o *outbox) checkAddress(to string) error {
	if _, found := o.terminal(to); found {
		return nil
	}
	var names []string
	for _, terminal := range o.all() {
		names = append(names, terminal.Name)
	}
	return fmt.Errorf("cannot send to %q; give an event's chat, or one of the terminals and channels: %s", to, strings.Join(names, ", "))
}

func (o *outbox) sessionOf(chat string) string {
	if terminal, _ := o.terminal(chat); terminal.Autopilot {
		return Autopilot
	}
	return chat
}

func (t Terminal) ownerChat() string {
	if t.OwnerChat == nil {
		return t.Name
	}
	return t.OwnerChat()
}

// ownerChats are those in which the owner is known to be.
func (o *outbox) ownerChats() []string {
	chats := map[string]bool{o.ownerChat(): true}
	for _, terminal := range o.all() {
		chats[terminal.ownerChat()] = true
	}
	delete(chats, "")
	return slices.Collect(maps.Keys(chats))
}

// ownerChat is where the owner is reached, or "".
func (o *outbox) ownerChat() string {
	o.mu.Lock()
	lastUsed := ""
	if o.lastUsed != nil {
		lastUsed = *o.lastUsed
	}
	o.mu.Unlock()
	notify := o.in.Config.Agent.Notify
	if _, attached := o.terminal(lastUsed); attached && (notify == "" || notify == TerminalOf(lastUsed)) {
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
func (o *outbox) resolve(to string) string {
	if to == "" {
		return o.ownerChat()
	}
	if terminal, found := o.terminal(to); found && terminal.Name == to && terminal.ownerChat() != "" {
		return terminal.ownerChat()
	}
	return to
}

// post adds a letter. Letters to the owner get their chat when they are delivered, by whichever process does that.
func (o *outbox) post(tx *store.Tx, letter store.Letter, joinsHistory bool) int64 {
	if letter.Chat != "" {
		letter.Chat = o.resolve(letter.Chat)
	}
	if letter.Time = o.in.now(); joinsHistory {
		letter.Session = store.OwnersSession
		if letter.Chat != "" {
			letter.Session = o.sessionOf(letter.Chat)
		}
	}
	o.changed.Store(true)
	return tx.AddLetter(letter)
}

// heardFrom notes a chat that has written: it may take letters again, and may be where the owner now is.
func (o *outbox) heardFrom(tx *store.Tx, event *store.Event) {
	if !begunByPerson(event) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reopen(event.Chat)
	if event.Owner && !event.Group && (o.lastUsed == nil || *o.lastUsed != event.Chat) {
		o.lastUsed = &event.Chat
		tx.SetSetting(ownerChatSetting, event.Chat)
	}
}

type writtenKey struct{}

// writtenChats are those that the model has written to during a turn.
type writtenChats struct {
	mu    sync.Mutex
	chats []string
}

func (w *writtenChats) add(chat string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chats = append(w.chats, chat)
}

func (w *writtenChats) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.chats
}
