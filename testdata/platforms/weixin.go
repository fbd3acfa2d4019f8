package platforms

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// Weixin is a fake of WeChat's iLink service. Use Set and Until for its fields.
type Weixin struct {
	fake
	weixinMedia
	// Token is the one that is valid.
	Token, BotID string
	// Hold is how long a poll is held. Window is how long after a user's message sends are taken.
	Hold, Window time.Duration
	// EmptyCursor leaves the cursor out of the answers.
	EmptyCursor bool
	// Statuses script the answers to a login's polls. PIN is what the phone shows.
	Statuses []object
	PIN      string
	// Typing lists the statuses that were set. HeldTokens are those that the last login offered.
	Typing     []int
	HeldTokens []string
	// Resent counts the sends with a client_id that came before. Whether the real service shows them again is unknown.
	Resent int

	queue     []object
	said      map[string]object
	cursor    string
	handedOut []string // in the batch that cursor follows
	lost      map[string]bool
	polls     int
	users     map[string]*weixinUser
	clientIDs map[string]bool
}

type weixinUser struct {
	tokens []string
	wrote  time.Time
	left   int
}

// NewWeixin starts a fake.
func NewWeixin(t testing.TB) *Weixin {
	x := &Weixin{
		Token: "a1@im.bot:weixin-s3cr3t", BotID: "a1@im.bot", Hold: 35 * time.Second, Window: 24 * time.Hour,
		said: map[string]object{}, lost: map[string]bool{}, users: map[string]*weixinUser{}, clientIDs: map[string]bool{},
	}
	x.stored, x.uploads = map[string][]byte{}, map[string]*weixinUpload{}
	x.start(t)
	x.mux.HandleFunc("POST /ilink/bot/get_bot_qrcode", x.newCode)
	x.mux.HandleFunc("GET /ilink/bot/get_qrcode_status", x.status)
	x.mux.HandleFunc("GET /c2c/download", x.download)
	x.mux.HandleFunc("POST /c2c/upload", x.store)
	notify := func(w http.ResponseWriter, _ *http.Request, _ weixinRequest) {
		answer(w, http.StatusOK, object{"ret": 0})
	}
	for name, handle := range map[string]func(http.ResponseWriter, *http.Request, weixinRequest){
		"getupdates": x.poll, "sendmessage": x.send, "getuploadurl": x.placeUpload, "getconfig": x.ticket, "sendtyping": x.typing,
		"msg/notifystart": notify, "msg/notifystop": notify,
	} {
		x.api(name, handle)
	}
	return x
}

func (*Weixin) Type() string    { return "weixin" }
func (*Weixin) UserKey() string { return "ilink_user_id" }

func (x *Weixin) Keys() map[string]string {
	return get(&x.fake, func() map[string]string {
		return map[string]string{"base_url": x.URL, "cdn_base_url": x.URL + "/c2c", "bot_token": x.Token, "ilink_bot_id": x.BotID}
	})
}

// ExpireTokens does nothing, since only a new login renews the token.
func (*Weixin) ExpireTokens() {}

func (x *Weixin) Throttle() { x.Fail("sendmessage", Fault{Body: `{"ret":-2,"errmsg":"rate limited"}`}) }

func (x *Weixin) Shut(user string) { x.Set(func() { x.user(user).left = 0 }) }

// Drop hangs up on the poll that is held.
func (x *Weixin) Drop() { x.Set(func() { x.polls++ }) }

// Lost reports a message that was handed out, but whose cursor never came back. It is not sent again.
func (x *Weixin) Lost(id string) bool { return get(&x.fake, func() bool { return x.lost[id] }) }

type weixinRequest struct {
	weixinUpload
	Base struct {
		Version string `json:"channel_version"`
		Agent   string `json:"bot_agent"`
	} `json:"base_info"`
	Cursor  *string `json:"get_updates_buf"`
	User    string  `json:"ilink_user_id"`
	Context string  `json:"context_token"`
	Ticket  string  `json:"typing_ticket"`
	Status  int
	Msg     struct {
		From     string       `json:"from_user_id"`
		To       string       `json:"to_user_id"`
		ClientID string       `json:"client_id"`
		Type     int          `json:"message_type"`
		State    int          `json:"message_state"`
		Context  string       `json:"context_token"`
		Items    []weixinItem `json:"item_list"`
	}
}

