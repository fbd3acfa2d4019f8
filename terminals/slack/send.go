package slack

import (
	"context"
	"net/http"
	"slices"
	"time"

	"mcp-agent/terminals/channel"
)

// TextLimit is the length that Slack recommends.
func (*App) TextLimit() int { return 4000 }

// channelOf returns the id of the channel that shows a chat.
func (a *App) channelOf(ctx context.Context, to channel.Address) (string, error) {
	if to.Group {
		return to.ID, nil
	}
	if known, ok := a.directChats.Load(to.ID); ok {
		return known.(string), nil
	}
	var opened struct{ Channel struct{ ID string } }
	err := a.call(ctx, "conversations.open", object{"users": to.ID}, &opened)
	if err == nil {
		a.directChats.Store(to.ID, opened.Channel.ID)
	}
	return opened.Channel.ID, err
}

// attempt is the last send to a channel or thread. It is stored before the send, so the next try knows that there was one.
type attempt struct {
	Key string
	// After is a position before it. Upload is the id of its file, once Slack has the bytes.
	After  uint64
	Upload string `json:",omitempty"`
}

// clockMargin is how far this machine's clock may be ahead of Slack's.
const clockMargin = 10 * time.Minute

// Send shows a message once for each Key. Slack has no such key, so a second try first looks in the history.
func (a *App) Send(ctx context.Context, outgoing channel.Outgoing) (string, error) {
	channelID, err := a.channelOf(ctx, outgoing.To)
	if err != nil {
		return "", err
	}
	var last attempt
	if err := a.channel.State(ctx, attemptState(outgoing), &last); err != nil {
		return "", err
	}
	if last.Key == outgoing.Key {
		messages, err := a.messages(ctx, channelID, outgoing.To.Thread, last.After)
		if slices.ContainsFunc(messages, last.isShownBy) {
			return "", nil
		} else if err != nil && !lasts(err) { // with no history to be had, twice is better than never
			return "", err
		}
	} else {
		last = attempt{Key: outgoing.Key, After: uint64(time.Now().Add(-clockMargin).UnixMicro())}
	}
	if outgoing.File != nil {
		if last.Upload, err = a.upload(ctx, *outgoing.File); err != nil {
			return "", err
		}
	}
	if err := a.channel.SetState(ctx, attemptState(outgoing), last); err != nil {
		return "", err
	}
	if outgoing.File != nil {
		files := []object{{"id": last.Upload, "title": outgoing.File.Name}}
		return "", a.call(ctx, "files.completeUploadExternal", object{"files": files, "channel_id": channelID, "thread_ts": outgoing.To.Thread}, nil)
	}
	ts, err := a.post(ctx, channelID, outgoing)
	if channel.FailureOf(err).Kind == channel.Unexplained && !outgoing.Plain { // as for a link that it dislikes
		outgoing.Plain = true
		ts, err = a.post(ctx, channelID, outgoing)
	}
	if err == nil {
		a.history.Sent(ctx, outgoing.To, conversation(channelID, outgoing.To.Thread), position(ts))
	}
	return "", err
}

func attemptState(outgoing channel.Outgoing) string { return "attempt/" + outgoing.Chat }

func (t attempt) isShownBy(m message) bool {
	return len(m.Blocks) > 0 && m.Blocks[0]["block_id"] == t.Key || len(m.Files) > 0 && m.Files[0].ID == t.Upload
}

// post turns previews of links off, or Slack would fetch any address that the model writes.
func (a *App) post(ctx context.Context, channelID string, outgoing channel.Outgoing) (ts string, err error) {
	arguments := content(outgoing)
	arguments["channel"], arguments["thread_ts"] = channelID, outgoing.To.Thread
	arguments["unfurl_links"], arguments["unfurl_media"] = false, false
	var posted struct{ TS string }
	err = a.call(ctx, "chat.postMessage", arguments, &posted)
	return posted.TS, err
}

// upload returns the id of a file that no chat shows yet.
func (a *App) upload(ctx context.Context, file channel.File) (string, error) {
	var ticket struct {
		ID  string `json:"file_id"`
		URL string `json:"upload_url"`
	}
	if err := a.call(ctx, "files.getUploadURLExternal", object{"filename": file.Name, "length": len(file.Data)}, &ticket); err != nil {
		return "", err
	}
	request := channel.Post(ticket.URL, file.Data)
	request.Header, request.Timeout = http.Header{"Content-Type": {"application/octet-stream"}}, channel.MediaTimeout
	response, err := request.Do(ctx, a.client)
	if err == nil && response.Status != http.StatusOK {
		err = channel.Failf(response.Kind(), "Slack: the upload got HTTP %d", response.Status)
	}
	return ticket.ID, err
}

// Type implements channel.Typist. Slack gives bots no typing signal, so the chat's last message gets a reaction meanwhile.
func (a *App) Type(ctx context.Context, chatName string, to channel.Address) {
	ts, _ := a.channel.LastToken(ctx, chatName)
	channelID, err := a.channelOf(ctx, to)
	if ts == "" || err != nil {
		return
	}
	react := func(method string) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sideTimeout) // one that is cut off would stay
		defer cancel()
		return a.call(ctx, method, object{"channel": channelID, "timestamp": ts, "name": "eyes"}, nil)
	}
	if react("reactions.add") == nil {
		<-ctx.Done()
		_ = react("reactions.remove") // at worst it stays
	}
}

// DraftInterval implements channel.Streamer. An app may make about 50 edits a minute in all.
func (*App) DraftInterval(channel.Address) time.Duration { return 2 * time.Second }

// ShowDraft edits a message, which works in every chat and for any length of time, unlike Slack's streams.
func (a *App) ShowDraft(ctx context.Context, to channel.Address, ts, text string) (string, error) {
	channelID, err := a.channelOf(ctx, to)
	if err != nil {
		return "", err
	}
	draft := channel.Outgoing{To: to, Text: text}
	if ts == "" {
		return a.post(ctx, channelID, draft)
	}
	arguments := content(draft)
	arguments["channel"], arguments["ts"] = channelID, ts
	return ts, a.call(ctx, "chat.update", arguments, nil)
}

// DeleteDraft implements channel.Streamer.
func (a *App) DeleteDraft(ctx context.Context, to channel.Address, ts string) error {
	channelID, err := a.channelOf(ctx, to)
	if err != nil {
		return err
	}
	return a.call(ctx, "chat.delete", object{"channel": channelID, "ts": ts}, nil)
}
