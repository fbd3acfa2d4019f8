package platforms

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

type telegramUpdates struct {
	// NextUpdate is the next update's id. Telegram picks any after an idle week.
	NextUpdate int
	Webhook    string
	// Silent leaves the polls unanswered, as a dead connection does. Polling is set while one waits.
	Silent, Polling bool

	updates []telegramUpdate
	allowed []string
	said    map[string]object
	// poll counts the polls and the cuts of their connection, either of which ends the poll that waits.
	poll, cut int
}

type telegramUpdate struct {
	number   int
	id, kind string
	body     object
	expires  time.Time
}

func (g *Telegram) Drop() { g.Set(func() { g.cut++ }) }

// getUpdates hands out every update again until an offset has confirmed it.
func (g *Telegram) getUpdates(c *telegramCall) any {
	if g.Webhook != "" {
		return telegramError{status: http.StatusConflict, text: "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"}
	}
	if allowed := c.parameters["allowed_updates"]; allowed != nil {
		_ = json.Unmarshal(allowed, &g.allowed)
	}
	offset := int(c.get("offset").Int())
	g.updates = slices.DeleteFunc(g.updates, func(u telegramUpdate) bool {
		g.acked[u.id] = g.acked[u.id] || u.number < offset
		return u.number < offset || g.now().After(u.expires)
	})
	ctx, cancel := context.WithTimeout(c.Context(), time.Duration(min(c.get("timeout").Int(), 50))*time.Second)
	defer cancel()
	context.AfterFunc(ctx, func() { g.Set(func() {}) })
	g.poll++
	poll, cut, batch := g.poll, g.cut, []object{}
	for g.Polling = true; ; g.changed.Wait() {
		for _, u := range g.updates {
			if slices.Contains(g.allowed, u.kind) && u.number >= offset && len(batch) < 100 && !g.Silent {
				batch = append(batch, object{"update_id": u.number, u.kind: u.body})
			}
		}
		g.changed.Broadcast()
		switch {
		case g.cut != cut || g.closing:
			panic(http.ErrAbortHandler)
		case g.poll != poll:
			return telegramError{status: http.StatusConflict, text: "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"}
		case len(batch) > 0 || ctx.Err() != nil:
			g.Polling = false
			return batch
		}
	}
}

func (g *Telegram) queue(id, kind string, body object, life time.Duration) {
	g.updates = append(g.updates, telegramUpdate{g.NextUpdate, id, kind, body, g.now().Add(life)})
	g.NextUpdate++
}

func (g *Telegram) user(name string) object {
	return object{"id": json.Number(g.idOf(name)), "is_bot": false, "first_name": name}
}

func (g *Telegram) Say(in Incoming) string { return g.SayWith(in, nil) }

// SayWith is Say for a message that has more fields, or others.
func (g *Telegram) SayWith(in Incoming, more map[string]any) (id string) {
	g.Set(func() {
		id, in.From = g.newID(""), cmp.Or(in.From, Owner)
		chat := cmp.Or(in.Group, in.From)
		message := object{"message_id": json.Number(id), "date": g.now().Unix(), "from": g.user(in.From), "chat": g.chat(chat)}
		if in.Group != "" && !in.Aside {
			in.Text = "@" + TelegramBot + " " + in.Text
		}
		if in.Thread != "" {
			g.topics[chat+"/"+in.Thread] = true
			message["message_thread_id"], message["is_topic_message"] = json.Number(in.Thread), true
			created := g.botMessage(Sent{ID: in.Thread, To: chat})
			created["forum_topic_created"], message["reply_to_message"] = object{"name": "Plans", "icon_color": 1}, created
		}
		if in.QuoteID != "" {
			message["reply_to_message"] = g.botMessage(Sent{ID: in.QuoteID, To: chat, Text: in.Quote})
		}
		if in.File == nil {
			message["text"] = in.Text
		} else if g.attach(message, *in.File); strings.TrimSpace(in.Text) != "" {
			message["caption"] = in.Text
		}
		maps.Copy(message, more)
		g.said[id] = message
		delete(g.shut, in.From)
		g.queue(id, "message", message, 24*time.Hour)
	})
	return id
}

func (g *Telegram) attach(message object, file File) {
	id := g.newID("file")
	g.files[id] = file
	switch file.Kind {
	case "image":
		size := func(id string, width int) object {
			return object{"file_id": id, "file_unique_id": id, "width": width, "height": width}
		}
		message["photo"] = []object{size("thumbnail", 90), size(id, 800)}
	case "voice":
		message["voice"] = object{"file_id": id, "file_unique_id": id, "duration": 2, "mime_type": "audio/ogg"}
	default:
		message["document"] = object{"file_id": id, "file_unique_id": id, "file_name": file.Name}
	}
}

func (g *Telegram) Repeat(id string) {
	g.Set(func() { g.queue(id, "message", g.said[id], 24*time.Hour) })
}

// Edit has the sender of a message change it.
func (g *Telegram) Edit(id string) {
	g.Set(func() { g.queue("", "edited_message", g.said[id], 24*time.Hour) })
}

func (g *Telegram) Press(user string, sent Sent, button int) {
	g.Set(func() {
		press := object{"id": g.newID("query"), "from": g.user(user), "message": g.botMessage(sent), "chat_instance": "1", "data": g.actions[sent.ID][button]}
		g.queue("", "callback_query", press, 150*time.Second)
	})
}
