package qq

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func (r rig) repliedTo() (ids []string) {
	for _, sent := range r.fake.Sent() {
		ids = append(ids, sent.ReplyTo)
	}
	return ids
}

func TestRepliesAreNumberedAcrossRestarts(t *testing.T) {
	r := newRig(t)
	r.Listen()
	id := r.Hear("hello")
	for range 5 {
		New(r.Channel).mustSend(t, r.Text("again"))
	}
	platforms.Equal(t, "replied to", r.repliedTo(), []string{id, id, id, id, ""})
	platforms.Equal(t, "requests", r.fake.Calls("/messages"), 5)
}

func (b *Bot) mustSend(t *testing.T, message channel.Outgoing) {
	t.Helper()
	_, err := b.Send(t.Context(), message)
	harness.Check(t, err)
}

func TestAReplyGoesToTheMessageThatAsked(t *testing.T) {
	r := newRig(t, "group_id", "family")
	r.Listen()
	first := r.Taken(r.fake.Say(platforms.Incoming{Group: "family", From: "aunt", Text: "one"}))
	second := r.Taken(r.fake.Say(platforms.Incoming{Group: "family", From: "uncle", Text: "two"}))
	for range 6 {
		answer := r.Text("answer")
		answer.Chat, answer.To, answer.Answers = "qq:group:family", first.From, first
		r.Send(answer)
	}
	platforms.Equal(t, "replied to", r.repliedTo(), []string{first.ID, first.ID, first.ID, first.ID, first.ID, second.ID})
}

func TestAStaleMessageIDIsDropped(t *testing.T) {
	r := newRig(t)
	r.Listen()
	r.Hear("one")
	r.Hear("two")
	r.fake.Advance(61 * time.Minute)
	r.Send(r.Text("reminder"))
	r.Send(r.Text("another"))
	platforms.Equal(t, "replied to", r.repliedTo(), []string{"", ""})
	platforms.Equal(t, "requests", r.fake.Calls("/messages"), 3)
}

func TestASendWhoseAnswerIsLostIsNotShownTwice(t *testing.T) {
	r := newRig(t)
	r.Listen()
	r.Hear("hello")
	message := r.Text("once")
	r.fake.Fail("/messages", platforms.Fault{Lost: true})
	platforms.WantFailure(t, r.Try(message), channel.Temporary, "cannot reach")
	r.fake.Throttle()
	platforms.WantFailure(t, r.Try(message), channel.Throttled, "22009")
	New(r.Channel).mustSend(t, message)
	r.Send(r.Text("next"))
	platforms.Equal(t, "sent", r.fake.Texts(platforms.Owner), []string{"once", "next"})
}

func TestAUsedNumberOnAFirstTryIsSkipped(t *testing.T) {
	r := newRig(t)
	r.Listen()
	id := r.Hear("hello")
	r.fake.Fail("/messages", platforms.Fault{Status: http.StatusBadRequest, Body: `{"err_code":40054005}`})
	r.Send(r.Text("new"))
	platforms.Equal(t, "replied to", r.repliedTo(), []string{id})
}

func TestRefusedMarkdownAndLinksFallBack(t *testing.T) {
	r := newRig(t)
	r.Send(r.Text("**bold** <qqbot-at-everyone />"))
	r.fake.Set(func() { r.fake.NoMarkdown, r.fake.NoLinks = true, true })
	r.Send(r.Text("See https://docs.example/a, version 1.5."))
	r.Send(r.Text("plain"))
	var shown []string
	for _, sent := range r.fake.Sent() {
		shown = append(shown, sent.Format+" "+sent.Text)
	}
	platforms.Equal(t, "sent", shown, []string{"markdown **bold** <\u200bqqbot-at-everyone />", "text See https[:]//docs[.]example/a, version 1.5.", "text plain"})
	platforms.Equal(t, "requests", r.fake.Calls("/messages"), 1+3+1)
}

