package inbox

import (
	"context"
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

// courier is the state of one chat's deliveries. It exists while the chat has letters waiting.
type courier struct {
	busy      bool
	notBefore store.Time
	failures  int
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
		c.busy = true
		return false
	})
}

// deliver hands a chat its letters, in order, until there are none or one is refused.
func (o *outbox) deliver(ctx context.Context, chat string) {
	terminal, _ := o.terminal(chat)
	delivered, err := false, error(nil)
	for ctx.Err() == nil {
		letter, found, storeErr := o.next(chat)
		if err = storeErr; !found || err != nil {
			break
		}
		if err = terminal.Deliver(ctx, letter); err != nil {
			reason := err.Error()
			o.in.Store.Queue(func(tx *store.Tx) { tx.MarkUndelivered(letter.ID, reason) })
			break
		}
		delivered = true
		now := o.in.now()
		o.in.Store.Queue(func(tx *store.Tx) { tx.MarkSent(letter.ID, now) })
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.couriers[chat]
	if err == nil {
		delete(o.couriers, chat)
		if delivered { // a letter may have come after the last look
			o.changed.Store(true)
			o.in.wakeLanes()
		}
		return
	}
	if delivered {
		c.failures = 0
	}
	if c.failures == 0 {
		slog.Warn("a message is held in the outbox", "terminal", terminal.Name, "error", err)
	}
	c.busy, c.notBefore = false, o.in.now().Add(min(time.Second<<min(c.failures, 10), longestRedelivery))
	c.failures++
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
