package store

import (
	"context"
	"slices"
	"strings"
)

// The kinds of outbox message. Only sends count towards hourly_sends.
const (
	KindSend     = "send"
	KindReply    = "reply"
	KindReminder = "reminder"
	KindNotice   = "notice"
	KindDigest   = "digest"
	KindApproval = "approval"
	KindQuestion = "question"
	// KindRefusal tells of another message that was refused for good.
	KindRefusal = "refusal"
)

// OutboxMessage is a message on its way to a chat.
type OutboxMessage struct {
	ID   int64  `json:"id"`
	Time Time   `json:"time"`
	Kind string `json:"kind"`
	// Chat is "" for the owner, until there is a way to them.
	Chat string `json:"chat"`
	// Session is the history that the text has yet to join: a session's name, OwnersSession, or "" for none.
	Session string `json:"-"`
	// Error is why the last try at delivering it failed.
	Error string `json:"error,omitempty"`
	Text  string `json:"text"`
	// Event is the one that the message answers, if any. With Failure, it tells why that failed.
	Event   int64 `json:"event,omitempty"`
	Failure bool  `json:"-"`
	// Approval is the request that a message of KindApproval asks about, or whose outcome another tells.
	Approval int64 `json:"-"`
	// Question is the one that a message of KindQuestion asks, and Choices its list of answers, if it has one.
	Question int64 `json:"-"`
	Choices  JSON  `json:"-"`
	// Handler is whose hourly_sends a send counts towards. The default is that of the Run.
	Handler string `json:"-"`
	// Run is the one that wrote it, if any, and Position its place among that run's sends, from 1. Both are only written.
	Run      int64 `json:"-"`
	Position int   `json:"-"`
	// Files is a list of paths, which only chat channels deliver.
	Files JSON `json:"files,omitempty"`
	// Progress is how much has been delivered: the bytes of Text, and then one for each file.
	Progress int `json:"-"`
}

// OwnersSession stands for the session of whichever chat turns out to reach the owner.
const OwnersSession = "*"

const outboxColumns = "id, time, kind, chat, session, error, text, event, failure, approval, files, progress, handler, question, choices"

func (m *OutboxMessage) columns() []any {
	return []any{&m.ID, &m.Time, &m.Kind, &m.Chat, &m.Session, &m.Error, &m.Text, &m.Event, &m.Failure, &m.Approval, &m.Files, &m.Progress, &m.Handler, &m.Question, &m.Choices}
}

// AddOutboxMessage durably puts a message in the outbox, and returns its id.
func (s *Store) AddOutboxMessage(ctx context.Context, message OutboxMessage) (id int64, err error) {
	err = s.writeDurably(ctx, func(tx *tx) { id = tx.addOutboxMessage(message) })
	return id, err
}

func (tx *tx) addOutboxMessage(m OutboxMessage) int64 {
	return tx.insert(`INSERT INTO outbox (time, kind, chat, session, text, event, failure, approval, files, run, position, question, choices, handler)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?13, ?14, coalesce(nullif(?12, ''), (SELECT handler FROM runs WHERE id = ?10), ''))`,
		m.Time, m.Kind, m.Chat, m.Session, m.Text, m.Event, m.Failure, m.Approval, m.Files, m.Run, m.Position, m.Handler, m.Question, m.Choices)
}

// AddressOwnersMessages gives the owner's chat and its session to the messages that were waiting for one.
func (s *Store) AddressOwnersMessages(ctx context.Context, chat, session string) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("UPDATE outbox SET chat = ?1, session = CASE session WHEN ?3 THEN ?2 ELSE session END WHERE chat = '' AND sent IS NULL", chat, session, OwnersSession)
	})
}

// UnsentChats returns the chats that have messages waiting, and whether any message is held for a digest.
func (s *Store) UnsentChats(ctx context.Context) (chats []string, held bool, err error) {
	err = s.view(ctx, func(tx *tx) {
		chat, found := first(tx, single[string], "SELECT chat FROM outbox WHERE sent IS NULL ORDER BY chat LIMIT 1")
		for found {
			chats = append(chats, chat)
			chat, found = first(tx, single[string], "SELECT chat FROM outbox WHERE sent IS NULL AND chat > ? ORDER BY chat LIMIT 1", chat)
		}
		held = tx.exists("SELECT 1 FROM outbox INDEXED BY outbox_held WHERE sent = 0")
	})
	return chats, held, err
}

