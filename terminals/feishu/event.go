package feishu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mcp-agent/terminals/channel"
)

type user struct {
	OpenID string `json:"open_id"`
}

type mention struct {
	Key, Name string
	ID        user
}

type header struct {
	ID   string `json:"event_id"`
	Type string `json:"event_type"`
}

type event struct {
	Header header
	Event  struct {
		Sender struct {
			ID   user   `json:"sender_id"`
			Type string `json:"sender_type"`
		}
		Message message
	}
}

type message struct {
	ID       string `json:"message_id"`
	Parent   string `json:"parent_id"`
	Thread   string `json:"thread_id"`
	Chat     string `json:"chat_id"`
	ChatType string `json:"chat_type"`
	Type     string `json:"message_type"`
	Content  string
	Mentions []mention
}

// parseEvent reports false for any event that is not a person's message. self is the bot's open id.
func parseEvent(payload []byte, self string) (_ channel.Message, ok bool) {
	var e event
	if _ = json.Unmarshal(payload, &e); e.Header.Type != "im.message.receive_v1" { // a field of another type is left empty
		return channel.Message{}, false
	}
	return e.Event.Message.read(e.Event.Sender.ID.OpenID, self), e.Event.Sender.Type == "user"
}

// read names a direct chat by its user, so that the owner can be reached before they have written.
func (m message) read(sender, self string) channel.Message {
	parsed := channel.Message{ID: m.ID, Sender: sender, From: channel.Address{ID: sender}, Thread: m.Thread != ""}
	if m.ChatType != "p2p" {
		parsed.From = channel.Address{ID: m.Chat, Group: true}
	}
	if !parsed.Thread { // where every message has the first as its parent
		parsed.QuoteID = m.Parent
	}
	var body content
	_ = json.Unmarshal([]byte(m.Content), &body) // then it is unreadable
	switch m.Type {
	case "text":
		parsed.Text = body.Text
	case "post":
		parsed.Text = m.readPost(body, &parsed)
	case "image", "file", "audio", "media":
		if m.Type == "audio" {
			body.FileName = "voice.opus"
		}
		m.attach(body, &parsed)
	case "location":
		parsed.Text = fmt.Sprintf("[Location: %q, at latitude %s and longitude %s]", body.Name, body.Latitude, body.Longitude)
	case typeBundle:
		parsed.Bundle = true
	default: // a person cannot write a card, and so has passed it on
		parsed.Forwarded = cardWords(m.Content)
	}
	// The longer keys go first, since @_user_1 starts @_user_10.
	slices.SortStableFunc(m.Mentions, func(a, b mention) int { return len(b.Key) - len(a.Key) })
	var names []string
	for _, one := range m.Mentions {
		name := "@" + one.Name
		if one.ID.OpenID == self {
			name, parsed.Mentioned = "", true
		}
		if one.Key != "" {
			names = append(names, one.Key, name)
		}
	}
	parsed.Text = strings.NewReplacer(names...).Replace(parsed.Text)
	return parsed
}

// content has the fields of every kind of message, and of the elements of a post.
type content struct {
	Tag, Text, Title, Href, Language string
	Name, Latitude, Longitude        string
	User                             string `json:"user_id"`
	Emoji                            string `json:"emoji_type"`
	ImageKey                         string `json:"image_key"`
	FileKey                          string `json:"file_key"`
	FileName                         string `json:"file_name"`
	Content                          [][]content
}

func (m message) attach(body content, parsed *channel.Message) {
	key, kind := body.FileKey, "file"
	if key == "" {
		key, kind = body.ImageKey, "image"
	}
	path := fmt.Sprintf("/im/v1/messages/%s/resources/%s?type=%s", url.PathEscape(m.ID), url.PathEscape(key), kind)
	parsed.Media = append(parsed.Media, channel.Media{Name: cmp.Or(body.FileName, kind), URL: path, Voice: m.Type == "audio"})
}

// readPost returns rich text as Markdown.
func (m message) readPost(body content, parsed *channel.Message) string {
	var text strings.Builder
	text.WriteString(body.Title)
	for _, line := range body.Content {
		text.WriteByte('\n')
		for _, element := range line {
			switch element.Tag {
			case "a":
				fmt.Fprintf(&text, "[%s](%s)", element.Text, element.Href)
			case "at":
				text.WriteString(element.User)
			case "code_block":
				fmt.Fprintf(&text, "```%s\n%s\n```", strings.ToLower(element.Language), strings.TrimRight(element.Text, "\n"))
			case "img", "media":
				m.attach(element, parsed)
			case "emotion":
				text.WriteString("[" + element.Emoji + "]")
			default:
				text.WriteString(element.Text)
			}
		}
	}
	return text.String()
}
