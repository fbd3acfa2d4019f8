package channel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
)

const (
	ownerState = "owner"
	codeLength = 8
)

// pairingOffer is a code for a stranger.
func (c *Channel) pairingOffer(chatName, sender string) *store.PairingOffer {
	return &store.PairingOffer{
		Pairing: store.Pairing{Code: rand.Text()[:codeLength], Account: c.account(), Sender: sender, Chat: chatName, Time: store.Now()},
		Text: func(code string) string {
			return c.Service.Outbox.Language(chatName).T("This agent does not know you. If it is yours, run this on its machine within an hour:") + "\n\nmcp-agent pair " + code
		},
	}
}

// Pair makes the stranger who got the code the owner of their channel, and greets them in the configured language or their own.
func Pair(ctx context.Context, db *store.Store, code string, configured i18n.Language) (store.Pairing, error) {
	// The codes are base32, which has no 0, 1 or 8 to be mistaken for these letters.
	typed := strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(strings.TrimSpace(code)))
	ownerSetting := func(account string) string { return stateName(account, ownerState) }
	learnt, err := outbox.ChatLanguages(ctx, db)
	if err != nil {
		return store.Pairing{}, err
	}
	greeting := func(chatName string) string {
		return cmp.Or(configured, i18n.Language(learnt[chatName])).T("Paired: you are now the owner. Send /help for the commands.")
	}
	pairing, err := db.Pair(ctx, typed, ownerSetting, greeting, store.Now())
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("there is no pairing code %q; a code lasts an hour, so write to the bot again for a new one", code)
	}
	return pairing, err
}
