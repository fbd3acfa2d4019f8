package feishu

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const (
	largestImage = 10 << 20
	largestFile  = 30 << 20
)

type object = map[string]any

var (
	tableRule  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ :|-]*(-:? *\||\| *:?-)[ :|-]*$`) })
	mentionTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(at\s)`) })
)

// Send shows Markdown as a post, or as a card if it has a table, and as text if that is refused.
func (a *App) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	if message.File != nil {
		kind, body, err := a.upload(ctx, *message.File)
		if err != nil {
			return "", err
		}
		return a.post(ctx, message, kind, body)
	}
	text := mentionTag().ReplaceAllString(message.Text, "<\u200b$1") // or the text could call everybody
	kind, body := "post", object{"zh_cn": object{"content": [][]object{{{"tag": "md", "text": text}}}}}
	switch {
	case message.Buttons != nil:
		kind, body = "interactive", cardWithButtons(message, text)
	case message.Plain:
		return a.post(ctx, message, "text", object{"text": text})
	case tableRule().MatchString(text):
		kind, body = "interactive", card(object{"tag": "markdown", "content": text})
	}
	id, err := a.post(ctx, message, kind, body)
	if failure := channel.FailureOf(err); failure.Code == codeBadCard || failure.Kind == channel.Unexplained {
		return a.post(ctx, message, "text", object{"text": text})
	}
	return id, err
}

func card(elements ...object) object {
	return object{"schema": "2.0", "body": object{"elements": elements}}
}

// post replies to the message that it answers, if that is still there. Feishu sends once for each uuid.
func (a *App) post(ctx context.Context, message channel.Outgoing, kind string, body object) (string, error) {
	var sent struct {
		ID string `json:"message_id"`
	}
	content, uuid := string(store.Encode(body)), message.Key+"-"+kind
	if target := message.Answers; target.ID != "" {
		request := channel.Post("/im/v1/messages/"+url.PathEscape(target.ID)+"/reply", object{"msg_type": kind, "content": content, "uuid": uuid, "reply_in_thread": target.Thread})
		if err := a.call(ctx, request, &sent); channel.FailureOf(err).Code != codeGone {
			return sent.ID, err
		}
	}
	idType := "open_id"
	if message.To.Group || strings.HasPrefix(message.To.ID, "oc_") {
		idType = "chat_id"
	}
	err := a.call(ctx, channel.Post("/im/v1/messages?receive_id_type="+idType, object{"receive_id": message.To.ID, "msg_type": kind, "content": content, "uuid": uuid}), &sent)
	return sent.ID, err
}

// upload returns the kind and the content of the message that shows the file.
func (a *App) upload(ctx context.Context, file channel.File) (kind string, body object, err error) {
	if len(file.Data) > largestFile {
		return "", nil, channel.Failf(channel.Refused, "%s is over Feishu's limit of 30 MB", file.Name)
	}
	kind, fields := "file", map[string]string{"file_type": "stream", "file_name": file.Name}
	if file.IsImage() && len(file.Data) <= largestImage {
		kind, fields = "image", map[string]string{"image_type": "message"}
	}
	var keys object
	err = a.call(ctx, channel.PostFile("/im/v1/"+kind+"s", fields, kind, file), &keys)
	return kind, object{kind + "_key": keys[kind+"_key"]}, err
}

// Download fetches a file of a message.
func (a *App) Download(ctx context.Context, media channel.Media) ([]byte, error) {
	request := channel.Get(media.URL)
	request.Timeout = channel.MediaTimeout
	response, err := a.do(ctx, request)
	return response.Body, err
}
