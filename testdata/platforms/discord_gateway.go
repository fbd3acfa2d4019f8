package platforms

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"mcp-agent/testdata/harness"
)

type discordGateway struct {
	Heartbeat time.Duration
	// NoHeartbeatAck withholds op 11. NoResume hangs up on every resume.
	NoHeartbeatAck, NoResume                      bool
	Identifies, Resumes, Heartbeats, SessionsLeft int
	// Live is set once the connection has identified or resumed.
	Live bool

	// events are those of the session; an event's sequence number is its index plus one. early wait for the first
	// session, so that a test need not. Any other event that finds no session is only in the history.
	session       string
	events, early []object
	said          map[string]object
	presses       map[string]discordPress
}

type discordPress struct {
	message string
	expires time.Time
}

func (d *Discord) socketURL(path string) string {
	return "ws" + strings.TrimPrefix(d.URL, "http") + "/" + path
}

func (d *Discord) frame(frame object) { d.write(websocket.TextMessage, []byte(harness.JSON(frame))) }

// Op sends a frame that is no event.
func (d *Discord) Op(op int, data any) { d.Set(func() { d.frame(object{"op": op, "d": data}) }) }

// CloseWith ends the connection with a close code.
func (d *Discord) CloseWith(code int) {
	d.Set(func() {
		d.write(websocket.CloseMessage, websocket.FormatCloseMessage(code, "closed"))
		if d.hangUp(); code == 4007 || code == 4009 {
			d.session = ""
		}
	})
}

// EndSession cuts the connection and forgets its session, as Discord does after a minute or so.
func (d *Discord) EndSession() { d.Set(func() { d.hangUp(); d.session = "" }) }

func (d *Discord) serveGateway(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery != "v=10&encoding=json" {
		d.refuse(w, "the gateway's query %s", r.URL.RawQuery)
		return
	}
	d.serveSocket(w, r, func() {
		d.Live = false
		d.socket.SetCloseHandler(func(code int, _ string) error {
			d.t.Errorf("the close code %d may end the session", code)
			return nil
		})
		d.frame(object{"op": 10, "d": object{"heartbeat_interval": d.Heartbeat.Milliseconds()}})
	}, func(_ int, raw []byte) { d.handle(gjson.ParseBytes(raw), strings.HasPrefix(r.URL.Path, "/resume")) })
	d.Live = d.Live && d.socket != nil
}

func (d *Discord) handle(frame gjson.Result, atResumeURL bool) {
	switch op, data := frame.Get("op").Int(), frame.Get("d"); {
	case op == 1:
		if d.Heartbeats++; !d.NoHeartbeatAck {
			d.frame(object{"op": 11})
		}
	case op != 2 && op != 6 || data.Get("token").Str != discordToken || atResumeURL != (op == 6):
		d.t.Errorf("the gateway got %s", frame.Raw)
	case op == 2 && (data.Get("intents").Int() != 4609 || !data.Get("properties.os").Exists()):
		d.t.Errorf("the gateway refuses the identify %s", frame.Raw)
	case op == 2:
		d.Identifies++
		d.SessionsLeft--
		d.session, d.events, d.Live = d.newID("session-"), nil, true
		d.dispatch("READY", object{"v": 10, "session_id": d.session, "resume_gateway_url": d.socketURL("resume"), "user": discordUser(DiscordBot, "Helper")})
		for _, event := range d.early {
			d.dispatch(event["t"].(string), event["d"])
		}
		d.early = nil
	case d.NoResume:
		d.hangUp()
	case data.Get("session_id").Str != d.session:
		d.frame(object{"op": 9, "d": false})
	default:
		d.Resumes++
		for _, event := range d.events[data.Get("seq").Int():] {
			d.frame(event)
		}
		d.Live = true
		d.dispatch("RESUMED", object{})
	}
}

