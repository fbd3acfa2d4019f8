package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"mcp-agent/runtime/store"
)

// maxDepth stops a chain of events with no delay.
const maxDepth = 16

// Effects are what a run sends, emits and cancels. They are stored with it.
type Effects struct {
	Sends []Send `json:"sends,omitempty"`
	Emits []Emit `json:"emits,omitempty"`
	size  int
}

// Send is a message to a chat. To is empty for the owner.
type Send struct {
	Text  string `json:"text"`
	To    string `json:"to,omitempty"`
	Reply bool   `json:"reply,omitempty"`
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
	if len(e.Sends) == 0 && len(e.Emits) == 0 {
		return ""
	}
	return store.Encode(e)
}

func (a *attempt) holdBack(size int, add func(*Effects)) error {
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
	if err := checkType(emit.Type); err != nil {
		return err
	}
	if prefix := a.source.Name + "."; a.source.Name != "" {
		emit.Type = prefix + strings.TrimPrefix(emit.Type, prefix)
	}
	emit.Key, emit.Delay = options.Key, time.Duration(options.Delay).Seconds()
	if emit.Delay == 0 && a.cause.Depth >= maxDepth {
		return fmt.Errorf("emit(%q) would make a chain of more than %d events; if it is meant to go on, give it a delay", emit.Type, maxDepth)
	}
	var err error
	if emit.data, err = EventData([]byte(cmp.Or(data, "null"))); err != nil {
		return err
	}
	if full, err := a.in.capacity.take(a.in.Store); full || err != nil {
		return cmp.Or(err, ErrFull)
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
	if options.To != "" && a.in.Rehearsal == nil && a.in.working.Load() {
		if err := a.in.outbox.checkAddress(options.To); err != nil {
			return err
		}
	}
	return a.addSend(Send{Text: text, To: options.To})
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
	return a.addSend(Send{Text: text, To: event.Chat, Reply: begunByPerson(event), answers: event.ID})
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

func (a *attempt) applyEffects(tx *store.Tx, now store.Time) {
	for _, send := range a.effects.Sends {
		letter := store.Letter{Kind: KindSend, Chat: send.To, Text: send.Text}
		if send.Reply {
			letter.Kind, letter.Event = KindReply, send.answers
		}
		a.in.outbox.post(tx, letter, !send.inHistory)
	}
	if rehearsal := a.in.Rehearsal; rehearsal == nil || !rehearsal.Inert {
		for _, emit := range a.effects.Emits {
			a.applyEmit(tx, emit, now)
		}
	}
}

func (a *attempt) applyEmit(tx *store.Tx, emit Emit, now store.Time) {
	// The new event keeps the chat of its cause, so that its handler can reply there.
	cause := a.cause
	event := store.Event{
		Type: emit.Type, Time: now, Data: emit.data, Origin: a.source.origin(),
		Chat: cause.Chat, Sender: cause.Sender, Owner: cause.Owner, Group: cause.Group,
	}
	if emit.Key != "" {
		event.Key = a.source.origin() + ":" + emit.Key
		a.dropKeyed(tx, event.Key, emit.Type != "", now)
	}
	switch {
	case emit.Type == "":
	case emit.Delay > 0 || !a.in.working.Load():
		tx.LeaveUnrouted(tx.AddEvent(&event), now.Add(time.Duration(emit.Delay*float64(time.Second))))
	default:
		event.Depth = cause.Depth + 1
		a.in.addEvent(tx, event)
	}
}

func (a *attempt) dropKeyed(tx *store.Tx, key string, replaced bool, now store.Time) {
	reason := "cancelled"
	if replaced {
		reason = "replaced by a newer event with its key"
	}
	id := tx.KeyedEvent(key)
	if routed := len(tx.Runs(id)) > 0; id != 0 && tx.DropEvent(id, reason, now, store.Pending, store.Waiting) && routed {
		a.in.epoch.Add(1)
	}
}
