package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

// Channel is a chat channel that the policy provides.
type Channel struct {
	Name string
	// OwnerChat, if set, is the id of the chat where the owner is reached before they have written.
	OwnerChat string
	// Limit, if set, is the length of one message in UTF-16 units.
	Limit int
	// Send delivers one message to the chat with that id. Its error may be an *HTTPRefusal.
	Send func(ctx context.Context, text, chat string) error `json:"-"`
}

// HTTPRefusal is a Response that a channel's send has returned, and that is not ok.
type HTTPRefusal struct {
	Status     int
	RetryAfter string
}

func (r *HTTPRefusal) Error() string { return fmt.Sprintf("the channel's send got HTTP %d", r.Status) }

// Received is a person's message that a run hands to one of the policy's channels.
type Received struct {
	Channel string `json:"channel"`
	ID      string `json:"id"`
	Chat    string `json:"chat"`
	Sender  string `json:"sender"`
	Text    string `json:"text"`

	Owner     bool `json:"owner,omitempty"`
	Group     bool `json:"group,omitempty"`
	Mentioned bool `json:"mentioned,omitempty"`
}

// ChatName is the name that events and send have for its chat.
func (m Received) ChatName() string {
	if m.Group {
		return m.Channel + ":group:" + m.Chat
	}
	return m.Channel + ":" + m.Chat
}

// identifier reads a string or a number.
type identifier string

func (i *identifier) UnmarshalJSON(text []byte) error {
	var number json.Number
	if text[0] != '"' && json.Unmarshal(text, &number) == nil {
		*i = identifier(number)
		return nil
	}
	return json.Unmarshal(text, (*string)(i))
}

// CheckChatID refuses an id that cannot be told from the other parts of a chat's name.
func CheckChatID(id string) error {
	if strings.HasPrefix(id, "group:") || strings.Contains(id, ":thread:") {
		return errors.New(`a chat's id cannot begin with "group:" or hold ":thread:"; for a group, give group: true`)
	}
	return nil
}

func (a *attempt) receive(args []byte) error {
	var name string
	var given struct {
		ID, Chat, Sender        identifier
		Text                    string
		Owner, Group, Mentioned bool
	}
	if err := ParseArgs("receive", args, &name, &given); err != nil {
		return err
	}
	m := Received{name, string(given.ID), string(given.Chat), string(given.Sender), given.Text, given.Owner, given.Group, given.Mentioned}
	if err := a.mayReceive(m); err != nil {
		return err
	}
	const longestID = 256
	for _, field := range [][2]string{{"id", m.ID}, {"chat", m.Chat}, {"sender", m.Sender}} {
		if value := field[1]; value == "" || len(value) > longestID || strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("receive needs %s, as a number or a line of up to %d bytes", field[0], longestID)
		}
	}
	if err := CheckChatID(m.Chat); err != nil {
		return err
	}
	if len(m.Text) > MaxStateValue {
		return errors.New("the message is over the limit of 1 MiB")
	}
	return a.holdBack(len(args), func(e *Effects) { e.Received = append(e.Received, m) })
}

// mayReceive keeps anyone who can only cause an event from speaking as the owner.
func (a *attempt) mayReceive(m Received) error {
	unproved := func(w store.Work) bool { return !w.Event.Verified && w.Event.Origin != events.Tick }
	switch {
	case a.claim == nil || a.source.Name != "":
		return errors.New("only the policy's handlers can call receive; plugins, tools and a channel's send cannot")
	case events.FromGuest(a.cause.Load()):
		return errors.New("a run that a guest began cannot call receive")
	case m.Owner && slices.ContainsFunc(a.work(), unproved):
		return errors.New("owner: true needs a run that began from a route under [webhooks] or from a schedule; " +
			"otherwise whoever has the event token could write as the owner")
	case m.Owner && a.takenEvent(func(e *store.Event) bool { return !e.Verified && !events.FromPerson(e) }) != nil:
		return errors.New("owner: true is refused once waitFor has taken an event that came by no route under [webhooks]; " +
			"otherwise whoever has the event token could write as the owner")
	case !a.inHistory() && !slices.ContainsFunc(a.source.Channels, func(c Channel) bool { return c.Name == m.Channel }):
		return fmt.Errorf("there is no channel %q; put channel(%[1]q, {send}) at the top level", m.Channel)
	}
	return nil
}

// arrivals are the attempt's received messages since its last wait, as the store takes them.
func (a *attempt) arrivals() (arrivals []store.Arrival) {
	if a.source.Arrival == nil {
		return nil
	}
	for _, m := range a.effects.Received[a.committedReceived:] {
		arrivals = append(arrivals, a.source.Arrival(m))
	}
	return arrivals
}
