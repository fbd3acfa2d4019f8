package channel

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
)

// Message is what a person sent.
type Message struct {
	ID     string  `json:"id"`
	From   Address `json:"from"`
	Sender string  `json:"sender"`
	Text   string  `json:"text"`
	Media  []Media `json:"media,omitempty"`
	// Mentioned matters in groups. A direct message always counts as a mention.
	Mentioned bool `json:"mentioned,omitempty"`
	// Quote is the text that it replies to. Where only QuoteID is given, the recent messages are searched.
	Quote   string `json:"quote,omitempty"`
	QuoteID string `json:"quote_id,omitempty"`
	Thread  bool   `json:"thread,omitempty"`
	// Forwarded is other people's text that the sender has passed on. It is kept whole, and apart from their own words.
	Forwarded string `json:"forwarded,omitempty"`
	// Bundle is set if the Platform, an Unpacker, has yet to fetch Forwarded.
	Bundle bool `json:"bundle,omitempty"`
	// Saved are files that came inside the message, and that the platform has put through SaveAttachment.
	Saved []events.Attachment `json:"saved,omitempty"`
	// Extra is whatever else the platform needs for a reply.
	Extra json.RawMessage `json:"extra,omitempty"`
	// Token is what a reply must name, on platforms that ration replies.
	Token string `json:"-"`
	// Fingerprint tells a copy that has another ID, on platforms that send such.
	Fingerprint string `json:"-"`
}

// Media is a file that the Platform can download.
type Media struct {
	Name, URL, Key string
	// Voice marks a voice message, whose words count as the message's text.
	Voice bool `json:",omitempty"`
}

// unreadable stands for the content of a message that has neither text nor a file.
const unreadable = "[A message with no text, or of a kind that cannot be read here]"

// stored is a message with the rights that its sender had when it arrived.
type stored struct {
	Message
	Owner bool `json:"owner"`
}

// addressed returns the message as it is judged: trimmed, and a mention if it is direct.
func (m Message) addressed() Message {
	m.Text, m.Mentioned = strings.TrimSpace(m.Text), m.Mentioned || !m.From.Group
	return m
}

// needsCompleting reports whether the message has a quote or files, which complete adds.
func (m Message) needsCompleting() bool {
	return m.Quote != "" || m.QuoteID != "" || m.Forwarded != "" || m.Bundle || len(m.Media) > 0 || len(m.Saved) > 0
}

// CursorState is the key of the State in which Take keeps a platform's place in its stream.
const CursorState = "cursor"

// Take stores messages, and the cursor unless it is nil. Once it returns, they may be acknowledged.
// Repeats, and messages from those who are not heard, are dropped.
//
// A plain message becomes its event in the same transaction. A slash command, a message with a quote or files, and any
// message behind one of those become a task in the chat's lane, which the queue hands to receive.
func (c *Channel) Take(cursor any, messages ...Message) error {
	return c.take(c.cursorSetting(cursor), messages)
}

func (c *Channel) cursorSetting(cursor any) map[string]string {
	if cursor == nil {
		return map[string]string{}
	}
	return map[string]string{stateName(c.account(), CursorState): string(store.Encode(cursor))}
}

func (c *Channel) take(settings map[string]string, messages []Message) error {
	if len(settings) == 0 && len(messages) == 0 {
		return nil
	}
	ctx := context.Background() // what a platform has handed over is stored, even while the agent stops
	owner, err := c.readOwner(ctx)
	if err != nil {
		return err
	}
	var arrivals []store.Arrival
	for _, message := range messages {
		if arrival, heard := c.arrival(ctx, message, owner); heard {
			arrivals = append(arrivals, arrival)
		}
	}
	added, err := c.Service.Store.AddArrivals(ctx, arrivals, settings)
	if err != nil {
		return err
	}
	for _, row := range added {
		c.taken.Add(1)
		c.Service.Outbox.Reopen(row.Chat)
	}
	if len(added) > 0 {
		c.Service.Queue.Wake()
	}
	if slices.ContainsFunc(arrivals, func(a store.Arrival) bool { return a.Offer != nil }) {
		c.Service.Outbox.Wake()
	}
	return nil
}

