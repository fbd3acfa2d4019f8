package platforms

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	feishuAppID  = "cli_a000000000"
	feishuSecret = "feishu-app-s3cr3t"
	// FeishuBot is the bot's open id.
	FeishuBot = "ou_bot"
)

// Feishu is a fake of Feishu's open platform. Use Set and Until for its fields.
type Feishu struct {
	fake
	feishuSocket
	feishuOffice
	feishuReading
	// AppRate is the sends a second of the whole app.
	AppRate int
	// Buttons are the values of those on the last card.
	Buttons []any

	token    string
	expiry   map[string]time.Time
	chats    map[string]string // of the messages that can be replied to
	uuids    map[string]string
	files    map[string]File
	shut     map[string]bool
	sendings map[string][]time.Time
}

// NewFeishu starts a fake.
func NewFeishu(t testing.TB) *Feishu {
	f := &Feishu{
		AppRate: 50, expiry: map[string]time.Time{}, chats: map[string]string{}, uuids: map[string]string{},
		files: map[string]File{}, shut: map[string]bool{}, sendings: map[string][]time.Time{},
	}
	f.PingInterval, f.Parts, f.said = 120, 1, map[string]object{}
	f.start(t)
	f.mux.HandleFunc("POST /open-apis/auth/v3/tenant_access_token/internal", f.issueToken)
	f.mux.HandleFunc("POST /callback/ws/endpoint", f.endpoint)
	f.mux.HandleFunc("GET /socket", f.serveConnection)
	f.api("GET /bot/v3/info", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"code": 0, "bot": object{"open_id": FeishuBot, "app_name": "Helper"}})
	})
	f.api("POST /im/v1/messages", f.send)
	f.api("POST /im/v1/messages/{id}/reply", f.send)
	f.api("POST /im/v1/images", func(w http.ResponseWriter, r *http.Request) { f.upload(w, r, "image", "message", 10<<20) })
	f.api("POST /im/v1/files", func(w http.ResponseWriter, r *http.Request) { f.upload(w, r, "file", "stream", 30<<20) })
	f.api("GET /im/v1/messages/{id}/resources/{key}", f.download)
	f.openOffice()
	f.openReading()
	return f
}

func (*Feishu) Type() string    { return "feishu" }
func (*Feishu) UserKey() string { return "user_open_id" }

func (f *Feishu) Keys() map[string]string {
	return map[string]string{"app_id": feishuAppID, "app_secret": feishuSecret, "base_url": f.URL}
}

func (f *Feishu) ExpireTokens()    { f.Set(func() { clear(f.expiry) }) }
func (f *Feishu) Shut(user string) { f.Set(func() { f.shut[user] = true }) }

// Recall takes a person's message back.
func (f *Feishu) Recall(id string) { f.Set(func() { delete(f.chats, id) }) }

func (f *Feishu) Throttle() {
	f.Fail("/im/v1/messages", Fault{Status: http.StatusBadRequest, Body: `{"code":99991400}`, Header: map[string]string{"X-Ogw-Ratelimit-Reset": "1"}})
}

func feishuError(w http.ResponseWriter, status, code int) {
	answer(w, status, object{"code": code, "msg": "refused"})
}

func feishuData(w http.ResponseWriter, data object) {
	answer(w, http.StatusOK, object{"code": 0, "msg": "success", "data": data})
}

func (f *Feishu) issueToken(w http.ResponseWriter, r *http.Request) {
	var given struct {
		ID     string `json:"app_id"`
		Secret string `json:"app_secret"`
	}
	if !f.read(w, r, &given) {
		return
	}
	if given.ID != feishuAppID || given.Secret != feishuSecret {
		answer(w, http.StatusOK, object{"code": 10014, "msg": "app secret invalid: " + given.Secret})
		return
	}
	if f.expiry[f.token].Sub(f.now()) < 30*time.Minute {
		f.token = f.newSecret("t")
		f.expiry[f.token] = f.now().Add(2 * time.Hour)
	}
	answer(w, http.StatusOK, object{"code": 0, "tenant_access_token": f.token, "expire": int(f.expiry[f.token].Sub(f.now()).Seconds())})
}

func (f *Feishu) api(pattern string, handle http.HandlerFunc) {
	f.mux.HandleFunc(strings.Replace(pattern, " ", " /open-apis", 1), func(w http.ResponseWriter, r *http.Request) {
		if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); f.expiry[token].After(f.now()) {
			handle(w, r)
		} else {
			answer(w, http.StatusBadRequest, object{"code": 99991663, "msg": "Invalid access token " + token})
		}
	})
}

