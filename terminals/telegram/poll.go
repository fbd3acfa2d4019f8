package telegram

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/chat"
)

const (
	pollSeconds = 30
	// sideTimeout bounds a call whose failure does no harm, since messages wait for it.
	sideTimeout = 5 * time.Second
)

// Listen polls. A poll's offset acknowledges the batch before it, and is never kept beyond that: Telegram starts its
// numbers anew after an idle week, and an old offset would then hide every message.
func (b *Bot) Listen(ctx context.Context) error {
	defer b.polls.CloseIdleConnections()
	if b.self.ID == 0 {
		if err := b.call(ctx, "getMe", object{}, &b.self); err != nil {
			return err
		}
		b.listCommands(ctx)
	}
	var offset int64
	for {
		updates, err := b.poll(ctx, offset, pollSeconds)
		if channel.FailureOf(err).Code == http.StatusConflict && b.hasWebhook(ctx) {
			slog.Warn("the Telegram bot's webhook is being deleted, since the agent cannot receive beside it", "channel", b.channel.Name)
			if err = b.call(ctx, "deleteWebhook", object{}, nil); err == nil {
				updates, err = b.poll(ctx, offset, pollSeconds)
			}
		}
		if err == nil {
			updates, err = b.gather(ctx, updates)
		}
		if err == nil {
			err = b.take(ctx, updates)
		}
		if err != nil {
			return err
		}
		if offset = 0; len(updates) > 0 {
			offset = updates[len(updates)-1].ID + 1
		}
	}
}

func (b *Bot) poll(ctx context.Context, offset int64, seconds int) ([]update, error) {
	// Telegram remembers allowed_updates from whichever program last sent it.
	parameters := object{"timeout": seconds, "allowed_updates": []string{"message", "callback_query"}}
	if offset != 0 {
		parameters["offset"] = offset
	}
	request := channel.Post(b.address("getUpdates"), parameters)
	request.Timeout = b.pollTimeout
	var batch []json.RawMessage
	err := b.do(ctx, b.polls, request, &batch)
	updates := make([]update, len(batch))
	for i, raw := range batch {
		_ = json.Unmarshal(raw, &updates[i]) // a field of another type is left empty, and the rest is kept
	}
	return updates, err
}

// gather polls again, acknowledging nothing, while the last message may go on in another. Nothing marks an album's end.
func (b *Bot) gather(ctx context.Context, updates []update) ([]update, error) {
	for len(updates) > 0 && updates[len(updates)-1].Message.mayGoOn() {
		if err := channel.Sleep(ctx, b.gatherTime); err != nil {
			return nil, err
		}
		more, err := b.poll(ctx, 0, 0)
		if err != nil || len(more) <= len(updates) {
			return updates, err
		}
		updates = more
	}
	return updates, nil
}

// take stores the updates in their order.
func (b *Bot) take(ctx context.Context, updates []update) error {
	var messages []*message
	flush := func() error {
		read := b.self.readAll(messages)
		messages = nil
		return b.channel.Take(nil, read...)
	}
	for _, one := range updates {
		if one.Message != nil {
			messages = append(messages, one.Message)
		} else if one.Press != nil && one.Press.Message != nil {
			if err := flush(); err != nil {
				return err
			}
			if err := b.press(ctx, one.Press); err != nil {
				return err
			}
		}
	}
	return flush()
}

func (b *Bot) press(ctx context.Context, p *press) error {
	pressed, err := b.channel.Press(channel.Press{ID: p.ID, From: p.Message.address(), Sender: id(p.From.ID), Action: p.Data})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sideTimeout)
	defer cancel()
	// The press counts even if these fail, as they do for one that has waited too long.
	_ = b.call(ctx, "answerCallbackQuery", object{"callback_query_id": p.ID, "text": pressed.Note}, nil)
	if pressed.Spent {
		_ = b.call(ctx, "editMessageReplyMarkup", object{"chat_id": p.Message.Chat.ID, "message_id": p.Message.ID}, nil)
	}
	return nil
}

// listCommands fills the menu in Telegram's apps. The commands work without it.
func (b *Bot) listCommands(ctx context.Context) {
	var commands []object
	for _, command := range chat.Commands() {
		commands = append(commands, object{"command": command.Name, "description": command.Help.In(b.channel.Language(channel.Address{ID: b.channel.Owner()}))})
	}
	ctx, cancel := context.WithTimeout(ctx, sideTimeout)
	defer cancel()
	_ = b.call(ctx, "setMyCommands", object{"commands": commands}, nil)
}
