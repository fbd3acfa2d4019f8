package platforms

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Chatty is a Platform with threads, buttons, typing and drafts.
type Chatty interface {
	Platform
	// Press presses a button of a message that the bot sent.
	Press(user string, sent Sent, button int)
	// Shown is what people see, beyond the messages.
	Shown() Shown
	// ID is the platform's id for a name. Those that begin with oc_ are groups.
	ID(name string) string
}

// Shown is what a platform shows beside the bot's messages.
type Shown struct {
	// Frames has the text of every draft so far. Drafts counts those that are still there.
	Frames []string
	Drafts int
	// Typing counts the signals that an answer is coming.
	Typing int
	// Notes are the private answers to presses. Pings are those whom a text has notified.
	Notes, Pings []string
}

// ID is the platform's id for the user or group of that name.
func ID(p Configured, name string) string {
	if chatty, ok := p.(Chatty); ok {
		return chatty.ID(name)
	}
	return name
}

// chats is what the fakes of Chatty platforms share.
type chats struct {
	fake
	shown Shown
	// idFormats has that of a user's id and that of a group's, for a number.
	idFormats  [2]string
	ids, names map[string]string
	drafts     map[string]bool
	shut       map[string]bool
	files      map[string]File
	sendings   map[string][]time.Time
	// actions has those of each message's buttons.
	actions map[string][]string
}

func newChats(userFormat, groupFormat string) chats {
	return chats{
		idFormats: [2]string{userFormat, groupFormat}, ids: map[string]string{}, names: map[string]string{}, drafts: map[string]bool{},
		shut: map[string]bool{}, files: map[string]File{}, sendings: map[string][]time.Time{}, actions: map[string][]string{},
	}
}

func (*chats) UserKey() string { return "user_id" }

// ExpireTokens does nothing, since these platforms' tokens last.
func (*chats) ExpireTokens() {}

func (c *chats) Shut(user string) { c.Set(func() { c.shut[user] = true }) }

func (c *chats) ID(name string) string { return get(&c.fake, func() string { return c.idOf(name) }) }

func (c *chats) idOf(name string) string {
	if c.ids[name] == "" {
		format := c.idFormats[0]
		if strings.HasPrefix(name, "oc_") {
			format = c.idFormats[1]
		}
		id := fmt.Sprintf(format, len(c.ids)+1)
		c.ids[name], c.names[id] = id, name
	}
	return c.ids[name]
}

func (c *chats) Shown() Shown {
	return get(&c.fake, func() Shown {
		shown := c.shown
		shown.Drafts = len(c.drafts)
		return shown
	})
}

func (c *chats) showDraft(id, text string) {
	c.drafts[id], c.shown.Frames = true, append(c.shown.Frames, text)
}

// removeButtons reports whether there is such a message.
func (c *chats) removeButtons(id string) bool {
	index := slices.IndexFunc(c.sent, func(sent Sent) bool { return sent.ID == id })
	if index >= 0 {
		c.sent[index].Buttons = nil
	}
	return index >= 0
}

// only fails the test on a parameter that is not one of the known.
func only[V any](c *chats, what string, given map[string]V, known ...string) {
	for name := range maps.Keys(given) {
		if !slices.Contains(known, name) {
			c.t.Errorf("%s has no parameter %s", what, name)
		}
	}
}

// formFile reads an upload. Its Kind is "image" for a picture.
func formFile(r *http.Request, field string) (*File, error) {
	part, header, err := r.FormFile(field)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(part)
	return newFile(header.Filename, string(data)), err
}

func newFile(name, data string) *File {
	return &File{Kind: cmp.Or(map[string]string{"image/png": "image"}[http.DetectContentType([]byte(data))], "file"), Name: name, Data: data}
}
