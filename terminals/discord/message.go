package discord

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/terminals/channel"
)

const (
	typeDefault = 0
	typeReply   = 19
	flagVoice   = 1 << 13
	pageSize    = 100
)

type user struct {
	ID, Username string
	Bot          bool
}

type message struct {
	ID, Content string
	Type, Flags int
	Channel     string `json:"channel_id"`
	// Guild is only in an event, and not in the history.
	Guild       string `json:"guild_id"`
	Webhook     string `json:"webhook_id"`
	Author      user
	Mentions    []user
	Attachments []struct{ ID, Filename, URL string }
	Stickers    []struct{ Name string }     `json:"sticker_items"`
	ReplyTo     *message                    `json:"referenced_message"`
	Forwards    []struct{ Message message } `json:"message_snapshots"`
}

func position(id string) uint64 {
	parsed, _ := strconv.ParseUint(id, 10, 64)
	return parsed
}

// entry asks Discord what kind of channel a message is in, unless that is known. It fails if another try may tell.
func (b *Bot) entry(ctx context.Context, m message) (channel.Entry, error) {
	entry := channel.Entry{Conversation: m.Channel, Position: position(m.ID)}
	read := m.read(b.self)
	if read.ID == "" || m.Guild != "" && !read.Mentioned {
		return entry, nil
	}
	var err error
	if read.From, err = b.addressOf(ctx, m.Channel); err == nil && (read.Mentioned || !read.From.Group) {
		entry.Message = read
	}
	return entry, err
}

// read leaves out From, and gives no ID to what no person wrote.
func (m message) read(self string) channel.Message {
	if m.Author.Bot || m.Webhook != "" || m.Type != typeDefault && m.Type != typeReply {
		return channel.Message{}
	}
	read := channel.Message{ID: m.ID, Sender: m.Author.ID, Text: m.Content, Media: m.media(m)}
	var names []string
	for _, one := range m.Mentions {
		name := "@" + one.Username
		if one.ID == self {
			name, read.Mentioned = "", true
		}
		names = append(names, "<@"+one.ID+">", name, "<@!"+one.ID+">", name)
	}
	read.Text = strings.NewReplacer(names...).Replace(read.Text)
	for _, sticker := range m.Stickers {
		read.Text += "\n[Sticker " + sticker.Name + "]"
	}
	for _, forward := range m.Forwards {
		read.Forwarded += forward.Message.Content
		read.Media = append(read.Media, forward.Message.media(m)...)
	}
	if quoted := m.ReplyTo; quoted != nil {
		read.Quote, read.Media = quoted.Content, append(read.Media, quoted.media(m)...)
		read.Mentioned = read.Mentioned || quoted.Author.ID == self && m.Content != "" // which it lacks if the reply does not ping
	}
	return read
}

// media returns the files of m, which is the message within, or one that it forwards or quotes.
// A Key is where to ask for a new address.
func (m message) media(within message) (media []channel.Media) {
	for _, file := range m.Attachments {
		key := fmt.Sprintf("/channels/%s/messages/%s", url.PathEscape(within.Channel), url.PathEscape(within.ID))
		media = append(media, channel.Media{Name: file.Filename, URL: file.URL, Key: key, Voice: m.Flags&flagVoice != 0 && m.ID == within.ID})
	}
	return media
}

// Download fetches a file of a message. Its address is signed, needs no token, and expires.
func (b *Bot) Download(ctx context.Context, media channel.Media) ([]byte, error) {
	data, err := channel.Fetch(ctx, b.client, media.URL)
	if channel.FailureOf(err).Kind != channel.Unexplained {
		return data, err
	}
	var again message
	if err := b.call(ctx, channel.Get(media.Key), &again); err != nil {
		return nil, err
	}
	unsigned, _, _ := strings.Cut(media.URL, "?")
	for _, renewed := range again.read("").Media {
		if strings.HasPrefix(renewed.URL, unsigned+"?") {
			return channel.Fetch(ctx, b.client, renewed.URL)
		}
	}
	return nil, err
}

func (b *Bot) noteDirectChat(userID, channelID string) {
	b.directChats.Store(userID, channelID)
	b.addresses.Store(channelID, channel.Address{ID: userID})
}

// addressOf names a direct chat by its user, and a thread by its parent, whose rights it has. A channel that Discord
// will not describe has no address, so nobody is heard there.
func (b *Bot) addressOf(ctx context.Context, channelID string) (channel.Address, error) {
	if known, ok := b.addresses.Load(channelID); ok {
		return known.(channel.Address), nil
	}
	var about struct {
		Type       int
		Parent     string `json:"parent_id"`
		Recipients []user
	}
	if err := b.call(ctx, channel.Get("/channels/"+url.PathEscape(channelID)), &about); lasts(err) {
		return channel.Address{}, nil
	} else if err != nil {
		return channel.Address{}, err
	}
	const direct, newsThread, publicThread, privateThread = 1, 10, 11, 12
	address := channel.Address{ID: channelID, Group: true}
	if about.Type == direct && len(about.Recipients) > 0 {
		address = channel.Address{ID: about.Recipients[0].ID}
	} else if slices.Contains([]int{newsThread, publicThread, privateThread}, about.Type) {
		address.ID, address.Thread = about.Parent, channelID
	}
	b.addresses.Store(channelID, address)
	return address, nil
}

// lasts reports a refusal that a try in a moment would get too.
func lasts(err error) bool {
	failure := channel.FailureOf(err)
	return !failure.Passes() || failure.Code == codeNoAccess
}

// readHistory implements channel.History's Read.
func (b *Bot) readHistory(ctx context.Context, channelID string, after uint64) (entries []channel.Entry, err error) {
	for {
		var page []message
		err := b.call(ctx, channel.Get(fmt.Sprintf("/channels/%s/messages?after=%d&limit=%d", url.PathEscape(channelID), after, pageSize)), &page)
		if lasts(err) {
			return entries, channel.Failf(channel.Refused, "%v", err)
		} else if err != nil {
			return nil, err
		}
		for _, m := range page {
			entry, err := b.entry(ctx, m)
			if err != nil {
				return nil, err
			}
			entries, after = append(entries, entry), max(after, entry.Position)
		}
		if len(page) < pageSize {
			return entries, nil
		}
	}
}
