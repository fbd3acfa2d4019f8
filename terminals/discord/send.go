package discord

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const (
	contentLimit = 2000
	nonceLength  = 25
	buttonsInRow = 5
	// Without flagNoPreviews, Discord would fetch any address that the model writes.
	flagNoPreviews = 1 << 2
	flagSilent     = 1 << 12
)

// TextLimit leaves room for the fences around a plain text.
func (*Bot) TextLimit() int { return contentLimit - 20 }

// noMentions goes with every post and every edit, or a text could notify everyone.
func noMentions() object { return object{"parse": []string{}} }

// content is a message's body.
func content(text string) object {
	return object{"content": text, "allowed_mentions": noMentions(), "flags": flagNoPreviews}
}

// channelOf returns the id of the channel that shows a chat.
func (b *Bot) channelOf(ctx context.Context, to channel.Address) (string, error) {
	if position(to.ID) == 0 {
		return "", channel.Failf(channel.Refused, "%q is no chat of Discord, whose ids are numbers", to.ID)
	}
	if to.Group {
		return url.PathEscape(cmp.Or(to.Thread, to.ID)), nil
	}
	if known, ok := b.directChats.Load(to.ID); ok {
		return known.(string), nil
	}
	var opened struct{ ID string }
	err := b.call(ctx, channel.Post("/users/@me/channels", object{"recipient_id": to.ID}), &opened)
	if err == nil {
		b.noteDirectChat(to.ID, opened.ID)
	}
	return opened.ID, err
}

// Send is shown once for each Key, within the few minutes for which Discord knows a nonce.
func (b *Bot) Send(ctx context.Context, outgoing channel.Outgoing) (string, error) {
	text := outgoing.Text
	if outgoing.Plain { // Discord has no plain text, but shows a code block as it is, up to the next three backticks
		text = "```\n" + strings.ReplaceAll(text, "``", "`\u200b`\u200b") + "\n```"
	}
	if utf8.RuneCountInString(text) > contentLimit {
		return "", channel.Failf(channel.TooLong, "the message is too long for Discord")
	}
	channelID, err := b.channelOf(ctx, outgoing.To)
	if err != nil {
		return "", err
	}
	body := content(text)
	body["nonce"], body["enforce_nonce"] = outgoing.Key[len(outgoing.Key)-nonceLength:], true
	if outgoing.Buttons != nil {
		body["components"] = buttonRows(outgoing.Buttons)
	}
	if asked := outgoing.Answers.ID; asked != "" && outgoing.To.Group {
		body["message_reference"] = object{"message_id": asked, "fail_if_not_exists": false}
	}
	request := channel.Post("/channels/"+channelID+"/messages", body)
	if outgoing.File != nil {
		body["attachments"] = []object{{"id": "0", "filename": outgoing.File.Name}}
		request = channel.PostFile(request.URL, map[string]string{"payload_json": string(store.Encode(body))}, "files[0]", *outgoing.File)
	}
	var sent message
	if err := b.call(ctx, request, &sent); err != nil {
		return "", err
	}
	b.history.Sent(ctx, outgoing.To, channelID, position(sent.ID))
	return "", nil // a reply brings the text that it quotes, so no id is kept
}

func buttonRows(buttons []channel.Button) (rows []object) {
	const typeRow, typeButton = 1, 2
	styles := map[string]int{channel.Primary: 1, "": 2, channel.Danger: 4}
	for chunk := range slices.Chunk(buttons, buttonsInRow) {
		var row []object
		for _, button := range chunk {
			row = append(row, object{"type": typeButton, "style": styles[button.Style], "label": button.Label, "custom_id": button.Action})
		}
		rows = append(rows, object{"type": typeRow, "components": row})
	}
	return rows
}

// callIn makes a call whose URL is the part after a chat's channel.
func (b *Bot) callIn(ctx context.Context, to channel.Address, request channel.Request, result any) error {
	channelID, err := b.channelOf(ctx, to)
	if err != nil {
		return err
	}
	request.URL = "/channels/" + channelID + request.URL
	return b.call(ctx, request, result)
}

// Type implements channel.Typist. Discord shows it for ten seconds.
func (b *Bot) Type(ctx context.Context, _ string, to channel.Address) {
	channel.Repeat(ctx, 8*time.Second, func() error { return b.callIn(ctx, to, channel.Post("/typing", nil), nil) })
}

// DraftInterval implements channel.Streamer. A channel takes about five requests in five seconds.
func (*Bot) DraftInterval(channel.Address) time.Duration { return 1500 * time.Millisecond }

// ShowDraft edits a silent message.
func (b *Bot) ShowDraft(ctx context.Context, to channel.Address, id, text string) (string, error) {
	body := content(text)
	request := channel.Request{Method: http.MethodPatch, URL: "/messages/" + id, Body: body}
	if id == "" {
		body["flags"], request = flagNoPreviews|flagSilent, channel.Post("/messages", body)
	}
	var shown message
	err := b.callIn(ctx, to, request, &shown)
	return shown.ID, err
}

// DeleteDraft implements channel.Streamer.
func (b *Bot) DeleteDraft(ctx context.Context, to channel.Address, id string) error {
	return b.callIn(ctx, to, channel.Request{Method: http.MethodDelete, URL: "/messages/" + id}, nil)
}
