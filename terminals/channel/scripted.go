package channel

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
)

// Scripted has the channels that the policy provides. The policy does the listening, and says who the owner is.
type Scripted struct {
	Service *chat.Service

	mu sync.Mutex
	// channels keeps those that an edit has removed too, for the runs and messages that are under way.
	channels map[string]*script
}

// script is the Platform of one of them.
type script struct {
	*Channel
	defined atomic.Pointer[run.Channel]
}

// Set puts a policy's channels in the place of the last one's.
func (s *Scripted) Set(ctx context.Context, defined []run.Channel) error {
	var terminals []outbox.Terminal
	for _, definition := range defined {
		c := s.named(definition.Name)
		c.defined.Store(&definition)
		settings := c.Settings()
		settings.OwnerID = definition.OwnerChat
		c.settings.Store(&settings)
		if _, err := c.readOwner(ctx); err != nil {
			return err
		}
		terminals = append(terminals, outbox.Terminal{Name: c.Name, OwnerChat: c.ownerChat, Deliver: c.deliver})
	}
	s.Service.Outbox.SetScripted(terminals)
	return nil
}

func (s *Scripted) named(name string) *script {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.channels[name] == nil {
		c := new(script)
		kind := &Type{Name: "policy", AccountKey: "name", Keys: []Key{{Name: "name"}}, New: func(*Channel) Platform { return c }}
		c.Channel = New(Options{Spec: Spec{Name: name, Type: kind, Keys: map[string]string{"name": name}}, Service: s.Service})
		s.Service.Queue.SetTaskHandler(messagesHandler+name, c.hear)
		s.Service.Queue.SetTaskHandler(urgentHandler+name, c.hear)
		if s.channels == nil {
			s.channels = map[string]*script{}
		}
		s.channels[name] = c
	}
	return s.channels[name]
}

// Arrival is run.Source.Arrival.
func (s *Scripted) Arrival(m run.Received) store.Arrival {
	c := s.named(m.Channel)
	message := Message{ID: m.ID, From: Address{ID: m.Chat, Group: m.Group}, Sender: m.Sender, Text: m.Text, Mentioned: m.Mentioned}.addressed()
	chatName := c.chatName(message.From)
	if message.Text = cmp.Or(message.Text, unreadable); m.Owner {
		message.Text = c.asAnswer(chatName, message.Text)
	}
	body := store.Encode(stored{message, m.Owner})
	return store.Arrival{
		ChannelMessage: store.ChannelMessage{Channel: c.Name, ID: m.ID, Chat: chatName, Time: store.Now(), Body: body},
		Task:           store.Task{Lane: c.lane(chatName, message.Text), Input: body},
	}
}

// hear is receive, after noting the direct chat in which the owner has written.
func (c *script) hear(ctx context.Context, task run.Task) ([]store.OutboxMessage, error) {
	var message stored
	_ = task.Input.Decode(&message) // only Arrival writes it
	if from := message.From; message.Owner && !from.Group && from.ID != *c.paired.Load() {
		if err := c.Service.Store.SetSetting(ctx, stateName(c.account(), ownerState), from.ID); err != nil {
			return nil, err
		}
		c.paired.Store(&from.ID)
	}
	c.Service.Outbox.Reopen(c.chatName(message.From))
	c.noteWords(ctx, message.Message)
	return c.receive(ctx, task)
}

func (c *script) Send(ctx context.Context, message Outgoing) (string, error) {
	err := c.defined.Load().Send(ctx, message.Text, message.To.ID)
	refusal, ok := errors.AsType[*run.HTTPRefusal](err)
	if !ok {
		return "", err
	}
	failure := &Failure{Kind: Response{Status: refusal.Status}.Kind(), Code: refusal.Status, Text: err.Error()}
	switch refusal.Status {
	case http.StatusRequestEntityTooLarge:
		failure.Kind = TooLong
	case http.StatusForbidden, http.StatusNotFound: // which an edit of a token or an address mends
		failure.Kind = Temporary
	}
	if seconds, err := strconv.ParseUint(refusal.RetryAfter, 10, 16); err == nil {
		failure.Wait = time.Duration(seconds) * time.Second
	}
	return "", failure
}

func (c *script) TextLimit() int { return cmp.Or(c.defined.Load().Limit, run.MaxStateValue) }

func (*script) Listen(context.Context) error                    { return errors.ErrUnsupported }
func (*script) Probe(context.Context) (string, error)           { return "", errors.ErrUnsupported }
func (*script) Download(context.Context, Media) ([]byte, error) { return nil, errors.ErrUnsupported }
