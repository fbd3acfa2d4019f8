package channel

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
)

const (
	ownerState   = "owner"
	codeLifetime = time.Hour
	codeLength   = 8
	// These two keep strangers from spending the bot's sends, or filling the store.
	codeRepeat = time.Minute
	mostCodes  = 100
)

// offerCode sends a stranger their code, and reports whether it did.
func (c *Channel) offerCode(tx *store.Tx, chatName, sender string) bool {
	now := store.Now()
	pairing := store.Pairing{Code: rand.Text()[:codeLength], Account: c.account(), Sender: sender, Time: now}
	open := tx.Pairings(now.Add(-codeLifetime))
	if index := slices.IndexFunc(open, func(p store.Pairing) bool { return p.Account == pairing.Account && p.Sender == sender }); index >= 0 {
		pairing = open[index]
	} else if len(open) >= mostCodes {
		slog.Info("a stranger got no pairing code, because too many are open", "chat", chatName, "sender", sender)
		return false
	}
	if pairing.Told.Add(codeRepeat) <= now {
		pairing.Chat, pairing.Told = chatName, now
		tx.SavePairing(pairing)
		tx.AddLetter(store.Letter{Time: now, Kind: inbox.KindNotice, Chat: chatName,
			Text: "This agent does not know you. If it is yours, run this on its machine within an hour:\n\nmcp-agent pair " + pairing.Code})
	}
	return true
}

// Pair makes the stranger who got the code the owner of their channel.
func Pair(db *store.Store, code string) (pairing store.Pairing, err error) {
	// The codes are base32, which has no 0, 1 or 8 to be mistaken for these letters.
	typed := strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(strings.TrimSpace(code)))
	err = db.Commit(func(tx *store.Tx) {
		now := store.Now()
		open := tx.Pairings(now.Add(-codeLifetime))
		index := slices.IndexFunc(open, func(p store.Pairing) bool { return p.Code == typed })
		if index < 0 {
			return
		}
		pairing = open[index]
		tx.SetSetting(stateName(pairing.Account, ownerState), pairing.Sender)
		tx.DropPairings(pairing.Account)
		tx.AddLetter(store.Letter{Time: now, Kind: inbox.KindNotice, Chat: pairing.Chat, Text: "Paired: you are now the owner. Send /help for the commands."})
	})
	if err == nil && pairing.Code == "" {
		err = fmt.Errorf("there is no pairing code %q; a code lasts an hour, so write to the bot again for a new one", code)
	}
	return pairing, err
}