func TestEachErrorShape(t *testing.T) {
	r := newRig(t)
	refuses := func(status int, body string, kind channel.Kind, words string) {
		t.Helper()
		r.WantRefusal(platforms.Fault{Status: status, Body: body}, kind, words)
	}
	refuses(401, `{"code":11298,"err_code":40023002}`, channel.Temporary, "allow-list")
	refuses(400, `{"code":40034102}`, channel.Closed, "next writes")
	refuses(200, `{"code":1,"err_code":40054013}`, channel.Closed, "next writes")
	refuses(429, ``, channel.Throttled, "429")
	refuses(400, `{"err_code":40034100}`, channel.Throttled, "too many")
	refuses(400, `{"code":40054007}`, channel.TooLong, "too long")
	refuses(400, `{"code":40054018}`, channel.TooLong, "too long")
	refuses(400, `{"code":50055001}`, channel.Temporary, "just now")
	refuses(200, `{"err_code":50055002}`, channel.Temporary, "just now")
	refuses(400, `{"code":40054016}`, channel.Temporary, "offline")
	refuses(400, `{"code":304018}`, channel.Temporary, "offline")
	refuses(400, `{"code":40054002}`, channel.Temporary, "muted")
	refuses(400, `{"code":40034006,"message":"content\nviolation"}`, channel.Refused, "content violation")
	refuses(400, `{"code":777}`, channel.Unexplained, "777")
	refuses(502, `<html>Bad Gateway</html>`, channel.Temporary, "502")
	refuses(200, `<html>Sign in to the Wi-Fi</html>`, channel.Temporary, "failing")
	r.fake.Fail("/messages", platforms.Fault{Status: http.StatusAccepted, Body: `{"code":304023}`})
	r.Send(r.Text("in review"))
	platforms.Equal(t, "sent", len(r.fake.Sent()), 0)
	platforms.Equal(t, "requests for a token", r.fake.Calls("AccessToken"), 1)
}

func TestARefusedTokenIsReplacedOnce(t *testing.T) {
	r := newRig(t)
	r.Send(r.Text("one"))
	r.fake.ExpireTokens()
	r.Send(r.Text("two"))
	r.fake.Fail("/messages", platforms.Fault{Status: http.StatusUnauthorized}, platforms.Fault{Status: http.StatusUnauthorized})
	platforms.WantFailure(t, r.Try(r.Text("three")), channel.Temporary, "token is refused")
}

func TestBadCredentialsAreNamed(t *testing.T) {
	newRig(t, "app_secret", "wrong-s3cr3t").WantBadCredentials()
}

func TestLargeFilesGoInParts(t *testing.T) {
	r := newRig(t)
	var data strings.Builder
	for i := 0; data.Len() < 11<<20; i++ {
		fmt.Fprintf(&data, "%-999d\n", i)
	}
	for i, fromZero := range []bool{false, true} {
		r.fake.Set(func() { r.fake.PartsFromZero = fromZero })
		r.fake.Fail("upload_part_finish", platforms.Fault{Status: http.StatusBadRequest, Body: `{"code":40093001}`})
		r.Send(r.File("big.txt", data.String()))
		if got := *r.fake.Sent()[i].File; got != (platforms.File{Kind: "file", Name: "big.txt", Data: data.String()}) {
			t.Fatalf("%s came with %d bytes", got.Name, len(got.Data))
		}
	}
	r.fake.Fail("upload_prepare", platforms.Fault{Status: http.StatusBadRequest, Body: `{"code":40093002}`})
	platforms.WantFailure(t, r.Try(r.File("big.txt", data.String())), channel.Refused, "quota")
}

func TestAFileThatWasHeldIsUploadedAgain(t *testing.T) {
	r := newRig(t)
	message := r.File("cat.png", platforms.PNG)
	r.fake.Set(func() { r.fake.NoProactive = true })
	platforms.WantFailure(t, r.Try(message), channel.Closed, "next writes")
	r.fake.Set(func() { r.fake.NoProactive = false })
	r.fake.Advance(10 * time.Minute)
	r.Send(message)
	platforms.Equal(t, "the kind", r.fake.Await(platforms.Owner, platforms.PNG).File.Kind, "image")
}

func TestEveryRefusalOfMarkdownIsRemembered(t *testing.T) {
	for _, code := range []string{"304036", "40034127"} {
		t.Run(code, func(t *testing.T) {
			r := newRig(t)
			r.fake.Fail("/messages", platforms.Fault{Status: http.StatusBadRequest, Body: `{"code":` + code + `}`})
			r.Send(r.Text("one"))
			r.Send(r.Text("two"))
			platforms.Equal(t, "the second's format", r.fake.Sent()[1].Format, "text")
			platforms.Equal(t, "requests", r.fake.Calls("/messages"), 3)
		})
	}
}
