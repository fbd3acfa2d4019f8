package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/events"
	"mcp-agent/terminals/channel"
)

type update struct {
	ID      int64 `json:"update_id"`
	Message *message
	Press   *press `json:"callback_query"`
}

type press struct {
	ID, Data string
	From     user
	Message  *message
}

type user struct {
	ID          int64
	Username    string
	IsBot       bool `json:"is_bot"`
	ReadsGroups bool `json:"can_read_all_group_messages"`
}

type file struct {
	ID   string `json:"file_id"`
	Name string `json:"file_name"`
}

// entity marks a stretch of a text, which it measures in UTF-16 units.
type entity struct {
	Type     string `json:"type"`
	Offset   int    `json:"offset"`
	Length   int    `json:"length"`
	URL      string `json:"url,omitempty"`
	Language string `json:"language,omitempty"`
}

type message struct {
	ID   int64 `json:"message_id"`
	Date int64
	From user
	Chat struct {
		ID   int64
		Type string
	}
	// SenderChat is set if From is only a stand-in, as for an anonymous admin.
	SenderChat *struct{} `json:"sender_chat"`
	Forwarded  *struct{} `json:"forward_origin"`
	// Thread is also set in a chain of replies, where it is no topic.
	Thread       int64     `json:"message_thread_id"`
	InTopic      bool      `json:"is_topic_message"`
	TopicCreated *struct{} `json:"forum_topic_created"`
	Album        string    `json:"media_group_id"`
	ReplyTo      *message  `json:"reply_to_message"`
	Quote        struct{ Text string }

	Text, Caption   string
	Entities        []entity
	CaptionEntities []entity        `json:"caption_entities"`
	Rich            json.RawMessage `json:"rich_message"`

	Photo                         []file
	Document, Audio, Video, Voice *file
	VideoNote                     *file `json:"video_note"`
	Sticker                       *struct{ Emoji string }
	Location                      *struct{ Latitude, Longitude float64 }
	Contact                       *struct {
		Name  string `json:"first_name"`
		Phone string `json:"phone_number"`
	}
	Poll *struct{ Question string }
}

func id(number int64) string { return strconv.FormatInt(number, 10) }

// messageID is unique, though each bot and each chat counts its own messages.
func messageID(bot, chat, message int64) string { return fmt.Sprintf("%d/%d/%d", bot, chat, message) }

func (m *message) address() channel.Address {
	address := channel.Address{ID: id(m.Chat.ID), Group: m.Chat.Type != "private"}
	if m.InTopic {
		address.Thread = id(m.Thread)
	}
	return address
}

// splitLength is the length from which a text may be a piece of a longer one.
const splitLength = 4000

func (m *message) mayGoOn() bool { return m != nil && (m.Album != "" || units(m.Text) >= splitLength) }

func (m *message) goesOnIn(next *message) bool {
	sameChat := m.address() == next.address() && m.From.ID == next.From.ID
	return m.mayGoOn() && sameChat && m.Album == next.Album && (m.Album != "" || next.Text != "" && next.Date-m.Date <= 1)
}

// readAll returns the messages that are for the bot, with the pieces of an album or a long text joined.
func (bot user) readAll(messages []*message) (read []channel.Message) {
	for i, m := range messages {
		piece := bot.read(m)
		if i > 0 && messages[i-1].goesOnIn(m) {
			whole := &read[len(read)-1]
			// With the last piece's id, a piece that comes after a crash is not taken for a repeat.
			whole.ID, whole.Mentioned = piece.ID, whole.Mentioned || piece.Mentioned
			whole.Text, whole.Media = strings.TrimSpace(whole.Text+"\n"+piece.Text), append(whole.Media, piece.Media...)
			whole.Forwarded = strings.TrimSpace(whole.Forwarded + "\n" + piece.Forwarded)
		} else {
			read = append(read, piece)
		}
	}
	return slices.DeleteFunc(read, func(m channel.Message) bool { return m.Sender == "" || m.From.Group && !m.Mentioned })
}

