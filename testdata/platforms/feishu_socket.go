package platforms

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/protobuf/encoding/protowire"

	"mcp-agent/testdata/harness"
)

const feishuService = 7

type feishuSocket struct {
	// PingInterval is given at the start. PongInterval, if set, comes with each pong.
	PingInterval, PongInterval int
	// Parts is how many frames each event is split into. They are sent last to first.
	Parts int
	// Silent connections answer no ping.
	Silent             bool
	Connections, Pings int
	// Toast is the data of the last acknowledgement that had any.
	Toast string

	ticket  string
	unacked []*feishuEvent
	said    map[string]object
}

type feishuEvent struct {
	id      string
	payload []byte
	frames  []feishuFrame // one of which the acknowledgement must echo
	sent    time.Time
}

// feishuFrame is read and written with the protobuf project's code, and shares none with the client's.
type feishuFrame struct {
	numbers map[protowire.Number]uint64
	headers map[string]string
	payload []byte
}

func appendText(data []byte, tag protowire.Number, text string) []byte {
	return protowire.AppendString(protowire.AppendTag(data, tag, protowire.BytesType), text)
}

func (f feishuFrame) encode() (data []byte) {
	for _, tag := range slices.Sorted(maps.Keys(f.numbers)) {
		data = protowire.AppendVarint(protowire.AppendTag(data, tag, protowire.VarintType), f.numbers[tag])
	}
	for key, value := range f.headers {
		data = appendText(data, 5, string(appendText(appendText(nil, 1, key), 2, value)))
	}
	return appendText(data, 8, string(f.payload))
}

// eachField reports whether all of a message could be read.
func eachField(data []byte, visit func(tag protowire.Number, wire protowire.Type, value []byte)) bool {
	for len(data) > 0 {
		tag, wire, size := protowire.ConsumeField(data)
		if size < 0 {
			return false
		}
		visit(tag, wire, data[protowire.SizeTag(tag):size])
		data = data[size:]
	}
	return true
}

func decodeFeishuFrame(data []byte) (feishuFrame, bool) {
	f := feishuFrame{numbers: map[protowire.Number]uint64{}, headers: map[string]string{}}
	whole := eachField(data, func(tag protowire.Number, wire protowire.Type, value []byte) {
		content, _ := protowire.ConsumeBytes(value)
		switch {
		case tag <= 4 && wire == protowire.VarintType:
			f.numbers[tag], _ = protowire.ConsumeVarint(value)
		case tag == 5:
			pair := map[protowire.Number]string{}
			eachField(content, func(tag protowire.Number, _ protowire.Type, value []byte) {
				pair[tag], _ = protowire.ConsumeString(value)
			})
			f.headers[pair[1]] = pair[2]
		case tag == 8:
			f.payload = content
		}
	})
	return f, whole && len(f.numbers) == 4
}

