package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

const (
	longestRedelivery = 10 * time.Minute
	digestLetters     = 100
	digestLineBytes   = 300
)

// Undelivered is an error of Terminal.Deliver that says what to do with the letter.
type Undelivered struct {
	Reason string
	// Wait is the time until the next try. The default doubles from a second.
	Wait time.Duration
	// Throttled keeps to the wait even if the chat writes.
	Throttled bool
	// Closed says that the chat takes nothing until it writes, and then only a few messages.
	Closed bool
	// Final gives the letter up. Whoever waited for it is told.
	Final bool
}

func (u *Undelivered) Error() string { return u.Reason }

// courier is the state of one chat's deliveries. It exists while the chat has letters waiting.
type courier struct {
	busy      bool
	notBefore store.Time
	failures  int
	// throttled and closed describe the last failure. reopened is set if the chat wrote since the last try began.
	throttled, closed, reopened bool
}

// waitingChats addresses the owner's letters if it can, and returns the chats that have any.
func (o *outbox) waitingChats(tx *store.Tx) []string {
	o.mu.Lock()
	if o.lastUsed == nil {
		o.lastUsed = new(tx.Setting(ownerChatSetting))
	}
	o.mu.Unlock()
	o.releaseDigests(tx)
	chats := tx.UnsentChats()
	if !slices.Contains(chats, "") {
		return chats
	}
	if owner := o.ownerChat(); owner != "" {
		tx.AddressLetters(owner, o.sessionOf(owner))
		return tx.UnsentChats()
	}
	if !o.warned && o.in.Rehearsal == nil {
		o.warned = true
		slog.Warn("messages to the owner are waiting in the outbox: there is no way to them yet; add a terminal or a channel, or see `mcp-agent events show ID`")
	}
	return chats
}

// claim returns those of the chats that deliver must now be called for.
func (o *outbox) claim(chats []string) []string {
	chats = slices.DeleteFunc(chats, func(chat string) bool {
		_, attached := o.terminal(chat)
		return !attached
	})
	now := o.in.now()
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(chats, func(chat string) bool {
		if o.couriers[chat] == nil {
			o.couriers[chat] = &courier{}
		}
		c := o.couriers[chat]
		if c.busy || c.notBefore > now {
			return true
		}
		c.busy, c.throttled, c.reopened = true, false, false
		return false
	})
}

// reopen ends a chat's wait, unless its platform asked for that. The caller holds the lock.
func (o *outbox) reopen(chat string) {
	if c := o.couriers[chat]; c != nil && !c.throttled {
		c.notBefore, c.reopened = 0, true
		o.in.Wake()
	}
}

// deliver hands a chat its letters, in order, until there are none or one is refused.
func (o *outbox) deliver(ctx context.Context, chat string) {
	terminal, _ := o.terminal(chat)
	o.joinIfClosed(chat)
	delivered, err := false, error(nil)
	for ctx.Err() == nil {
		letter, found, storeErr := o.next(chat)
		if err = storeErr; !found || err != nil {
			break
		}
		if err = o.record(letter, terminal.Deliver(ctx, letter)); err != nil {
			break
		}
		delivered = true
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.couriers[chat]
	if err == nil {
		delete(o.couriers, chat)
		if delivered { // a letter may have come after the last look
			o.in.Wake()
		}
		return
	}
	if delivered {
		c.failures = 0
	}
	if c.hold(err, o.in.now()); c.failures == 1 && !c.throttled && ctx.Err() == nil {
		slog.Warn("a message is held in the outbox", "terminal", terminal.Name, "error", err)
	}
}

// hold sets the time of the next try.
func (c *courier) hold(err error, now store.Time) {
	var how Undelivered
	if given, ok := errors.AsType[*Undelivered](err); ok {
		how = *given
	}
	c.notBefore = now.Add(cmp.Or(how.Wait, min(time.Second<<min(c.failures, 10), longestRedelivery)))
	if c.reopened && !how.Throttled { // the chat wrote during the try
		c.notBefore = 0
	}
	c.busy, c.throttled, c.closed = false, how.Throttled, how.Closed
	c.failures++
}

// record stores the outcome of a try, and returns err if the letter stays in the outbox.
func (o *outbox) record(letter store.Letter, err error) error {
	now := o.in.now()
	if err == nil {
		o.in.Store.Queue(func(tx *store.Tx) { tx.MarkSent(letter.ID, now) })
		return nil
	}
	reason := err.Error()
	if how, ok := errors.AsType[*Undelivered](err); !ok || !how.Final {
		o.in.Store.Queue(func(tx *store.Tx) { tx.MarkUndelivered(letter.ID, reason) })
		return err
	}
	slog.Warn("a message was refused for good", "chat", letter.Chat, "error", err)
	notice := store.Letter{Kind: kindRefusal, Text: "A message to " + letter.Chat + " was not delivered: " + reason}
	if letter.Kind == KindReply {
		notice.Chat, notice.Event, notice.Text = letter.Chat, letter.Event, "A message was not delivered: "+reason
	}
	o.in.Store.Queue(func(tx *store.Tx) {
		tx.MarkSent(letter.ID, now)
		tx.MarkUndelivered(letter.ID, reason)
		if letter.Kind != kindRefusal {
			o.post(tx, notice, false)
		}
	})
	return nil
}

// joinIfClosed makes one letter of those that gathered while a chat was closed, since it will take only a few.
func (o *outbox) joinIfClosed(chat string) {
	o.mu.Lock()
	closed := o.couriers[chat].closed
	o.mu.Unlock()
	if !closed {
		return
	}
	now := o.in.now()
	o.in.Store.Queue(func(tx *store.Tx) {
		if texts := tx.TakeLastTexts(chat, now); texts != nil {
			tx.AddLetter(store.Letter{Time: now, Kind: KindDigest, Chat: chat, Text: strings.Join(texts, "\n\n")})
		}
	})
}

// next returns a chat's next letter, once nothing that led to it can be lost any more.
func (o *outbox) next(chat string) (letter store.Letter, found bool, err error) {
	err = o.in.Store.Write(func(tx *store.Tx) {
		if letter, found = tx.NextLetter(chat); letter.Kind == KindSend && o.sendsSpent(tx) {
			tx.HoldSends(chat)
			letter, found = tx.NextLetter(chat)
		}
	})
	if found && err == nil {
		err = o.in.Store.Sync()
	}
	return letter, found, err
}

func (o *outbox) sendsSpent(tx *store.Tx) bool {
	return tx.SendsSince(o.in.now().Add(-time.Hour)) >= o.in.Config.Policy.HourlySends
}

// releaseDigests turns each chat's held sends into one letter, when the hour has room again or they are an hour old.
func (o *outbox) releaseDigests(tx *store.Tx) {
	now := o.in.now()
	for {
		held, found := tx.FirstHeld()
		if !found || held.Time.Add(time.Hour) > now && o.sendsSpent(tx) {
			return
		}
		texts, count := tx.TakeHeld(held.Chat, digestLetters, now)
		tx.AddLetter(store.Letter{Time: now, Kind: KindDigest, Chat: held.Chat, Text: digest(texts, count)})
	}
}

func digest(texts []string, count int64) string {
	lines := []string{fmt.Sprintf("%d messages were held back by hourly_sends:", count)}
	for _, text := range texts {
		lines = append(lines, "- "+agent.Abridge(text, digestLineBytes))
	}
	if rest := int(count) - len(texts); rest > 0 {
		lines = append(lines, fmt.Sprintf("…and %d more; `mcp-agent events show ID` has each event's messages.", rest))
	}
	return strings.Join(lines, "\n")
}
