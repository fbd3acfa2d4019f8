package discord

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"runtime"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/channel/gateway"
)

const (
	// intents asks for servers, their messages and direct messages. None of these needs a switch in the portal:
	// direct messages and mentions come with their text.
	intents = 1<<0 | 1<<9 | 1<<12
	// spareSessions of the day's 1,000 are never used, since Discord resets the token of a bot that goes over.
	spareSessions = 20
	// answerTime is how long Discord waits for the answer to a press.
	answerTime = 3 * time.Second
)

// protocol is Discord's gateway.Protocol.
type protocol struct {
	*Bot
	// stopHistory is set while a connection catches up.
	stopHistory func()
}

// Listen resumes the stored session, or starts one. Either way it then reads the chats' histories.
func (b *Bot) Listen(ctx context.Context) error {
	if b.self == "" {
		var self user
		if err := b.call(ctx, channel.Get("/users/@me"), &self); err != nil {
			return err
		}
		b.self = self.ID
	}
	p := &protocol{Bot: b}
	defer p.endHistory()
	b.gateway.Protocol = p
	return b.gateway.Listen(ctx)
}

func (p *protocol) endHistory() {
	if p.stopHistory != nil {
		p.stopHistory()
		p.stopHistory = nil
	}
}

func (p *protocol) Address(ctx context.Context, session gateway.Session) (address string, err error) {
	p.endHistory()
	if address = session.URL; address == "" {
		address, err = p.newSessionAddress(ctx)
	}
	return strings.TrimRight(address, "/") + "/?v=10&encoding=json", err
}

func (b *Bot) newSessionAddress(ctx context.Context) (string, error) {
	var answer struct {
		URL   string
		Limit struct {
			Remaining  int
			ResetAfter int32 `json:"reset_after"`
		} `json:"session_start_limit"`
	}
	if err := b.call(ctx, channel.Get("/gateway/bot"), &answer); err != nil {
		return "", err
	}
	if answer.Limit.Remaining <= spareSessions {
		failure := channel.Failf(channel.Temporary, "the bot has started nearly all the sessions that Discord allows in a day; look for a program that keeps restarting with its token")
		return "", failure.After(time.Duration(answer.Limit.ResetAfter) * time.Millisecond)
	}
	return answer.URL, nil
}

func (p *protocol) Login(context.Context) (token string, identify map[string]any, err error) {
	return p.token, object{"intents": intents, "properties": object{"os": runtime.GOOS, "browser": "mcp-agent", "device": "mcp-agent"}}, nil
}

func (p *protocol) Store(ctx context.Context, session *gateway.Session, events []gateway.Frame) (err error) {
	// Only now does the connection get every new message, so a history that was read earlier could leave a gap.
	if p.stopHistory == nil && len(events) > 0 {
		if p.stopHistory, err = p.history.Start(ctx); err != nil {
			return err
		}
	}
	var entries []channel.Entry
	for _, event := range events {
		switch event.Type {
		case "MESSAGE_CREATE":
			var m message
			_ = json.Unmarshal(event.Data, &m) // a field of another type is left empty, and the rest is kept
			if m.Guild == "" && m.Author.ID != p.self {
				p.noteDirectChat(m.Author.ID, m.Channel)
			}
			var entry channel.Entry
			entry, err = p.entry(ctx, m)
			entries = append(entries, entry)
		case "INTERACTION_CREATE":
			err = p.press(ctx, event.Data)
		}
		if err != nil { // the session's place stays, so these events come again
			return err
		}
	}
	return p.history.Take(session, entries...)
}

func (b *Bot) press(ctx context.Context, data json.RawMessage) error {
	const buttonPress, answerInPrivate, editMessage, private = 3, 4, 7, 1 << 6
	var p struct {
		ID, Token string
		Type      int
		Channel   string `json:"channel_id"`
		User      user
		Member    struct{ User user }
		Data      struct {
			Action string `json:"custom_id"`
		}
	}
	if _ = json.Unmarshal(data, &p); p.Type != buttonPress {
		return nil
	}
	if p.User.ID != "" { // in a server it is the member's
		b.noteDirectChat(p.User.ID, p.Channel)
	}
	from, err := b.addressOf(ctx, p.Channel)
	if err != nil {
		return err
	}
	pressed, err := b.channel.Press(channel.Press{ID: p.ID, From: from, Sender: p.User.ID + p.Member.User.ID, Action: p.Data.Action})
	if err != nil {
		return err
	}
	answer := object{"type": answerInPrivate, "data": object{"content": pressed.Note, "flags": private}}
	if pressed.Spent {
		answer = object{"type": editMessage, "data": object{"components": []object{}, "allowed_mentions": noMentions()}}
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	_ = b.call(ctx, channel.Post("/interactions/"+url.PathEscape(p.ID)+"/"+url.PathEscape(p.Token)+"/callback", answer), nil) // a late press still counts
	return nil
}

func (*protocol) Refused() error { return errors.New("a new session was refused by Discord") }

func (*protocol) Stale(gateway.Session) error { return nil }

func (p *protocol) Closed(closing *websocket.CloseError) (failure *channel.Failure, sessionEnded bool) {
	failure = channel.Failf(channel.Temporary, "Discord closed the connection (%d %s)", closing.Code, channel.Excerpt(closing.Text, p.token))
	switch closing.Code {
	case 4003, 4007, 4009:
		return failure, true
	case 4004:
		failure.Text += "; " + checkToken
	case 4014:
		failure.Text += "; in the developer portal, on the application's page Bot, check the switches under Privileged Gateway Intents"
	case 4010, 4011, 4012, 4013:
	default:
		return failure, false
	}
	return failure.After(channel.FinalWait), true
}
