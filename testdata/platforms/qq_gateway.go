package platforms

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/testdata/harness"
)

type qqGateway struct {
	Heartbeat time.Duration
	// NoHeartbeatAck withholds op 11. NoResume answers every resume with the close code 4009.
	NoHeartbeatAck, NoResume        bool
	Identifies, Resumes, Heartbeats int
	// Live is set once the connection has identified or resumed.
	Live bool

	session string
	// events are those of the session; an event's sequence number is its index plus one. early wait for the first session.
	events, early []qqEvent
	said          map[string]qqEvent
}

type qqEvent struct {
	kind, id string
	data     any
}

func (q *QQ) frame(frame object) { q.write(websocket.TextMessage, []byte(harness.JSON(frame))) }

func (q *QQ) serveGateway(w http.ResponseWriter, r *http.Request) {
	q.serveSocket(w, r, func() {
		q.Live = false
		q.frame(object{"op": 10, "d": object{"heartbeat_interval": q.Heartbeat.Milliseconds()}})
	}, q.handle)
	q.Live = q.Live && q.socket != nil
}

func (q *QQ) handle(kind int, raw []byte) {
	var frame struct {
		Op int
		D  json.RawMessage
	}
	var seq *int
	switch err := json.Unmarshal(raw, &frame); {
	case err != nil || kind != websocket.TextMessage:
		q.t.Errorf("the gateway got %q", raw)
	case frame.Op == 2 || frame.Op == 6:
		q.greet(frame.Op == 6, frame.D)
	case frame.Op != 1 || json.Unmarshal(frame.D, &seq) != nil || q.Live && seq != nil && (*seq < 1 || *seq > len(q.events)):
		q.t.Errorf("the gateway, at sequence %d, got %s", len(q.events), raw)
	default:
		if q.Heartbeats++; seq != nil && q.Live {
			q.acknowledge(*seq)
		}
		if !q.NoHeartbeatAck {
			q.frame(object{"op": 11})
		}
	}
}

func (q *QQ) greet(resuming bool, data []byte) {
	var given struct {
		Token        string
		Session      string `json:"session_id"`
		Intents, Seq int
		Shard        []int
	}
	_ = json.Unmarshal(data, &given)
	token, prefixed := strings.CutPrefix(given.Token, "QQBot ")
	switch {
	case !prefixed || resuming && (given.Session != q.session || q.session == ""):
		q.frame(object{"op": 9, "d": false})
	case !q.expiry[token].After(q.now()):
		q.closeWith(4004)
	case resuming && q.NoResume:
		q.closeWith(4009)
	case resuming && given.Seq > len(q.events):
		q.t.Errorf("a resume from %d of %d", given.Seq, len(q.events))
	case resuming:
		q.Resumes, q.Live = q.Resumes+1, true
		q.acknowledge(given.Seq)
		for seq := given.Seq + 1; seq <= len(q.events); seq++ {
			q.push(seq)
		}
		q.dispatch(qqEvent{kind: "RESUMED", data: ""})
	case given.Intents != 1<<25 || len(given.Shard) != 2:
		q.closeWith(4014)
	default:
		q.Identifies, q.Live, q.session, q.events = q.Identifies+1, true, q.newID("session-"), nil
		q.dispatch(qqEvent{kind: "READY", data: object{"session_id": q.session, "user": object{"id": "bot", "username": "Bot"}}})
		for _, event := range q.early {
			q.dispatch(event)
		}
		q.early = nil
	}
}

func (q *QQ) acknowledge(seq int) {
	for _, event := range q.events[:seq] {
		q.acked[event.id] = true
	}
}

func (q *QQ) dispatch(event qqEvent) {
	if q.Identifies == 0 {
		q.early = append(q.early, event)
		return
	}
	if q.events = append(q.events, event); q.Live {
		q.push(len(q.events))
	}
}

func (q *QQ) push(seq int) {
	event := q.events[seq-1]
	q.frame(object{"op": 0, "s": seq, "t": event.kind, "d": event.data, "id": q.newID("event-")})
}

// Dispatch sends any event.
func (q *QQ) Dispatch(kind string, data any) {
	q.Set(func() { q.dispatch(qqEvent{kind: kind, data: data}) })
}

// Op sends a frame that is not an event. Op 9 ends the session.
func (q *QQ) Op(op int) {
	q.Set(func() {
		if q.frame(object{"op": op, "d": false}); op == 9 {
			q.session = ""
		}
		q.Live = false
	})
}

// CloseWith closes the connection with a code. Those that end a session do so.
func (q *QQ) CloseWith(code int) { q.Set(func() { q.closeWith(code) }) }

func (q *QQ) closeWith(code int) {
	q.write(websocket.CloseMessage, websocket.FormatCloseMessage(code, "closed"))
	if q.Live = false; code != 4004 && code != 4008 && code != 4009 {
		q.session = ""
	}
}

func (q *QQ) Say(in Incoming) (id string) {
	q.Set(func() {
		id, in.From = q.newID("ROBOT1.0_"), cmp.Or(in.From, Owner)
		data := object{"id": id, "content": in.Text, "timestamp": q.now().Format(time.RFC3339), "author": object{"user_openid": in.From}}
		event := qqEvent{"C2C_MESSAGE_CREATE", id, data}
		window := &qqWindow{"users/" + in.From, q.now().Add(time.Hour), 4, map[int]bool{}}
		if in.Group != "" {
			data["content"], data["group_openid"], data["author"] = " "+in.Text+" ", in.Group, object{"member_openid": in.From}
			event.kind, window.chat, window.ends, window.left = "GROUP_AT_MESSAGE_CREATE", "groups/"+in.Group, q.now().Add(5*time.Minute), 5
		}
		if in.File != nil {
			q.downloads[id] = in.File.Data
			address := strings.TrimPrefix(q.URL, "http:") + "/media/" + id + "?rkey=" + q.newSecret("rkey")
			data["attachments"] = []object{{"content_type": in.File.Kind, "filename": in.File.Name, "size": len(in.File.Data), "url": address}}
		}
		if in.Quote != "" {
			data["message_type"], data["msg_elements"] = 103, []object{{"content": in.Quote}}
		}
		q.windows[id], q.said[id] = window, event
		q.dispatch(event)
	})
	return id
}

func (q *QQ) Repeat(id string) { q.Set(func() { q.dispatch(q.said[id]) }) }