var weixinVersion, weixinAgent = regexp.MustCompile(`^2\.4\.9($|/)`), regexp.MustCompile(`^[\w.-]+/[\w.+-]+$`)

func (x *Weixin) hasHeaders(w http.ResponseWriter, r *http.Request) bool {
	uin, _ := base64.StdEncoding.DecodeString(r.Header.Get("X-Wechat-Uin"))
	_, err := strconv.ParseUint(string(uin), 10, 32)
	if r.Header.Get("Ilink-App-Id") != "bot" || r.Header.Get("Ilink-App-Clientversion") != "132105" ||
		r.Method == http.MethodPost && (err != nil || r.Header.Get("Authorizationtype") != "ilink_bot_token") {
		x.refuse(w, "%s has the headers %v", r.URL.Path, r.Header)
		return false
	}
	return true
}

func (x *Weixin) api(name string, handle func(http.ResponseWriter, *http.Request, weixinRequest)) {
	x.mux.HandleFunc("POST /ilink/bot/"+name, func(w http.ResponseWriter, r *http.Request) {
		var request weixinRequest
		switch {
		case !x.hasHeaders(w, r) || !x.read(w, r, &request):
		case !weixinVersion.MatchString(request.Base.Version) || !weixinAgent.MatchString(request.Base.Agent):
			x.refuse(w, "%s has the base_info %+v", name, request.Base)
		case r.Header.Get("Authorization") != "Bearer "+x.Token:
			answer(w, http.StatusOK, object{"errcode": -14, "errmsg": "session timeout"})
		default:
			handle(w, r, request)
		}
	})
}

func (x *Weixin) poll(w http.ResponseWriter, r *http.Request, request weixinRequest) {
	if request.Cursor == nil {
		x.refuse(w, "a poll has no get_updates_buf")
		return
	}
	for _, id := range x.handedOut {
		x.acked[id] = x.acked[id] || *request.Cursor == x.cursor
		x.lost[id] = !x.acked[id]
	}
	x.handedOut, x.polls = nil, x.polls+1
	poll, token := x.polls, x.Token
	held, cancel := context.WithTimeout(r.Context(), x.Hold)
	defer cancel()
	defer context.AfterFunc(held, func() { x.Set(func() {}) })()
	for x.changed.Broadcast(); len(x.queue) == 0 && held.Err() == nil && x.polls == poll && x.Token == token && !x.closing; {
		x.changed.Wait()
	}
	switch {
	case x.polls != poll || r.Context().Err() != nil:
		panic(http.ErrAbortHandler)
	case x.Token != token:
		answer(w, http.StatusOK, object{"ret": -14})
	case len(x.queue) == 0:
		answer(w, http.StatusOK, object{"get_updates_buf": "", "longpolling_timeout_ms": x.Hold.Milliseconds()})
	default:
		x.handOut(w)
	}
}

func (x *Weixin) handOut(w http.ResponseWriter) {
	batch := x.queue[:min(len(x.queue), 16)]
	x.queue = x.queue[len(batch):]
	body := object{"msgs": batch}
	if !x.EmptyCursor {
		x.cursor = x.newID("cursor-")
		body["get_updates_buf"] = x.cursor
	}
	for _, message := range batch {
		x.handedOut = append(x.handedOut, fmt.Sprint(message["message_id"]))
	}
	answer(w, http.StatusOK, body)
}

func (x *Weixin) user(id string) *weixinUser {
	if x.users[id] == nil {
		x.users[id] = &weixinUser{}
	}
	return x.users[id]
}

func (x *Weixin) Say(in Incoming) string {
	var items []any
	x.Set(func() {
		if text := (object{"type": 1, "text_item": object{"text": in.Text}}); in.QuoteID != "" {
			text["ref_msg"], items = object{"svr_id": json.Number(in.QuoteID)}, append(items, text)
		} else if in.Text != "" {
			items = append(items, text)
		}
		if in.File != nil {
			items = append(items, x.mediaItem(*in.File))
		}
	})
	return x.SayItems(cmp.Or(in.From, Owner), items...)
}

