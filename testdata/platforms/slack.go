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
)

const (
	slackBotToken = "xoxb-1111-2222-slack-s3cr3t"
	slackAppToken = "xapp-1-A0APP-3333-s3cr3t"
	// SlackBot is the bot's user id.
	SlackBot = "U0BOT"
)

// Slack is a fake of Slack's Web API and Socket Mode. Use Set and Until for its fields.
type Slack struct {
	chats
	slackSocket
	// Scopes are the bot's. PageSize is the most that a page of history has, whatever the limit.
	Scopes   []string
	PageSize int
	// A channel takes five messages in each Period. Slack allows one a second, with short bursts.
	Period time.Duration
	// Blocks are those of the last message, and Reactions counts those on show.
	Blocks    string
	Reactions int

	history map[string][]object
	lastTS  int64
}

// NewSlack starts a fake.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{chats: newChats("U0USER%03d", "C0TEAM%03d"), PageSize: 3, Period: time.Second, history: map[string][]object{}}
	s.Scopes = strings.Fields("chat:write im:history im:write files:read files:write reactions:write channels:history groups:history app_mentions:read")
	s.said = map[string]object{}
	s.start(t)
	s.mux.HandleFunc("GET /link", s.serveLink)
	s.mux.HandleFunc("GET /files/{id}", s.download)
	s.mux.HandleFunc("POST /upload/{id}", s.upload)
	s.method("apps.connections.open", "", "", s.openConnection)
	s.method("auth.test", "", "", func(*http.Request) any {
		return object{"user": "helper", "user_id": SlackBot, "team": "Acme", "team_id": "T0ACME", "bot_id": "B0BOT"}
	})
	s.method("conversations.open", "im:write", "users", func(r *http.Request) any {
		if name := s.names[r.FormValue("users")]; name != "" {
			return object{"channel": object{"id": s.channelOf(name)}}
		}
		return "user_not_found"
	})
	s.method("conversations.history", "im:history", "channel oldest limit cursor", s.readHistory)
	s.method("conversations.replies", "im:history", "channel ts oldest limit cursor", s.readHistory)
	s.method("chat.postMessage", "chat:write", "channel thread_ts text blocks parse unfurl_links unfurl_media", s.send)
	s.method("chat.update", "chat:write", "channel ts text blocks parse", s.update)
	s.method("chat.delete", "chat:write", "channel ts", s.deleteMessage)
	s.method("chat.postEphemeral", "chat:write", "channel thread_ts user text", func(r *http.Request) any {
		s.shown.Notes = append(s.shown.Notes, r.FormValue("text"))
		return object{"message_ts": s.newTS()}
	})
	s.method("reactions.add", "reactions:write", "channel timestamp name", s.react)
	s.method("reactions.remove", "reactions:write", "channel timestamp name", s.react)
	s.method("files.getUploadURLExternal", "files:write", "filename length", func(r *http.Request) any {
		id := s.newID("F0FILE")
		s.files[id] = File{Name: r.FormValue("filename"), Kind: r.FormValue("length")}
		return object{"file_id": id, "upload_url": s.URL + "/upload/" + id}
	})
	s.method("files.completeUploadExternal", "files:write", "files channel_id thread_ts", s.share)
	return s
}

func (*Slack) Type() string { return "slack" }

func (s *Slack) Keys() map[string]string {
	return map[string]string{"bot_token": slackBotToken, "app_token": slackAppToken, "base_url": s.URL + "/api"}
}

func (s *Slack) Throttle() {
	s.Fail("chat.postMessage", Fault{Status: http.StatusTooManyRequests, Body: `{"ok":false,"error":"ratelimited"}`, Header: map[string]string{"Retry-After": "1"}})
}

// method serves one that needs a scope and takes the known arguments. handle returns its fields, or the word for an error.
func (s *Slack) method(name, scope, known string, handle func(*http.Request) any) {
	s.mux.HandleFunc("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") || r.ParseForm() != nil {
			s.refuse(w, "%s, of type %q", name, r.Header.Get("Content-Type"))
			return
		}
		only(&s.chats, name, r.PostForm, strings.Fields(known)...)
		w.Header().Set("X-Oauth-Scopes", strings.Join(s.Scopes, ","))
		var result any
		switch token := map[bool]string{true: slackAppToken, false: slackBotToken}[name == "apps.connections.open"]; {
		case r.Header.Get("Authorization") != "Bearer "+token:
			result = "invalid_auth"
		case scope != "" && !slices.Contains(s.Scopes, scope):
			result = "missing_scope"
		default:
			result = handle(r)
		}
		if fields, ok := result.(object); ok {
			fields["ok"] = true
			answer(w, http.StatusOK, fields)
		} else if result == "ratelimited" {
			w.Header().Set("Retry-After", "1")
			answer(w, http.StatusTooManyRequests, object{"ok": false, "error": result})
		} else {
			answer(w, http.StatusOK, object{"ok": false, "error": result, "needed": scope})
		}
	})
}

