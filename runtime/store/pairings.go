package store

import (
	"context"
	"time"
)

const (
	pairingLifetime = time.Hour
	// These two keep strangers from spending the bot's sends, or filling the store.
	pairingRepeat = time.Minute
	maxPairings   = 100
)

// Pairing is a stranger's code. Whoever runs `pair` with it makes them the owner of that account's channel.
type Pairing struct {
	Code, Account, Sender, Chat string
	// Told is when the stranger was last sent the code.
	Time, Told Time
}

func (p *Pairing) columns() []any {
	return []any{&p.Code, &p.Account, &p.Sender, &p.Chat, &p.Time, &p.Told}
}

// PairingOffer is a new code, and the text that tells of it. A stranger who has a code keeps that one.
type PairingOffer struct {
	Pairing
	Text func(code string) string
}

// offerPairing reports whether the stranger has a code.
func (tx *tx) offerPairing(offer PairingOffer) bool {
	now := offer.Time
	tx.exec("DELETE FROM pairings WHERE time < ?", now.Add(-pairingLifetime))
	p, found := first(tx, (*Pairing).columns, "SELECT * FROM pairings WHERE account = ? AND sender = ?", offer.Account, offer.Sender)
	if !found {
		if tx.number("SELECT count(*) FROM pairings") >= maxPairings {
			return false
		}
		p = offer.Pairing
	}
	if p.Told.Add(pairingRepeat) <= now {
		tx.exec("INSERT INTO pairings VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (code) DO UPDATE SET chat = excluded.chat, told = excluded.told",
			p.Code, p.Account, p.Sender, offer.Chat, p.Time, now)
		tx.addOutboxMessage(OutboxMessage{Time: now, Kind: KindNotice, Chat: offer.Chat, Text: offer.Text(p.Code)})
	}
	return true
}

// Pair durably stores the sender who got a code under the setting that ownerSetting names for their account, ends that
// account's codes, and sends them the greeting. It returns ErrNotFound if the code is unknown or over an hour old.
func (s *Store) Pair(ctx context.Context, code string, ownerSetting func(account string) string, greeting func(chat string) string, now Time) (p Pairing, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		var found bool
		if p, found = first(tx, (*Pairing).columns, "SELECT * FROM pairings WHERE code = ? AND time >= ?", code, now.Add(-pairingLifetime)); !found {
			tx.refuse(ErrNotFound)
		}
		tx.setSetting(ownerSetting(p.Account), p.Sender)
		tx.exec("DELETE FROM pairings WHERE account = ?", p.Account)
		tx.addOutboxMessage(OutboxMessage{Time: now, Kind: KindNotice, Chat: p.Chat, Text: greeting(p.Chat)})
	})
	return p, err
}
