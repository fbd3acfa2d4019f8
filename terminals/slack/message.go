package slack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/chat"
)

type message struct {
	Type, Subtype, Channel, User, Text string
	// TS is the time of a message, and its id in its channel.
	TS     string
	Thread string `json:"thread_ts"`
	Bot    string `json:"bot_id"`
	Blocks []object
	Files  []struct {
		ID, Name, Subtype string
		Size              int
		URL               string `json:"url_private_download"`
	}
	// Attachments are shared messages and link previews.
	Attachments []struct {
		Text   string
		Shared bool `json:"is_share"`
	}
}

// position returns a ts in microseconds.
func position(ts string) uint64 {
	parsed, _ := strconv.ParseUint(strings.Replace(ts, ".", "", 1), 10, 64)
	return parsed
}

func timestamp(position uint64) string { return fmt.Sprintf("%d.%06d", position/1e6, position%1e6) }

// addressOf names a direct chat by its user, so that the owner can be reached before they have written.
func addressOf(channelID, user, thread string) channel.Address {
	if strings.HasPrefix(channelID, "D") {
		return channel.Address{ID: user, Thread: thread}
	}
	return channel.Address{ID: channelID, Group: true, Thread: thread}
}

// conversation names a channel or one of its threads, each of which has a history of its own.
func conversation(channelID, thread string) string {
	return strings.TrimSuffix(channelID+"/"+thread, "/")
}

// entry has a Message if a person wrote it directly, with a mention, or in a thread that the agent is in.
// A mention in a channel begins a thread.
func (a *App) entry(m message) channel.Entry {
	if m.Thread == m.TS { // as the history shows the first message of a thread
		m.Thread = ""
	}
	entry := channel.Entry{Conversation: conversation(m.Channel, m.Thread), Position: position(m.TS)}
	read := m.read(a.self)
	switch {
	case read.ID == "":
		return entry
	case !read.From.Group:
		a.directChats.Store(m.User, m.Channel)
	case read.Mentioned && m.Thread == "":
		read.From.Thread, entry.Opens = m.TS, conversation(m.Channel, m.TS)
	case !read.Mentioned && (m.Thread == "" || !a.history.Knows(entry.Conversation)):
		return entry
	}
	entry.Message = read
	return entry
}

// read gives no ID to what no person wrote. A mention comes as two events, which get the same.
func (m message) read(self string) channel.Message {
	if m.Bot != "" || m.User == "" || m.User == self || !slices.Contains([]string{"", "file_share", "thread_broadcast"}, m.Subtype) {
		return channel.Message{}
	}
	read := channel.Message{ID: m.Channel + "/" + m.TS, From: addressOf(m.Channel, m.User, m.Thread), Sender: m.User, Token: m.TS}
	read.Text, read.Mentioned = decode(m.Text, self)
	// Slack's apps keep a text that begins with a slash for themselves.
	if rest, marked := strings.CutPrefix(read.Text, "!"); marked && (chat.IsCommand("/"+rest) || rest == "pair") {
		read.Text = "/" + rest
	}
	for _, attachment := range m.Attachments {
		if attachment.Shared {
			text, _ := decode(attachment.Text, self)
			read.Forwarded = strings.TrimSpace(read.Forwarded + "\n" + text)
		}
	}
	for _, file := range m.Files {
		read.Media = append(read.Media, channel.Media{Name: file.Name, URL: file.URL, Key: strconv.Itoa(file.Size), Voice: file.Subtype == "slack_audio"})
	}
	return read
}

var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<[^<>]+>`) })

// decode returns a text as it was typed, without the bot's name, and reports whether it had that.
func decode(text, self string) (_ string, mentioned bool) {
	text = markup().ReplaceAllStringFunc(text, func(tag string) string {
		target, label, _ := strings.Cut(tag[1:len(tag)-1], "|")
		switch {
		case target == "@"+self:
			mentioned = true
			return ""
		case strings.HasPrefix(target, "!"):
			return cmp.Or(label, "@"+target[1:])
		case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "#"):
			return target[:1] + cmp.Or(label, target[1:])
		case strings.HasSuffix(target, label): // Slack has added the scheme, if anything
			return cmp.Or(label, target)
		}
		return label + " (" + target + ")"
	})
	return strings.TrimSpace(strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text)), mentioned
}

// messages returns those of a channel, or of one of its threads, after a position.
func (a *App) messages(ctx context.Context, channelID, thread string, after uint64) (all []message, err error) {
	method, arguments := "conversations.history", object{"channel": channelID, "oldest": timestamp(after), "limit": 200}
	if thread != "" {
		method, arguments["ts"] = "conversations.replies", thread
	}
	for {
		var page struct {
			Messages []message
			Metadata struct {
				Cursor string `json:"next_cursor"`
			} `json:"response_metadata"`
		}
		if err := a.call(ctx, method, arguments, &page); err != nil {
			return nil, err
		}
		all = append(all, page.Messages...)
		if arguments["cursor"] = page.Metadata.Cursor; page.Metadata.Cursor == "" {
			return all, nil
		}
	}
}

// readHistory implements channel.History's Read.
func (a *App) readHistory(ctx context.Context, name string, after uint64) (entries []channel.Entry, err error) {
	channelID, thread, _ := strings.Cut(name, "/")
	messages, err := a.messages(ctx, channelID, thread, after)
	if lasts(err) {
		return nil, channel.Failf(channel.Refused, "%v", err)
	}
	for _, m := range messages {
		m.Channel = channelID
		// A thread's history has its first message too, and a channel's has replies that were also sent there.
		if entry := a.entry(m); entry.Conversation == name {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// Download fetches a file of a message. The Key is its size.
func (a *App) Download(ctx context.Context, media channel.Media) ([]byte, error) {
	if !a.isSlack(media.URL) {
		return nil, channel.Failf(channel.Refused, "it is not stored in Slack")
	}
	request := channel.Get(media.URL)
	request.Header, request.Timeout = http.Header{"Authorization": {"Bearer " + a.botToken}}, channel.MediaTimeout
	response, err := request.Do(ctx, a.client)
	switch {
	case err != nil:
		return nil, err
	case response.Status != http.StatusOK:
		return nil, channel.Failf(response.Kind(), "the download got HTTP %d", response.Status)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && strconv.Itoa(len(response.Body)) != media.Key:
		return nil, channel.Failf(channel.Refused, "Slack gave its sign-in page, so the app lacks scopes (files:read); %s", addScopes)
	}
	return response.Body, nil
}

// isSlack reports whether an address may get the token: it is the API's host, or one below that.
func (a *App) isSlack(address string) bool {
	base, _ := url.Parse(a.base) // the config has checked it
	parsed, err := url.Parse(address)
	return err == nil && parsed.Scheme == base.Scheme && strings.HasSuffix("."+parsed.Host, "."+base.Host)
}
