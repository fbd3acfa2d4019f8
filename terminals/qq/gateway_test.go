package qq

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/channel/gateway"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

type rig struct {
	*platforms.Rig
	fake *platforms.QQ
	bot  *Bot
}

func newRig(t *testing.T, more ...string) rig {
	t.Parallel()
	fake := platforms.NewQQ(t)
	r := rig{Rig: platforms.NewRig(t, Type, fake, more...), fake: fake}
	r.restart()
	return r
}

// restart forgets all that is not in the store.
func (r *rig) restart() {
	r.bot = New(r.Channel)
	r.Platform = r.bot
}

func (r rig) wantSessions(t *testing.T, identifies, resumes int) {
	t.Helper()
	r.fake.Until(fmt.Sprint(identifies, " identifies and ", resumes, " resumes"), func() bool {
		return r.fake.Live && r.fake.Identifies == identifies && r.fake.Resumes == resumes
	})
}

func TestTheEndOfAConnectionDecidesTheNext(t *testing.T) {
	type ending struct {
		end     func(*platforms.QQ)
		resumes bool
		wait    time.Duration
	}
	endings := map[string]ending{
		"network": {(*platforms.QQ).Drop, true, 0},
		"op 7":    {func(q *platforms.QQ) { q.Op(7) }, true, 0},
		"4004":    {func(q *platforms.QQ) { q.ExpireTokens(); q.CloseWith(4004) }, true, 0},
	}
	for code, wait := range map[int]time.Duration{
		4009: 0, 4008: time.Minute, 4006: 0, 4007: 0, 4900: 0, 4902: 0, 4913: 0,
		4001: channel.FinalWait, 4002: channel.FinalWait, 4010: channel.FinalWait, 4014: channel.FinalWait, 4914: channel.FinalWait, 4915: channel.FinalWait,
	} {
		endings[fmt.Sprint(code)] = ending{func(q *platforms.QQ) { q.CloseWith(code) }, code == 4009 || code == 4008, wait}
	}
	for name, want := range endings {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ended := r.Listen()
			r.Hear("first")
			want.end(r.fake)
			platforms.Equal(t, "the wait", channel.FailureOf(ended()).Wait, want.wait)
			if !want.resumes {
				r.Listen()
				r.wantSessions(t, 2, 0)
				r.Hear("in the new session")
				return
			}
			missed := r.fake.Say(platforms.Incoming{Text: "while away"})
			r.Listen()
			platforms.Equal(t, "the replayed text", r.Taken(missed).Text, "while away")
			r.wantSessions(t, 1, 1)
		})
	}
}

func TestAnInvalidSessionIsReplacedAtOnce(t *testing.T) {
	r := newRig(t)
	r.Listen()
	r.Hear("first")
	r.fake.Op(9)
	r.wantSessions(t, 2, 0)
}

func TestASessionThatNeverResumesIsGivenUp(t *testing.T) {
	r := newRig(t)
	ended := r.Listen()
	r.Hear("first")
	r.fake.Set(func() { r.fake.NoResume = true })
	r.fake.Drop()
	_ = ended()
	for range gateway.MostResumes {
		platforms.WantFailure(t, r.Listen()(), channel.Temporary, "4009")
	}
	r.Listen()
	r.wantSessions(t, 2, 0)
}

func TestASessionOutlivesTheProcess(t *testing.T) {
	r := newRig(t)
	ended := r.Listen()
	first := r.Hear("first")
	r.fake.Drop()
	_ = ended()
	missed := r.fake.Say(platforms.Incoming{Text: "second"})
	r.restart()
	r.Listen()
	r.Taken(missed)
	platforms.Equal(t, "acknowledged", r.fake.Acknowledged(first), true)
}

func TestAMissingHeartbeatAnswerEndsTheLink(t *testing.T) {
	r := newRig(t)
	r.fake.Set(func() { r.fake.Heartbeat, r.fake.NoHeartbeatAck = 200*time.Millisecond, true })
	platforms.WantFailure(t, r.Listen()(), channel.Temporary, "silent")
	r.fake.Until("one heartbeat", func() bool { return r.fake.Heartbeats == 1 })
}

