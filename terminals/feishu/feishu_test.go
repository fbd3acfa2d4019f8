package feishu

import (
	"encoding/hex"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

type rig struct {
	*platforms.Rig
	fake *platforms.Feishu
	app  *App
}

func newRig(t *testing.T, more ...string) rig {
	t.Parallel()
	fake := platforms.NewFeishu(t)
	r := rig{Rig: platforms.NewRig(t, Type, fake, more...), fake: fake}
	r.app = r.Platform.(*App)
	return r
}

func TestSplitAndUnknownEventsAreAcknowledged(t *testing.T) {
	r := newRig(t)
	r.fake.Set(func() { r.fake.Parts = 7 })
	r.Listen()
	r.fake.Dispatch("im.message.message_read_v1", object{})
	text := strings.Repeat("很长的消息", 100)
	platforms.Equal(t, "the text", r.Taken(r.fake.Say(platforms.Incoming{Text: text})).Text, text)
	r.fake.AwaitAcknowledgement()
}

func TestAPongSetsTheIntervalAndSilenceEndsTheConnection(t *testing.T) {
	r := newRig(t)
	r.app.silenceMargin = 0
	r.fake.Set(func() { r.fake.PongInterval = 1 })
	ended := r.Listen()
	r.fake.Until("a ping", func() bool { return r.fake.Pings > 0 })
	r.fake.Set(func() { r.fake.Silent = true })
	platforms.WantFailure(t, ended(), channel.Temporary, "silent")
	r.fake.Until("a second ping", func() bool { return r.fake.Pings > 1 })
	platforms.Equal(t, "API calls, which count towards a quota", r.fake.Calls("/open-apis"), 2)
}

func TestRefusedConnections(t *testing.T) {
	r := newRig(t)
	handshake := func(status, code string) platforms.Fault {
		return platforms.Fault{Status: http.StatusBadRequest, Header: map[string]string{"Handshake-Status": status, "Handshake-Autherrcode": code}}
	}
	for _, c := range []struct {
		path  string
		fault platforms.Fault
		words string
		wait  time.Duration
	}{
		{"endpoint", platforms.Fault{Body: `{"code":1}`}, "code 1", 0},
		{"endpoint", platforms.Fault{Body: `{"code":1000040343}`}, "1000040343", 0},
		{"endpoint", platforms.Fault{Status: 503}, "503", 0},
		{"endpoint", platforms.Fault{Body: `{"code":1000040350}`}, "other clients", channel.FinalWait},
		{"endpoint", platforms.Fault{Body: `{"code":1000040345}`}, "self-built", channel.FinalWait},
		{"socket", handshake("403", ""), "403", channel.FinalWait},
		{"socket", handshake("514", "1000040350"), "other clients", channel.FinalWait},
		{"socket", handshake("514", "1"), "514", 0},
		{"socket", platforms.Fault{Status: 502}, "cannot reach", 0},
	} {
		r.fake.Fail(c.path, c.fault)
		platforms.Equal(t, "the wait after "+c.words, platforms.WantFailure(t, r.Listen()(), channel.Temporary, c.words).Wait, c.wait)
	}
}

func TestRichTextIsReadAsMarkdown(t *testing.T) {
	post := object{"title": "Plan", "content": [][]object{
		{{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": " ask "}, {"tag": "at", "user_id": "@_user_10"}, {"tag": "a", "text": "here", "href": "https://a.example"}},
		{{"tag": "code_block", "language": "GO", "text": "x := 1\n"}, {"tag": "img", "image_key": "img_1"}},
	}}
	got := message{ID: "om_1", Chat: "oc_1", ChatType: "group", Type: "post", Content: harness.JSON(post), Parent: "om_0", Mentions: []mention{
		{"@_user_1", "Helper", user{"bot"}}, {"@_user_10", "Wu", user{"ou_wu"}},
	}}.read("ou_aunt", "bot")
	platforms.Equal(t, "the message", got, channel.Message{
		ID: "om_1", From: channel.Address{ID: "oc_1", Group: true}, Sender: "ou_aunt", Mentioned: true, QuoteID: "om_0",
		Text:  "Plan\n ask @Wu[here](https://a.example)\n```go\nx := 1\n```",
		Media: []channel.Media{{Name: "image", URL: "/im/v1/messages/om_1/resources/img_1?type=image"}},
	})
}

func TestTablesGoAsACardUntilThereAreTooMany(t *testing.T) {
	r := newRig(t)
	const table = "| a | b |\n|---|---|\n| 1 | 2 |\n\n"
	for i, c := range []struct{ text, format string }{{"**bold**\n\n---\n", "post"}, {table, "interactive"}, {strings.Repeat(table, 6), "text"}} {
		r.Send(r.Text(c.text))
		platforms.Equal(t, "sent", r.fake.Sent()[i].Format+r.fake.Sent()[i].Text, c.format+c.text)
	}
	r.Send(r.Text(`<at user_id="all"></at> <attach>`))
	r.fake.Await(platforms.Owner, "<\u200bat user_id=\"all\"></at> <attach>")
}

func TestARepeatedSendIsShownOnce(t *testing.T) {
	r := newRig(t)
	message := r.Text("once")
	r.fake.Fail("/im/v1/messages", platforms.Fault{Lost: true})
	platforms.WantFailure(t, r.Try(message), channel.Temporary, "cannot reach")
	r.Send(message)
	platforms.Equal(t, "sent", r.fake.Texts(platforms.Owner), []string{"once"})
}

func TestAnAnswerToARecalledMessageIsSentByItself(t *testing.T) {
	r := newRig(t)
	asked := r.fake.Say(platforms.Incoming{Text: "hello"})
	for i, want := range []string{asked, ""} {
		answer := r.Text("answer")
		answer.Answers.ID = asked
		r.Send(answer)
		platforms.Equal(t, "replied to", r.fake.Sent()[i].ReplyTo, want)
		r.fake.Recall(asked)
	}
}

func TestARevokedTokenIsDropped(t *testing.T) {
	r := newRig(t)
	r.Send(r.Text("one"))
	r.fake.ExpireTokens()
	r.Send(r.Text("two"))
	r.fake.Advance(3 * time.Hour)
	r.Send(r.File("cat.png", platforms.PNG))
	platforms.Equal(t, "requests for a token", r.fake.Calls("access_token"), 3)
}

func TestEachErrorShape(t *testing.T) {
	r := newRig(t)
	refuses := func(status int, body string, kind channel.Kind, words string) {
		t.Helper()
		failure := r.WantRefusal(platforms.Fault{Status: status, Body: body, Header: map[string]string{"X-Ogw-Ratelimit-Reset": "9"}}, kind, words)
		platforms.Equal(t, "waits as told", failure.Wait == 9*time.Second, kind == channel.Throttled)
	}
	refuses(400, `{"code":99991672,"msg":"needs im:message:send_as_bot"}`, channel.Temporary, "im:message:send_as_bot")
	refuses(429, `{"code":99991400}`, channel.Throttled, "too many")
	refuses(400, `{"code":230020}`, channel.Throttled, "too many")
	refuses(429, `{"code":99991403}`, channel.Temporary, "quota")
	refuses(200, `{"code":230025}`, channel.TooLong, "too long")
	refuses(400, `{"code":230002}`, channel.Temporary, "not in that chat")
	refuses(400, `{"code":230028}`, channel.Refused, "content")
	refuses(502, `<html>`, channel.Temporary, "502")
	refuses(200, `<html>`, channel.Temporary, "failed")
}

func TestBadCredentialsAreNamed(t *testing.T) {
	newRig(t, "app_secret", "wrong-s3cr3t").WantBadCredentials()
}

func TestAFileThatLooksLikeAnErrorIsDownloaded(t *testing.T) {
	r := newRig(t)
	r.Listen()
	file := platforms.File{Kind: "file", Name: "reply.json", Data: `{"code":99991663}`}
	media := r.Taken(r.fake.Say(platforms.Incoming{File: &file})).Media[0]
	data, err := r.app.Download(t.Context(), media)
	harness.Check(t, err)
	platforms.Equal(t, "the file", string(data), file.Data)
	r.fake.Fail("resources", platforms.Fault{Body: `{"code":234003}`})
	_, err = r.app.Download(t.Context(), media)
	platforms.WantFailure(t, err, channel.Unexplained, "234003")
}

func FuzzFrame(f *testing.F) {
	// This is the ping of the vendor's client.
	vendors, _ := hex.DecodeString("08001000180720002a0c0a0474797065120470696e6732003a004a00")
	if got := ping(7).encode(); string(got) != string(vendors[:len(vendors)-6]) { // the rest is empty strings
		f.Fatalf("the ping is %x", got)
	}
	event := `{"header":{"event_type":"im.message.receive_v1"},"event":{"message":{"message_type":"post","content":"{\"content\":[[{\"tag\":\"img\"}]]}","mentions":[{"key":""}]}}}`
	part := append(ping(7), headerField("sum", "2"), headerField("seq", "1"), field{tag: 11, wire: wireFixed32, bytes: []byte("1234")}, bytesField(fieldPayload, []byte(event)))
	for _, data := range append(harness.Mutations(part.encode(), 400), vendors, []byte("\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, err := decodeFrame(data)
		if err != nil {
			return
		}
		if again, err := decodeFrame(decoded.encode()); err != nil || !reflect.DeepEqual(again, decoded) {
			t.Fatalf("%x does not survive encoding: %v", data, err)
		}
		assembly{}.add(decoded, time.Now())
		parseEvent(decoded.get(fieldPayload).bytes, "bot")
	})
}

func TestPartsAreKeptForFiveSeconds(t *testing.T) {
	parts, start := assembly{}, time.Now()
	add := func(seq string, after time.Duration) string {
		payload, _ := parts.add(frame{headerField("sum", "2"), headerField("seq", seq), bytesField(fieldPayload, []byte(seq))}, start.Add(after))
		return string(payload)
	}
	got := []string{add("0", 0), add("1", 6*time.Second), add("1", 6*time.Second), add("2", 6*time.Second), add("0", 7*time.Second)}
	platforms.Equal(t, "the payloads", got, []string{"", "", "", "", "01"})
}
