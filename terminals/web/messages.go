package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/chat"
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
	if inbox.TerminalOf(chatName) != s.Name || len(chatName) > chatNameBytes || strings.Contains(chatName, "/") {
		return "", fmt.Errorf("a chat of this terminal is named %s or %[1]s:ID, in at most %d bytes and without a slash", s.Name, chatNameBytes)
	}
	return s.service.Inbox.SessionOf(chatName), nil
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
	incoming := chat.Incoming{Chat: sent.Chat, Owner: true, Delivery: sent.ID, Message: inbox.Message{Text: sent.Text}}
	if incoming.Attachments, err = s.attachments(sent.Files); err != nil {
		return answer, err
	}
	defer s.rooms.stored(name)
	if err := s.takeUp(sent.Session, name); err != nil {
		return answer, err
	}
	now := store.Now()
	got, err := s.service.Receive(ctx, incoming)
	if answer.Event, answer.Reply = got.Event, render(s.redact(got.Reply)); got.Event != 0 {
		s.service.Store.Queue(func(tx *store.Tx) {
			title := sent.Text
			if len(sent.Files) > 0 {
				title = cmp.Or(title, sent.Files[0].Name)
			}
			tx.AddEventAside(sessionFor(tx, name, title), got.Event, now)
		})
	}
	return answer, err
}

// takeUp makes an earlier session of a chat the one in use.
func (s *Server) takeUp(id int64, name string) error {
	if id == 0 {
		return nil
	}
	return s.service.Store.Write(func(tx *store.Tx) {
		if session, _ := tx.Session(id); session.Name == name {
			tx.ResumeSession(id, name)
		}
	})
}

// sessionFor returns the session in use under a name. It has a title from its first words on, and not only after its first turn.
func sessionFor(tx *store.Tx, name, text string) int64 {
	session := tx.EnsureSession(name, false, store.Now())
	if session.Title == "" {
		tx.RenameSession(session.ID, titleOf(text))
	}
	return session.ID
}

func titleOf(text string) string {
	return agent.Abridge(strings.Join(strings.Fields(tools.Clip(text, 4*titleBytes)), " "), titleBytes)
}

// ownerChat leaves the owner's letters to a console until the owner has written here, since a page may never be opened.
func (s *Server) ownerChat() string {
	cfg := s.service.Config
	if cfg.Agent.Notify != s.Name && slices.ContainsFunc(cfg.Terminals, func(t config.Terminal) bool { return t.Type == "console" }) {
		return ""
	}
	return s.Name
}

// deliver files a letter under its chat's session, where any page finds it, now or later.
func (s *Server) deliver(_ context.Context, letter store.Letter) error {
	if letter.Kind == approval.LetterKind {
		return nil // every page shows the open requests
	}
	name := s.service.Inbox.SessionOf(letter.Chat)
	defer s.rooms.stored(name)
	return s.service.Store.Write(func(tx *store.Tx) {
		if letter.Session == "" { // otherwise it has yet to join the history
			// A new session may have been started since the answer was given.
			for _, session := range tx.NamedSessions(name, 2) {
				if echo := tx.EchoedBy(session.ID, letter); echo != 0 {
					tx.AddLetterAside(session.ID, letter.ID, echo, store.Now())
					return
				}
			}
		}
		tx.AddLetterAside(sessionFor(tx, name, letter.Text), letter.ID, 0, store.Now())
	})
}

// changeSession applies a change to one of this terminal's sessions.
func (s *Server) changeSession(id int64, change func(*store.Tx, store.Session)) error {
	var session store.Session
	err := s.service.Store.Commit(func(tx *store.Tx) {
		if session, _ = tx.Session(id); inbox.TerminalOf(session.Name) == s.Name {
			change(tx, session)
		}
	})
	if err == nil && inbox.TerminalOf(session.Name) != s.Name {
		return fmt.Errorf("this terminal has no session %d", id)
	}
	s.rooms.stored(session.Name)
	return err
}

func (s *Server) renameSession(_ context.Context, body struct {
	ID    int64
	Title string
}) (any, error) {
	return nil, s.changeSession(body.ID, func(tx *store.Tx, session store.Session) { tx.RenameSession(session.ID, titleOf(body.Title)) })
}

func (s *Server) deleteSession(_ context.Context, body identified) (any, error) {
	if slices.Contains(s.rooms.running(), body.ID) {
		return nil, errors.New("this session has a turn under way; stop that first")
	}
	return nil, s.changeSession(body.ID, func(tx *store.Tx, session store.Session) { tx.DeleteSession(session.ID) })
}
