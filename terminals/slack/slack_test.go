package slack

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"testing"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

type incoming = platforms.Incoming

type rig struct {
	*platforms.Rig
	fake *platforms.Slack
}

func newRig(t *testing.T, more ...string) rig {
	t.Parallel()
	fake := platforms.NewSlack(t)
	return rig{platforms.NewRig(t, Type, fake, more...), fake}
}

func (r rig) app() *App { return r.Platform.(*App) }

// say returns the id under which the message is stored.
func (r rig) say(in incoming) string {
	channelID := "D" + r.fake.ID(platforms.Owner)[1:]
	if in.Group != "" {
		channelID = r.fake.ID(in.Group)
	}
	return channelID + "/" + r.fake.Say(in)
}

func (r rig) awaitConnections(count int) {
	r.fake.Until(fmt.Sprint(count, " connections"), func() bool { return r.fake.Connections == count })
}

func (r rig) removeScope(scope string) {
	r.fake.Set(func() { r.fake.Scopes = slices.DeleteFunc(r.fake.Scopes, func(s string) bool { return s == scope }) })
}

func TestARetryIsTakenUnlessItsMessageIsStored(t *testing.T) {
	r := newRig(t)
	ended := r.Listen()
	r.awaitConnections(1)
	r.fake.Disconnect()
	platforms.WantFailure(t, ended(), channel.Temporary, "refresh_requested")
	r.fake.Drop()
	missed := r.say(incoming{Text: "the first ever, during a restart"})
	r.Listen()
	r.awaitConnections(2)
	r.fake.Advance(time.Minute)
	r.Taken(missed)
	r.fake.Repeat(path.Base(missed))
	r.fake.AwaitAcknowledgement()
	r.WantTaken(1)
}

func TestCatchingUpAfterALongStop(t *testing.T) {
	r := newRig(t, "group_id", "oc_team")
	r.Send(r.Text("A reminder, before the owner has ever written."))
	ended := r.Listen()
	thread := r.Taken(r.say(incoming{Group: "oc_team", Text: "before"})).From.Thread
	r.fake.Drop()
	_ = ended()

	var direct, inThread []string
	for i := range 7 {
		direct = append(direct, r.say(incoming{Text: fmt.Sprint(i)}))
		inThread = append(inThread, r.say(incoming{From: "ou_wu", Group: "oc_team", Thread: thread, Aside: true, Text: fmt.Sprint(i)}))
	}
	r.say(incoming{Group: "oc_team", Aside: true, Text: "between us"})
	opener := r.say(incoming{Group: "oc_team", Text: "another thread"})
	followUp := r.say(incoming{Group: "oc_team", Thread: path.Base(opener), Aside: true, Text: "and more"})
	r.fake.Advance(time.Hour)

	release := make(chan struct{})
	r.fake.Fail("conversations.history", platforms.Fault{Status: 429, Header: map[string]string{"Retry-After": "1"}, Hold: release})
	r.Restart()
	r.Listen()
	r.awaitConnections(2)
	direct = append(direct, r.say(incoming{Text: "which must not overtake"}))
	r.fake.AwaitAcknowledgement()
	close(release)
	r.WantOrder(direct...)
	r.WantOrder(inThread...)
	r.WantOrder(opener, followUp)
	r.WantTaken(len(direct) + len(inThread) + 3)
}

func TestWhatAnotherSocketTookIsFoundInTheHistory(t *testing.T) {
	r := newRig(t)
	r.app().history.Every = 50 * time.Millisecond
	r.Listen()
	r.Taken(r.say(incoming{Text: "first"}))
	r.fake.Set(func() { r.fake.Rival = true })
	missed := r.say(incoming{Text: "to the other socket"})
	r.fake.Set(func() { r.fake.Rival = false })
	r.Taken(r.say(incoming{Text: "to ours"}))
	r.Taken(missed)
	r.WantTaken(3)
}

func TestASilentSocketIsGivenUp(t *testing.T) {
	r := newRig(t)
	r.app().silence = 200 * time.Millisecond
	platforms.WantFailure(t, r.Listen()(), channel.Temporary, "silent")
}

func TestEventsAsTheyAreRead(t *testing.T) {
	r := newRig(t)
	r.Listen()
	first := r.Taken(r.say(incoming{Text: "see a.example"}))
	owner, direct := r.Owner(), path.Dir(first.ID)
	r.fake.Dispatch(object{"type": "message", "subtype": "message_changed", "channel": direct, "user": owner, "ts": "1.000001", "text": "with its preview"})
	r.fake.Dispatch(object{"type": "message", "channel": direct, "user": owner, "bot_id": "B1", "ts": "1.000002", "text": "by an app"})
	r.fake.Dispatch(object{"type": "message", "text": 5})
	r.fake.Dispatch(object{"type": "reaction_added"})
	r.Send(r.Text("our own"))
	r.Send(r.File("ours.txt", "x"))
	chatter := r.fake.Say(incoming{Group: "oc_team", Aside: true, Text: "between us"})
	r.say(incoming{Group: "oc_team", Thread: chatter, Aside: true, Text: "still between us"})
	mention := r.Taken(r.say(incoming{Group: "oc_team", Thread: chatter, Text: "now you: a<b & c"})) // which comes twice
	platforms.Equal(t, "the mention", []any{mention.Text, mention.From}, []any{"now you: a<b & c", channel.Address{ID: r.fake.ID("oc_team"), Group: true, Thread: chatter}})
	r.fake.AwaitAcknowledgement()
	r.WantTaken(2)

	for _, c := range []struct{ typed, want string }{{"!stop", "/stop"}, {" /new", "/new"}, {"!important", "!important"}} {
		platforms.Equal(t, "the text", r.Taken(r.say(incoming{Text: c.typed})).Text, c.want)
	}
	platforms.Equal(t, "a shared message", r.Taken(r.say(incoming{Text: "why?", Quote: "a<b"})).Forwarded, "a<b")
	text, _ := decode("<http://a.example|a.example> <https://b.example?c&amp;d|here> <https://e.example> <mailto:f@g.h|f@g.h> <@U1> <#C1|news> <!here> &amp;lt;", "U0")
	platforms.Equal(t, "the markup", text, "a.example here (https://b.example?c&d) https://e.example f@g.h @U1 #news @here &lt;")
}

