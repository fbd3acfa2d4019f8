package channel

import (
	"time"

	"mcp-agent/runtime/store"
)

// Window is how long, and how many times, a platform lets one message be replied to.
type Window struct {
	Lasts   time.Duration
	Replies int
}

// Reply is a place in the window of a message that arrived. With no Token, no window is open.
type Reply struct {
	Token string
	// Number differs from that of every other reply to the message. Count is of those that may have been taken.
	Number, Count int
	// Again is set if an earlier try had this place, and its outcome is unknown.
	Again bool

	// Key and Seq are those of the Outgoing and of the stored message.
	Key string
	Seq int64
}

func replyState(chatName string) string { return "reply/" + chatName }

// TakeReply gives a message its place: in the window of the one that it answers, or else in the newest that has room.
// The place is stored, so a try after a crash or a lost response gets the same.
func (c *Channel) TakeReply(message Outgoing, window Window) (reply Reply, err error) {
	err = c.Service.Store.Write(func(tx *store.Tx) {
		_ = c.state(tx, replyState(message.Chat)).Decode(&reply) // only this file writes it
		if reply.Again = reply.Key == message.Key; reply.Again {
			return
		}
		since := store.Now().Add(-window.Lasts)
		row, _ := tx.ChannelMessage(c.Name, message.Answers.ID)
		if row.Token == "" || row.Time < since || row.Replies >= window.Replies {
			row, _ = tx.LastRepliable(message.Chat, since, window.Replies)
		}
		if reply = (Reply{}); row.Token != "" {
			reply = Reply{Token: row.Token, Number: row.Tries + 1, Count: row.Replies + 1, Key: message.Key, Seq: row.Seq}
			tx.CountReplies(row.Seq, 1, 1)
			c.setState(tx, replyState(message.Chat), reply)
		}
	})
	return reply, err
}

// ReturnReply gives back the place of a message that the platform has turned down.
// With closed, its window and all older ones take no more.
func (c *Channel) ReturnReply(message Outgoing, reply Reply, closed bool) {
	if reply.Token == "" {
		return
	}
	c.Service.Store.Queue(func(tx *store.Tx) {
		tx.CountReplies(reply.Seq, 0, -1)
		c.setState(tx, replyState(message.Chat), nil)
		if closed {
			tx.DropTokens(message.Chat, reply.Seq)
		}
	})
}

// LastToken returns the token of a chat's newest message, or "".
func (c *Channel) LastToken(chatName string) (string, error) {
	var row store.ChannelMessage
	err := c.Service.Store.Read(func(tx *store.Tx) { row, _ = tx.LastRepliable(chatName, 0, Unlimited) })
	return row.Token, err
}

// Unlimited is the Replies of a Window that only the platform counts.
const Unlimited = 1 << 30
