package channel

import (
	"context"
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
func (c *Channel) TakeReply(ctx context.Context, message Outgoing, window Window) (reply Reply, err error) {
	if err := c.State(ctx, replyState(message.Chat), &reply); err != nil {
		return Reply{}, err
	}
	if reply.Again = reply.Key == message.Key; reply.Again {
		return reply, nil
	}
	db, since := c.Service.Store, store.Now().Add(-window.Lasts)
	row, err := db.ChannelMessage(ctx, c.Name, message.Answers.ID)
	if err == nil && (row.Token == "" || row.Time < since || row.Replies >= window.Replies) {
		row, err = db.LastRepliable(ctx, message.Chat, since, window.Replies)
	}
	if row.Token == "" {
		return Reply{}, err
	}
	// A chat's messages are sent one at a time, so nothing else has counted a reply since that read.
	reply = Reply{Token: row.Token, Number: row.Tries + 1, Count: row.Replies + 1, Key: message.Key, Seq: row.Seq}
	return reply, db.TakeReply(ctx, row.Seq, stateName(c.account(), replyState(message.Chat)), string(store.Encode(reply)))
}

// ReturnReply gives back the place of a message that the platform has turned down.
// With closed, its window and all older ones take no more.
func (c *Channel) ReturnReply(ctx context.Context, message Outgoing, reply Reply, closed bool) {
	if reply.Token == "" {
		return
	}
	// If this fails, the window only seems to have one place less.
	_ = c.Service.Store.ReturnReply(context.WithoutCancel(ctx), message.Chat, reply.Seq, stateName(c.account(), replyState(message.Chat)), closed)
}

// LastToken returns the token of a chat's newest message, or "".
func (c *Channel) LastToken(ctx context.Context, chatName string) (string, error) {
	row, err := c.Service.Store.LastRepliable(ctx, chatName, 0, Unlimited)
	return row.Token, err
}

// Unlimited is the Replies of a Window that only the platform counts.
const Unlimited = 1 << 30
