package weixin

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"time"

	"mcp-agent/terminals/channel"
)

const (
	// sendsPerMessage is how many sends users report that one message of theirs allows.
	sendsPerMessage = 10
	lastSendNote    = "\n\n(There is more. WeChat lets me send it once you write again.)"
	throttlePause   = time.Second

	typingOn       = 1
	typingOff      = 2
	typingRepeat   = 5 * time.Second
	ticketLifetime = 12 * time.Hour
)

// Send uses the token of the user's newest message.
func (b *Bot) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	if message.To.Group {
		return "", channel.Failf(channel.Refused, "WeChat's bots have only direct chats")
	}
	message.Answers = channel.Message{}
	if !message.Plain {
		message.Text = simplify(message.Text)
	}
	var file *item
	if message.File != nil {
		var err error
		if file, err = b.upload(ctx, message.To.ID, *message.File); err != nil {
			return "", err
		}
	}
	sent, err := b.post(ctx, message, file)
	if channel.FailureOf(err).Code == codeRefused && channel.Sleep(ctx, throttlePause) == nil { // it may be only a rate limit
		return b.post(ctx, message, file)
	}
	return sent, err
}

func (b *Bot) post(ctx context.Context, message channel.Outgoing, one *item) (string, error) {
	// Only WeChat knows when a window ends, so a token is tried for as long as it is kept.
	reply, err := b.channel.TakeReply(ctx, message, channel.Window{Lasts: 72 * time.Hour, Replies: channel.Unlimited})
	if err != nil {
		return "", err
	}
	if one == nil {
		if reply.Count == sendsPerMessage && message.More {
			message.Text += lastSendNote
		}
		one = &item{Type: itemText, Text: &content{Text: message.Text}}
	}
	body := map[string]any{
		"from_user_id": "", "to_user_id": message.To.ID, "client_id": "mcp-agent-" + message.Key,
		"message_type": fromBot, "message_state": finished, "item_list": []*item{one},
	}
	if reply.Token != "" {
		body["context_token"] = reply.Token
	}
	var answer struct {
		ID id `json:"message_id"`
	}
	if err = b.call(ctx, "sendmessage", map[string]any{"msg": body}, &answer); err != nil {
		b.channel.ReturnReply(ctx, message, reply, false)
	}
	return string(answer.ID), err
}

var unshown = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`[^`\n]*`|!\\[|(?m)^#{5,6} ") })

// simplify takes out the marks that WeChat does not show: an image becomes a link, and a small heading plain text.
func simplify(markdown string) string {
	pieces := strings.Split(markdown, "```")
	for i := 0; i < len(pieces); i += 2 { // the others are code
		pieces[i] = unshown().ReplaceAllStringFunc(pieces[i], func(mark string) string {
			if mark[0] == '`' {
				return mark
			}
			return strings.TrimLeft(mark, "!# ")
		})
	}
	return strings.Join(pieces, "```")
}

type typingTicket struct {
	Ticket  string `json:"typing_ticket"`
	fetched time.Time
}

// Type implements channel.Typist. Its failures do no harm, and sends report the same ones.
func (b *Bot) Type(ctx context.Context, chatName string, to channel.Address) {
	cached, _ := b.tickets.Load(to.ID)
	ticket, _ := cached.(typingTicket)
	if time.Since(ticket.fetched) > ticketLifetime {
		token, err := b.channel.LastToken(ctx, chatName)
		ticket = typingTicket{fetched: time.Now()}
		if err != nil || b.call(ctx, "getconfig", map[string]any{"ilink_user_id": to.ID, "context_token": token}, &ticket) != nil || ticket.Ticket == "" {
			return
		}
		b.tickets.Store(to.ID, ticket)
	}
	show := func(ctx context.Context, status int) {
		body := map[string]any{"ilink_user_id": to.ID, "typing_ticket": ticket.Ticket, "status": status}
		if channel.FailureOf(b.callWithin(ctx, 2*time.Second, "sendtyping", body, nil)).Code != 0 {
			b.tickets.Delete(to.ID)
		}
	}
	defer show(context.WithoutCancel(ctx), typingOff)
	for show(ctx, typingOn); channel.Sleep(ctx, typingRepeat) == nil; {
		show(ctx, typingOn)
	}
}
