package policy

import (
	"cmp"
	"context"
	"strings"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

const receivedHandler = store.TaskPrefix + "received messages"

// addChannels has what a test's policy receives arrive as t.chat's messages do, and its channels' send run.
func (s *stage) addChannels() error {
	program := s.hooks.Program
	if len(program.Channels) == 0 {
		return nil
	}
	ownerChats := map[string]string{}
	var terminals []outbox.Terminal
	for _, c := range program.boundChannels(s.queue.Runs) {
		ownerChat := func() string { return cmp.Or(c.OwnerChat, ownerChats[c.Name]) }
		terminals = append(terminals, outbox.Terminal{Name: c.Name, Deliver: func(ctx context.Context, message store.OutboxMessage) error {
			_, chat, _ := strings.Cut(message.Chat, ":")
			if err := c.Send(ctx, message.Text, cmp.Or(strings.TrimPrefix(chat, "group:"), ownerChat())); err != nil {
				s.sendFailures = append(s.sendFailures, err.Error())
				return err
			}
			s.delivered = append(s.delivered, message)
			return nil
		}})
	}
	s.Outbox.SetScripted(terminals)
	s.queue.SetTaskHandler(receivedHandler, func(ctx context.Context, task run.Task) ([]store.OutboxMessage, error) {
		var m run.Received
		_ = task.Input.Decode(&m) // it is written below
		if m.Owner && !m.Group {
			ownerChats[m.Channel] = m.Chat
		}
		event := store.Event{Chat: m.ChatName(), Sender: m.Sender, Owner: m.Owner, Group: m.Group}
		_, _, err := s.queue.Accept(ctx, s.asMessage(event, events.Message{Text: m.Text, Mentioned: m.Mentioned || !m.Group}))
		return nil, err
	})
	source := program.source()
	source.Arrival = func(m run.Received) store.Arrival {
		return store.Arrival{
			ChannelMessage: store.ChannelMessage{Channel: m.Channel, ID: m.ID, Time: s.Now()},
			Task:           store.Task{Lane: store.Lane{Handler: receivedHandler}, Input: store.Encode(m)},
		}
	}
	return s.queue.SetSource(source)
}
