package platforms

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"mcp-agent/testdata/harness"
)

// TelegramBot is the bot's username.
const TelegramBot = "helper_bot"

// Telegram is a fake of the Bot API. Use Set and Until for its fields.
type Telegram struct {
	chats
	telegramUpdates
	// Bot is the bot's id. Rate is the messages a second that it may send.
	Bot, Rate int
	// Moved has the new name of each group that has become a supergroup.
	Moved map[string]string
	// Entities are those of the last message, and Commands those in the menu.
	Entities string
	Commands int

	topics map[string]bool
}

// NewTelegram starts a fake.
func NewTelegram(t testing.TB) *Telegram {
	g := &Telegram{chats: newChats("7000000%03d", "-1001000000%03d"), Bot: 4242, Rate: 30, Moved: map[string]string{}, topics: map[string]bool{}}
	g.said, g.NextUpdate, g.allowed = map[string]object{}, 900_000, []string{"poll"} // as an earlier program has left it
	g.start(t)
	g.mux.HandleFunc("GET /file/{bot}/files/{id}", func(w http.ResponseWriter, r *http.Request) {
		if file, found := g.files[r.PathValue("id")]; found && r.PathValue("bot") == "bot"+g.token() {
			_, _ = io.WriteString(w, file.Data)
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	const sending = "chat_id message_thread_id reply_parameters "
	g.method("getMe", "", func(*telegramCall) any { return g.self() })
	g.method("getUpdates", "offset timeout allowed_updates", g.getUpdates)
	g.method("getWebhookInfo", "", func(*telegramCall) any {
		return object{"url": g.Webhook, "has_custom_certificate": false, "pending_update_count": len(g.updates)}
	})
	g.method("deleteWebhook", "", func(*telegramCall) any { g.Webhook = ""; return true })
	g.method("setMyCommands", "commands", g.setCommands)
	g.method("getChat", "chat_id", g.getChat)
	g.method("getFile", "file_id", g.getFile)
	g.method("sendMessage", sending+"text entities link_preview_options reply_markup disable_notification", g.send)
	for _, kind := range []string{"Photo", "Voice", "Document"} {
		g.method("send"+kind, sending, g.send)
	}
	g.method("sendChatAction", "chat_id message_thread_id action", func(*telegramCall) any { g.shown.Typing++; return true })
	g.method("sendMessageDraft", "chat_id message_thread_id draft_id text entities", g.sendDraft)
	g.method("editMessageText", "chat_id message_id text entities link_preview_options", g.edit)
	g.method("editMessageReplyMarkup", "chat_id message_id", func(c *telegramCall) any {
		return c.unless(!g.removeButtons(c.get("message_id").Raw), "message to edit not found")
	})
	g.method("deleteMessage", "chat_id message_id", func(c *telegramCall) any {
		defer delete(g.drafts, c.get("message_id").Raw)
		return c.unless(!g.drafts[c.get("message_id").Raw], "message to delete not found")
	})
	g.method("answerCallbackQuery", "callback_query_id text", func(c *telegramCall) any {
		g.shown.Notes = append(g.shown.Notes, c.get("text").Str)
		return true
	})
	return g
}

func (*Telegram) Type() string    { return "telegram" }
func (g *Telegram) token() string { return strconv.Itoa(g.Bot) + ":AAtelegram-s3cr3t" }

func (g *Telegram) Keys() map[string]string {
	return map[string]string{"bot_token": g.token(), "base_url": g.URL}
}

func (g *Telegram) Throttle() {
	g.Fail("/sendMessage", Fault{Status: http.StatusTooManyRequests, Body: harness.JSON(tooManyRequests.body())})
}

func (g *Telegram) self() object {
	return object{"id": g.Bot, "is_bot": true, "first_name": "Helper", "username": TelegramBot}
}

// telegramError is a refusal.
type telegramError struct {
	status     int
	text       string
	parameters object
}

var tooManyRequests = telegramError{http.StatusTooManyRequests, "Too Many Requests: retry after 1", object{"retry_after": 1}}

func badRequest(text string) telegramError {
	return telegramError{status: http.StatusBadRequest, text: "Bad Request: " + text}
}

func (e telegramError) body() object {
	body := object{"ok": false, "error_code": e.status, "description": e.text}
	if e.parameters != nil {
		body["parameters"] = e.parameters
	}
	return body
}

type telegramCall struct {
	*http.Request
	method     string
	parameters map[string]json.RawMessage
}

func (c *telegramCall) get(name string) gjson.Result { return gjson.ParseBytes(c.parameters[name]) }

func (*telegramCall) unless(bad bool, text string) any {
	if bad {
		return badRequest(text)
	}
	return true
}

// method serves one that takes the known parameters. handle returns its result, or a telegramError.
func (g *Telegram) method(name, known string, handle func(*telegramCall) any) {
	g.mux.HandleFunc("POST /{bot}/"+name, func(w http.ResponseWriter, r *http.Request) {
		call := &telegramCall{r, name, map[string]json.RawMessage{}}
		if r.ParseMultipartForm(64<<20) == nil {
			for field, values := range r.MultipartForm.Value {
				call.parameters[field] = json.RawMessage(values[0])
			}
		} else if !g.read(w, r, &call.parameters) {
			return
		}
		only(&g.chats, name, call.parameters, strings.Fields(known)...)
		var result any = telegramError{status: http.StatusUnauthorized, text: "Unauthorized: " + r.PathValue("bot")}
		if r.PathValue("bot") == "bot"+g.token() {
			result = handle(call)
		}
		if refusal, refused := result.(telegramError); refused {
			answer(w, refusal.status, refusal.body())
		} else {
			answer(w, http.StatusOK, object{"ok": true, "result": result})
		}
	})
}

func (g *Telegram) chat(name string) object {
	if strings.HasPrefix(name, "oc_") {
		return object{"id": json.Number(g.idOf(name)), "type": "supergroup", "title": name}
	}
	return object{"id": json.Number(g.idOf(name)), "type": "private", "first_name": name}
}

func (g *Telegram) getChat(c *telegramCall) any {
	name := g.names[c.get("chat_id").String()]
	if name == "" {
		return badRequest("chat not found")
	}
	chat := g.chat(name)
	chat["accent_color_id"], chat["max_reaction_count"] = 1, 11
	chat["accepted_gift_types"] = object{"unlimited_gifts": false, "limited_gifts": false, "unique_gifts": false, "premium_subscription": false, "gifts_from_channels": false}
	return chat
}

func (g *Telegram) setCommands(c *telegramCall) any {
	commands := c.get("commands").Array()
	for _, command := range commands {
		if !regexp.MustCompile(`^[a-z0-9_]{1,32}$`).MatchString(command.Get("command").Str) || command.Get("description").Str == "" {
			g.t.Errorf("Telegram refuses the command %s", command.Raw)
		}
	}
	g.Commands = len(commands)
	return true
}

func (g *Telegram) getFile(c *telegramCall) any {
	id := c.get("file_id").Str
	if file, found := g.files[id]; !found {
		return badRequest("invalid file_id")
	} else if len(file.Data) > 20<<20 {
		return badRequest("file is too big")
	}
	return object{"file_id": id, "file_unique_id": id, "file_path": "files/" + id}
}

var telegramMention = regexp.MustCompile(`(?:^|\W)(@\w{2,32})`)

// readText checks a text and its entities, and notes whom it notifies.
func (g *Telegram) readText(c *telegramCall) (refusal any) {
	text := utf16.Encode([]rune(c.get("text").Str))
	switch {
	case strings.TrimSpace(c.get("text").Str) == "":
		return badRequest("message text is empty")
	case len(text) > 4096:
		return badRequest("message is too long")
	case c.method != "sendMessageDraft" && !c.get("link_preview_options").Get("is_disabled").Bool():
		g.t.Error("Telegram would fetch the message's links")
	}
	outsideCode := slices.Clone(text)
	for _, entity := range c.get("entities").Array() {
		kind, from, to := entity.Get("type").Str, int(entity.Get("offset").Int()), int(entity.Get("offset").Int()+entity.Get("length").Int())
		if from < 0 || to <= from || to > len(text) || utf16.IsSurrogate(rune(text[from])) && text[from] >= 0xDC00 {
			g.t.Errorf("the entity %s does not fit the text", entity.Raw)
			return badRequest("can't parse entities")
		}
		if address := entity.Get("url").Str; strings.HasPrefix(address, "tg:") {
			g.shown.Pings = append(g.shown.Pings, address)
		} else if strings.Contains(address, "//localhost") {
			return badRequest("entity URL '" + address + "' is invalid: Wrong HTTP URL")
		}
		if kind == "code" || kind == "pre" || kind == "text_link" {
			copy(outsideCode[from:to], slices.Repeat([]uint16{' '}, to-from))
		}
	}
	for _, match := range telegramMention.FindAllStringSubmatch(string(utf16.Decode(outsideCode)), -1) {
		g.shown.Pings = append(g.shown.Pings, match[1])
	}
	g.Entities = c.get("entities").Raw
	return nil
}

// admit returns the refusal of any message to the call's chat, or nil.
func (g *Telegram) admit(c *telegramCall) (refusal any) {
	name, thread := g.names[c.get("chat_id").Raw], c.get("message_thread_id").Raw
	switch {
	case name == "":
		return badRequest("chat not found")
	case g.Moved[name] != "":
		return telegramError{http.StatusBadRequest, "Bad Request: group chat was upgraded to a supergroup chat", object{"migrate_to_chat_id": json.Number(g.idOf(g.Moved[name]))}}
	case g.shut[name]:
		return telegramError{status: http.StatusForbidden, text: "Forbidden: bot was blocked by the user"}
	case thread != "" && !g.topics[name+"/"+thread]:
		return badRequest("message thread not found")
	case !within(g.sendings, "", g.now(), g.Rate, time.Second):
		return tooManyRequests
	}
	return nil
}

func (g *Telegram) send(c *telegramCall) any {
	if refusal := g.admit(c); refusal != nil {
		return refusal
	}
	sent := Sent{
		ID: g.newID(""), To: g.names[c.get("chat_id").Raw], Thread: c.get("message_thread_id").Raw, Text: c.get("text").Str,
		Format: strings.ToLower(strings.TrimPrefix(c.method, "send")), ReplyTo: c.get("reply_parameters").Get("message_id").Raw,
	}
	var err error
	if sent.Format == "message" {
		if refusal := g.readText(c); refusal != nil {
			return refusal
		}
	} else if sent.File, err = formFile(c.Request, sent.Format); err != nil {
		return badRequest("there is no file in the request")
	} else if sent.Format == "voice" && !strings.HasPrefix(sent.File.Data, "OggS") {
		return badRequest("VOICE_MESSAGES_FORBIDDEN")
	}
	for _, button := range c.get("reply_markup").Get("inline_keyboard.@flatten").Array() {
		if data := button.Get("callback_data").Str; data == "" || len(data) > 64 {
			return badRequest("BUTTON_DATA_INVALID")
		}
		sent.Buttons, g.actions[sent.ID] = append(sent.Buttons, button.Get("text").Str), append(g.actions[sent.ID], button.Get("callback_data").Str)
	}
	if c.get("disable_notification").Bool() {
		g.showDraft(sent.ID, sent.Text)
	} else {
		g.sent = append(g.sent, sent)
	}
	return g.botMessage(sent)
}

func (g *Telegram) botMessage(sent Sent) object {
	message := object{"message_id": json.Number(sent.ID), "date": g.now().Unix(), "from": g.self(), "chat": g.chat(sent.To), "text": sent.Text}
	if sent.Thread != "" {
		message["message_thread_id"], message["is_topic_message"] = json.Number(sent.Thread), true
	}
	return message
}

func (g *Telegram) sendDraft(c *telegramCall) any {
	if c.get("chat_id").Int() < 0 || c.get("draft_id").Int() == 0 {
		return badRequest("TEXTDRAFT_PEER_INVALID")
	}
	if refusal := g.readText(c); refusal != nil {
		return refusal
	}
	g.shown.Frames = append(g.shown.Frames, c.get("text").Str)
	return true
}

func (g *Telegram) edit(c *telegramCall) any {
	id, text := c.get("message_id").Raw, c.get("text").Str
	if refusal := g.readText(c); refusal != nil {
		return refusal
	} else if !g.drafts[id] {
		return badRequest("message to edit not found")
	} else if text == g.shown.Frames[len(g.shown.Frames)-1] {
		return badRequest("message is not modified")
	}
	g.showDraft(id, text)
	return g.botMessage(Sent{ID: id, To: g.names[c.get("chat_id").Raw], Text: text})
}