func (f *Feishu) endpoint(w http.ResponseWriter, r *http.Request) {
	var given struct{ AppID, AppSecret, ClientAssertion string }
	if !f.read(w, r, &given) {
		return
	}
	if given.AppID != feishuAppID || given.AppSecret != feishuSecret {
		feishuError(w, http.StatusOK, 1000040345)
		return
	}
	f.ticket = f.newSecret("ticket")
	address := "ws" + strings.TrimPrefix(f.URL, "http") + "/socket?device_id=1&service_id=" + strconv.Itoa(feishuService) + "&ticket=" + f.ticket
	feishuData(w, object{"URL": address, "ClientConfig": object{"PingInterval": f.PingInterval, "ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}})
}

// serveConnection takes each ticket once, and sends again what is unacknowledged.
func (f *Feishu) serveConnection(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("ticket") != f.ticket {
		w.Header().Set("Handshake-Status", "514")
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	f.ticket = "used"
	f.serveSocket(w, r, func() {
		f.Connections++
		for _, event := range f.unacked {
			f.push(event)
		}
	}, f.handle)
}

func (f *Feishu) push(event *feishuEvent) {
	id, size := f.newID("frame-"), len(event.payload)
	for seq := f.Parts - 1; seq >= 0; seq-- {
		f.serial++
		frame := feishuFrame{
			map[protowire.Number]uint64{1: uint64(f.serial), 2: 1<<63 + uint64(f.serial), 3: feishuService, 4: 1},
			map[string]string{"type": "event", "message_id": id, "sum": strconv.Itoa(f.Parts), "seq": strconv.Itoa(seq), "trace_id": "trace-" + id},
			event.payload[size*seq/f.Parts : size*(seq+1)/f.Parts],
		}
		event.frames, event.sent = append(event.frames, frame), time.Now()
		f.write(websocket.BinaryMessage, frame.encode())
	}
}

func (f *Feishu) handle(kind int, raw []byte) {
	frame, valid := decodeFeishuFrame(raw)
	switch {
	case !valid || kind != websocket.BinaryMessage || frame.numbers[3] != feishuService:
		f.t.Errorf("the long connection got %x", raw)
	case frame.numbers[4] == 1:
		f.acknowledge(frame)
	case frame.headers["type"] != "ping":
		f.t.Errorf("the long connection got the control frame %v", frame.headers)
	default:
		if f.Pings++; f.PongInterval > 0 {
			frame.payload = []byte(harness.JSON(object{"PingInterval": f.PongInterval}))
		}
		if frame.headers["type"] = "pong"; !f.Silent {
			f.write(websocket.BinaryMessage, frame.encode())
		}
	}
}

// acknowledge sends an event again if its acknowledgement is late or says that it failed.
func (f *Feishu) acknowledge(ack feishuFrame) {
	var verdict struct {
		Code int
		Data []byte
	}
	_, timed := ack.headers["biz_rt"]
	delete(ack.headers, "biz_rt")
	index := slices.IndexFunc(f.unacked, func(event *feishuEvent) bool {
		return slices.ContainsFunc(event.frames, func(frame feishuFrame) bool {
			return maps.Equal(frame.numbers, ack.numbers) && maps.Equal(frame.headers, ack.headers)
		})
	})
	if index < 0 || !timed || json.Unmarshal(ack.payload, &verdict) != nil {
		f.t.Errorf("the acknowledgement %v %v %q echoes no frame", ack.numbers, ack.headers, ack.payload)
		return
	}
	if event := f.unacked[index]; verdict.Code != http.StatusOK || time.Since(event.sent) > 3*time.Second {
		f.push(event)
	} else {
		f.acked[event.id], f.Toast = true, cmp.Or(string(verdict.Data), f.Toast)
		f.unacked = slices.Delete(f.unacked, index, index+1)
	}
}

// AwaitAcknowledgement waits until no event is unacknowledged.
func (f *Feishu) AwaitAcknowledgement() {
	f.t.Helper()
	f.Until("every acknowledgement", func() bool { return len(f.unacked) == 0 })
}

// dispatch gives every copy of a message an event id of its own.
func (f *Feishu) dispatch(id, eventType string, body object) {
	header := object{"event_id": f.newID("event-"), "event_type": eventType, "app_id": feishuAppID}
	event := &feishuEvent{id: id, payload: []byte(harness.JSON(object{"schema": "2.0", "header": header, "event": body}))}
	f.unacked = append(f.unacked, event)
	f.push(event)
}

// Dispatch sends any event.
func (f *Feishu) Dispatch(eventType string, body map[string]any) {
	f.Set(func() { f.dispatch("", eventType, body) })
}

// Click presses a button of the last card.
func (f *Feishu) Click(user string, button int) {
	f.Set(func() {
		f.dispatch("", "card.action.trigger", object{"operator": object{"open_id": user}, "action": object{"tag": "button", "value": f.Buttons[button]}})
	})
}

func (f *Feishu) Say(in Incoming) (id string) {
	f.Set(func() {
		id, in.From = f.newID("om_"), cmp.Or(in.From, Owner)
		message := object{"message_id": id, "chat_id": "oc_with_" + in.From, "chat_type": "p2p", "parent_id": in.QuoteID, "create_time": strconv.FormatInt(f.now().UnixMilli(), 10)}
		if in.Group != "" {
			in.Text = "@_user_1 " + in.Text
			message["chat_id"], message["chat_type"] = in.Group, "group"
			message["mentions"] = []object{{"key": "@_user_1", "id": object{"open_id": FeishuBot}, "name": "Helper"}}
		}
		kind, content := "text", object{"text": in.Text}
		if in.File != nil {
			key := f.newID("key_")
			f.files[key], kind, content = *in.File, in.File.Kind, object{in.File.Kind + "_key": key, "file_name": in.File.Name}
			if kind == "audio" { // a voice message has no name, and is fetched as a file
				f.files[key], content = File{Kind: "file", Data: in.File.Data}, object{"file_key": key, "duration": 2000}
			}
		}
		message["message_type"], message["content"] = kind, harness.JSON(content)
		f.said[id] = object{"sender": object{"sender_id": object{"open_id": in.From}, "sender_type": "user"}, "message": message}
		f.chats[id] = cmp.Or(in.Group, in.From)
		delete(f.shut, in.From)
		f.dispatch(id, "im.message.receive_v1", f.said[id])
	})
	return id
}

func (f *Feishu) Repeat(id string) {
	f.Set(func() { f.dispatch(id, "im.message.receive_v1", f.said[id]) })
}