func (c *Channel) arrival(ctx context.Context, message Message, owner string) (row store.Arrival, heard bool) {
	row.ChannelMessage = store.ChannelMessage{Channel: c.Name, ID: message.ID, Time: store.Now(), Token: message.Token}
	row.Chat = c.chatName(message.From)
	message = message.addressed()
	if message.Text == "" && !message.needsCompleting() {
		message.Text = unreadable
	}
	standing := c.standingOf(message, owner)
	switch standing {
	case unheard:
		slog.Info("a message was ignored", "chat", row.Chat, "sender", message.Sender)
		return row, false
	case unpaired:
		c.noteWords(ctx, message)
		row.Offer = c.pairingOffer(row.Chat, message.Sender)
		return row, true
	case theOwner:
		message.Text = c.asAnswer(row.Chat, message.Text)
	}
	c.noteWords(ctx, message)
	heardAs := stored{message, standing == theOwner}
	row.Body, row.Fingerprint = store.Encode(heardAs), message.Fingerprint
	row.Task = store.Task{Lane: c.lane(row.Chat, message.Text), Input: row.Body}
	if !chat.IsCommand(message.Text) && !message.needsCompleting() {
		if event, err := c.Service.Event(c.incoming(heardAs)); err == nil { // otherwise the task tells the sender why not
			row.Event = c.Service.Queue.Route(ctx, event)
		}
	}
	return row, true
}

// noteWords learns the chat's language from a message, if that has the sender's own words.
func (c *Channel) noteWords(ctx context.Context, message Message) {
	if message.Text != unreadable {
		c.Service.Outbox.NoteWords(ctx, c.chatName(message.From), message.Text)
	}
}

// A channel's two handlers of tasks are these followed by its name. Stores hold them, so they cannot change.
const (
	messagesHandler = store.TaskPrefix + "messages of "
	urgentHandler   = store.TaskPrefix + "urgent messages of "
)

// lane keeps a chat's messages in order. The commands that stop or answer a turn have another, so as not to wait for them.
func (c *Channel) lane(chatName, text string) store.Lane {
	if word, _, isCommand := events.SplitCommand(text); isCommand && slices.Contains([]string{"stop", "approve", "deny", "answer"}, strings.ToLower(word)) {
		return store.Lane{Handler: urgentHandler + c.Name, Key: chatName}
	}
	return store.Lane{Handler: messagesHandler + c.Name, Key: chatName}
}

type standing int

const (
	unheard standing = iota
	unpaired
	guest
	theOwner
)

func (c *Channel) standingOf(message Message, owner string) standing {
	settings := c.Settings()
	inNamedGroup := message.From.Group && message.From.ID == settings.GroupID
	switch {
	case message.ID == "" || message.Sender == "" || message.From.ID == "":
		return unheard
	case message.From.Group && settings.GroupID != "" && !inNamedGroup && !settings.AllowAnyone:
		return unheard
	case message.Sender == owner:
		return theOwner
	case owner == "" && message.Text == "/pair":
		return unpaired
	case inNamedGroup || settings.AllowAnyone:
		return guest
	case owner == "" && message.Mentioned:
		return unpaired
	}
	return unheard
}

// asAnswer turns a bare yes or no into a command, if the last thing sent to the chat was a request for approval.
func (c *Channel) asAnswer(chatName, text string) string {
	request, asked := c.asked.Load(chatName)
	if !asked {
		return text
	}
	switch strings.ToLower(strings.TrimRight(text, ".!。！")) {
	case "yes", "y", "approve", "是", "同意", "批准":
		return fmt.Sprint("/approve ", request)
	case "no", "n", "deny", "否", "不同意", "拒绝":
		return fmt.Sprint("/deny ", request)
	}
	return text
}