// SayItems sends a message with any items. Its id is above 2^53, and next to that of the last.
// No two are written in one millisecond.
func (x *Weixin) SayItems(from string, items ...any) (id string) {
	x.Set(func() {
		id = x.nextID()
		user, token := x.user(from), x.newSecret("context")
		user.tokens, user.wrote, user.left = append(user.tokens, token), x.now(), 10
		x.said[id] = object{
			"message_id": json.Number(id), "from_user_id": from, "to_user_id": x.BotID, "create_time_ms": x.now().UnixMilli() + int64(len(x.said)),
			"message_type": 1, "message_state": 2, "context_token": token, "item_list": items,
		}
		x.queue = append(x.queue, x.said[id])
	})
	return id
}

func (x *Weixin) nextID() string { return strconv.FormatUint(1<<63+uint64(len(x.said)), 10) }

// Copy sends a message again under a fresh id.
func (x *Weixin) Copy(id string) {
	x.Set(func() {
		fresh, message := x.nextID(), maps.Clone(x.said[id])
		message["message_id"] = json.Number(fresh)
		x.said[fresh], x.queue = message, append(x.queue, message)
	})
}

func (x *Weixin) Repeat(id string) { x.Set(func() { x.queue = append(x.queue, x.said[id]) }) }

func (x *Weixin) send(w http.ResponseWriter, _ *http.Request, request weixinRequest) {
	message := request.Msg
	user := x.user(message.To)
	switch {
	case message.From != "" || message.ClientID == "" || message.Type != 2 || message.State != 2 || len(message.Items) != 1:
		x.refuse(w, "the message %+v", message)
	case x.clientIDs[message.ClientID]:
		x.Resent++
		answer(w, http.StatusOK, object{})
	case !slices.Contains(user.tokens, message.Context) || user.left == 0 || x.now().Sub(user.wrote) > x.Window:
		answer(w, http.StatusOK, object{"ret": -2})
	default:
		sent := Sent{ID: x.newID("7100000000000000"), To: message.To, Format: "text"}
		if item := message.Items[0]; item.Type != 1 {
			sent.Format, sent.File = "media", x.received(item)
		} else if sent.Text = item.Text.Text; strings.TrimSpace(sent.Text) == "" || utf8.RuneCountInString(sent.Text) > 4000 {
			x.t.Errorf("a text of %d characters", utf8.RuneCountInString(sent.Text))
		}
		x.sent, x.clientIDs[message.ClientID], user.left = append(x.sent, sent), true, user.left-1
		answer(w, http.StatusOK, object{"message_id": json.Number(sent.ID)})
	}
}

func (x *Weixin) ticket(w http.ResponseWriter, _ *http.Request, request weixinRequest) {
	answer(w, http.StatusOK, object{"ret": 0, "typing_ticket": "ticket-of-" + request.User})
}

func (x *Weixin) typing(w http.ResponseWriter, _ *http.Request, request weixinRequest) {
	if request.Ticket != "ticket-of-"+request.User {
		x.refuse(w, "typing with the ticket %q", request.Ticket)
		return
	}
	x.Typing = append(x.Typing, request.Status)
	answer(w, http.StatusOK, object{})
}

func (x *Weixin) newCode(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Held []string `json:"local_token_list"`
	}
	if !x.hasHeaders(w, r) || !x.read(w, r, &given) {
		return
	}
	if x.HeldTokens = given.Held; given.Held == nil || r.FormValue("bot_type") != "3" || r.Header.Get("Authorization") != "" {
		x.refuse(w, "the request for a QR code")
		return
	}
	code := x.newID("code+")
	answer(w, http.StatusOK, object{"qrcode": code, "qrcode_img_content": "https://weixin.example/q/" + code})
}

// status repeats need_verifycode until the PIN is given.
func (x *Weixin) status(w http.ResponseWriter, r *http.Request) {
	if len(x.Statuses) > 1 && x.Statuses[0]["status"] == "need_verifycode" && r.FormValue("verify_code") == x.PIN {
		x.Statuses = x.Statuses[1:]
	}
	if !x.hasHeaders(w, r) || len(x.Statuses) == 0 || !strings.HasPrefix(r.FormValue("qrcode"), "code+") {
		x.refuse(w, "the poll %s, with %d statuses left", r.URL, len(x.Statuses))
		return
	}
	if answer(w, http.StatusOK, x.Statuses[0]); x.Statuses[0]["status"] != "need_verifycode" {
		x.Statuses = x.Statuses[1:]
	}
}
