package store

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

func (tx *Tx) channelMessage(where string, args ...any) (ChannelMessage, bool) {
	return first(tx, (*ChannelMessage).columns, "SELECT "+channelMessageColumns+" FROM channel_messages WHERE "+where+" LIMIT 1", args...)
}

// AddChannelMessage stores a message, and reports false if its id came before.
func (tx *Tx) AddChannelMessage(m ChannelMessage) bool {
	rows, _ := tx.exec("INSERT OR IGNORE INTO channel_messages ("+channelMessageColumns+") VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?)",
		m.Channel, m.ID, m.Chat, m.Urgent, m.Time, m.Stage, m.Token, m.Body)
	return rows > 0
}

// ChannelMessage finds a message by the platform's id for it.
func (tx *Tx) ChannelMessage(channel, id string) (ChannelMessage, bool) {
	return tx.channelMessage("channel = ? AND id = ?", channel, id)
}

// ChannelMessageOf finds the message that became an event, whose delivery is the channel, a line break and the id.
func (tx *Tx) ChannelMessageOf(channel string, event int64) (ChannelMessage, bool) {
	return tx.channelMessage("channel = ?1 AND id = (SELECT substr(delivery, length(?1) + 2) FROM events WHERE events.id = ?2)", channel, event)
}

// ChannelLanes returns the lanes of a channel in which messages wait.
func (tx *Tx) ChannelLanes(channel string) []ChannelLane {
	return all(tx, func(l *ChannelLane) []any { return []any{&l.Chat, &l.Urgent} },
		"SELECT DISTINCT chat, urgent FROM channel_messages WHERE stage < 2 AND +channel = ?", channel)
}

// NextChannelMessage returns the first message that waits in a lane.
func (tx *Tx) NextChannelMessage(lane ChannelLane) (ChannelMessage, bool) {
	return tx.channelMessage("chat = ? AND urgent = ? AND stage < 2 ORDER BY seq", lane.Chat, lane.Urgent)
}

// MoveChannelMessage sets a message's stage.
func (tx *Tx) MoveChannelMessage(seq int64, stage Stage) {
	tx.exec("UPDATE channel_messages SET stage = ? WHERE seq = ?", stage, seq)
}

// LastRepliable returns a chat's newest message since a time that has a token and fewer replies than limit.
func (tx *Tx) LastRepliable(chat string, since Time, limit int) (ChannelMessage, bool) {
	return tx.channelMessage("chat = ? AND token != '' AND time >= ? AND replies < ? ORDER BY time DESC, seq DESC", chat, since, limit)
}

// CountReplies adds to a message's tries and replies.
func (tx *Tx) CountReplies(seq int64, tries, replies int) {
	tx.exec("UPDATE channel_messages SET tries = tries + ?, replies = replies + ? WHERE seq = ?", tries, replies, seq)
}

// DropTokens notes that a chat's messages up to this one take no more replies.
func (tx *Tx) DropTokens(chat string, upTo int64) {
	tx.exec("UPDATE channel_messages SET token = '' WHERE chat = ? AND token != '' AND +seq <= ?", chat, upTo)
}

// PruneChannelMessages deletes the messages from before a time that have been dealt with.
func (tx *Tx) PruneChannelMessages(before Time) {
	tx.exec(`DELETE FROM channel_messages WHERE stage = 2 AND seq < ifnull(
		(SELECT seq FROM channel_messages WHERE time >= ? ORDER BY seq LIMIT 1), (SELECT max(seq) FROM channel_messages))`, before)
}

// Pairing is a stranger's code. Whoever runs `pair` with it makes them the owner of that account's channel.
type Pairing struct {
	Code, Account, Sender, Chat string
	// Told is when the stranger was last sent the code.
	Time, Told Time
}

// Pairings deletes the codes from before a time, and returns the rest.
func (tx *Tx) Pairings(since Time) []Pairing {
	tx.exec("DELETE FROM pairings WHERE time < ?", since)
	return all(tx, func(p *Pairing) []any { return []any{&p.Code, &p.Account, &p.Sender, &p.Chat, &p.Time, &p.Told} },
		"SELECT code, account, sender, chat, time, told FROM pairings")
}

// SavePairing stores a code.
func (tx *Tx) SavePairing(p Pairing) {
	tx.exec("INSERT OR REPLACE INTO pairings VALUES (?, ?, ?, ?, ?, ?)", p.Code, p.Account, p.Sender, p.Chat, p.Time, p.Told)
}

// DropPairings deletes an account's codes.
func (tx *Tx) DropPairings(account string) {
	tx.exec("DELETE FROM pairings WHERE account = ?", account)
}
