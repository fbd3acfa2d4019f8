package channel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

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
			return "This agent does not know you. If it is yours, run this on its machine within an hour:\n\nmcp-agent pair " + code
		},
	}
}

// Pair makes the stranger who got the code the owner of their channel.
func Pair(ctx context.Context, db *store.Store, code string) (store.Pairing, error) {
	// The codes are base32, which has no 0, 1 or 8 to be mistaken for these letters.
	typed := strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(strings.TrimSpace(code)))
	ownerSetting := func(account string) string { return stateName(account, ownerState) }
	pairing, err := db.Pair(ctx, typed, ownerSetting, "Paired: you are now the owner. Send /help for the commands.", store.Now())
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("there is no pairing code %q; a code lasts an hour, so write to the bot again for a new one", code)
	}
	return pairing, err
}
