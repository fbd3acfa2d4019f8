package outbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"mcp-agent/runtime/store"
)

const (
	// pollTime is how soon a message from another process is seen.
	pollTime          = 100 * time.Millisecond
	longestRedelivery = 10 * time.Minute
)

// Undelivered is an error of Terminal.Deliver that says what to do with the message.
type Undelivered struct {
	Reason string
	// Wait is the time until the next try. The default doubles from a second.
	Wait time.Duration
	// Throttled keeps to the wait even if the chat writes.
	Throttled bool
	// Closed says that the chat takes nothing until it writes, and then only a few messages.
	Closed bool
	// Final gives the message up. Whoever waited for it is told.
	Final bool
}

func (u *Undelivered) Error() string { return u.Reason }

// delivery is the state of one chat's deliveries. It exists while the chat has messages waiting.
type delivery struct {
	busy bool
	// No try begins between these two times. With a clock that is set back, one begins at once.
	heldFrom, heldUntil store.Time
	failures            int
	// throttled and closed describe the last failure. reopened is set if the chat wrote since the last try began.
	throttled, closed, reopened bool
}

// Start makes this process the one that delivers. work then does so until starting ends, and returns once the
// deliveries under way have ended too, which running can cut short.
func (o *Outbox) Start(ctx context.Context) (work func(starting, running context.Context), err error) {
	lastUsed, err := o.store.Setting(ctx, ownerChatSetting)
	if err != nil {
		return nil, err
	}
	if err := o.loadLanguages(ctx); err != nil {
		return nil, err
	}
	o.mu.Lock()
	o.lastUsed = lastUsed
	o.mu.Unlock()
	o.working.Store(true)
	return o.work, nil
}

func (o *Outbox) work(starting, running context.Context) {
	var all sync.WaitGroup
	defer all.Wait()
	defer o.working.Store(false)
	ticker := time.NewTicker(pollTime)
	defer ticker.Stop()
	for {
		chats, _ := o.waitingChats(starting) // the queue reports the store's trouble
		for _, chat := range o.claim(chats) {
			all.Go(func() { o.deliver(running, chat) })
		}
		select {
		case <-starting.Done():
			return
		case <-o.wake:
		case <-ticker.C:
		}
	}
}

// Working reports whether this process delivers the messages.
func (o *Outbox) Working() bool { return o.working.Load() }

// Wake has the outbox look at once for messages that were put straight into the store.
func (o *Outbox) Wake() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// Flush delivers a chat's messages now. It is for a process that does not work the outbox, while no other does.
func (o *Outbox) Flush(ctx context.Context, chat string) {
	for _, claimed := range o.claim([]string{chat}) {
		o.deliver(ctx, claimed)
	}
}

// FlushAll does so for every chat, one after the other.
func (o *Outbox) FlushAll(ctx context.Context) error {
	chats, err := o.waitingChats(ctx)
	for _, chat := range chats {
		o.Flush(ctx, chat)
	}
	return err
}

// Reopen says that a chat has written, so that its held messages are tried at once, unless its platform asked for a wait.
func (o *Outbox) Reopen(chat string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if d := o.deliveries[chat]; d != nil && !d.throttled {
		d.heldUntil, d.reopened = 0, true
		o.Wake()
	}
}

// waitingChats addresses the owner's messages if it can, and returns the chats that have any.
func (o *Outbox) waitingChats(ctx context.Context) ([]string, error) {
	chats, held, err := o.store.UnsentChats(ctx)
	if held && err == nil {
		if err = o.releaseDigests(ctx); err == nil {
			chats, _, err = o.store.UnsentChats(ctx)
		}
	}
	if err != nil || !slices.Contains(chats, "") {
		return chats, err
	}
	owner := o.OwnerChat()
	if owner == "" {
		o.warnOfNoOwner()
		return chats, nil
	}
	return append(chats, owner), o.store.AddressOwnersMessages(ctx, owner, o.SessionOf(owner))
}

func (o *Outbox) warnOfNoOwner() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.warned && o.Working() {
		o.warned = true
		slog.Warn("messages to the owner are waiting in the outbox: there is no way to them yet; add a terminal or a channel, or see `mcp-agent events show ID`")
	}
}

// claim returns those of the chats that deliver must now be called for.
func (o *Outbox) claim(chats []string) (claimed []string) {
	now := o.now()
	for _, chat := range chats {
		if _, attached := o.Terminal(chat); attached && o.claimChat(chat, now) {
			claimed = append(claimed, chat)
		}
	}
	return claimed
}

