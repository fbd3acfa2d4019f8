package qq

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"mcp-agent/terminals/channel"
)

// typeQuote marks a message whose first element is the one that it quotes.
const typeQuote = 103

type element struct {
	Content     string
	Attachments []struct {
		URL, Filename string
		WAV           string `json:"voice_wav_url"`
		Transcript    string `json:"asr_refer_text"`
	}
}

type messageEvent struct {
	element
	ID     string
	Group  string `json:"group_openid"`
	Author struct {
		User   string `json:"user_openid"`
		Member string `json:"member_openid"`
		Bot    bool
	}
	Mentions []struct {
		ID, Nickname string
		Member       string `json:"member_openid"`
		IsYou        bool   `json:"is_you"`
	}
	Type     int       `json:"message_type"`
	Elements []element `json:"msg_elements"`
}

// parseMessage reports false for any event that is not a person's message.
func parseMessage(eventType string, data []byte) (channel.Message, bool) {
	var event messageEvent
	_ = json.Unmarshal(data, &event) // a field of another type is left empty, and the rest is kept
	message := channel.Message{ID: event.ID, Token: event.ID, Text: event.Content}
	switch eventType {
	case "C2C_MESSAGE_CREATE":
		message.Sender, message.From = event.Author.User, channel.Address{ID: event.Author.User}
	case "GROUP_AT_MESSAGE_CREATE", "GROUP_MESSAGE_CREATE":
		message.Sender, message.From = event.Author.Member, channel.Address{ID: event.Group, Group: true}
		message.Mentioned = eventType == "GROUP_AT_MESSAGE_CREATE"
	default:
		return message, false
	}
	var names []string
	for _, mention := range event.Mentions {
		id := cmp.Or(mention.Member, mention.ID)
		name := "@" + cmp.Or(mention.Nickname, id)
		if mention.IsYou {
			name, message.Mentioned = "", true
		}
		names = append(names, "<@"+id+">", name, "<@!"+id+">", name)
	}
	message.Text = nameFaces(strings.NewReplacer(names...).Replace(message.Text))
	event.addAttachments(&message)
	if event.Type == typeQuote && len(event.Elements) > 0 {
		message.Quote = nameFaces(event.Elements[0].Content)
		own := len(message.Media)
		event.Elements[0].addAttachments(&message)
		for i := own; i < len(message.Media); i++ {
			message.Media[i].Voice = false // it is not the sender who speaks
		}
	}
	return message, !event.Author.Bot && event.ID != ""
}

func (e element) addAttachments(message *channel.Message) {
	for _, attachment := range e.Attachments {
		switch {
		case attachment.Transcript != "":
			message.Text += "\n" + attachment.Transcript
		case attachment.WAV != "":
			message.Media = append(message.Media, channel.Media{Name: "voice.wav", URL: attachment.WAV, Voice: true})
		default:
			message.Media = append(message.Media, channel.Media{Name: attachment.Filename, URL: attachment.URL})
		}
	}
}

var faceTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<faceType=\d+,faceId="[^"]*",ext="([^"]*)">`) })

// nameFaces puts the names of QQ's own emoticons in place of their tags.
func nameFaces(text string) string {
	return faceTag().ReplaceAllStringFunc(text, func(tag string) string {
		var face struct{ Text string }
		details, _ := base64.StdEncoding.DecodeString(faceTag().FindStringSubmatch(tag)[1])
		_ = json.Unmarshal(details, &face) // then it has no name
		return "[" + cmp.Or(face.Text, "emoticon") + "]"
	})
}
