package platforms

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const (
	qqAppID  = "102000001"
	qqSecret = "qq-app-s3cr3t"
)

// QQ is a fake of the QQ bot platform. Use Set and Until for its fields.
type QQ struct {
	fake
	qqGateway
	qqMedia
	NoMarkdown, NoLinks, NoProactive bool
	TokenLife                        time.Duration
	LongestText                      int

	token     string
	expiry    map[string]time.Time
	windows   map[string]*qqWindow
	shut      map[string]bool
	proactive map[string][]time.Time
}

type qqWindow struct {
	chat    string
	ends    time.Time
	left    int
	numbers map[int]bool
}

// NewQQ starts a fake.
func NewQQ(t testing.TB) *QQ {
	q := &QQ{
		TokenLife: 2 * time.Hour, LongestText: 5000,
		expiry: map[string]time.Time{}, windows: map[string]*qqWindow{}, shut: map[string]bool{}, proactive: map[string][]time.Time{},
	}
	q.Heartbeat, q.said = time.Minute, map[string]qqEvent{}
	q.files, q.uploads, q.downloads = map[string]qqFile{}, map[string]*qqUpload{}, map[string]string{}
	q.start(t)
	q.mux.HandleFunc("POST /app/getAppAccessToken", q.issueToken)
	q.mux.HandleFunc("GET /socket", q.serveGateway)
	q.mux.HandleFunc("GET /media/{id}", q.download)
	q.mux.HandleFunc("PUT /storage/{upload}/{part}", q.putPart)
	q.api("GET /gateway", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"url": "ws" + strings.TrimPrefix(q.URL, "http") + "/socket"})
	})
	for name, handle := range map[string]http.HandlerFunc{"messages": q.send, "files": q.upload, "upload_prepare": q.prepare, "upload_part_finish": q.finishPart} {
		q.api("POST /v2/{scope}/{id}/"+name, handle)
	}
	return q
}

func (*QQ) Type() string    { return "qq" }
func (*QQ) UserKey() string { return "user_open_id" }

func (q *QQ) Keys() map[string]string {
	return map[string]string{"app_id": qqAppID, "app_secret": qqSecret, "base_url": q.URL, "token_url": q.URL + "/app/getAppAccessToken"}
}

func (q *QQ) issueToken(w http.ResponseWriter, r *http.Request) {
	var given struct {
		ID     string `json:"appId"`
		Secret string `json:"clientSecret"`
	}
	if !q.read(w, r, &given) {
		return
	}
	if given.ID != qqAppID || given.Secret != qqSecret {
		answer(w, http.StatusOK, object{"code": 100016, "message": "invalid appid or secret " + given.Secret})
		return
	}
	if q.expiry[q.token].Sub(q.now()) <= time.Minute {
		q.token = q.newSecret("qq-token")
		q.expiry[q.token] = q.now().Add(q.TokenLife)
	}
	answer(w, http.StatusOK, object{"access_token": q.token, "expires_in": strconv.Itoa(int(q.expiry[q.token].Sub(q.now()).Seconds()))})
}

func (q *QQ) ExpireTokens() { q.Set(func() { clear(q.expiry) }) }

func (q *QQ) Throttle() {
	q.Fail("/messages", Fault{Status: http.StatusTooManyRequests, Body: `{"code":22009,"message":"msg limit exceed"}`})
}

func (q *QQ) Shut(user string) {
	q.Set(func() {
		q.shut[user] = true
		for _, window := range q.windows {
			if window.chat == "users/"+user {
				window.ends = q.now()
			}
		}
	})
}

func (q *QQ) api(pattern string, handle http.HandlerFunc) {
	q.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		token, prefixed := strings.CutPrefix(r.Header.Get("Authorization"), "QQBot ")
		switch {
		case !prefixed:
			q.refuse(w, "%s has no QQBot token", r.URL.Path)
		case !q.expiry[token].After(q.now()):
			answer(w, http.StatusInternalServerError, object{"code": 11244, "message": "token not exist or expire: " + token})
		default:
			handle(w, r)
		}
	})
}

func qqError(w http.ResponseWriter, code int) {
	answer(w, http.StatusBadRequest, object{"code": code, "err_code": code, "message": "refused", "trace_id": "t"})
}

func qqChat(r *http.Request) string { return r.PathValue("scope") + "/" + r.PathValue("id") }

type qqMessage struct {
	Type     int `json:"msg_type"`
	Content  string
	Markdown *struct{ Content string }
	Media    *struct {
		Info string `json:"file_info"`
	}
	ReplyTo string `json:"msg_id"`
	Number  int    `json:"msg_seq"`
}

var qqLink = regexp.MustCompile(`https?://|\w\.(com|org|example)\b`)

func (q *QQ) send(w http.ResponseWriter, r *http.Request) {
	var message qqMessage
	if !q.read(w, r, &message) {
		return
	}
	sent := Sent{ID: q.newID("sent-"), To: r.PathValue("id"), Text: message.Content, Format: "text", ReplyTo: message.ReplyTo}
	switch {
	case message.Type == 2 && message.Markdown != nil && message.Content == "":
		sent.Text, sent.Format = message.Markdown.Content, "markdown"
	case message.Type == 7 && message.Media != nil:
		file := q.files[message.Media.Info]
		if file.chat != qqChat(r) || q.now().After(file.ends) {
			qqError(w, 304082)
			return
		}
		sent.Text, sent.Format, sent.File = "", "media", &file.File
	case message.Type != 0 || message.Content == "":
		q.refuse(w, "the message %+v", message)
		return
	}
	if code := q.judgeContent(sent); code != 0 {
		qqError(w, code)
	} else if code := q.ration(qqChat(r), message); code != 0 {
		qqError(w, code)
	} else {
		q.sent = append(q.sent, sent)
		answer(w, http.StatusOK, object{"id": sent.ID, "timestamp": fmt.Sprint(q.now().Unix())})
	}
}

func (q *QQ) judgeContent(sent Sent) int {
	switch {
	case sent.Format == "markdown" && q.NoMarkdown:
		return 40034012
	case q.NoLinks && qqLink.MatchString(sent.Text):
		return 304003
	case utf8.RuneCountInString(sent.Text) > q.LongestText:
		return 40054007
	}
	return 0
}

// ration returns the code that refuses a message, or counts it.
func (q *QQ) ration(chat string, message qqMessage) int {
	window, number := q.windows[message.ReplyTo], cmp.Or(message.Number, 1)
	switch {
	case message.ReplyTo == "" && (q.NoProactive || q.shut[strings.TrimPrefix(chat, "users/")]):
		return 40034105
	case message.ReplyTo == "" && !within(q.proactive, chat, q.now(), 20, time.Minute):
		return 40034100
	case message.ReplyTo == "":
		return 0
	case window == nil || window.chat != chat:
		return 40034024
	case window.numbers[number]:
		return 40054005
	case !window.ends.After(q.now()):
		return 40034005
	case window.left == 0:
		return 40034128
	}
	window.numbers[number], window.left = true, window.left-1
	return 0
}
