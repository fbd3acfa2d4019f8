package telegram

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"mcp-agent/terminals/channel"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

type (
	incoming = platforms.Incoming
	fault    = platforms.Fault
)

type rig struct {
	*platforms.Rig
	fake *platforms.Telegram
	bot  *Bot
}

func newRig(t *testing.T, more ...string) rig {
	t.Parallel()
	fake := platforms.NewTelegram(t)
	r := rig{Rig: platforms.NewRig(t, Type, fake, more...), fake: fake}
	r.bot = r.Platform.(*Bot)
	r.bot.gatherTime = 10 * time.Millisecond
	return r
}

// say returns the id under which the message is stored.
func (r rig) say(in incoming, more ...object) string {
	chat := platforms.Owner
	if in.Group != "" {
		chat = in.Group
	}
	id := r.fake.SayWith(in, append(more, nil)[0])
	return fmt.Sprint(r.fake.Bot, "/", r.fake.ID(chat), "/", id)
}

func (r rig) awaitPoll() { r.fake.Until("a poll", func() bool { return r.fake.Polling }) }

func TestAMessageIsConfirmedOnlyOnceItIsStored(t *testing.T) {
	r := newRig(t)
	id := r.fake.Say(incoming{Text: "hello"})
	r.fake.Fail("getUpdates", fault{Lost: true})
	platforms.WantFailure(t, r.Listen()(), channel.Temporary, "cannot reach")
	r.fake.Fail("getUpdates", fault{Passed: true}, fault{Status: http.StatusBadGateway})
	platforms.WantFailure(t, r.Listen()(), channel.Temporary, "502")
	platforms.Equal(t, "confirmed", r.fake.Acknowledged(id), false)
	r.Listen()
	harness.Eventually(t, "the confirmation", func() bool { return r.fake.Acknowledged(id) })
	r.WantTaken(1)
	platforms.Equal(t, "the menu has commands", r.fake.Commands > 10, true)
}

func TestADeadPollEndsThoughSendsGoOn(t *testing.T) {
	r := newRig(t)
	r.bot.pollTimeout = 300 * time.Millisecond
	r.fake.Set(func() { r.fake.Silent = true })
	ended := r.Listen()
	r.awaitPoll()
	r.Send(r.Text("still here"))
	platforms.WantFailure(t, ended(), channel.Temporary, "deadline")
}

func TestNoOldOffsetHidesAMessage(t *testing.T) {
	r := newRig(t)
	ended := r.Listen()
	r.Taken(r.say(incoming{Text: "first"}))
	harness.Eventually(t, "the confirming poll", func() bool { return r.fake.Acknowledged("1") })
	r.fake.Drop()
	_ = ended()
	r.fake.Set(func() { r.fake.NextUpdate = 7 }) // after an idle week
	ended = r.Listen()
	r.Taken(r.say(incoming{Text: "second"}))

	r.fake.Set(func() { r.fake.Bot++ })
	r.fake.Drop()
	_ = ended()
	r.Settings().Keys["bot_token"] = r.fake.Keys()["bot_token"]
	r.Restart()
	r.Listen()
	r.say(incoming{Text: "the first to another bot"}, object{"message_id": 1})
	r.Taken(fmt.Sprint(r.fake.Bot, "/", r.Owner(), "/1"))
}

func TestBothConflicts(t *testing.T) {
	r := newRig(t)
	r.fake.Set(func() { r.fake.Webhook = "https://earlier.example" })
	r.WantProbe("webhook")
	platforms.Equal(t, "the probe's polls", r.fake.Calls("getUpdates"), 0)
	ended := r.Listen()
	r.Taken(r.say(incoming{Text: "past the webhook"}))
	harness.Eventually(t, "the confirming poll", func() bool { return r.fake.Acknowledged("1") })

	_, err := New(r.Channel).poll(t.Context(), 0, 0)
	harness.Check(t, err)
	platforms.Equal(t, "the wait", platforms.WantFailure(t, ended(), channel.Temporary, "another program").Wait, 0)
	r.Listen()
	r.Taken(r.say(incoming{Text: "after the rival"}))
}

