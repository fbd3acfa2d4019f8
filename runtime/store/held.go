package store

import (
	"context"
	"time"
)

// SendWindow is the time over which a handler's sends are counted.
const SendWindow = time.Hour

// RecentSends counts a handler's messages of KindSend that were delivered in the SendWindow up to now.
func (s *Store) RecentSends(ctx context.Context, handler string, now Time) (int, error) {
	return query(ctx, s, func(tx *tx) int {
		return int(tx.number("SELECT count(*) FROM outbox WHERE kind = 'send' AND handler = ? AND sent > ? AND sent <= ?", handler, now.Add(-SendWindow), now))
	})
}

// HoldSends sets a handler's waiting sends to a chat aside for a digest.
func (s *Store) HoldSends(ctx context.Context, chat, handler string) error {
	return s.write(ctx, func(tx *tx) { tx.holdSends(chat, handler) })
}

func (tx *tx) holdSends(chat, handler string) {
	tx.exec(`UPDATE outbox INDEXED BY outbox_unsent SET sent = 0
		WHERE chat = ? AND sent IS NULL AND kind = 'send' AND handler = ? AND files = '' AND progress = 0`, chat, handler)
}

func (tx *tx) hasHeld(chat, handler string) bool {
	return tx.exists("SELECT 1 FROM outbox INDEXED BY outbox_held WHERE sent = 0 AND chat = ? AND handler = ?", chat, handler)
}

// Held is the sends of one handler that are held for one chat.
type Held struct {
	Chat, Handler string
	// Since is the time of the oldest.
	Since Time
}

// AllHeld lists them. Its cost does not grow with the number of sends.
func (s *Store) AllHeld(ctx context.Context) (list []Held, err error) {
	err = s.view(ctx, func(tx *tx) {
		columns := func(h *Held) []any { return []any{&h.Chat, &h.Handler, &h.Since} }
		const held = "SELECT chat, handler, time FROM outbox INDEXED BY outbox_held WHERE sent = 0 AND "
		for last, found := (Held{}), true; found; {
			chat := last.Chat
			if last, found = first(tx, columns, held+"chat = ? AND handler > ? ORDER BY handler, id LIMIT 1", chat, last.Handler); !found {
				last, found = first(tx, columns, held+"chat > ? ORDER BY chat, handler, id LIMIT 1", chat)
			}
			if found {
				list = append(list, last)
			}
		}
	})
	return list, err
}

// DigestHeld replaces the oldest of those sends with one message, which digest writes from their texts. It takes as
// many as fit in size bytes, and at least one, and reports whether more are left.
func (s *Store) DigestHeld(ctx context.Context, held Held, size int, digest func(texts []string) string, now Time) (more bool, err error) {
	err = s.write(ctx, func(tx *tx) {
		if !tx.hasHeld(held.Chat, held.Handler) {
			return
		}
		tx.holdSends(held.Chat, held.Handler) // or newer ones would be ahead of the digest
		var texts []string
		var id, last int64
		var text string
		tx.each("SELECT id, text FROM outbox INDEXED BY outbox_held WHERE sent = 0 AND chat = ? AND handler = ? ORDER BY id",
			[]any{held.Chat, held.Handler}, []any{&id, &text}, func() bool {
				size -= len(text)
				if more = size < 0 && len(texts) > 0; !more {
					texts, last = append(texts, text), id
				}
				return !more
			})
		carrier := tx.addOutboxMessage(OutboxMessage{Time: now, Kind: KindDigest, Chat: held.Chat, Handler: held.Handler, Text: digest(texts)})
		tx.exec(`UPDATE outbox INDEXED BY outbox_held SET sent = ?, kind = 'digested', error = '', carrier = ?
			WHERE sent = 0 AND chat = ? AND handler = ? AND id <= ?`, now, carrier, held.Chat, held.Handler, last)
	})
	return more, err
}
