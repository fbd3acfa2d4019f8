package telegram

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const largestPhoto = 10 << 20

// target returns the parameters that name a chat. The topic General has no id.
func target(to channel.Address) object {
	parameters := object{"chat_id": number(to.ID)}
	if to.Thread != "" {
		parameters["message_thread_id"] = number(to.Thread)
	}
	return parameters
}

// number gives 0, which names nothing, for any other text.
func number(id string) int64 {
	parsed, _ := strconv.ParseInt(id, 10, 64)
	return parsed
}

// withText adds a text. Link previews are off, or Telegram would fetch any address that the model writes.
func withText(parameters object, source string, plain bool) object {
	parameters["text"], parameters["entities"] = format(source, plain)
	parameters["link_preview_options"] = object{"is_disabled": true}
	return parameters
}

// Send cannot tell whether an earlier try has shown the message: Telegram has no key for that, and no history.
func (b *Bot) Send(ctx context.Context, outgoing channel.Outgoing) (string, error) {
	if number(outgoing.To.ID) == 0 {
		return "", channel.Failf(channel.Refused, "%q is no chat of Telegram, whose ids are numbers", outgoing.To.ID)
	}
	err := b.send(ctx, outgoing)
	if group, ok := errors.AsType[moved](err); ok {
		slog.Warn("a Telegram group has a new id", "channel", b.channel.Name, "error", err)
		outgoing.To.ID = id(group.to)
		err = b.send(ctx, outgoing)
	}
	// Only the wording tells an unknown chat from a bad message, so ask.
	if isBadRequest(err) && isBadRequest(b.call(ctx, "getChat", object{"chat_id": number(outgoing.To.ID)}, nil)) {
		err = channel.Failf(channel.Closed, "%v; the user must write to the bot first, or add it to the group", err)
	}
	return "", err // a reply brings the text that it quotes, so no id is kept
}

func (b *Bot) send(ctx context.Context, outgoing channel.Outgoing) error {
	parameters := target(outgoing.To)
	if asked := outgoing.Answers.ID; asked != "" && outgoing.To.Group {
		parameters["reply_parameters"] = object{"message_id": number(path.Base(asked)), "allow_sending_without_reply": true}
	}
	if outgoing.File != nil {
		return b.sendFile(ctx, parameters, *outgoing.File)
	}
	if outgoing.Buttons != nil {
		var rows [][]object
		for _, button := range outgoing.Buttons {
			rows = append(rows, []object{{"text": button.Label, "callback_data": button.Action}})
		}
		parameters["reply_markup"] = object{"inline_keyboard": rows}
	}
	err := b.call(ctx, "sendMessage", withText(parameters, outgoing.Text, outgoing.Plain), nil)
	if _, hasMoved := errors.AsType[moved](err); isBadRequest(err) && !hasMoved && !outgoing.Plain { // as for a link that it dislikes
		return b.call(ctx, "sendMessage", withText(parameters, outgoing.Text, true), nil)
	}
	return err
}

// sendFile shows a picture or a recording as such, and as a document if that is refused.
func (b *Bot) sendFile(ctx context.Context, parameters object, file channel.File) error {
	fields := map[string]string{}
	for name, value := range parameters {
		fields[name] = string(store.Encode(value))
	}
	post := func(method, field string) error {
		return b.do(ctx, b.client, channel.PostFile(b.address(method), fields, field, file), nil)
	}
	var err error
	switch {
	case file.IsImage() && len(file.Data) <= largestPhoto && file.MIME() != "image/gif": // which would stand still
		err = post("sendPhoto", "photo")
	case slices.Contains([]string{".ogg", ".oga", ".opus"}, strings.ToLower(path.Ext(file.Name))):
		err = post("sendVoice", "voice")
	default:
		return post("sendDocument", "document")
	}
	if isBadRequest(err) {
		return post("sendDocument", "document")
	}
	return err
}

// Download fetches a file of a message.
func (b *Bot) Download(ctx context.Context, media channel.Media) ([]byte, error) {
	var found struct {
		Path string `json:"file_path"`
	}
	if err := b.call(ctx, "getFile", object{"file_id": media.Key}, &found); isBadRequest(err) {
		return nil, fmt.Errorf("%w; Telegram gives a bot no file over 20 MB", err)
	} else if err != nil {
		return nil, err
	}
	return channel.Fetch(ctx, b.client, b.base+"/file/bot"+b.token+"/"+found.Path)
}

// Type implements channel.Typist. Telegram shows it for five seconds.
func (b *Bot) Type(ctx context.Context, _ string, to channel.Address) {
	parameters := target(to)
	parameters["action"] = "typing"
	channel.Repeat(ctx, 4*time.Second, func() error { return b.call(ctx, "sendChatAction", parameters, nil) })
}

// DraftInterval implements channel.Streamer. A group takes 20 messages and edits a minute.
func (*Bot) DraftInterval(to channel.Address) time.Duration {
	if to.Group {
		return 5 * time.Second
	}
	return time.Second
}

// ShowDraft uses Telegram's own drafts in a private chat. A group has none, so there it edits a silent message.
func (b *Bot) ShowDraft(ctx context.Context, to channel.Address, draft, text string) (string, error) {
	parameters := withText(target(to), text, false)
	switch {
	case !to.Group:
		if draft == "" {
			draft = id(1 + rand.Int64N(1<<30))
		}
		delete(parameters, "link_preview_options")
		parameters["draft_id"] = number(draft)
		return draft, b.call(ctx, "sendMessageDraft", parameters, nil)
	case draft == "":
		var sent message
		parameters["disable_notification"] = true
		err := b.call(ctx, "sendMessage", parameters, &sent)
		return id(sent.ID), err
	}
	delete(parameters, "message_thread_id")
	parameters["message_id"] = number(draft)
	if err := b.call(ctx, "editMessageText", parameters, nil); !isBadRequest(err) {
		return draft, err
	}
	return draft, nil // Telegram refuses an edit that looks the same
}

// DeleteDraft has nothing to do in a private chat, where a draft goes by itself.
func (b *Bot) DeleteDraft(ctx context.Context, to channel.Address, draft string) error {
	if !to.Group {
		return nil
	}
	return b.call(ctx, "deleteMessage", object{"chat_id": number(to.ID), "message_id": number(draft)}, nil)
}
