package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
)

const quoteBytes = 2000

// receive is a message's task: it runs a slash command, or else completes the message and stores its event.
func (c *Channel) receive(ctx context.Context, task run.Task) (replies []store.OutboxMessage, err error) {
	var message stored
	_ = task.Input.Decode(&message) // only Take writes it
	incoming, language := c.incoming(message), c.Language(message.From)
	ctx = i18n.With(ctx, language)
	switch {
	case task.Acted:
		return replyTo(incoming, language.T("The agent stopped while it ran %q. Send that again if it had no effect.", agent.Abridge(message.Text, 100))), nil
	case chat.IsCommand(message.Text): // the queue knows a repeated event, but a command would run twice
		var refusal string
		if refusal, err = c.confirm(ctx, &incoming); refusal != "" || err != nil {
			return replyTo(incoming, refusal), err
		}
		err = task.BeginAct()
	default:
		err = c.complete(ctx, &incoming, message.Message)
	}
	if err != nil {
		return nil, err
	}
	receipt, err := c.Service.Receive(ctx, incoming)
	if errors.Is(err, events.ErrTooLarge) {
		return replyTo(incoming, language.Explain(err)), nil
	}
	return replyTo(incoming, receipt.Reply), err
}

func (c *Channel) incoming(message stored) chat.Incoming {
	return chat.Incoming{
		Chat: c.chatName(message.From), Sender: message.Sender, Owner: message.Owner, Group: message.From.Group, Delivery: message.ID,
		Message: events.Message{Text: message.Text, Mentioned: message.Mentioned},
	}
}

func replyTo(message chat.Incoming, text string) []store.OutboxMessage {
	if text == "" {
		return nil
	}
	return []store.OutboxMessage{{Time: store.Now(), Kind: store.KindReply, Chat: message.Chat, Text: text}}
}

// complete adds what a message only refers to: the text that it quotes, and its files.
func (c *Channel) complete(ctx context.Context, incoming *chat.Incoming, message Message) error {
	own := len(message.Media) // the rest are quoted
	if message.Quote == "" && message.QuoteID != "" {
		var quoted Message
		row, err := c.Service.Store.ChannelMessage(ctx, c.Name, message.QuoteID)
		if err != nil {
			return err
		}
		if row.Chat == incoming.Chat {
			_ = row.Body.Decode(&quoted) // only this package writes it
		}
		message.Quote, message.Media = quoted.Text, append(message.Media, quoted.Media...)
	}
	if message.Quote != "" {
		incoming.Quote = fmt.Sprintf("\n[In reply to: %q]", agent.Abridge(message.Quote, quoteBytes))
		incoming.Text += incoming.Quote
	} else if message.QuoteID != "" && len(message.Media) == 0 {
		incoming.Text += "\n[In reply to a message that is not known here]"
	}
	if err := c.addForwarded(ctx, incoming, message); err != nil {
		return err
	}
	incoming.Attachments = message.Saved
	for i, media := range message.Media {
		attachment, err := c.fetch(ctx, fmt.Sprint(c.Name, message.ID, "/", i), media)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			slog.Warn("an attachment was not saved", "chat", incoming.Chat, "error", err)
			incoming.Text += fmt.Sprintf("\n[The attachment %q could not be saved: %v]", media.Name, err)
		default:
			attachment.Voice = media.Voice && i < own
			incoming.Attachments = append(incoming.Attachments, attachment)
		}
	}
	// With no words of the sender's before it, the quote has lost its line break too.
	if incoming.Text = strings.TrimSpace(incoming.Text); !strings.HasSuffix(incoming.Text, incoming.Quote) {
		incoming.Quote = strings.TrimSpace(incoming.Quote)
	}
	return nil
}

func (c *Channel) fetch(ctx context.Context, id string, media Media) (events.Attachment, error) {
	c.downloads <- struct{}{}
	defer func() { <-c.downloads }()
	ctx, cancel := context.WithTimeout(ctx, MediaTimeout) // for all tries, since the chat's later messages wait
	defer cancel()
	var data []byte
	err := Retry(ctx, func() (err error) {
		data, err = c.Platform.Download(ctx, media)
		return err
	}, Failure.Passes)
	if err != nil {
		return events.Attachment{}, err
	}
	return SaveAttachment(c.Attachments(), id, media.Name, data)
}

// Retry makes up to three tries, while worthIt accepts the failure and its wait is short.
func Retry(ctx context.Context, try func() error, worthIt func(Failure) bool) error {
	const tries, firstPause, longestWait = 3, 300 * time.Millisecond, time.Minute
	for n := 1; ; n++ {
		err := try()
		failure := FailureOf(err)
		if err == nil || n == tries || !worthIt(failure) || failure.Wait > longestWait {
			return err
		}
		if Sleep(ctx, max(failure.Wait, firstPause*time.Duration(n*n))) != nil {
			return err
		}
	}
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