// read gives no Sender to what no person wrote.
func (bot user) read(m *message) channel.Message {
	read := channel.Message{ID: messageID(bot.ID, m.Chat.ID, m.ID), From: m.address(), Text: m.text(), Media: m.media()}
	if m.From.IsBot || m.SenderChat != nil || read.Text == "" && read.Media == nil { // such as the notice of a pinned message
		return read
	}
	read.Sender = id(m.From.ID)
	if m.Forwarded != nil {
		read.Text, read.Forwarded = "", read.Text
	}
	for i := range read.Media { // the words of anyone else's voice must not pass for the sender's
		read.Media[i].Voice = m.Voice != nil && m.Forwarded == nil
	}
	read.Text, read.Mentioned = bot.unmention(read.Text)
	if word, _, isCommand := events.SplitCommand(read.Text); isCommand && word == "start" { // which the app sends first
		read.Text = "/help"
	}
	if quoted := m.ReplyTo; quoted != nil && quoted.TopicCreated == nil { // in a topic, every message replies to its creation
		read.Quote, read.Media = cmp.Or(m.Quote.Text, quoted.text()), append(read.Media, quoted.media()...)
		read.Mentioned = read.Mentioned || quoted.From.ID == bot.ID
	}
	return read
}

// unmention takes the bot's name out of a text, and reports whether the text was for the bot.
func (bot user) unmention(text string) (_ string, mentioned bool) {
	pieces := strings.Split(text, "@")
	text = pieces[0]
	for _, piece := range pieces[1:] {
		rest := strings.TrimLeftFunc(piece, isNameCharacter)
		if name := piece[:len(piece)-len(rest)]; strings.EqualFold(name, bot.Username) {
			text, mentioned = text+rest, true
		} else {
			text += "@" + piece
		}
	}
	_, _, isCommand := events.SplitCommand(text) // one for another bot still has that bot's name, so it is none
	return strings.TrimSpace(text), mentioned || isCommand
}

func isNameCharacter(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

func (m *message) text() string {
	switch {
	case m.Rich != nil:
		return strings.TrimSpace(richText(gjson.ParseBytes(m.Rich)))
	case m.Sticker != nil:
		return "[Sticker " + m.Sticker.Emoji + "]"
	case m.Location != nil:
		return fmt.Sprintf("[Location: %v, %v]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("[Contact: %s, %s]", m.Contact.Name, m.Contact.Phone)
	case m.Poll != nil:
		return "[Poll: " + m.Poll.Question + "]"
	}
	// A link's address is not in the text.
	text := utf16.Encode([]rune(m.Text + m.Caption))
	for _, link := range slices.Backward(slices.Concat(m.Entities, m.CaptionEntities)) {
		if end := link.Offset + link.Length; link.URL != "" && end >= 0 && end <= len(text) {
			text = slices.Insert(text, end, utf16.Encode([]rune(" ("+link.URL+")"))...)
		}
	}
	return string(utf16.Decode(text))
}

// richText returns the words in a tree of blocks, with a line for each block and for each row of a table.
func richText(node gjson.Result) string {
	if node.Type == gjson.String {
		return node.Str
	}
	var text strings.Builder
	node.ForEach(func(key, child gjson.Result) bool {
		separator, isList := map[string]string{"blocks": "\n", "items": "", "cells": "\n"}[key.Str]
		switch {
		case isList:
			for _, item := range child.Array() {
				text.WriteString(richText(item) + separator)
			}
		case node.IsArray() && child.Get("align").Exists(): // a cell
			text.WriteString(richText(child) + "\t")
		case node.IsArray(), slices.Contains([]string{"text", "summary", "caption", "expression"}, key.Str):
			text.WriteString(richText(child))
		}
		return node.IsArray() || node.IsObject()
	})
	return text.String()
}

func (m *message) media() []channel.Media {
	named := func(f *file, name string) []channel.Media {
		return []channel.Media{{Name: cmp.Or(f.Name, name), Key: f.ID}}
	}
	switch {
	case len(m.Photo) > 0:
		return named(&m.Photo[len(m.Photo)-1], "photo.jpg") // the largest
	case m.Document != nil:
		return named(m.Document, "file")
	case m.Voice != nil:
		return named(m.Voice, "voice.ogg")
	case m.Audio != nil:
		return named(m.Audio, "audio.mp3")
	case m.Video != nil, m.VideoNote != nil:
		return named(cmp.Or(m.Video, m.VideoNote), "video.mp4")
	}
	return nil
}
