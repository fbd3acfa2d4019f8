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

// cursor is a place in a conversation, which is two lists in the store.
type cursor struct {
	Message int64 `json:"message"`
	Aside   int64 `json:"aside"`
}

// chatFrame has the whole state of a chat, but for the items, of which it has only the new ones.
type chatFrame struct {
	// Reset is set when the items take the place of all earlier ones. Older then leads to those before them, if any.
	Reset bool    `json:"reset,omitempty"`
	Older *cursor `json:"older,omitempty"`
	Items []item  `json:"items"`

	Session    int64    `json:"session"`
	Model      string   `json:"model"`
	Tokens     int      `json:"tokens"`
	Unanswered []int64  `json:"unanswered"`
	Turn       *glimpse `json:"turn"`
}

// chatReader follows a session, or with none whichever is in use under the name.
type chatReader struct {
	*Server
	name   string
	pinned int64
	begun  bool
	newest cursor
	next   chatFrame
}

func (p *socket) followChat(ctx context.Context, view watch) {
	name, err := p.sessionName(view.Chat)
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
		data, version, err = reader.catchUp(version)
		encoded := p.encode(frame{Type: "chat", Seq: view.Seq, Data: data, Error: errorText(err)})
		if !bytes.Equal(encoded, last) {
			p.write(encoded)
			rest(ctx, frameTime+time.Duration(len(encoded))*time.Second/bytesPerSecond)
		}
		last = encoded
	}
}

// catchUp reads the store until the glimpse of the turn fits it: a reply is then in one of the two, and never in both.
func (r *chatReader) catchUp(known int) (data chatFrame, version int, err error) {
	const mostReads = 4 // a turn of many quick steps must not keep the page from getting a frame
	version, turn := r.rooms.look(r.name)
	for reads := 0; version != known && err == nil && reads < mostReads; reads++ {
		known, err = version, r.fetch()
		version, turn = r.rooms.look(r.name)
	}
	data = r.next
	r.next.Reset, r.next.Older, r.next.Items = false, nil, nil
	if turn != nil && turn.session == data.Session {
		turn.Content, turn.Reasoning = render(r.redactCut(turn.text)), r.redactCut(turn.Reasoning)
		data.Turn = turn
	}
	data.Items, data.Unanswered = orEmpty(data.Items), orEmpty(data.Unanswered)
	return data, known, err
}

func (r *chatReader) fetch() error {
	// What turns have queued must be there. The reading itself is done beside the writer, which they need.
	if err := r.service.Store.Write(func(*store.Tx) {}); err != nil {
		return err
	}
	var session store.Session
	var history, asides []store.Line
	var unanswered []int64
	fresh := false
	err := r.read(func(tx *store.Tx) {
		if session, _ = tx.Session(r.pinned); session.Name != r.name {
			session, _ = tx.CurrentSession(r.name)
		}
		after, limit := r.newest, -1
		if fresh = !r.begun || session.ID != r.next.Session; fresh {
			after, limit = cursor{}, pageLines+1
		}
		history = tx.History(session.ID, store.Span{After: after.Message, Before: math.MaxInt64, Limit: limit})
		asides = tx.Asides(session.ID, store.Span{After: after.Aside, Before: math.MaxInt64, Limit: limit})
		unanswered = tx.Unanswered(session.ID)
	})
	if err != nil {
		return err
	}
	lines := merge(history, asides)
	if fresh {
		r.begun, r.newest, r.next = true, cursor{}, chatFrame{Reset: true, Session: session.ID}
	}
	for _, line := range lines {
		*r.newest.of(line) = line.ID
	}
	if fresh {
		lines, r.next.Older = lastPage(lines, cursor{r.newest.Message + 1, r.newest.Aside + 1})
	}
	r.next.Items = append(r.next.Items, r.items(lines)...)
	r.next.Model = cmp.Or(sessions.SettingsOf(session).Model, r.service.Config.LLM.Model)
	r.next.Tokens, r.next.Unanswered = session.PromptTokens+session.CompletionTokens, unanswered
	return nil
}

// of returns the half of the cursor that counts lines of this kind.
func (c *cursor) of(line store.Line) *int64 {
	if line.Body == "" {
		return &c.Aside
	}
	return &c.Message
}

// merge keeps the order of each list. Within one millisecond, a person's message comes first and a letter last.
func merge(history, asides []store.Line) (lines []store.Line) {
	for len(history) > 0 && len(asides) > 0 {
		if aside := asides[0]; aside.Time < history[0].Time || aside.Time == history[0].Time && aside.Letter.Kind == "" {
			lines, asides = append(lines, aside), asides[1:]
		} else {
			lines, history = append(lines, history[0]), history[1:]
		}
	}
	return append(append(lines, history...), asides...)
}

// lastPage takes the end of the lines that were before a cursor, and returns the cursor for the rest, if there is any.
func lastPage(lines []store.Line, before cursor) ([]store.Line, *cursor) {
	if len(lines) <= pageLines {
		return lines, nil
	}
	lines = lines[len(lines)-pageLines:]
	for _, line := range lines {
		half := before.of(line)
		*half = min(*half, line.ID)
	}
	return lines, &before
}

func (s *Server) olderItems(r *http.Request) (any, error) {
	number := func(name string) int64 {
		value, _ := strconv.ParseInt(r.FormValue(name), 10, 64) // 0 selects nothing
		return value
	}
	session, before := number("session"), cursor{number("message"), number("aside")}
	var lines []store.Line
	err := s.read(func(tx *store.Tx) {
		lines = merge(tx.History(session, store.Span{Before: before.Message, Limit: pageLines + 1}),
			tx.Asides(session, store.Span{Before: before.Aside, Limit: pageLines + 1}))
	})
	lines, older := lastPage(lines, before)
	return map[string]any{"items": s.items(lines), "older": older}, err
}
