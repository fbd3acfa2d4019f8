package qq

import (
	"context"
	"errors"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/channel/gateway"
)

const (
	// intents asks for direct and group messages.
	intents = 1 << 25
	// A session of this age is given up, once it has been idle for long enough that no message is likely to be missed.
	sessionAge = 24 * time.Hour
	idleTime   = 10 * time.Minute
)

// protocol is QQ's gateway.Protocol.
type protocol struct {
	*Bot
	usedToken string
}

func (b *Bot) gatewayURL(ctx context.Context) (string, error) {
	var answer struct{ URL string }
	err := b.call(ctx, channel.Get("/gateway"), &answer)
	return answer.URL, err
}

// Listen resumes the stored session, or starts one.
func (b *Bot) Listen(ctx context.Context) error { return b.gateway.Listen(ctx) }

func (p *protocol) Address(ctx context.Context, _ gateway.Session) (string, error) {
	return p.gatewayURL(ctx)
}

func (p *protocol) Login(ctx context.Context) (token string, identify map[string]any, err error) {
	p.usedToken, err = p.token.Get(ctx)
	return "QQBot " + p.usedToken, map[string]any{"intents": intents, "shard": []int{0, 1}}, err
}

func (p *protocol) Store(_ context.Context, session *gateway.Session, events []gateway.Frame) error {
	var messages []channel.Message
	for _, event := range events {
		if message, ok := parseMessage(event.Type, event.Data); ok {
			messages, session.Heard = append(messages, message), time.Now()
		}
	}
	return p.channel.Take(session, messages...)
}

func (p *protocol) Refused() error {
	p.token.Drop(p.usedToken)
	return errors.New("QQ refused a new session; check in the QQ console that the bot may receive direct and group messages")
}

// Stale ends a session that is resumed for days, since that can stop getting events.
func (*protocol) Stale(s gateway.Session) error {
	if s.ID != "" && time.Since(s.Began) > sessionAge && time.Since(s.Heard) > idleTime {
		return errors.New("the session is a day old")
	}
	return nil
}

func (p *protocol) Closed(closing *websocket.CloseError) (failure *channel.Failure, sessionEnded bool) {
	failure = channel.Failf(channel.Temporary, "QQ closed the connection (%d %s)", closing.Code, channel.Excerpt(closing.Text, p.usedToken))
	switch code := closing.Code; {
	case code == 4004:
		p.token.Drop(p.usedToken)
	case code == 4008:
		failure.Wait = time.Minute
	case code == 4006, code == 4007, code >= 4900 && code <= 4913:
		return failure, true
	case code == 4001, code == 4002, code >= 4010 && code <= 4014, code == 4914, code == 4915:
		failure.Text += "; check in the QQ console that the bot is neither delisted nor banned, and may receive direct and group messages"
		return failure.After(channel.FinalWait), true
	}
	return failure, false
}
