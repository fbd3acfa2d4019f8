package platforms

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"mcp-agent/testdata/harness"
)

const (
	discordToken = "MTAwMDAwMDAwMDAwMDAwMDAwOQ.GabcDE.discord-s3cr3t"
	// DiscordBot is the bot's user id.
	DiscordBot   = "1000000000000000009"
	discordGuild = "1000000000000000001"
)

// Discord is a fake of Discord's API and gateway. Use Set and Until for its fields.
type Discord struct {
	chats
	discordGateway
	// A channel takes five messages in each Period, which is five seconds at Discord. Refusals counts those beyond.
	Period   time.Duration
	Refusals int

	channels map[string]*discordChannel
	nonces   map[string]discordNonce
	lastID   uint64
}

type discordChannel struct {
	id, name, parent string
	direct           bool
	messages         []object
}

type discordNonce struct {
	message object
	expires time.Time
}

// NewDiscord starts a fake.
func NewDiscord(t testing.TB) *Discord {
	d := &Discord{chats: newChats("1100000000000000%03d", "1200000000000000%03d"), Period: time.Second, channels: map[string]*discordChannel{}, nonces: map[string]discordNonce{}}
	d.Heartbeat, d.SessionsLeft, d.said, d.presses = time.Minute, 1000, map[string]object{}, map[string]discordPress{}
	d.start(t)
	d.mux.HandleFunc("GET /gateway/{$}", d.serveGateway)
	d.mux.HandleFunc("GET /resume/{$}", d.serveGateway)
	d.mux.HandleFunc("GET /cdn/{id}/{name}", d.download)
	d.api("GET /users/@me", func(w http.ResponseWriter, _ *http.Request) {
		self := discordUser(DiscordBot, "Helper")
		self["mfa_enabled"], self["locale"] = false, "en-US"
		answer(w, http.StatusOK, self)
	})
	d.api("GET /gateway/bot", func(w http.ResponseWriter, _ *http.Request) {
		limit := object{"total": 1000, "remaining": d.SessionsLeft, "reset_after": 3_600_000, "max_concurrency": 1}
		answer(w, http.StatusOK, object{"url": d.socketURL("gateway"), "shards": 1, "session_start_limit": limit})
	})
	d.api("POST /users/@me/channels", d.openDirectChat)
	d.api("POST /interactions/{id}/{token}/callback", d.answerPress)
	d.inChannel("GET ", func(w http.ResponseWriter, _ *http.Request, c *discordChannel) {
		answer(w, http.StatusOK, d.describe(c))
	})
	d.inChannel("GET /messages", d.history)
	d.inChannel("POST /messages", d.send)
	d.inChannel("GET /messages/{id}", d.oneMessage)
	d.inChannel("PATCH /messages/{id}", d.oneMessage)
	d.inChannel("DELETE /messages/{id}", d.oneMessage)
	d.inChannel("POST /typing", func(w http.ResponseWriter, _ *http.Request, _ *discordChannel) {
		d.shown.Typing++
		w.WriteHeader(http.StatusNoContent)
	})
	return d
}

func (*Discord) Type() string { return "discord" }

func (d *Discord) Keys() map[string]string {
	return map[string]string{"bot_token": discordToken, "base_url": d.URL + "/api/v10"}
}

func (d *Discord) Throttle() {
	d.Fail("/messages", Fault{Status: http.StatusTooManyRequests, Body: `{"message":"You are being rate limited.","code":0,"retry_after":0.25,"global":true}`})
}

func discordError(w http.ResponseWriter, status, code int) {
	answer(w, status, object{"code": code, "message": "refused"})
}

func discordUser(id, name string) object {
	user := object{"id": id, "username": name, "avatar": nil, "discriminator": "0", "public_flags": 0, "flags": 0, "global_name": nil, "primary_guild": nil}
	if id == DiscordBot {
		user["bot"] = true
	}
	return user
}

func (d *Discord) api(pattern string, handle http.HandlerFunc) {
	d.mux.HandleFunc(strings.Replace(pattern, " ", " /api/v10", 1), func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.UserAgent(), "DiscordBot (") {
			d.refuse(w, "the user agent %q", r.UserAgent())
		} else if given := r.Header.Get("Authorization"); given != "Bot "+discordToken {
			answer(w, http.StatusUnauthorized, object{"code": 0, "message": "401: Unauthorized " + given})
		} else {
			handle(w, r)
		}
	})
}