// channelOf returns the id of a group, or of the direct chat with a user. nameOf is its inverse.
func (s *Slack) channelOf(name string) string { return strings.Replace(s.idOf(name), "U0", "D0", 1) }

func (s *Slack) nameOf(channelID string) string {
	if strings.HasPrefix(channelID, "U") {
		return ""
	}
	return s.names[strings.Replace(channelID, "D0", "U0", 1)]
}

func (s *Slack) newTS() string {
	s.lastTS = max(s.lastTS+1, s.now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastTS/1e6, s.lastTS%1e6)
}

func (s *Slack) find(channelID, ts string) int {
	return slices.IndexFunc(s.history[channelID], func(message object) bool { return message["ts"] == ts })
}

// readHistory gives a channel's messages newest first, without replies; or a thread's oldest first, always with its first.
func (s *Slack) readHistory(r *http.Request) any {
	channelID, thread := r.FormValue("channel"), r.FormValue("ts")
	if s.nameOf(channelID) == "" {
		return "channel_not_found"
	} else if thread != "" && s.find(channelID, thread) < 0 {
		return "thread_not_found"
	}
	found := []object{}
	for _, message := range s.history[channelID] {
		ts := message["ts"].(string)
		parent, _ := message["thread_ts"].(string)
		if ts == thread || ts > r.FormValue("oldest") && (parent == thread || thread == "" && parent == ts) {
			found = append(found, message)
		}
	}
	if thread == "" {
		slices.Reverse(found)
	}
	if cursor := r.FormValue("cursor"); cursor != "" {
		found = found[max(slices.IndexFunc(found, func(message object) bool { return message["ts"] == cursor }), 0):]
	}
	if len(found) <= s.PageSize {
		return object{"messages": found, "has_more": false}
	}
	return object{"messages": found[:s.PageSize], "has_more": true, "response_metadata": object{"next_cursor": found[s.PageSize]["ts"]}}
}

var slackMention = regexp.MustCompile(`<[!@][^>]+>`)

// show fills in what a person would see of a post or an edit, and returns the word for an error, or "".
func (s *Slack) show(r *http.Request, sent *Sent) string {
	s.shown.Pings = append(s.shown.Pings, slackMention.FindAllString(r.FormValue("text"), -1)...)
	if s.Blocks = r.FormValue("blocks"); s.Blocks == "" {
		sent.Text = r.FormValue("text")
		return ""
	}
	var sections []string
	for _, block := range gjson.Parse(s.Blocks).Array() {
		for _, element := range block.Get("elements").Array() {
			switch kind, label := block.Get("type").Str, element.Get("text.text").Str; {
			case kind == "actions" && element.Get("text.type").Str == "plain_text" && utf8.RuneCountInString(label) <= 75:
				sent.Buttons, s.actions[sent.ID] = append(sent.Buttons, label), append(s.actions[sent.ID], element.Get("value").Str)
			case kind == "rich_text" && len(element.Get("elements").Array()) > 0:
				var text strings.Builder
				for _, run := range element.Get("elements").Array() {
					if kind := run.Get("type").Str; kind != "text" && kind != "link" || run.Get("text").Str == "" {
						return "invalid_blocks"
					}
					text.WriteString(run.Get("text").Str)
				}
				sections = append(sections, text.String())
			default:
				return "invalid_blocks"
			}
		}
	}
	if sent.Text = strings.Join(sections, "\n"); len(r.FormValue("text")) > 4000 {
		return "msg_too_long"
	}
	return ""
}

