package platforms

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"mcp-agent/testdata/harness"
)

type slackSocket struct {
	// Rival is another open socket of the app, which takes every event while it is set.
	Rival       bool
	Connections int

	ticket  string
	unacked []*slackEnvelope
	said    map[string]object
}

type slackEnvelope struct {
	message, kind string
	payload       object
	// id is that of the last try.
	id    string
	tries int
	first time.Time
}

// slackRetries are the times of an event's tries. After the last it is forgotten.
var slackRetries = []time.Duration{0, 0, time.Minute, 5 * time.Minute}

func (s *Slack) frame(frame object) { s.write(websocket.TextMessage, []byte(harness.JSON(frame))) }

func (s *Slack) openConnection(*http.Request) any {
	s.ticket = s.newSecret("ticket")
	return object{"url": "ws" + strings.TrimPrefix(s.URL, "http") + "/link?ticket=" + s.ticket}
}

func (s *Slack) serveLink(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("ticket") != s.ticket {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	s.ticket = "used"
	s.serveSocket(w, r, func() {
		s.Connections++
		s.frame(object{"type": "hello", "num_connections": map[bool]int{false: 1, true: 2}[s.Rival], "connection_info": object{"app_id": "A0APP"}})
		go s.ping(s.socket)
		s.retry()
	}, func(_ int, raw []byte) {
		id := gjson.GetBytes(raw, "envelope_id").Str
		if id == "" {
			s.t.Errorf("the socket got %s", raw)
		}
		s.unacked = slices.DeleteFunc(s.unacked, func(e *slackEnvelope) bool {
			s.acked[e.message] = s.acked[e.message] || e.id == id
			return e.id == id
		})
	})
}

// ping goes on until the socket is closed.
func (*Slack) ping(socket *websocket.Conn) {
	for socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(harness.Patience)) == nil {
		time.Sleep(5 * time.Second)
	}
}

// Disconnect asks for a new connection, as Slack does every few hours.
func (s *Slack) Disconnect() {
	s.Set(func() { s.frame(object{"type": "disconnect", "reason": "refresh_requested"}) })
}

// Advance moves the clock, and makes the tries that are then due.
func (s *Slack) Advance(by time.Duration) { s.Set(func() { s.ahead += by; s.retry() }) }

// retry uses up a try even if there is no socket. Until the first socket, events wait, so that a test need not.
func (s *Slack) retry() {
	s.unacked = slices.DeleteFunc(s.unacked, func(e *slackEnvelope) bool {
		if s.Connections > 0 && e.tries < len(slackRetries) && !s.now().Before(e.first.Add(slackRetries[e.tries])) {
			s.push(e)
		}
		return s.now().Sub(e.first) > 6*time.Minute
	})
}

func (s *Slack) push(e *slackEnvelope) {
	e.id = s.newID("envelope-")
	s.frame(object{"envelope_id": e.id, "type": e.kind, "payload": e.payload, "retry_attempt": e.tries, "accepts_response_payload": false})
	if e.tries++; e.kind == "interactive" { // which is never tried again
		e.tries = len(slackRetries)
	} else if s.socket == nil {
		e.tries = max(e.tries, 2)
	}
}

func (s *Slack) deliver(message, kind string, payload object) {
	if s.Rival {
		return
	}
	e := &slackEnvelope{message: message, kind: kind, payload: payload, first: s.now()}
	if s.unacked = append(s.unacked, e); s.Connections > 0 {
		s.push(e)
	}
}

// dispatch gives every copy of a message an event id of its own.
func (s *Slack) dispatch(id string, event object) {
	s.deliver(id, "events_api", object{"type": "event_callback", "team_id": "T0ACME", "event_id": s.newID("Ev"), "event": event})
}

// Dispatch sends any event.
func (s *Slack) Dispatch(event map[string]any) { s.Set(func() { s.dispatch("", event) }) }

// AwaitAcknowledgement waits until no event is unacknowledged.
func (s *Slack) AwaitAcknowledgement() {
	s.t.Helper()
	s.Until("every acknowledgement", func() bool { return len(s.unacked) == 0 })
}

// post adds a message to the history and sends its event, which alone names the channel. A mention comes twice.
func (s *Slack) post(channelID, thread string, message object) {
	if first := s.find(channelID, thread); first >= 0 {
		message["thread_ts"], s.history[channelID][first]["thread_ts"] = thread, thread
	} else if thread != "" {
		s.t.Errorf("%s has no thread %s", channelID, thread)
	}
	s.history[channelID] = append(s.history[channelID], message)
	id, event := message["ts"].(string), maps.Clone(message)
	event["channel"], s.said[id] = channelID, event
	if s.dispatch(id, event); channelID[0] == 'C' && strings.Contains(message["text"].(string), "<@"+SlackBot+">") {
		mention := maps.Clone(event)
		mention["type"] = "app_mention"
		s.dispatch(id, mention)
	}
}

func (s *Slack) Say(in Incoming) (id string) {
	s.Set(func() {
		id, in.From = s.newTS(), cmp.Or(in.From, Owner)
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
		message := object{"type": "message", "user": s.idOf(in.From), "ts": id, "text": escape(in.Text)}
		if in.Group != "" && !in.Aside {
			message["text"] = "<@" + SlackBot + "> " + escape(in.Text)
		}
		if in.Quote != "" {
			message["attachments"] = []object{{"is_share": true, "text": escape(in.Quote)}}
		}
		if in.File != nil {
			file := s.newID("F0FILE")
			s.files[file] = *in.File
			message["subtype"], message["files"] = "file_share", []object{s.describe(file)}
		}
		delete(s.shut, in.From)
		s.post(s.channelOf(cmp.Or(in.Group, in.From)), in.Thread, message)
	})
	return id
}

func (s *Slack) Repeat(id string) { s.Set(func() { s.dispatch(id, s.said[id]) }) }

func (s *Slack) Press(user string, sent Sent, button int) {
	s.Set(func() {
		channelID, value := s.channelOf(sent.To), s.actions[sent.ID][button]
		s.deliver("", "interactive", object{
			"type": "block_actions", "user": object{"id": s.idOf(user)}, "channel": object{"id": channelID}, "message": s.history[channelID][s.find(channelID, sent.ID)],
			"actions": []object{{"type": "button", "action_id": value, "value": value, "action_ts": s.newTS()}},
		})
	})
}