func TestUpdatesAsTheyAreRead(t *testing.T) {
	r := newRig(t, "group_id", "oc_team")
	team := channel.Address{ID: r.fake.ID("oc_team"), Group: true}
	r.Listen()
	r.fake.Edit(r.fake.Say(incoming{Group: "oc_team", Aside: true, Text: "between us"}))
	r.say(incoming{Group: "oc_team", Aside: true, Text: "/stop@another_bot"})
	r.say(incoming{Group: "oc_team", Text: "as the group"}, object{"sender_chat": object{"id": 1, "type": "supergroup"}})
	r.say(incoming{}, object{"text": 5, "chat": "no object"})
	r.say(incoming{}, object{"pinned_message": object{}})
	r.Taken(r.say(incoming{Text: "the only one so far"}))
	r.WantTaken(1)

	text := func(in incoming, more object, want string) {
		t.Helper()
		platforms.Equal(t, "the text", r.Taken(r.say(in, more)).Text, want)
	}
	text(incoming{Group: "oc_team", Aside: true, Text: "/mode@Helper_Bot x"}, nil, "/mode x")
	text(incoming{Group: "oc_team", Text: "ask @helper_bot2, a@b.example"}, nil, "ask @helper_bot2, a@b.example")
	text(incoming{Text: "/start"}, nil, "/help")
	text(incoming{Text: "😀 here!"}, object{"entities": []entity{{Type: "text_link", Offset: 3, Length: 4, URL: "https://a.example"}}}, "😀 here (https://a.example)!")
	text(incoming{}, object{"location": object{"latitude": 1.5, "longitude": -2}}, "[Location: 1.5, -2]")
	cell := func(text string) object { return object{"text": text, "align": "left", "valign": "top"} }
	text(incoming{}, object{"rich_message": object{"blocks": []object{
		{"type": "paragraph", "text": []any{"a ", object{"type": "bold", "text": "b"}}}, {"type": "table", "cells": [][]object{{cell("c"), cell("d")}}},
	}}}, "a b\nc\td")

	voice := r.say(incoming{File: &platforms.File{Kind: "voice", Data: "OggS"}})
	platforms.Equal(t, "a voice message", r.Taken(voice).Media[0].Voice, true)
	origin := object{"forward_origin": object{"type": "hidden_user", "date": 1, "sender_user_name": "X"}}
	forward := r.Taken(r.say(incoming{Text: "/approve 1", File: &platforms.File{Kind: "voice"}}, origin))
	platforms.Equal(t, "a forward", []any{forward.Text, forward.Forwarded, forward.Media[0].Voice}, []any{"", "/approve 1", false})
	chain := r.Taken(r.say(incoming{Group: "oc_team", Aside: true, Text: "why?", QuoteID: "3", Quote: "It rains."}, object{"message_thread_id": 3}))
	platforms.Equal(t, "a chain of replies", []any{chain.From, chain.Quote}, []any{team, "It rains."})
	team.Thread = "77"
	topic := r.Taken(r.say(incoming{Group: "oc_team", Thread: "77", Text: "here"}))
	platforms.Equal(t, "a topic", []any{topic.From, topic.Quote}, []any{team, ""})
}

func TestAnAlbumAndALongPasteAreOneMessageEach(t *testing.T) {
	r := newRig(t)
	photo := &platforms.File{Kind: "image", Data: platforms.PNG}
	r.say(incoming{File: photo, Text: "my cats"}, object{"media_group_id": "a"})
	release := make(chan struct{})
	r.fake.Fail("getUpdates", fault{Passed: true}, fault{Passed: true, Hold: release})
	r.Listen()
	harness.Eventually(t, "a second poll", func() bool { return r.fake.Calls("getUpdates") == 2 })
	last := r.say(incoming{File: photo}, object{"media_group_id": "a"})
	r.say(incoming{Text: strings.Repeat("x", 4096)}, object{"date": 5})
	end := r.say(incoming{Text: "the end"}, object{"date": 5})
	close(release)
	platforms.Equal(t, "the album", []any{r.Taken(last).Text, len(r.Taken(last).Media)}, []any{"my cats", 2})
	platforms.Equal(t, "the paste", r.Taken(end).Text, strings.Repeat("x", 4096)+"\nthe end")
}

func TestTextsThatHaveLostOtherBotsTheirAnswer(t *testing.T) {
	r := newRig(t)
	table := "| a | b |\n|---|---|\n| " + strings.Repeat("wide", 100) + " | 1 |\n" + strings.Repeat("| x | y |\n", 50)
	for i, c := range []struct{ text, shown string }{
		{"Write to <name@example.com> if a<b & **c**", "Write to name@example.com if a<b & c"},
		{strings.Repeat("😀", 2048), strings.Repeat("😀", 2048)},
		{table, table},
		{"[it](http://localhost:1)", "[it](http://localhost:1)"},
	} {
		r.Send(r.Text(c.text))
		platforms.Equal(t, "shown", r.fake.Sent()[i].Text, c.shown)
	}
	r.Send(r.Text("😀 **b**\n> q *i*"))
	platforms.Equal(t, "the entities", r.fake.Entities,
		`[{"type":"bold","offset":3,"length":1},{"type":"blockquote","offset":6,"length":3},{"type":"italic","offset":8,"length":1}]`)
	platforms.Equal(t, "rich messages, which some apps cannot show", r.fake.Calls("Rich"), 0)
}