func TestDownloads(t *testing.T) {
	r := newRig(t)
	r.Listen()
	page := r.say(incoming{File: &platforms.File{Name: "page.html", Data: "<html>a real one"}})
	data, err := r.Downloaded(page)
	harness.Check(t, err)
	platforms.Equal(t, "the file", data, "<html>a real one")
	platforms.Equal(t, "a clip", r.Taken(r.say(incoming{File: &platforms.File{Kind: "voice", Name: "audio_message.m4a"}})).Media[0].Voice, true)
	r.removeScope("files:read")
	_, err = r.Downloaded(page)
	platforms.WantFailure(t, err, channel.Refused, "files:read")

	app := App{base: defaultBaseURL}
	for address, want := range map[string]bool{"https://files.slack.com/a": true, "http://files.slack.com/a": false, "https://notslack.com": false, "https://slack.com.example": false, "": false} {
		platforms.Equal(t, "the token may go to "+address, app.isSlack(address), want)
	}
}

func TestARepeatedSendIsShownOnce(t *testing.T) {
	r := newRig(t)
	inThread := r.Text("once")
	inThread.To.Thread = r.fake.Say(incoming{Text: "hello"})
	for i, message := range []channel.Outgoing{r.Text("once"), inThread, r.File("a.txt", "once")} {
		method := []string{"chat.postMessage", "chat.postMessage", "completeUpload"}[i]
		r.fake.Fail(method, platforms.Fault{Status: 503}, platforms.Fault{Lost: true})
		platforms.WantFailure(t, r.Try(message), channel.Temporary, "503")
		platforms.WantFailure(t, r.Try(message), channel.Temporary, "cannot reach")
		r.Restart()
		r.Send(message)
		platforms.Equal(t, "sent", len(r.fake.Sent()), i+1)
	}
}

func TestMarkdownBecomesRichText(t *testing.T) {
	r := newRig(t)
	r.Send(r.Text("**a** [b](https://c.example)\n\n```\n<d>\n```\n\n> e"))
	var blocks []struct{ Elements json.RawMessage }
	harness.Check(t, json.Unmarshal([]byte(r.fake.Blocks), &blocks))
	text := func(text string) object { return object{"type": "text", "text": text} }
	platforms.Equal(t, "the sections", blocks[0].Elements, []object{
		{"type": "rich_text_section", "elements": []object{
			{"type": "text", "text": "a", "style": object{"bold": true}}, text(" "), {"type": "link", "text": "b", "url": "https://c.example"}, text("\n"),
		}},
		{"type": "rich_text_preformatted", "elements": []object{text("<d>")}},
		{"type": "rich_text_quote", "elements": []object{text("e")}},
	})
}

func TestEachErrorShape(t *testing.T) {
	r := newRig(t)
	refuses := func(status int, word string, kind channel.Kind, words string) time.Duration {
		t.Helper()
		r.fake.Fail("postMessage", platforms.Fault{Status: status, Body: `{"ok":false,"error":"` + word + `"}`, Header: map[string]string{"Retry-After": "30"}})
		message := r.Text("hello")
		message.Plain = true // which is tried in no other form
		return platforms.WantFailure(t, r.Try(message), kind, words).Wait
	}
	platforms.Equal(t, "the wait", refuses(429, "ratelimited", channel.Throttled, "too many"), 30*time.Second)
	platforms.Equal(t, "the wait", refuses(200, "token_revoked", channel.Temporary, "bot_token"), channel.FinalWait)
	refuses(200, "missing_scope", channel.Temporary, "install the app again")
	refuses(200, "not_in_channel", channel.Temporary, "/invite")
	refuses(200, "messages_tab_disabled", channel.Temporary, "App Home")
	refuses(200, "msg_blocks_too_long", channel.TooLong, "too long")
	refuses(200, "is_archived", channel.Refused, "is_archived")
	refuses(200, "internal_error", channel.Temporary, "internal_error")
	refuses(200, "invalid_blocks", channel.Unexplained, "invalid_blocks")
}

func TestTheProbe(t *testing.T) {
	r := newRig(t, "group_id", "oc_team")
	r.WantProbe("Acme")
	r.fake.Fail("conversations.history", platforms.Fault{Body: `{"ok":false,"error":"not_in_channel"}`})
	r.WantProbeFailure("/invite")
	r.removeScope("files:read")
	r.WantProbeFailure("files:read")
	r.app().appToken = "xapp-wrong-s3cr3t"
	r.WantProbeFailure("app_token")
	platforms.Equal(t, "sockets", r.fake.Calls("/link"), 0)
}

func FuzzMessage(f *testing.F) {
	const sample = `{"channel":"C1","user":"U1","ts":"1.2","text":"<@U0> !stop <a|b> <!c> <|> &lt;","files":[{}],"attachments":[{"is_share":true,"text":"<>"}]}`
	for _, data := range harness.Mutations([]byte(sample), 300) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m message
		_ = json.Unmarshal(data, &m)
		if read := m.read("U0"); read.ID != "" && (m.Bot != "" || read.Sender != m.User) {
			t.Fatalf("%q became %+v", data, read)
		}
	})
}