// NextOutboxMessage returns the message that a chat gets next. Its ID is 0 if there is none.
func (s *Store) NextOutboxMessage(ctx context.Context, chat string) (OutboxMessage, error) {
	message, _, err := s.NextDelivery(ctx, chat)
	return message, err
}

// NextDelivery is NextOutboxMessage, and also reports a send that would overtake held ones of its handler.
func (s *Store) NextDelivery(ctx context.Context, chat string) (message OutboxMessage, behindHeld bool, err error) {
	err = s.view(ctx, func(tx *tx) {
		message = tx.nextOutboxMessage(chat)
		behindHeld = message.Kind == KindSend && tx.hasHeld(chat, message.Handler)
	})
	return message, behindHeld, err
}

// nextOutboxMessage is the oldest that waits. But a handler's digests may be many, so others' messages pass those
// that have not been begun.
func (tx *tx) nextOutboxMessage(chat string) OutboxMessage {
	const waiting = "SELECT " + outboxColumns + " FROM outbox o WHERE chat = ?1 AND sent IS NULL"
	message, _ := first(tx, (*OutboxMessage).columns, waiting+" ORDER BY id LIMIT 1", chat)
	if message.Kind != KindDigest || message.Handler == "" || message.Progress > 0 || message.Error != "" {
		return message
	}
	other, found := first(tx, (*OutboxMessage).columns, waiting+` AND (kind NOT IN ('send', 'digest') OR kind = 'send' AND handler NOT IN (
		SELECT handler FROM outbox WHERE chat = ?1 AND sent IS NULL AND kind = 'digest')) ORDER BY id LIMIT 1`, chat)
	if found {
		return other
	}
	return message
}

// JoinLastTexts makes one message of those at the end of a chat's queue that are whole and only text.
// A request for approval or a question always stands alone.
func (s *Store) JoinLastTexts(ctx context.Context, chat string, now Time) error {
	const waiting = " WHERE chat = ?1 AND sent IS NULL"
	return s.write(ctx, func(tx *tx) {
		after := tx.number("SELECT max(id) FROM outbox"+waiting+" AND (files != '' OR progress > 0 OR kind IN ('approval', 'question'))", chat)
		if texts := all(tx, single[string], "SELECT text FROM outbox"+waiting+" AND id > ?2 ORDER BY id", chat, after); len(texts) > 1 {
			carrier := tx.addOutboxMessage(OutboxMessage{Time: now, Kind: KindDigest, Chat: chat, Text: strings.Join(texts, "\n\n")})
			tx.exec("UPDATE outbox SET sent = ?3, error = '', carrier = ?4"+waiting+" AND id > ?2 AND id != ?4", chat, after, now, carrier)
		}
	})
}

// FinishDelivery takes a message out of the queue. With a reason it was given up, and the notices tell of that.
func (s *Store) FinishDelivery(ctx context.Context, id int64, reason string, now Time, notices ...OutboxMessage) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("UPDATE outbox SET sent = ?, error = ? WHERE id = ?", now, reason, id)
		for _, notice := range notices {
			tx.addOutboxMessage(notice)
		}
	})
}

// SetDeliveryError notes why a message that stays in the queue could not be delivered.
func (s *Store) SetDeliveryError(ctx context.Context, id int64, reason string) error {
	return s.write(ctx, func(tx *tx) { tx.exec("UPDATE outbox SET error = ? WHERE id = ?", reason, id) })
}

// SetDeliveryProgress notes how much of a message was delivered.
func (s *Store) SetDeliveryProgress(ctx context.Context, id int64, progress int) error {
	return s.write(ctx, func(tx *tx) { tx.exec("UPDATE outbox SET progress = ? WHERE id = ?", progress, id) })
}

// unnoted returns the last limit messages that have yet to join a session's history, oldest first.
func (tx *tx) unnoted(session string, limit int) []OutboxMessage {
	messages := all(tx, (*OutboxMessage).columns, "SELECT "+outboxColumns+" FROM outbox WHERE session = ? AND session != '' ORDER BY id DESC LIMIT ? + 0", session, limit)
	slices.Reverse(messages)
	return messages
}