type feishuContent struct {
	Text     string
	ImageKey string `json:"image_key"`
	FileKey  string `json:"file_key"`
	Post     struct {
		Content [][]struct{ Tag, Text string }
	} `json:"zh_cn"`
	Schema string
	Body   struct {
		Elements []struct {
			Tag, Content string
			Text         struct{ Tag, Content string }
			Behaviors    []struct{ Value any }
		}
	}
}

func (f *Feishu) send(w http.ResponseWriter, r *http.Request) {
	var given struct {
		To            string `json:"receive_id"`
		Type          string `json:"msg_type"`
		Content, UUID string
		InThread      bool `json:"reply_in_thread"`
	}
	var content feishuContent
	if !f.read(w, r, &given) {
		return
	}
	sent := Sent{ID: f.newID("om_sent"), To: given.To, Format: given.Type, ReplyTo: r.PathValue("id")}
	wantedType := map[bool]string{true: "chat_id", false: "open_id"}[strings.HasPrefix(given.To, "oc_")]
	if sent.ReplyTo != "" {
		sent.To, wantedType = f.chats[sent.ReplyTo], ""
	}
	if json.Unmarshal([]byte(given.Content), &content) != nil || !f.show(content, &sent) || given.UUID == "" || len(given.UUID) > 50 || r.FormValue("receive_id_type") != wantedType {
		f.refuse(w, "the message %s %+v", r.URL, given)
		return
	}
	switch limit := map[bool]int64{true: 150 << 10, false: 30 << 10}[given.Type == "text"]; {
	case f.uuids[given.UUID] != "":
		feishuData(w, object{"message_id": f.uuids[given.UUID]})
	case sent.To == "":
		feishuError(w, http.StatusBadRequest, 230011)
	case f.shut[sent.To]:
		feishuError(w, http.StatusBadRequest, 230013)
	case r.ContentLength > limit:
		feishuError(w, http.StatusBadRequest, 230025)
	case given.Type == "interactive" && strings.Count(sent.Text, "\n|--") > 5:
		answer(w, http.StatusBadRequest, object{"code": 230099, "msg": "ErrCode: 11310; card table number over limit"})
	case !within(f.sendings, sent.To, f.now(), 5, time.Second):
		feishuError(w, http.StatusBadRequest, 230020)
	case !within(f.sendings, "", f.now(), f.AppRate, time.Second):
		w.Header().Set("X-Ogw-Ratelimit-Reset", "1")
		feishuError(w, http.StatusTooManyRequests, 99991400)
	default:
		f.sent, f.uuids[given.UUID] = append(f.sent, sent), sent.ID
		feishuData(w, object{"message_id": sent.ID})
	}
}

// show fills in what a person would see, and reports whether there is anything.
func (f *Feishu) show(content feishuContent, sent *Sent) bool {
	switch lines := content.Post.Content; {
	case sent.Format == "text":
		sent.Text = content.Text
	case sent.Format == "post" && len(lines) == 1 && len(lines[0]) == 1 && lines[0][0].Tag == "md":
		sent.Text = lines[0][0].Text
	case sent.Format == "interactive" && content.Schema == "2.0":
		f.Buttons = nil
		for _, element := range content.Body.Elements {
			if element.Tag == "button" {
				f.Buttons = append(f.Buttons, element.Behaviors[0].Value)
			} else {
				sent.Text += element.Content + element.Text.Content
			}
		}
	default:
		file := f.files[content.ImageKey+content.FileKey]
		sent.File = &file
		return file.Kind == sent.Format
	}
	return sent.Text != ""
}

func (f *Feishu) upload(w http.ResponseWriter, r *http.Request, kind, subtype string, limit int64) {
	part, header, err := r.FormFile(kind)
	if err != nil || r.FormValue(kind+"_type") != subtype || header.Size == 0 || header.Size > limit || kind == "file" && r.FormValue("file_name") == "" {
		f.refuse(w, "the upload of a %s: %v", kind, err)
		return
	}
	data, _ := io.ReadAll(part)
	key := f.newID(kind + "_v3_")
	f.files[key] = File{kind, r.FormValue("file_name"), string(data)}
	feishuData(w, object{kind + "_key": key})
}

func (f *Feishu) download(w http.ResponseWriter, r *http.Request) {
	if !f.mayRead(w) {
		return
	}
	file, found := f.files[r.PathValue("key")]
	if !found || file.Kind != r.FormValue("type") {
		feishuError(w, http.StatusBadRequest, 234003)
		return
	}
	if w.Header().Set("Content-Disposition", "attachment"); strings.HasSuffix(file.Name, ".json") {
		w.Header().Set("Content-Type", "application/json")
	}
	_, _ = io.WriteString(w, file.Data)
}