func (o *Outbox) claimChat(chat string, now store.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	d := o.deliveries[chat]
	if d == nil {
		d = &delivery{}
		o.deliveries[chat] = d
	}
	if d.busy || d.heldFrom <= now && now < d.heldUntil {
		return false
	}
	d.busy, d.throttled, d.reopened = true, false, false
	return true
}

// deliver hands a chat its messages, in order, until there are none or one is refused.
func (o *Outbox) deliver(ctx context.Context, chat string) {
	terminal, attached := o.Terminal(chat) // an edit of the policy may just have removed it
	delivered, err := false, o.joinIfClosed(ctx, chat)
	for attached && err == nil && ctx.Err() == nil {
		var message store.OutboxMessage
		if message, err = o.next(ctx, chat); message.ID == 0 || err != nil {
			break
		}
		err = o.record(ctx, message, terminal.Deliver(ctx, message))
		delivered = delivered || err == nil
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	d := o.deliveries[chat]
	if err == nil {
		delete(o.deliveries, chat)
		if delivered { // a message may have come after the last look
			o.Wake()
		}
		return
	}
	if delivered {
		d.failures = 0
	}
	d.hold(err, o.now())
	if d.failures == 1 && !d.throttled && ctx.Err() == nil {
		slog.Warn("a message is held in the outbox", "terminal", terminal.Name, "error", err)
	}
}

// hold sets the time of the next try.
func (d *delivery) hold(err error, now store.Time) {
	var how Undelivered
	if given, ok := errors.AsType[*Undelivered](err); ok {
		how = *given
	}
	d.heldFrom, d.heldUntil = now, now.Add(cmp.Or(how.Wait, min(time.Second<<min(d.failures, 10), longestRedelivery)))
	if d.reopened && !how.Throttled { // the chat wrote during the try
		d.heldUntil = 0
	}
	d.busy, d.throttled, d.closed = false, how.Throttled, how.Closed
	d.failures++
}

// record stores the outcome of a try, and returns an error if the message stays in the outbox.
func (o *Outbox) record(ctx context.Context, message store.OutboxMessage, outcome error) error {
	var reason string
	var notices []store.OutboxMessage
	if outcome != nil {
		reason = outcome.Error()
		if how, ok := errors.AsType[*Undelivered](outcome); !ok || !how.Final {
			_ = o.store.SetDeliveryError(context.WithoutCancel(ctx), message.ID, reason) // it is only shown
			return outcome
		}
		slog.Warn("a message was refused for good", "chat", message.Chat, "error", outcome)
		if message.Kind != store.KindRefusal {
			notices = append(notices, o.Address(o.refusalNotice(message, reason), false))
		}
	}
	// Until this is stored, the message would go out again.
	return store.Retry(ctx, func(ctx context.Context) error {
		return o.store.FinishDelivery(ctx, message.ID, reason, o.now(), notices...)
	})
}

func (o *Outbox) refusalNotice(message store.OutboxMessage, reason string) store.OutboxMessage {
	if message.Kind == store.KindReply {
		return store.OutboxMessage{Kind: store.KindRefusal, Chat: message.Chat, Event: message.Event, Text: o.Language(message.Chat).T("A message was not delivered: %s", reason)}
	}
	return store.OutboxMessage{Kind: store.KindRefusal, Text: o.Language("").T("A message to %s was not delivered: %s", message.Chat, reason)}
}

// joinIfClosed makes one message of those that gathered while a chat was closed, since it will take only a few.
func (o *Outbox) joinIfClosed(ctx context.Context, chat string) error {
	o.mu.Lock()
	closed := o.deliveries[chat].closed
	o.mu.Unlock()
	if !closed {
		return nil
	}
	return o.store.JoinLastTexts(ctx, chat, o.now())
}

// next returns a chat's next message, once nothing that led to it can be lost any more. Its ID is 0 if there is none.
func (o *Outbox) next(ctx context.Context, chat string) (store.OutboxMessage, error) {
	for {
		message, hold, err := o.store.NextDelivery(ctx, chat)
		if message.ID == 0 || err != nil {
			return message, err
		}
		// A digest takes only whole texts.
		holdable := message.Kind == store.KindSend && message.Files == "" && message.Progress == 0
		if holdable && !hold {
			if hold, err = o.sendsSpent(ctx, message.Handler); err != nil {
				return message, err
			}
		}
		if !holdable || !hold {
			return message, o.store.Sync(ctx)
		}
		if err := o.store.HoldSends(ctx, chat, message.Handler); err != nil {
			return message, err
		}
	}
}
