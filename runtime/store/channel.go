package store

import "context"

// Stage is how far a chat channel's message has come.
type Stage int

// The stages.
const (
	Arrived Stage = iota
	// Begun is a command that has begun to run, and must not run again.
	Begun
	DealtWith
)

// ChannelLane is a queue of arrived messages. A chat's urgent ones do not wait for its others.
type ChannelLane struct {
	Chat   string
	Urgent bool
}

// ChannelMessage is a recent message of a chat channel.
type ChannelMessage struct {
	Seq         int64
	Channel, ID string
	ChannelLane
	Time  Time
	Stage Stage
	// Token is what a reply to it must name.
	Token string
	// Tries numbers the replies to it, and Replies counts those that the platform may have taken.
	Tries, Replies int
	Body           JSON
}

const channelMessageColumns = "seq, channel, id, chat, urgent, time, stage, token, tries, replies, body"

func (m *ChannelMessage) columns() []any {
	return []any{&m.Seq, &m.Channel, &m.ID, &m.Chat, &m.Urgent, &m.Time, &m.Stage, &m.Token, &m.Tries, &m.Replies, &m.Body}
}

// channelMessage returns the first that meets a condition. Its Seq is 0 if there is none.
func (s *Store) channelMessage(ctx context.Context, where string, args ...any) (ChannelMessage, error) {
	return query(ctx, s, func(tx *tx) ChannelMessage {
		message, _ := first(tx, (*ChannelMessage).columns, "SELECT "+channelMessageColumns+" FROM channel_messages WHERE "+where+" LIMIT 1", args...)
		return message
	})
}

// Arrival is a message that a platform has brought.
type Arrival struct {
	ChannelMessage
	// Fingerprint, if set, tells a copy that has another ID. A copy is stored as dealt with.
	Fingerprint string
	// Offer, if set, is the pairing code to send to its sender.
	Offer *PairingOffer
}

// AddArrivals durably stores messages with settings, such as a platform's cursor. It returns those that are new.
func (s *Store) AddArrivals(ctx context.Context, arrivals []Arrival, settings map[string]string) (added []ChannelMessage, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		for _, arrival := range arrivals {
			mark := ChannelMessage{Channel: arrival.Channel, ID: "fingerprint/" + arrival.Fingerprint, Time: arrival.Time, Stage: DealtWith}
			if arrival.Fingerprint != "" && !tx.addChannelMessage(mark) {
				arrival.Stage = DealtWith // but kept, for its token and for quotes of it
			}
			if tx.addChannelMessage(arrival.ChannelMessage) && (arrival.Offer == nil || tx.offerPairing(*arrival.Offer)) {
				added = append(added, arrival.ChannelMessage)
			}
		}
		for name, value := range settings {
			tx.setSetting(name, value)
		}
	})
	return added, err
}

// AddChannelMessage stores a message, unless its id came before.
func (s *Store) AddChannelMessage(ctx context.Context, m ChannelMessage) error {
	return s.write(ctx, func(tx *tx) { tx.addChannelMessage(m) })
}

func (tx *tx) addChannelMessage(m ChannelMessage) (isNew bool) {
	return tx.exec("INSERT INTO channel_messages (channel, id, chat, urgent, time, stage, token, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
		m.Channel, m.ID, m.Chat, m.Urgent, m.Time, m.Stage, m.Token, m.Body) > 0
}

// ChannelMessage finds a message by the platform's id for it. Here and below, a Seq of 0 means that there is none.
func (s *Store) ChannelMessage(ctx context.Context, channel, id string) (ChannelMessage, error) {
	return s.channelMessage(ctx, "channel = ? AND id = ?", channel, id)
}

// ChannelMessageOf finds the message that became an event, whose delivery is the channel, a line break and the id.
func (s *Store) ChannelMessageOf(ctx context.Context, channel string, event int64) (ChannelMessage, error) {
	return s.channelMessage(ctx, "channel = ?1 AND id = (SELECT substr(delivery, length(?1) + 2) FROM events WHERE events.id = ?2)", channel, event)
}

// ChannelLanes returns the lanes of a channel in which messages wait.
func (s *Store) ChannelLanes(ctx context.Context, channel string) ([]ChannelLane, error) {
	return query(ctx, s, func(tx *tx) []ChannelLane {
		return all(tx, func(l *ChannelLane) []any { return []any{&l.Chat, &l.Urgent} },
			"SELECT DISTINCT chat, urgent FROM channel_messages WHERE stage < 2 AND +channel = ?", channel)
	})
}

// NextChannelMessage returns the first message that waits in a lane.
func (s *Store) NextChannelMessage(ctx context.Context, lane ChannelLane) (ChannelMessage, error) {
	return s.channelMessage(ctx, "chat = ? AND urgent = ? AND stage < 2 ORDER BY seq", lane.Chat, lane.Urgent)
}

// MoveChannelMessage sets a message's stage, and puts the replies to it in the outbox. Begun is durable.
func (s *Store) MoveChannelMessage(ctx context.Context, seq int64, stage Stage, replies ...OutboxMessage) error {
	return s.submit(ctx, stage == Begun, func(tx *tx) {
		tx.exec("UPDATE channel_messages SET stage = ? WHERE seq = ?", stage, seq)
		for _, reply := range replies {
			tx.addOutboxMessage(reply)
		}
	})
}

// LastRepliable returns a chat's newest message since a time that has a token and fewer replies than limit.
func (s *Store) LastRepliable(ctx context.Context, chat string, since Time, limit int) (ChannelMessage, error) {
	return s.channelMessage(ctx, "chat = ? AND token != '' AND time >= ? AND replies < ? ORDER BY time DESC, seq DESC", chat, since, limit)
}

// TakeReply counts a reply to a message, and keeps a note of it as a setting.
func (s *Store) TakeReply(ctx context.Context, seq int64, setting, note string) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("UPDATE channel_messages SET tries = tries + 1, replies = replies + 1 WHERE seq = ?", seq)
		tx.setSetting(setting, note)
	})
}

// ReturnReply takes back a reply that the platform turned down. With closed, the chat's messages up to that one take no more.
func (s *Store) ReturnReply(ctx context.Context, chat string, seq int64, setting string, closed bool) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("UPDATE channel_messages SET replies = replies - 1 WHERE seq = ?", seq)
		tx.setSetting(setting, "")
		if closed {
			tx.exec("UPDATE channel_messages SET token = '' WHERE chat = ? AND token != '' AND +seq <= ?", chat, seq)
		}
	})
}

// PruneChannelMessages deletes the messages from before a time that have been dealt with.
func (s *Store) PruneChannelMessages(ctx context.Context, before Time) error {
	return s.write(ctx, func(tx *tx) {
		tx.exec("DELETE FROM channel_messages WHERE stage = 2 AND time < ? AND seq < (SELECT max(seq) FROM channel_messages)", before)
	})
}