func (d *Discord) dispatch(kind string, data any) {
	event := object{"op": 0, "t": kind, "s": len(d.events) + 1, "d": data}
	if d.Identifies == 0 {
		d.early = append(d.early, event)
	} else if d.events = append(d.events, event); d.Live {
		d.frame(event)
	}
}

// Dispatch sends any event.
func (d *Discord) Dispatch(kind string, data any) { d.Set(func() { d.dispatch(kind, data) }) }

// post adds a message to the history and sends its event, which alone names the server.
func (d *Discord) post(c *discordChannel, message object) {
	c.messages = append(c.messages, message)
	event := maps.Clone(message)
	if !c.direct {
		event["guild_id"] = discordGuild
	}
	d.said[message["id"].(string)] = event
	d.dispatch("MESSAGE_CREATE", event)
}

func (d *Discord) Say(in Incoming) string { return d.SayWith(in, nil) }

// SayWith is Say for a message that has more fields, or others.
func (d *Discord) SayWith(in Incoming, more map[string]any) (id string) {
	d.Set(func() {
		in.From = cmp.Or(in.From, Owner)
		c := d.channel(cmp.Or(in.Group, in.From), in.Thread)
		message := d.newMessage(c.id, discordUser(d.idOf(in.From), in.From), in.Text)
		if id = message["id"].(string); in.Aside { // which has no text without the privileged intent
			message["content"] = ""
		} else if in.Group != "" {
			message["content"], message["mentions"] = "<@"+DiscordBot+"> "+in.Text, []object{discordUser(DiscordBot, "Helper")}
		}
		if in.QuoteID != "" {
			message["type"], message["referenced_message"] = 19, d.newMessage(c.id, discordUser(DiscordBot, "Helper"), in.Quote)
		}
		if in.File != nil {
			message["attachments"] = []object{d.addFile(*in.File)}
		}
		if in.File != nil && in.File.Kind == "voice" {
			message["flags"] = 1 << 13
		}
		maps.Copy(message, more)
		delete(d.shut, in.From)
		d.post(c, message)
	})
	return id
}

func (d *Discord) addFile(file File) object {
	id := d.snowflake()
	d.files[id] = file
	return d.attachment(id)
}

// Attachment stores a file, for a message of SayWith.
func (d *Discord) Attachment(file File) map[string]any {
	return get(&d.fake, func() object { return d.addFile(file) })
}

func (d *Discord) Repeat(id string) { d.Set(func() { d.dispatch("MESSAGE_CREATE", d.said[id]) }) }

func (d *Discord) Press(user string, sent Sent, button int) {
	d.Set(func() {
		c, token := d.channel(sent.To, sent.Thread), d.newSecret("interaction")
		press := object{"id": d.snowflake(), "type": 3, "token": token, "channel_id": c.id, "data": object{"component_type": 2, "custom_id": d.actions[sent.ID][button]}}
		if presser := discordUser(d.idOf(user), user); c.direct {
			press["user"] = presser
		} else {
			press["guild_id"], press["member"] = discordGuild, object{"user": presser}
		}
		d.presses[token] = discordPress{sent.ID, d.now().Add(harness.Patience)} // three seconds at Discord
		d.dispatch("INTERACTION_CREATE", press)
	})
}

func (d *Discord) answerPress(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	body, press := gjson.ParseBytes(raw), d.presses[r.PathValue("token")]
	delete(d.presses, r.PathValue("token"))
	switch kind := body.Get("type").Int(); {
	case d.now().After(press.expires):
		discordError(w, http.StatusNotFound, 10062)
		return
	case kind == 4 && body.Get("data.flags").Int() == 64:
		d.shown.Notes = append(d.shown.Notes, body.Get("data.content").Str)
	case kind == 7 && body.Get("data.components").Raw == "[]":
		d.removeButtons(press.message)
	default:
		d.t.Errorf("the answer to a press is %s", raw)
	}
	w.WriteHeader(http.StatusNoContent)
}
