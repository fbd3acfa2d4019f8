package qq

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"mcp-agent/terminals/channel"
)

const (
	typeText     = 0
	typeMarkdown = 2
	typeMedia    = 7
	// mostNumbers bounds the search for an unused reply number. After a power cut the store can be a few behind.
	mostNumbers = 20
)

func pathOf(to channel.Address) string {
	if to.Group {
		return "/v2/groups/" + url.PathEscape(to.ID)
	}
	return "/v2/users/" + url.PathEscape(to.ID)
}

func windowOf(to channel.Address) channel.Window {
	if to.Group {
		return channel.Window{Lasts: 5 * time.Minute, Replies: 5}
	}
	return channel.Window{Lasts: time.Hour, Replies: 4}
}

// Send tries Markdown, then text, then text whose links are broken up.
func (b *Bot) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	if message.File != nil {
		info, err := b.upload(ctx, message.To, *message.File)
		if err != nil {
			return "", err
		}
		return "", b.post(ctx, message, map[string]any{"msg_type": typeMedia, "content": " ", "media": map[string]string{"file_info": info}})
	}
	text, plain, defanged := inert(message.Text), message.Plain || b.plainOnly.Load(), false
	for {
		body := map[string]any{"msg_type": typeMarkdown, "markdown": map[string]string{"content": text}}
		if plain {
			body = map[string]any{"msg_type": typeText, "content": text}
		}
		err := b.post(ctx, message, body)
		switch failure := channel.FailureOf(err); {
		case failure.Code == codeMarkdown && !plain:
			plain = true
			b.plainOnly.Store(true)
		case failure.Kind == channel.Unexplained && !plain: // Markdown has been refused under other codes too
			plain = true
		case failure.Code == codeLinks && !defanged:
			text, defanged = defang(text), true
		default:
			return "", err
		}
	}
}

// post sends a body as a reply while some window is open, and else unprompted.
func (b *Bot) post(ctx context.Context, message channel.Outgoing, body map[string]any) error {
	for {
		reply, err := b.channel.TakeReply(ctx, message, windowOf(message.To))
		if err != nil {
			return err
		}
		sent := maps.Clone(body)
		if reply.Token != "" {
			sent["msg_id"], sent["msg_seq"] = reply.Token, reply.Number
		}
		err = b.call(ctx, channel.Post(pathOf(message.To)+"/messages", sent), nil)
		failure := channel.FailureOf(err)
		if err == nil || failure.Code == codeInReview || failure.Code == codePairUsed && reply.Again {
			return nil
		}
		if mayHaveArrived(failure, reply) { // so the next try must have the same number
			return err
		}
		b.channel.ReturnReply(ctx, message, reply, failure.Code == codeWindowClosed)
		switch {
		case reply.Token != "" && failure.Code == codeWindowClosed:
		case reply.Token != "" && failure.Code == codePairUsed && reply.Number < mostNumbers:
		case failure.Kind == channel.Closed:
			return failure.After(time.Hour) // the user may switch unprompted messages on, and not write
		default:
			return err
		}
	}
}

// mayHaveArrived reports a failure that says nothing about this try, or about an earlier one whose outcome is unknown.
func mayHaveArrived(failure channel.Failure, reply channel.Reply) bool {
	passing := failure.Kind == channel.Throttled || failure.Kind == channel.Temporary && failure.Code != codeWindowClosed
	return failure.Code == 0 || reply.Again && passing
}

// inert keeps QQ from acting on tags in the text, such as the one that calls everybody.
func inert(text string) string {
	return strings.NewReplacer("<qqbot-", "<\u200bqqbot-", "<@", "<\u200b@").Replace(text)
}

var hostName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(https?://)?([a-z0-9-]+\.)+[a-z]{2,}|https?://[0-9.]+`)
})

func defang(text string) string {
	return hostName().ReplaceAllStringFunc(text, strings.NewReplacer("://", "[:]//", ".", "[.]").Replace)
}