func (d *Discord) inChannel(pattern string, handle func(http.ResponseWriter, *http.Request, *discordChannel)) {
	d.api(strings.Replace(pattern, " ", " /channels/{channel}", 1), func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("channel")
		if strings.HasPrefix(d.names[id], "oc_") {
			d.channel(d.names[id], "")
		}
		if c := d.channels[id]; c != nil {
			handle(w, r, c)
		} else {
			discordError(w, http.StatusNotFound, 10003)
		}
	})
}

// channel returns that of a user, a group, or a group's thread.
func (d *Discord) channel(name, thread string) *discordChannel {
	c := &discordChannel{id: d.idOf(name), name: name, direct: !strings.HasPrefix(name, "oc_")}
	if c.direct {
		c.id = "13" + c.id[2:]
	} else if thread != "" {
		c.id, c.parent = thread, c.id
	}
	if d.channels[c.id] == nil {
		d.channels[c.id] = c
	}
	return d.channels[c.id]
}

func (d *Discord) describe(c *discordChannel) object {
	switch {
	case c.direct:
		return object{"id": c.id, "type": 1, "flags": 0, "recipients": []object{discordUser(d.idOf(c.name), c.name)}}
	case c.parent == "": // whose parent is a category
		return object{"id": c.id, "type": 0, "flags": 0, "guild_id": discordGuild, "name": c.name, "position": 0, "parent_id": "1000000000000000002"}
	}
	return object{
		"id": c.id, "type": 11, "flags": 0, "guild_id": discordGuild, "name": "Plans", "parent_id": c.parent, "owner_id": DiscordBot,
		"thread_metadata": object{"archived": false, "archive_timestamp": nil, "auto_archive_duration": 1440, "locked": false},
		"message_count":   len(c.messages), "member_count": 2, "total_message_sent": len(c.messages),
	}
}

func (d *Discord) openDirectChat(w http.ResponseWriter, r *http.Request) {
	var given struct {
		User string `json:"recipient_id"`
	}
	if !d.read(w, r, &given) {
		return
	}
	if d.names[given.User] == "" {
		discordError(w, http.StatusBadRequest, 50033)
		return
	}
	answer(w, http.StatusOK, d.describe(d.channel(d.names[given.User], "")))
}

func (d *Discord) snowflake() string {
	const epoch = 1420070400000
	d.lastID = max(d.lastID+1, uint64(d.now().UnixMilli()-epoch)<<22)
	return strconv.FormatUint(d.lastID, 10)
}

func (d *Discord) newMessage(channelID string, author object, text string) object {
	none := []object{}
	return object{
		"id": d.snowflake(), "type": 0, "channel_id": channelID, "author": author, "content": text, "flags": 0,
		"mentions": none, "mention_roles": none, "attachments": none, "embeds": none, "components": none,
		"timestamp": d.now().UTC().Format(time.RFC3339), "edited_timestamp": nil, "pinned": false, "mention_everyone": false, "tts": false,
	}
}

// attachment gives a file an address that is signed for a day.
func (d *Discord) attachment(id string) object {
	address := fmt.Sprintf("%s/cdn/%s/file?ex=%d&hm=s3cr3t", d.URL, id, d.now().Add(24*time.Hour).Unix())
	return object{"id": id, "filename": d.files[id].Name, "size": len(d.files[id].Data), "url": address, "proxy_url": address}
}

func (d *Discord) download(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		d.t.Error("the token went to the file server")
	}
	if expiry, _ := strconv.ParseInt(r.FormValue("ex"), 10, 64); expiry < d.now().Unix() {
		http.Error(w, "This content is no longer available.", http.StatusNotFound)
		return
	}
	_, _ = io.WriteString(w, d.files[r.PathValue("id")].Data)
}

// history gives the messages that follow after most closely, newest first.
func (d *Discord) history(w http.ResponseWriter, r *http.Request, c *discordChannel) {
	after, _ := strconv.ParseUint(r.FormValue("after"), 10, 64)
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if after == 0 || limit < 1 || limit > 100 {
		d.refuse(w, "the query %s", r.URL.RawQuery)
		return
	}
	page := []object{}
	for _, message := range c.messages {
		if id, _ := strconv.ParseUint(message["id"].(string), 10, 64); id > after && len(page) < limit {
			page = append(page, message)
		}
	}
	slices.Reverse(page)
	answer(w, http.StatusOK, page)
}

var discordMention = regexp.MustCompile(`@everyone|@here|<@[!&]?\d+>`)

