package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/chat"
	"mcp-agent/terminals/markdown"
)

const (
	titleBytes    = 80
	chatNameBytes = 64
)

// message is what the owner sends from a page.
type message struct {
	// ID is the page's own, and makes it harmless to send the message again.
	ID   string `json:"id"`
	Chat string `json:"chat"`
	// Session is set when the page shows an earlier session of the chat, which the message takes up again.
	Session int64  `json:"session"`
	Text    string `json:"text"`
	Files   []file `json:"files"`
}

type receipt struct {
	ID    string `json:"id"`
	Event int64  `json:"event,omitempty"`
	// Reply is a slash command's answer.
	Reply []any `json:"reply,omitempty"`
}

// sessionName refuses the chats of other terminals.
func (s *Server) sessionName(chatName string) (string, error) {
	if outbox.TerminalOf(chatName) != s.Name || len(chatName) > chatNameBytes || strings.Contains(chatName, "/") {
		return "", fmt.Errorf("a chat of this terminal is named %s or %[1]s:ID, in at most %d bytes and without a slash", s.Name, chatNameBytes)
	}
	return s.service.Outbox.SessionOf(chatName), nil
}

func (s *Server) say(ctx context.Context, sent message) (receipt, error) {
	answer := receipt{ID: sent.ID}
	name, err := s.sessionName(sent.Chat)
	if err != nil {
		return answer, err
	}
	if strings.TrimSpace(sent.Text) == "" && len(sent.Files) == 0 {
		return answer, errors.New("the message is empty")
	}
	incoming := chat.Incoming{Chat: sent.Chat, Owner: true, Delivery: sent.ID, Message: events.Message{Text: sent.Text}}
	if incoming.Attachments, err = s.attachments(sent.Files); err != nil {
		return answer, err
	}
	defer s.rooms.stored(name)
	if err := s.takeUp(ctx, sent.Session, name); err != nil {
		return answer, err
	}
	now := store.Now()
	got, err := s.service.Receive(ctx, incoming)
	if answer.Event, answer.Reply = got.Event, markdown.Elements(s.redact(got.Reply)); got.Event != 0 {
		title := sent.Text
		if len(sent.Files) > 0 {
			title = cmp.Or(title, sent.Files[0].Name)
		}
		// The event is stored, and shows once it has joined the history even if this fails.
		_ = s.service.Store.ShowEvent(context.WithoutCancel(ctx), name, titleOf(title), got.Event, now)
	}
	return answer, err
}

// takeUp makes an earlier session of a chat the one in use.
func (s *Server) takeUp(ctx context.Context, id int64, name string) error {
	if id == 0 {
		return nil
	}
	if session, err := s.service.Store.Session(ctx, id); session.Name != name {
		return err
	}
	return s.service.Store.ResumeSession(ctx, id, name)
}

func titleOf(text string) string {
	return agent.Abridge(strings.Join(strings.Fields(tools.Clip(text, 4*titleBytes)), " "), titleBytes)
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
		return nil // every page shows the open requests
	}
	name := s.service.Outbox.SessionOf(outgoing.Chat)
	defer s.rooms.stored(name)
	return s.service.Store.ShowDelivered(ctx, name, titleOf(outgoing.Text), outgoing, store.Now())
}

// changeSession applies a change to a session, if that is one of this terminal's.
func (s *Server) changeSession(ctx context.Context, id int64, change func() error) error {
	session, err := s.service.Store.Session(ctx, id)
	if outbox.TerminalOf(session.Name) != s.Name {
		return cmp.Or(err, fmt.Errorf("this terminal has no session %d", id))
	}
	defer s.rooms.stored(session.Name)
	return change()
}

func (s *Server) renameSession(ctx context.Context, body struct {
	ID    int64
	Title string
}) (any, error) {
	return nil, s.changeSession(ctx, body.ID, func() error { return s.service.Store.RenameSession(ctx, body.ID, titleOf(body.Title)) })
}

func (s *Server) deleteSession(ctx context.Context, body identified) (any, error) {
	if slices.Contains(s.rooms.running(), body.ID) {
		return nil, errors.New("this session has a turn under way; stop that first")
	}
	return nil, s.changeSession(ctx, body.ID, func() error { return s.service.Store.DeleteSession(ctx, body.ID) })
}