func (s *Slack) send(r *http.Request) any {
	channelID := r.FormValue("channel")
	sent := Sent{ID: s.newTS(), To: s.nameOf(channelID), Thread: r.FormValue("thread_ts")}
	if r.FormValue("unfurl_links") != "false" || r.FormValue("unfurl_media") != "false" {
		s.t.Error("Slack would fetch the message's links")
	}
	switch refusal := s.show(r, &sent); {
	case refusal != "":
		return refusal
	case sent.To == "":
		return "channel_not_found"
	case s.shut[sent.To]:
		return "messages_tab_disabled"
	case !within(s.sendings, channelID, s.now(), 5, s.Period):
		return "ratelimited"
	}
	message := object{"type": "message", "user": SlackBot, "bot_id": "B0BOT", "ts": sent.ID, "text": r.FormValue("text"), "blocks": json.RawMessage(cmp.Or(s.Blocks, "[]"))}
	if s.Blocks != "" && !gjson.Get(s.Blocks, "0.block_id").Exists() { // Slack makes no such difference, but the tests need one
		s.showDraft(sent.ID, sent.Text)
	} else {
		s.sent = append(s.sent, sent)
	}
	s.post(channelID, sent.Thread, message)
	return object{"channel": channelID, "ts": sent.ID, "message": message}
}

func (s *Slack) update(r *http.Request) any {
	sent := Sent{ID: r.FormValue("ts")}
	if s.find(r.FormValue("channel"), sent.ID) < 0 {
		return "message_not_found"
	} else if refusal := s.show(r, &sent); refusal != "" {
		return refusal
	}
	if s.drafts[sent.ID] {
		s.showDraft(sent.ID, sent.Text)
	} else if sent.Buttons == nil && sent.Text != "" {
		s.removeButtons(sent.ID)
	}
	return object{"channel": r.FormValue("channel"), "ts": sent.ID}
}

func (s *Slack) deleteMessage(r *http.Request) any {
	channelID, ts := r.FormValue("channel"), r.FormValue("ts")
	index := s.find(channelID, ts)
	if index < 0 {
		return "message_not_found"
	}
	delete(s.drafts, ts)
	s.history[channelID] = slices.Delete(s.history[channelID], index, index+1)
	return object{"channel": channelID, "ts": ts}
}

func (s *Slack) react(r *http.Request) any {
	switch {
	case s.find(r.FormValue("channel"), r.FormValue("timestamp")) < 0:
		return "message_not_found"
	case strings.HasSuffix(r.URL.Path, "add"):
		s.shown.Typing++
		s.Reactions++
	default:
		s.Reactions--
	}
	return object{}
}

// upload takes the bytes alone, or a form that has them. Until then, the file's Kind is the length that was promised.
func (s *Slack) upload(w http.ResponseWriter, r *http.Request) {
	promised := s.files[r.PathValue("id")]
	file, err := formFile(r, "body")
	if err != nil {
		data, _ := io.ReadAll(r.Body)
		file = newFile("", string(data))
	}
	if strconv.Itoa(len(file.Data)) != promised.Kind {
		s.refuse(w, "an upload of %d bytes, not %s", len(file.Data), promised.Kind)
		return
	}
	file.Name = promised.Name
	s.files[r.PathValue("id")] = *file
	_, _ = fmt.Fprint(w, "OK - ", len(file.Data))
}

func (s *Slack) share(r *http.Request) any {
	id, channelID := gjson.Get(r.FormValue("files"), "0.id").Str, r.FormValue("channel_id")
	file := s.files[id]
	if file.Data == "" {
		return "file_not_found"
	} else if s.nameOf(channelID) == "" {
		return "channel_not_found"
	}
	sent := Sent{ID: s.newTS(), To: s.nameOf(channelID), Thread: r.FormValue("thread_ts"), File: &file}
	s.sent = append(s.sent, sent)
	// Such a message has no bot_id.
	s.post(channelID, sent.Thread, object{"type": "message", "subtype": "file_share", "user": SlackBot, "ts": sent.ID, "text": "", "files": []object{s.describe(id)}})
	return object{"files": []object{{"id": id, "title": file.Name}}}
}

func (s *Slack) describe(id string) object {
	file := object{"id": id, "name": s.files[id].Name, "size": len(s.files[id].Data), "url_private_download": s.URL + "/files/" + id}
	if s.files[id].Kind == "voice" {
		file["subtype"] = "slack_audio"
	}
	return file
}

func (s *Slack) download(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+slackBotToken || !slices.Contains(s.Scopes, "files:read") {
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Sign in | Slack</title>")
		return
	}
	_, _ = io.WriteString(w, s.files[r.PathValue("id")].Data)
}
