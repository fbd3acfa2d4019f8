package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// A chat's name is that of its session. An earlier session of a name, as /new leaves one, becomes a chat of its own
// when it is written in, so that it takes nothing that is meant for the later one.

const (
	titleBytes    = 80
	chatNameBytes = 64
	// listedChats is how many sessions the sidebar has before it asks for more.
	listedChats = 300
)

// checkChat refuses the chats of other terminals.
func (s *Server) checkChat(name string) error {
	if outbox.TerminalOf(name) != s.Name || len(name) > chatNameBytes || strings.Contains(name, "/") {
		return fmt.Errorf("a chat of this terminal is named %s or %[1]s:ID, in at most %d bytes and without a slash", s.Name, chatNameBytes)
	}
	return nil
}

func (s *Server) chatOfEarlier(session int64) string {
	return fmt.Sprintf("%s:session-%d", s.Name, session)
}

// findChat returns the session that a page shows, and the chat in which to write to it. That is the session with the
// id, if this terminal has it, and else the one in use under the name.
func (s *Server) findChat(ctx context.Context, name string, id int64) (session store.Session, chat string, err error) {
	db := s.service.Store
	if id != 0 {
		if session, err = db.Session(ctx, id); err != nil {
			return session, name, err
		}
	}
	if outbox.TerminalOf(session.Name) != s.Name || session.Guest {
		session, err = db.CurrentSession(ctx, name)
		return session, name, err
	}
	current, err := db.CurrentSession(ctx, session.Name)
	if current.ID != id {
		return session, s.chatOfEarlier(id), err
	}
	return session, session.Name, err
}

// chatList is the sidebar's list.
type chatList struct {
	Sessions []store.ChatRow `json:"sessions"`
	More     bool            `json:"more"`
}

func (s *Server) listChats(ctx context.Context, words string, limit int) (chatList, error) {
	rows, err := s.service.Store.ChatRows(ctx, store.ChatSearch{Terminal: s.Name, Words: words, Limit: limit + 1})
	for i, row := range rows {
		if rows[i].Title = s.shownTitle(row.Title); !row.InUse {
			rows[i].Name = s.chatOfEarlier(row.ID)
		}
	}
	return chatList{Sessions: orEmpty(rows), More: len(rows) > limit}, err
}

func (s *Server) searchChats(r *http.Request) (any, error) {
	pages, _ := strconv.ParseInt(r.FormValue("pages"), 10, 16) // at least one
	return s.listChats(r.Context(), r.FormValue("search"), max(int(pages), 1)*listedChats)
}

func (s *Server) shownTitle(title string) string {
	return s.redactCut(strings.TrimSuffix(title, "…"))
}

func titleOf(text string) string {
	return agent.Abridge(strings.Join(strings.Fields(tools.Clip(strings.TrimSpace(text), 4*titleBytes)), " "), titleBytes)
}

// changeSession applies a change to a session, if that is one of this terminal's.
func (s *Server) changeSession(ctx context.Context, id int64, change func() error) error {
	session, err := s.service.Store.Session(ctx, id)
	if outbox.TerminalOf(session.Name) != s.Name {
		return cmp.Or(err, i18n.Errorf("this terminal has no session %d", id))
	}
	defer s.rooms.stored(session.Name)
	return change()
}

func (s *Server) renameSession(ctx context.Context, body struct {
	ID    int64
	Title string
}) (any, error) {
	title := titleOf(body.Title)
	if title == "" {
		return nil, i18n.Errorf("a title needs more than spaces")
	}
	return nil, s.changeSession(ctx, body.ID, func() error { return s.service.Store.RenameSession(ctx, body.ID, title) })
}

func (s *Server) deleteSession(ctx context.Context, body identified) (any, error) {
	if slices.Contains(s.rooms.running(), body.ID) {
		return nil, i18n.Errorf("this session has a turn under way; stop that first")
	}
	return nil, s.changeSession(ctx, body.ID, func() error { return s.service.Store.DeleteSession(ctx, body.ID) })
}
