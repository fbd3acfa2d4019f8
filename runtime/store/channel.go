package store

import "context"

// ChannelMessage is a recent message of a chat channel. It is kept to tell repeats, to look up quotes and to reply to it.
type ChannelMessage struct {
	Seq               int64
	Channel, ID, Chat string
	Time              Time
	// Token is what a reply to it must name.
	Token string
	// Tries numbers the replies to it, and Replies counts those that the platform may have taken.
	Tries, Replies int
	Body           JSON
}

const channelMessageColumns = "seq, channel, id, chat, time, token, tries, replies, body"

func (m *ChannelMessage) columns() []any {
	return []any{&m.Seq, &m.Channel, &m.ID, &m.Chat, &m.Time, &m.Token, &m.Tries, &m.Replies, &m.Body}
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
	// Fingerprint, if set, tells a copy that has another ID. A copy is stored, and nothing is done about it.
	Fingerprint string
	// Offer, if set, is the pairing code to send to its sender, and nothing else is done about it.
	Offer *PairingOffer
	// Task deals with the message.
	Task Task
	// Event, if set, is stored in place of the Task, unless it would overtake an earlier task of that lane.
	Event *RoutedEvent
}

// AddArrivals durably stores messages with their events or tasks, and settings such as a platform's cursor. It returns
// the messages that are new.
func (s *Store) AddArrivals(ctx context.Context, arrivals []Arrival, settings map[string]string) (added []ChannelMessage, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		for _, arrival := range arrivals {
			if tx.addArrival(arrival) {
				added = append(added, arrival.ChannelMessage)
			}
		}
		for name, value := range settings {
			tx.setSetting(name, value)
		}
	})
	return added, err
}

func (tx *tx) addArrival(a Arrival) (isNew bool) {
	isCopy := a.Fingerprint != "" && !tx.addChannelMessage(ChannelMessage{Channel: a.Channel, ID: "fingerprint/" + a.Fingerprint, Time: a.Time})
	if !tx.addChannelMessage(a.ChannelMessage) {
		return false
	}
	switch {
	case isCopy: // which is kept only for its token and for quotes of it
	case a.Offer != nil:
		return tx.offerPairing(*a.Offer)
	case a.Event != nil && !tx.hasTasks(a.Task.Lane):
		tx.addEvent(a.Event, a.Event.Time)
	default:
		tx.addTask(a.Task, a.Time)
	}
	return true
}

// AddChannelMessage stores a message, unless its id came before.
func (s *Store) AddChannelMessage(ctx context.Context, m ChannelMessage) error {
	return s.write(ctx, func(tx *tx) { tx.addChannelMessage(m) })
}

func (tx *tx) addChannelMessage(m ChannelMessage) (isNew bool) {
	return tx.exec("INSERT INTO channel_messages (channel, id, chat, time, token, body) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
		m.Channel, m.ID, m.Chat, m.Time, m.Token, m.Body) > 0
}

// ChannelMessage finds a message by the platform's id for it. Here and below, a Seq of 0 means that there is none.
func (s *Store) ChannelMessage(ctx context.Context, channel, id string) (ChannelMessage, error) {
	return s.channelMessage(ctx, "channel = ? AND id = ?", channel, id)
}

// ChannelMessageOf finds the message that became an event, whose delivery is the channel, a line break and the id.
func (s *Store) ChannelMessageOf(ctx context.Context, channel string, event int64) (ChannelMessage, error) {
	return s.channelMessage(ctx, "channel = ?1 AND id = (SELECT substr(delivery, length(?1) + 2) FROM events WHERE events.id = ?2)", channel, event)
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