func TestAnAnswerStaysInItsChat(t *testing.T) {
	r := newRig(t)
	r.Listen()
	general := r.Taken(r.say(incoming{Group: "oc_forum", Text: "in General"}))
	answer := r.Text("to General")
	answer.To, answer.Answers = general.From, general
	r.Send(answer)
	answer.To.Thread = "404"
	platforms.WantFailure(t, r.Try(answer), channel.Unexplained, "thread not found")
	r.fake.Set(func() { r.fake.Moved["oc_forum"] = "oc_super" })
	answer.To.Thread = ""
	r.Send(answer)
	sent := r.fake.Sent()
	platforms.Equal(t, "sent", []any{len(sent), sent[0].To, sent[0].Thread, sent[0].ReplyTo, sent[1].To}, []any{2, "oc_forum", "", "1", "oc_super"})
}

func TestEachErrorShape(t *testing.T) {
	r := newRig(t)
	refuses := func(status int, body string, kind channel.Kind, words string) time.Duration {
		t.Helper()
		r.fake.Fail("sendMessage", fault{Status: status, Body: body})
		return platforms.WantFailure(t, r.Try(r.Text("hello")), kind, words).Wait
	}
	platforms.Equal(t, "the wait", refuses(429, `{"ok":false,"parameters":{"retry_after":7200}}`, channel.Throttled, "too many"), 2*time.Hour)
	platforms.Equal(t, "the wait", refuses(401, `{"ok":false,"description":"`+r.bot.token+`"}`, channel.Temporary, "bot_token"), channel.FinalWait)
	refuses(403, `{"ok":false}`, channel.Closed, "unblocks")
	refuses(403, `<html>`, channel.Temporary, "403")
	refuses(200, `<html>`, channel.Temporary, "failed")
	r.fake.Fail("sendMessage", fault{Lost: true}) // Go's error for this has the URL, and so the token
	platforms.WantFailure(t, r.Try(r.Text("hello")), channel.Temporary, "cannot reach")
	stranger := r.Text("hello")
	stranger.To.ID = "5"
	platforms.WantFailure(t, r.Try(stranger), channel.Closed, "write to the bot first")
	stranger.To.ID = "@channel"
	platforms.WantFailure(t, r.Try(stranger), channel.Refused, "numbers")
}

func TestFiles(t *testing.T) {
	r := newRig(t)
	r.Send(r.File("note.ogg", "OggS"))
	r.Send(r.File("other.ogg", "no recording"))
	r.fake.Fail("sendPhoto", fault{Status: http.StatusBadRequest, Body: `{"ok":false,"description":"PHOTO_INVALID_DIMENSIONS"}`})
	r.Send(r.File("wide.png", platforms.PNG))
	r.Send(r.File("cat.png", platforms.PNG))
	for i, format := range []string{"voice", "document", "document", "photo"} {
		platforms.Equal(t, "the format", r.fake.Sent()[i].Format, format)
	}
	r.Listen()
	_, err := r.Downloaded(r.say(incoming{File: &platforms.File{Name: "big.zip", Data: strings.Repeat("x", 20<<20+1)}}))
	platforms.WantFailure(t, err, channel.Unexplained, "20 MB")
	r.fake.Fail("/file/", fault{Lost: true}, fault{Lost: true})
	_, err = r.Downloaded(r.say(incoming{File: &platforms.File{Name: "a.txt", Data: "x"}}))
	platforms.WantFailure(t, err, channel.Temporary, "cannot reach")
}

func TestTheProbe(t *testing.T) {
	r := newRig(t, "group_id", "oc_team")
	r.WantProbe("privacy mode")
	r.fake.Fail("getChat", fault{Status: http.StatusBadRequest, Body: `{"ok":false}`})
	r.WantProbeFailure("check group_id")
	r.fake.Set(func() { r.fake.Bot++ })
	r.WantProbeFailure("check bot_token")
}

func FuzzUpdate(f *testing.F) {
	const sample = `{"message":{"from":{"id":1},"chat":{"id":2,"type":"private"},"text":"/a@bot 😀","media_group_id":"1","entities":[{"offset":1,"length":2,"url":"u"}],` +
		`"photo":[{}],"reply_to_message":{"voice":{},"rich_message":{"blocks":[{"text":["a"]},{"cells":[[{"align":1}]]}]}}}}`
	for _, data := range harness.Mutations([]byte(sample), 300) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var u update
		if _ = json.Unmarshal(data, &u); u.Message == nil {
			return
		}
		for _, read := range (user{Username: "bot"}).readAll([]*message{u.Message, u.Message}) {
			if read.Sender != id(u.Message.From.ID) {
				t.Fatalf("%q became %+v", data, read)
			}
		}
	})
}

func FuzzFormat(f *testing.F) {
	for _, data := range harness.Mutations([]byte("# @a 😀\n> **@**b `c` [@d](https://e.f/@g)\n```x\n@h\n```"), 300) {
		f.Add(string(data))
	}
	f.Fuzz(func(t *testing.T, source string) {
		text, entities := format(source, false)
		for _, e := range entities {
			if utf8.ValidString(source) && (e.Length <= 0 || e.Offset+e.Length > units(text)) {
				t.Fatalf("%q gives %q with %+v", source, text, e)
			}
		}
	})
}
