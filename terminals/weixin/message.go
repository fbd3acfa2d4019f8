package weixin

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const (
	fromBot  = 2
	finished = 2

	itemText  = 1
	itemImage = 2
	itemVoice = 3
	itemFile  = 4
	itemVideo = 5
)

// id keeps the digits of a number that may be above 2^53, or in quotes.
type id string

func (i *id) UnmarshalJSON(text []byte) error {
	if digits := strings.Trim(string(text), `"`); digits != "null" && digits != "0" {
		*i = id(digits)
	}
	return nil
}

type incoming struct {
	ID       id     `json:"message_id"`
	ClientID string `json:"client_id"`
	Created  id     `json:"create_time_ms"`
	From     string `json:"from_user_id"`
	Type     int    `json:"message_type"`
	Token    string `json:"context_token"`
	Items    []item `json:"item_list"`
}

type item struct {
	Type  int      `json:"type"`
	ID    id       `json:"msg_id,omitempty"`
	Text  *content `json:"text_item,omitempty"`
	Image *content `json:"image_item,omitempty"`
	Voice *content `json:"voice_item,omitempty"`
	File  *content `json:"file_item,omitempty"`
	Video *content `json:"video_item,omitempty"`
	Quote *struct {
		Title string
		Item  *item `json:"message_item"`
		ID    id    `json:"svr_id"`
	} `json:"ref_msg,omitempty"`
}

// content has the fields of every kind of item.
type content struct {
	Text      string    `json:"text,omitempty"`
	Media     *cdnMedia `json:"media,omitempty"`
	HexKey    string    `json:"aeskey,omitempty"`
	FileName  string    `json:"file_name,omitempty"`
	Length    string    `json:"len,omitempty"`
	ImageSize int       `json:"mid_size,omitempty"`
	VideoSize int       `json:"video_size,omitempty"`
}

type cdnMedia struct {
	Param       string `json:"encrypt_query_param"`
	Key         string `json:"aes_key"`
	EncryptType int    `json:"encrypt_type"`
	URL         string `json:"full_url,omitempty"`
}

// parseMessages reads each message by itself, so that one odd field cannot lose a batch.
func parseMessages(batch []json.RawMessage) (messages []channel.Message) {
	for _, raw := range batch {
		var in incoming
		_ = json.Unmarshal(raw, &in) // a field of another type is left empty, and the rest is kept
		if in.Type == fromBot {
			continue
		}
		message := channel.Message{ID: cmp.Or(string(in.ID), in.ClientID), From: channel.Address{ID: in.From}, Sender: in.From, Token: in.Token}
		for _, one := range in.Items {
			message.Text += "\n" + one.read(&message)
			if quote := one.Quote; quote != nil {
				quoted, files := cmp.Or(quote.Item, new(item)), len(message.Media)
				text := quoted.read(&message)
				if message.Quote = strings.TrimSpace(quote.Title + " " + text); text == "" && len(message.Media) == files {
					message.QuoteID = string(cmp.Or(quote.ID, quoted.ID))
				}
			}
		}
		message.Fingerprint = fingerprint(message, in.Created)
		message.ID = cmp.Or(message.ID, message.Fingerprint)
		messages = append(messages, message)
	}
	return messages
}

// fingerprint is for the copies that WeChat sends under a fresh id. It needs the time of writing, since people
// repeat themselves on purpose too.
func fingerprint(message channel.Message, created id) string {
	if created == "" {
		return ""
	}
	message.ID = string(created)
	digest := sha256.Sum256([]byte(store.Encode(message)))
	return hex.EncodeToString(digest[:16])
}

// read returns an item's text, or adds its file to the message.
func (i item) read(message *channel.Message) string {
	body := map[int]*content{itemText: i.Text, itemImage: i.Image, itemVoice: i.Voice, itemFile: i.File, itemVideo: i.Video}[i.Type]
	switch {
	case body == nil:
		return ""
	case body.Text != "" || body.Media == nil:
		return body.Text
	}
	media := channel.Media{
		Name: cmp.Or(body.FileName, map[int]string{itemImage: "image", itemVoice: "voice.silk", itemVideo: "video.mp4"}[i.Type]),
		URL:  cmp.Or(body.Media.URL, downloadPath(body.Media.Param)), Key: body.Media.Key, Voice: i.Type == itemVoice,
	}
	if body.HexKey != "" {
		media.Key = base64.StdEncoding.EncodeToString([]byte(body.HexKey))
	}
	message.Media = append(message.Media, media)
	return ""
}
