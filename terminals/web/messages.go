package web

import (
	"cmp"
	"context"
	"strings"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
	"mcp-agent/terminals/markdown"
)

// message is what the owner sends from a page.
type message struct {
	// ID is the page's own, and makes it harmless to send the message again.
	ID   string `json:"id"`
	Chat string `json:"chat"`
	// Session is the one that the page shows, if it does not follow the chat. The message then goes to that.
	Session int64  `json:"session"`
	Text    string `json:"text"`
	Files   []file `json:"files"`
}

type receipt struct {
	ID    string `json:"id"`
	Event int64  `json:"event,omitempty"`
	// Reply is a slash command's answer.
	Reply []any `json:"reply,omitempty"`
	// Unused are the files of a command that takes none, which the page keeps for the next message.
	Unused []file `json:"unused,omitempty"`
}

func (s *Server) say(ctx context.Context, sent message) (receipt, error) {
	answer := receipt{ID: sent.ID}
	if err := s.checkChat(sent.Chat); err != nil {
		return answer, err
	}
	if strings.TrimSpace(sent.Text) == "" && len(sent.Files) == 0 {
		return answer, i18n.Errorf("the message is empty")
	}
	if chat.IsCommand(sent.Text) {
		answer.Unused, sent.Files = sent.Files, nil
	}
	attachments, err := s.attachments(sent.Files)
	if err != nil {
		return answer, err
	}
	name, err := s.takeUp(ctx, sent.Chat, sent.Session)
	if err != nil {
		return answer, err
	}
	defer s.rooms.stored(name)
	s.service.Outbox.NotePageLanguage(ctx, s.Name, i18n.From(ctx))
	now := store.Now()
	got, err := s.service.Receive(ctx, chat.Incoming{Chat: name, Owner: true, Delivery: sent.ID, Message: events.Message{Text: sent.Text, Attachments: attachments}})
	if answer.Event, answer.Reply = got.Event, markdown.Elements(s.redact(got.Reply)); got.Event == 0 {
		answer.Unused = append(answer.Unused, sent.Files...)
		return answer, err
	}
	title := titleOf(sent.Text)
	if len(sent.Files) > 0 {
		title = cmp.Or(title, titleOf(sent.Files[0].Name))
	}
	// The event is stored, and shows once it has joined the history even if this fails.
	_ = s.service.Store.ShowEvent(context.WithoutCancel(ctx), name, title, got.Event, now)
	return answer, err
}

// takeUp returns the chat that a message is written in. An earlier session is given one of its own.
func (s *Server) takeUp(ctx context.Context, name string, id int64) (string, error) {
	if id == 0 {
		return name, nil
	}
	session, name, err := s.findChat(ctx, name, id)
	if err == nil && session.ID == id && name == s.chatOfEarlier(id) {
		err = s.service.Store.ResumeSession(ctx, id, name)
	}
	return name, err
}

// ownerChat leaves the owner's messages to a console until the owner has written here, since a page may never be opened.
func (s *Server) ownerChat() string {
	if _, hasConsole := s.service.Outbox.Terminal("console"); hasConsole && s.service.Config.Get().Agent.Notify != s.Name {
		return ""
	}
	return s.Name
}

// deliver files a message under its chat's session, where any page finds it, now or later.
func (s *Server) deliver(ctx context.Context, outgoing store.OutboxMessage) error {
	if outgoing.Kind == store.KindApproval {
		return nil // the pages read the open requests from the store
	}
	defer s.rooms.stored(outgoing.Chat)
	return s.service.Store.ShowDelivered(ctx, outgoing.Chat, titleOf(outgoing.Text), outgoing, store.Now())
}
