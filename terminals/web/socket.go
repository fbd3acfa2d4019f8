package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/runtime/i18n"
)

const (
	// stallTime is how long a browser may leave its frames unread. It then has to connect again, and loses nothing.
	stallTime = time.Minute
	// beatTime is how often a page hears that the connection is alive, which also keeps proxies from closing it.
	beatTime = 15 * time.Second
)

// watch says which view a page shows. Each field but the first two belongs to some of the views.
type watch struct {
	View string `json:"view"`
	// Seq comes back in the view's frames, so that the page can tell them from those of the view before.
	Seq     int    `json:"seq"`
	Chat    string `json:"chat"`
	Session int64  `json:"session"`
	Filter  string `json:"filter"`
	Search  string `json:"search"`
	Before  int64  `json:"before"`
	Event   int64  `json:"event"`
	Hours   int    `json:"hours"`
	Rows    int    `json:"rows"`
	Script  string `json:"script"`
}

// frame goes to a page.
type frame struct {
	Type  string `json:"type"`
	Seq   int    `json:"seq,omitempty"`
	Data  any    `json:"data,omitempty"`
	Error string `json:"error,omitempty"`
}

// socket is one page's connection.
type socket struct {
	*Server
	conn    *websocket.Conn
	writing sync.Mutex
}

func (s *Server) serveSocket(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	s.sockets.Add(1)
	defer s.sockets.Done()
	upgrader := websocket.Upgrader{CheckOrigin: s.knowsOrigin}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // it has answered
	}
	s.counters.sockets.Add(1)
	defer s.counters.sockets.Add(-1)
	conn.SetReadLimit(maxRequest)

	var feeds sync.WaitGroup
	defer feeds.Wait()
	language := i18n.Parse(r.FormValue("language"))
	s.service.Outbox.NotePageLanguage(ctx, s.Name, language)
	ctx, hangUp := context.WithCancel(i18n.With(ctx, language))
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	page := &socket{Server: s, conn: conn}
	feeds.Go(func() { page.follow(ctx, frame{Type: "status"}, func() ([]byte, error) { return s.statusFrame(ctx) }) })
	feeds.Go(func() {
		for rest(ctx, beatTime) {
			page.send(frame{Type: "beat"})
		}
	})
	page.listen(ctx, &feeds)
}

func (p *socket) listen(ctx context.Context, feeds *sync.WaitGroup) {
	leaveView := func() {}
	for {
		var request struct {
			Watch *watch   `json:"watch"`
			Say   *message `json:"say"`
		}
		_, text, err := p.conn.ReadMessage()
		if err != nil {
			return
		}
		switch err := json.Unmarshal(text, &request); {
		case err != nil || request.Say == nil && request.Watch == nil:
			p.send(frame{Type: "error", Error: `a frame is JSON: {"watch": {…}} or {"say": {…}}`})
		case request.Say != nil:
			receipt, err := p.say(ctx, *request.Say)
			p.send(frame{Type: "receipt", Data: receipt, Error: explain(ctx, err)})
		default:
			leaveView()
			viewing, leave := context.WithCancel(ctx)
			leaveView = leave
			feeds.Go(func() {
				defer leave()
				p.show(viewing, *request.Watch)
			})
		}
	}
}

func (p *socket) show(ctx context.Context, view watch) {
	empty := frame{Type: view.View, Seq: view.Seq}
	var read func() (any, error)
	switch view.View {
	case "chat":
		p.followChat(ctx, view)
		return
	case "tools":
		read = p.readTools
	case "settings":
		read = p.readSettings
	case "events":
		read = p.eventsReader(ctx, view)
	case "timers", "outbox", "state", "questions":
		read = func() (any, error) { return p.readList(ctx, view) }
	case "policy":
		read = func() (any, error) { return p.readProgram(ctx, view.Script) }
	case "":
		return
	default:
		empty.Error = fmt.Sprintf("there is no view %q", view.View)
		p.send(empty)
		return
	}
	p.follow(ctx, empty, func() ([]byte, error) {
		data, err := read()
		return p.encode(frame{Type: view.View, Seq: view.Seq, Data: data}), err
	})
}

// follow sends a view whenever it has changed. failure is the frame that carries an error.
func (p *socket) follow(ctx context.Context, failure frame, read func() ([]byte, error)) {
	var last []byte
	for {
		start := time.Now()
		encoded, err := read()
		cost := time.Since(start)
		if err != nil {
			failure.Error = explain(ctx, err)
			encoded = p.encode(failure)
		}
		if !bytes.Equal(encoded, last) {
			p.write(encoded)
		}
		if last = encoded; !rest(ctx, max(refreshTime, restFactor*cost)) {
			return
		}
	}
}

func (p *socket) send(f frame) { p.write(p.encode(f)) }

func (p *socket) write(encoded []byte) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = p.conn.SetWriteDeadline(time.Now().Add(stallTime))
	if p.conn.WriteMessage(websocket.TextMessage, encoded) != nil {
		_ = p.conn.Close() // which ends listen, and so everything else
	}
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// explain is an error's text in the language of a page, or "" for nil.
func explain(ctx context.Context, err error) string {
	if err == nil {
		return ""
	}
	return i18n.From(ctx).Explain(err)
}