// readBody checks the body of a post or an edit, and notes whom it notifies.
func (d *Discord) readBody(r *http.Request) (body gjson.Result, valid bool) {
	if body = gjson.Parse(r.FormValue("payload_json")); !body.Exists() {
		raw, _ := io.ReadAll(r.Body)
		body = gjson.ParseBytes(raw)
	}
	only(&d.chats, "a message", body.Map(), "content", "allowed_mentions", "flags", "nonce", "enforce_nonce", "components", "message_reference", "attachments")
	if body.Get("allowed_mentions").Raw != `{"parse":[]}` {
		d.shown.Pings = append(d.shown.Pings, discordMention.FindAllString(body.Get("content").Str, -1)...)
	}
	if body.Get("flags").Int()&4 == 0 {
		d.t.Error("Discord would fetch the message's links")
	}
	return body, utf8.RuneCountInString(body.Get("content").Str) <= 2000 && len(body.Get("nonce").Str) <= 25
}

// admit keeps a channel to its rate, and gives the headers that tell of it.
func (d *Discord) admit(w http.ResponseWriter, c *discordChannel) bool {
	admitted := within(d.sendings, c.id, d.now(), 5, d.Period)
	wait := d.sendings[c.id][0].Add(d.Period).Sub(d.now()).Seconds() + 0.001
	w.Header().Set("X-Ratelimit-Remaining", strconv.Itoa(5-len(d.sendings[c.id])))
	w.Header().Set("X-Ratelimit-Reset-After", fmt.Sprintf("%.3f", wait))
	if !admitted {
		d.Refusals++
		answer(w, http.StatusTooManyRequests, object{"message": "You are being rate limited.", "code": 0, "retry_after": wait, "global": false})
	}
	return admitted
}

func (d *Discord) send(w http.ResponseWriter, r *http.Request, c *discordChannel) {
	body, valid := d.readBody(r)
	file, _ := formFile(r, "files[0]")
	message := d.newMessage(c.id, discordUser(DiscordBot, "Helper"), body.Get("content").Str)
	sent := Sent{ID: message["id"].(string), To: c.name, Text: body.Get("content").Str, File: file, ReplyTo: body.Get("message_reference.message_id").Str}
	if c.parent != "" {
		sent.Thread = c.id
	}
	for _, row := range body.Get("components").Array() {
		valid = valid && len(row.Get("components").Array()) <= 5 && len(body.Get("components").Array()) <= 5
		for _, button := range row.Get("components").Array() {
			valid = valid && len(button.Get("custom_id").Str) <= 100 && utf8.RuneCountInString(button.Get("label").Str) <= 80
			sent.Buttons, d.actions[sent.ID] = append(sent.Buttons, button.Get("label").Str), append(d.actions[sent.ID], button.Get("custom_id").Str)
		}
	}
	switch earlier := d.nonces[body.Get("nonce").Str]; {
	case !valid || strings.TrimSpace(sent.Text) == "" && file == nil:
		discordError(w, http.StatusBadRequest, 50035)
	case file != nil && len(file.Data) > 10<<20:
		discordError(w, http.StatusRequestEntityTooLarge, 40005)
	case d.shut[c.name]:
		discordError(w, http.StatusForbidden, 50007)
	case body.Get("enforce_nonce").Bool() && d.now().Before(earlier.expires):
		answer(w, http.StatusOK, earlier.message)
	case d.admit(w, c):
		if body.Get("flags").Int()&(1<<12) != 0 {
			d.showDraft(sent.ID, sent.Text)
		} else {
			d.sent = append(d.sent, sent)
		}
		d.nonces[cmp.Or(body.Get("nonce").Str, "none")] = discordNonce{message, d.now().Add(3 * time.Minute)}
		d.post(c, message)
		answer(w, http.StatusOK, message)
	}
}

// oneMessage gets, edits or deletes it.
func (d *Discord) oneMessage(w http.ResponseWriter, r *http.Request, c *discordChannel) {
	id := r.PathValue("id")
	index := slices.IndexFunc(c.messages, func(message object) bool { return message["id"] == id })
	switch {
	case index < 0:
		discordError(w, http.StatusNotFound, 10008)
	case r.Method == http.MethodDelete:
		delete(d.drafts, id)
		c.messages = slices.Delete(c.messages, index, index+1)
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodGet:
		var renewed object
		_ = json.Unmarshal([]byte(harness.JSON(c.messages[index])), &renewed)
		for i, file := range c.messages[index]["attachments"].([]object) {
			renewed["attachments"].([]any)[i] = d.attachment(file["id"].(string))
		}
		answer(w, http.StatusOK, renewed)
	default:
		if body, valid := d.readBody(r); valid {
			d.showDraft(id, body.Get("content").Str)
			answer(w, http.StatusOK, c.messages[index])
		} else {
			discordError(w, http.StatusBadRequest, 50035)
		}
	}
}