func TestAnOldIdleSessionIsGivenUp(t *testing.T) {
	r := newRig(t)
	ended := r.Listen()
	r.Hear("hello")
	r.fake.Drop()
	_ = ended()
	var old gateway.Session
	harness.Check(t, r.State(t.Context(), channel.CursorState, &old))
	old.Began, old.Heard = time.Now().Add(-25*time.Hour), time.Now().Add(-time.Hour)
	harness.Check(t, r.Take(old))
	r.fake.Set(func() { r.fake.Heartbeat = 200 * time.Millisecond })
	platforms.WantFailure(t, r.Listen()(), channel.Temporary, "a day old")
	r.fake.Set(func() { r.fake.Heartbeat = time.Minute })
	r.Listen()
	r.fake.Until("a new session", func() bool { return r.fake.Identifies == 2 })
}

func TestATokenWithAMinuteLeftIsNotUsedPastIt(t *testing.T) {
	r := newRig(t)
	r.fake.Set(func() { r.fake.TokenLife = 40 * time.Second })
	for range 3 {
		ended := r.Listen()
		r.Hear("hello")
		r.fake.CloseWith(4009)
		platforms.WantFailure(t, ended(), channel.Temporary, "4009")
		r.fake.Advance(time.Minute)
	}
	platforms.Equal(t, "requests for the gateway", r.fake.Calls("/gateway"), 3)
}

func TestEventsAsTheyAreRead(t *testing.T) {
	r := newRig(t, "group_id", "family")
	r.Listen()
	r.fake.Dispatch("FRIEND_ADD", map[string]any{"id": "unknown"})
	r.fake.Dispatch("C2C_MESSAGE_CREATE", "not an object")
	face := base64.StdEncoding.EncodeToString([]byte(`{"text":"微笑"}`))
	r.fake.Dispatch("GROUP_MESSAGE_CREATE", map[string]any{
		"id": "all", "group_openid": "family", "author": map[string]any{"member_openid": "aunt"}, "timestamp": 5,
		"content":     `<@BOT> ask <@UNCLE> <faceType=1,faceId="14",ext="` + face + `">`,
		"mentions":    []map[string]any{{"id": "BOT", "is_you": true}, {"member_openid": "UNCLE", "nickname": "Wu"}},
		"attachments": []map[string]any{{"content_type": "voice", "url": "//voice.example/a", "asr_refer_text": "said aloud"}},
	})
	r.fake.Dispatch("GROUP_MESSAGE_CREATE", map[string]any{"id": "aside", "group_openid": "family", "author": map[string]any{"member_openid": "aunt"}, "content": "hi"})
	platforms.Equal(t, "the message", r.Taken("all"), channel.Message{
		ID: "all", From: channel.Address{ID: "family", Group: true}, Sender: "aunt", Text: "ask @Wu [微笑]\nsaid aloud", Mentioned: true,
	})
	platforms.Equal(t, "mentioned", r.Taken("aside").Mentioned, false)
	platforms.Equal(t, "the quote", r.Taken(r.fake.Say(platforms.Incoming{Text: "why?", Quote: "It rains."})).Quote, "It rains.")
}

func FuzzEvent(f *testing.F) {
	const sample = `{"id":"1","content":"<@a> <faceType=1,faceId=\"1\",ext=\"e30=\">","author":{"user_openid":"u"},"message_type":103,` +
		`"mentions":[{"id":"a","is_you":true}],"attachments":[{"url":"//a"}],"msg_elements":[{"content":"q"}]}`
	for _, data := range harness.Mutations([]byte(sample), 300) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if message, ok := parseMessage("C2C_MESSAGE_CREATE", data); ok && (message.ID == "" || message.Token != message.ID || message.From.ID != message.Sender) {
			t.Fatalf("%q became %+v", data, message)
		}
	})
}
