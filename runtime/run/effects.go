package run

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

// maxDepth stops a chain of events with no delay.
const maxDepth = 16

// Effects are what a run sends, emits and cancels. They are stored with it.
type Effects struct {
	Sends []Send `json:"sends,omitempty"`
	Emits []Emit `json:"emits,omitempty"`
	// Received are the messages that it has handed to the policy's channels.
	Received []Received `json:"received,omitempty"`
	// IsResponse says that the run's result is a Response.
	IsResponse bool `json:"is_response,omitempty"`
	size       int
}

// Send is a message to a chat. To is empty for the owner.
type Send struct {
	Text  string `json:"text"`
	To    string `json:"to,omitempty"`
	Reply bool   `json:"reply,omitempty"`
	// Delivery is set only in a Trace.
	store.Delivery
	// inHistory is set for a turn's answer to its own chat.
	inHistory bool
	// answers is the event that a reply is to.
	answers int64
}

// Emit is an event to come. With no Type, it only cancels the one that has the Key.
type Emit struct {
	Type  string  `json:"type,omitempty"`
	Key   string  `json:"key,omitempty"`
	Delay float64 `json:"delay,omitempty"` // seconds
	data  store.JSON
}

func (e *Effects) encode() store.JSON {
	if len(e.Sends) == 0 && len(e.Emits) == 0 && len(e.Received) == 0 && !e.IsResponse {
		return ""
	}
	return store.Encode(e)
}

func (a *attempt) holdBack(size int, add func(*Effects)) error {
	if err := a.source.refuseIfReadOnly("emit, cancel or send"); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.effects.size += size + entryOverhead; a.effects.size > maxHeldBack {
		return errHeldBack
	}
	add(&a.effects)
	return nil
}

func (a *attempt) emit(args []byte) error {
	var emit Emit
	var data jsonValue
	var options struct {
		Delay Duration
		Key   string
	}
	if err := ParseArgs("emit", args, &emit.Type, &data, &options); err != nil {
		return err
	}
	if err := events.CheckType(emit.Type); err != nil {
		return err
	}
	if prefix := a.source.Name + "."; a.source.Name != "" {
		emit.Type = prefix + strings.TrimPrefix(emit.Type, prefix)
	}
	emit.Key, emit.Delay = options.Key, time.Duration(options.Delay).Seconds()
	if emit.Delay == 0 && a.cause.Load().Depth >= maxDepth {
		return fmt.Errorf("emit(%q) would make a chain of more than %d events; if it is meant to go on, give it a delay", emit.Type, maxDepth)
	}
	var err error
	if emit.data, err = events.Data([]byte(cmp.Or(data, "null"))); err != nil {
		return err
	}
	if !a.inHistory() {
		if err := a.persist(a.Queue.TakeRoom); err != nil {
			return err
		}
	}
	return a.holdBack(len(args), func(e *Effects) { e.Emits = append(e.Emits, emit) })
}

func (a *attempt) cancelEvent(args []byte) error {
	var emit Emit
	if err := ParseArgs("cancel", args, &emit.Key); err != nil || emit.Key == "" {
		return cmp.Or(err, errors.New("cancel needs the key that emit was given"))
	}
	return a.holdBack(len(args), func(e *Effects) { e.Emits = append(e.Emits, emit) })
}

func (a *attempt) send(args []byte) error {
	if grants := a.source.Grants; grants != nil && !grants.Send {
		return a.source.ungranted("send", "send = true")
	}
	var text string
	var options struct{ To string }
	if err := ParseArgs("send", args, &text, &options); err != nil {
		return err
	}
	if err := a.checkAddress(options.To); err != nil {
		return err
	}
	return a.addSend(Send{Text: text, To: options.To})
}

// checkAddress gives a committed segment the answer that it had then, whatever terminals there are now.
func (a *attempt) checkAddress(to string) error {
	switch {
	case to == "":
		return nil
	case a.inHistory():
		return a.state.pastRefusal(to)
	}
	if _, complete := a.Outbox.Names(); !complete {
		return nil
	}
	err := a.Outbox.CheckAddress(to)
	if err != nil {
		a.state.noteRefusal(to, err)
	}
	return err
}

func (a *attempt) reply(args []byte) error {
	var text string
	var id int64
	if err := ParseArgs("reply", args, &text, &id); err != nil {
		return err
	}
	event := a.eventByID(id)
	if !a.source.mayReply(event.Type) {
		return a.source.ungranted("a reply to "+cmp.Or(event.Type, "no event"), "send = true")
	}
	return a.addSend(Send{Text: text, To: event.Chat, Reply: events.FromPerson(event), answers: event.ID})
}

func (a *attempt) addSend(send Send) error {
	if strings.TrimSpace(send.Text) == "" {
		return nil
	}
	if len(send.Text) > MaxStateValue {
		return errors.New("the message is over the limit of 1 MiB")
	}
	return a.holdBack(len(send.Text), func(e *Effects) { e.Sends = append(e.Sends, send) })
}

// messages are the attempt's sends since its last wait, as the outbox stores them.
func (a *attempt) messages() (messages []store.OutboxMessage) {
	for i := a.committedSends; i < len(a.effects.Sends); i++ {
		send := a.effects.Sends[i]
		message := store.OutboxMessage{Kind: store.KindSend, Chat: send.To, Text: send.Text, Handler: a.source.Name}
		if a.claim != nil {
			message.Handler, message.Run, message.Position = a.claim.Handler, a.claim.Run(), i+1
		}
		if send.Reply {
			message.Kind, message.Event = store.KindReply, send.answers
		}
		messages = append(messages, a.Outbox.Address(message, !send.inHistory))
	}
	return messages
}

// emits are the attempt's events since its last wait, as the queue stores them.
func (a *attempt) emits(now store.Time) (emits []store.Emit) {
	// A new event keeps the chat of its cause, so that its handler can reply there.
	cause, origin := a.cause.Load(), a.source.origin()
	for _, emit := range a.effects.Emits[a.committedEmits:] {
		event := store.Emit{Event: store.Event{
			Type: emit.Type, Time: now, Data: emit.data, Origin: origin,
			Chat: cause.Chat, Sender: cause.Sender, Owner: cause.Owner, Group: cause.Group,
		}}
		if emit.Key != "" {
			event.Key = origin + ":" + emit.Key
		}
		if emit.Delay > 0 {
			event.RouteAt = now.Add(time.Duration(emit.Delay * float64(time.Second)))
		} else {
			event.Depth = cause.Depth + 1
		}
		emits = append(emits, event)
	}
	return a.Queue.RouteEmits(emits, now)
}
