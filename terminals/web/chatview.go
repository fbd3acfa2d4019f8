package web

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
	"time"

	"mcp-agent/runtime/sessions"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/markdown"
)

const (
	// pageLines is how much of a conversation a page gets at first, and each time that it scrolls up.
	pageLines = 60
	// frameTime is the least time between a chat's frames. Long replies get fewer, to stay under bytesPerSecond.
	frameTime      = 30 * time.Millisecond
	bytesPerSecond = 1 << 20
	// recheckTime is how soon a chat shows what happened to its session outside this terminal.
	recheckTime = time.Second
)

// chatFrame has the whole state of a chat, but for the items, of which it has only the new ones.
type chatFrame struct {
	// Reset is set when the items take the place of all earlier ones. Older then leads to those before them, if any.
	Reset bool              `json:"reset,omitempty"`
	Older *store.ChatCursor `json:"older,omitempty"`
	Items []item            `json:"items"`
	// Closed are the questions that have ended since the last frame.
	Closed []store.QuestionState `json:"closed,omitempty"`

	// Late are the calls whose requests for approval have moved on since then.
	Late []lateCall `json:"late,omitempty"`

	// Chat is where to write to the Session. A page that has it under another name watches it anew.
	Chat       string        `json:"chat"`
	Title      string        `json:"title"`
	Session    int64         `json:"session"`
	Model      string        `json:"model"`
	Tokens     int           `json:"tokens"`
	Unanswered []int64       `json:"unanswered"`
	Turn       *turnSnapshot `json:"turn"`
}

// chatReader follows a session, or with none whichever is in use under the name.
type chatReader struct {
	*Server
	name   string
	pinned int64
	begun  bool
	newest store.ChatCursor
	next   chatFrame
	// questions and requests were open at the last reading.
	questions []int64
	requests  map[int64]store.ApprovalStatus
}

func (p *socket) followChat(ctx context.Context, view watch) {
	name := view.Chat
	err := p.checkChat(name)
	if err != nil {
		p.send(frame{Type: "chat", Seq: view.Seq, Error: err.Error()})
		return
	}
	changed, leave := p.rooms.enter(name)
	defer leave()
	recheck := time.NewTicker(recheckTime)
	defer recheck.Stop()
	reader := &chatReader{Server: p.Server, name: name, pinned: view.Session}
	var last []byte
	for version := -1; ; {
		select {
		case <-ctx.Done():
			return
		case <-recheck.C:
			version = -1
		case <-changed:
		}
		var data chatFrame
		data, version, err = reader.catchUp(ctx, version)
		encoded := p.encode(frame{Type: "chat", Seq: view.Seq, Data: data, Error: explain(ctx, err)})
		if !bytes.Equal(encoded, last) {
			p.write(encoded)
			rest(ctx, frameTime+time.Duration(len(encoded))*time.Second/bytesPerSecond)
		}
		last = encoded
	}
}

// catchUp reads the store until the snapshot of the turn fits it: a reply is then in one of the two, and never in both.
func (r *chatReader) catchUp(ctx context.Context, known int) (data chatFrame, version int, err error) {
	const mostReads = 4 // a turn of many quick steps must not keep the page from getting a frame
	version, turn := r.rooms.look(r.name)
	for reads := 0; version != known && err == nil && reads < mostReads; reads++ {
		known, err = version, r.fetch(ctx)
		version, turn = r.rooms.look(r.name)
	}
	data = r.next
	r.next.Reset, r.next.Older, r.next.Items, r.next.Closed, r.next.Late = false, nil, nil, nil, nil
	if turn != nil && turn.session == data.Session {
		turn.Content, turn.Reasoning = markdown.Elements(r.redactCut(turn.text)), r.redactCut(turn.Reasoning)
		data.Turn = turn
	}
	data.Items, data.Unanswered = orEmpty(data.Items), orEmpty(data.Unanswered)
	return data, known, err
}

func (r *chatReader) fetch(ctx context.Context) error {
	db := r.service.Store
	session, chat, err := r.findChat(ctx, r.name, r.pinned)
	if err != nil {
		return err
	}
	after, limit := r.newest, -1
	fresh := !r.begun || session.ID != r.next.Session
	if fresh {
		after, limit = store.ChatCursor{}, pageLines+1
	}
	part, err := db.ChatPart(ctx, session.ID, after, store.ChatCursor{Message: math.MaxInt64, UI: math.MaxInt64}, limit)
	if err != nil {
		return err
	}
	lines := merge(part.History, part.UI)
	if fresh {
		r.begun, r.newest, r.next = true, store.ChatCursor{}, chatFrame{Reset: true, Session: session.ID}
	}
	for _, line := range lines {
		*cursorFor(&r.newest, line) = line.ID
	}
	if fresh {
		lines, r.next.Older = lastPage(lines, store.ChatCursor{Message: r.newest.Message + 1, UI: r.newest.UI + 1})
	}
	r.next.Items = append(r.next.Items, r.items(ctx, lines)...)
	r.next.Chat, r.next.Title = chat, r.shownTitle(session.Title)
	r.next.Model = cmp.Or(sessions.SettingsOf(session).Model, r.service.Config.Get().LLM.Model)
	r.next.Tokens, r.next.Unanswered = session.PromptTokens+session.CompletionTokens, part.Unanswered
	return cmp.Or(r.noteClosed(ctx, part.Questions), r.noteLateCalls(ctx, part.Requests))
}

// cursorFor returns the cursor's position in the list that the line is from: the UI messages or the history.
func cursorFor(c *store.ChatCursor, line store.Line) *int64 {
	if line.Body == "" {
		return &c.UI
	}
	return &c.Message
}

// merge interleaves the history and the UI messages by time, and keeps the order of each. Within one millisecond, a
// person's message goes before the history, and an outbox message after it.
func merge(history, ui []store.Line) (lines []store.Line) {
	for len(history) > 0 && len(ui) > 0 {
		if next := ui[0]; next.Time < history[0].Time || next.Time == history[0].Time && next.Delivered.Kind == "" {
			lines, ui = append(lines, next), ui[1:]
		} else {
			lines, history = append(lines, history[0]), history[1:]
		}
	}
	return append(append(lines, history...), ui...)
}

// lastPage takes the end of the lines that were before a cursor, and returns the cursor for the rest, if there is any.
func lastPage(lines []store.Line, before store.ChatCursor) ([]store.Line, *store.ChatCursor) {
	if len(lines) <= pageLines {
		return lines, nil
	}
	lines = lines[len(lines)-pageLines:]
	for _, line := range lines {
		position := cursorFor(&before, line)
		*position = min(*position, line.ID)
	}
	return lines, &before
}

func (s *Server) olderItems(r *http.Request) (any, error) {
	number := func(name string) int64 {
		value, _ := strconv.ParseInt(r.FormValue(name), 10, 64) // 0 selects nothing
		return value
	}
	session, before := number("session"), store.ChatCursor{Message: number("message"), UI: number("ui")}
	part, err := s.service.Store.ChatPart(r.Context(), session, store.ChatCursor{}, before, pageLines+1)
	lines, older := lastPage(merge(part.History, part.UI), before)
	return map[string]any{"items": s.items(r.Context(), lines), "older": older}, err
}
