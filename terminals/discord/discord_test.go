package discord

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/channel/gateway"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

type incoming = platforms.Incoming

type rig struct {
	*platforms.Rig
	fake *platforms.Discord
}

func newRig(t *testing.T, more ...string) rig {
	t.Parallel()
	fake := platforms.NewDiscord(t)
	return rig{platforms.NewRig(t, Type, fake, more...), fake}
}

func (r rig) wantSessions(identifies, resumes int) {
	r.fake.Until(fmt.Sprint(identifies, " identifies and ", resumes, " resumes"), func() bool {
		return r.fake.Live && r.fake.Identifies == identifies && r.fake.Resumes == resumes
	})
}

// stopFor ends the connection for so long that its session is gone, and starts a new process.
func (r rig) stopFor(ended func() error) {
	r.fake.EndSession()
	_ = ended()
	r.Restart()
}

func TestTheEndOfAConnectionDecidesTheNext(t *testing.T) {
	type ending struct {
		end     func(*platforms.Discord)
		resumes int
		wait    time.Duration
		words   string
	}
	closeWith := func(code int) func(*platforms.Discord) { return func(d *platforms.Discord) { d.CloseWith(code) } }
	for name, want := range map[string]ending{
		"network": {(*platforms.Discord).Drop, 1, 0, "Discord"},
		"op 7":    {func(d *platforms.Discord) { d.Op(7, nil) }, 1, 0, "new connection"},
		"op 9":    {func(d *platforms.Discord) { d.Op(9, true) }, 1, 0, "resume"},
		"4000":    {closeWith(4000), 1, 0, "4000"},
		"4007":    {closeWith(4007), 0, 0, "4007"},
		"4009":    {closeWith(4009), 0, 0, "4009"},
		"4004":    {closeWith(4004), 0, channel.FinalWait, "bot_token"},
		"4013":    {closeWith(4013), 0, channel.FinalWait, "4013"},
		"4014":    {closeWith(4014), 0, channel.FinalWait, "Privileged Gateway Intents"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ended := r.Listen()
			first := r.Hear("first")
			want.end(r.fake)
			platforms.Equal(t, "the wait", platforms.WantFailure(t, ended(), channel.Temporary, want.words).Wait, want.wait)
			missed := r.fake.Say(incoming{Text: "while away"})
			r.Restart()
			r.Listen()
			r.wantSessions(2-want.resumes, want.resumes)
			r.WantOrder(first, missed, r.Hear("back"))
			r.WantTaken(3) // though a resume and the history both bring the second
		})
	}
}

func TestASessionThatNeverResumesIsGivenUp(t *testing.T) {
	for name, kill := range map[string]func(*platforms.Discord){
		"hangs up": func(d *platforms.Discord) { d.Set(func() { d.NoResume = true }) },
		"is down": func(d *platforms.Discord) {
			d.Fail("/resume", platforms.Fault{Status: 503}, platforms.Fault{Status: 503}, platforms.Fault{Status: 503})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ended := r.Listen()
			r.Hear("first")
			kill(r.fake)
			r.fake.Drop()
			for range gateway.MostResumes + 1 {
				_, ended = ended(), r.Listen()
			}
			r.wantSessions(2, 0)
		})
	}
}

func TestHeartbeats(t *testing.T) {
	r := newRig(t)
	r.fake.Set(func() { r.fake.Heartbeat = time.Hour })
	ended := r.Listen()
	r.wantSessions(1, 0)
	r.fake.Op(1, nil)
	r.fake.Until("the heartbeat that was asked for", func() bool { return r.fake.Heartbeats > 0 })
	r.fake.Set(func() { r.fake.Heartbeat, r.fake.NoHeartbeatAck = 100*time.Millisecond, true })
	r.fake.Drop()
	_ = ended()
	platforms.WantFailure(t, r.Listen()(), channel.Temporary, "silent")
}

func TestTheDaysLastSessionsAreSpared(t *testing.T) {
	r := newRig(t)
	r.WantProbe("Helper")
	r.fake.Set(func() { r.fake.SessionsLeft = 5 })
	r.WantProbeFailure("keeps restarting")
	platforms.Equal(t, "the wait", platforms.WantFailure(t, r.Listen()(), channel.Temporary, "sessions").Wait, time.Hour)
	platforms.Equal(t, "connections", r.fake.Calls("/gateway/")-r.fake.Calls("/gateway/bot"), 0)
}

func TestCatchingUpAfterALongStop(t *testing.T) {
	r := newRig(t, "group_id", "oc_team")
	r.Send(r.Text("A reminder, before the owner has ever written."))
	ended := r.Listen()
	r.Taken(r.fake.Say(incoming{Group: "oc_team", Thread: "1400000000000000001", Text: "before"}))
	r.stopFor(ended)

	var missed []string
	for i := range pageSize + 5 {
		missed = append(missed, r.fake.Say(incoming{Text: fmt.Sprint(i)}))
	}
	r.fake.Say(incoming{Group: "oc_team", Thread: "1400000000000000001", Aside: true})
	inThread := r.fake.Say(incoming{From: "ou_wu", Group: "oc_team", Thread: "1400000000000000001", Text: "meanwhile"})
	release := make(chan struct{})
	r.fake.Fail("/messages", platforms.Fault{Status: 502, Hold: release})
	ended = r.Listen()
	r.wantSessions(2, 0)
	missed = append(missed, r.fake.Say(incoming{Text: "which must not overtake"}))
	close(release)
	r.WantOrder(missed...)
	platforms.Equal(t, "the thread", r.Taken(inThread).From, channel.Address{ID: r.fake.ID("oc_team"), Group: true, Thread: "1400000000000000001"})

	// Nothing has been answered, and the marks have moved all the same.
	r.stopFor(ended)
	before := r.fake.Calls("/messages")
	r.Listen()
	r.wantSessions(3, 0)
	r.Hear("last")
	r.WantTaken(len(missed) + 3)
	platforms.Equal(t, "at most a page for each chat", r.fake.Calls("/messages")-before <= 2, true)
}

func TestAChatWhoseHistoryIsRefusedIsStillHeard(t *testing.T) {
	r := newRig(t)
	ended := r.Listen()
	r.Hear("first")
	r.stopFor(ended)
	r.fake.Fail("/messages", platforms.Fault{Status: 403, Body: `{"code":50001}`})
	r.Listen()
	r.wantSessions(2, 0)
	r.Hear("second")
}

func TestMessagesAsTheyAreRead(t *testing.T) {
	r := newRig(t)
	r.Listen()
	r.fake.Dispatch("MESSAGE_CREATE", "no object")
	r.fake.Dispatch("MESSAGE_UPDATE", object{"id": "5", "channel_id": "6", "author": object{"id": r.Owner()}, "content": "edited"})
	r.fake.SayWith(incoming{Text: "from a webhook"}, object{"webhook_id": "7"})
	r.fake.SayWith(incoming{}, object{"type": 6})
	r.fake.Say(incoming{Group: "oc_team", Aside: true})
	r.Send(r.Text("our own"))
	group := r.Taken(r.fake.SayWith(incoming{Group: "oc_team"}, object{
		"content": "<@!" + platforms.DiscordBot + "> ask <@8>", "mentions": []object{{"id": platforms.DiscordBot}, {"id": "8", "username": "wu"}},
	}))
	platforms.Equal(t, "in a group", []any{group.Text, group.From}, []any{"ask @wu", channel.Address{ID: r.fake.ID("oc_team"), Group: true}})
	r.WantTaken(1)

	file := r.fake.Attachment(platforms.File{Name: "a.txt", Data: "forwarded"})
	forward := r.fake.SayWith(incoming{}, object{"message_snapshots": []object{{"message": object{"content": "/approve 1", "attachments": []object{file}}}}})
	data, err := r.Downloaded(forward)
	harness.Check(t, err)
	platforms.Equal(t, "the forward", []string{r.Taken(forward).Text, r.Taken(forward).Forwarded, data}, []string{"", "/approve 1", "forwarded"})

	voice := r.fake.Say(incoming{File: &platforms.File{Kind: "voice", Name: "voice-message.ogg", Data: "OggS"}})
	r.fake.Advance(25 * time.Hour)
	data, err = r.Downloaded(voice)
	harness.Check(t, err)
	platforms.Equal(t, "a voice message whose address has expired", []any{r.Taken(voice).Media[0].Voice, data}, []any{true, "OggS"})
}

func TestARepeatedSendIsShownOnce(t *testing.T) {
	r := newRig(t)
	for _, message := range []channel.Outgoing{r.Text("once"), r.File("a.txt", "once")} {
		r.fake.Fail("/messages", platforms.Fault{Lost: true})
		platforms.WantFailure(t, r.Try(message), channel.Temporary, "cannot reach")
		r.Send(message)
	}
	platforms.Equal(t, "sent", len(r.fake.Sent()), 2)
}

func TestSendsKeepToTheHeadersLimits(t *testing.T) {
	r := newRig(t)
	for range 7 {
		r.Send(r.Text("hello"))
	}
	platforms.Equal(t, "refusals, which Discord counts", r.fake.Refusals, 0)
	r.WantRefusal(platforms.Fault{Status: 429, Body: `{"retry_after":64.5,"global":true}`}, channel.Throttled, "too many")
	r.WantProbeFailure("too many")
	platforms.Equal(t, "requests under a global limit", r.fake.Calls("/users/@me")-r.fake.Calls("/users/@me/"), 0)
}

func TestPlainTextAndManyButtons(t *testing.T) {
	r := newRig(t)
	message := r.Text("rm *.a* ||hidden|| ```` x")
	message.Plain = true
	for i := range 25 {
		message.Buttons = append(message.Buttons, channel.Button{Label: "a", Action: fmt.Sprint(i)})
	}
	r.Send(message)
	sent := r.fake.Sent()[0]
	platforms.Equal(t, "sent", []any{strings.ReplaceAll(sent.Text, "\u200b", ""), strings.Count(sent.Text, "```"), len(sent.Buttons)}, []any{"```\n" + message.Text + "\n```", 2, 25})
	message.Text = strings.Repeat("`", 1500)
	platforms.WantFailure(t, r.Try(message), channel.TooLong, "too long")
}

func TestEachErrorShape(t *testing.T) {
	r := newRig(t)
	refuses := func(status int, body string, kind channel.Kind, words string) time.Duration {
		t.Helper()
		return r.WantRefusal(platforms.Fault{Status: status, Body: body}, kind, words).Wait
	}
	refuses(403, `{"code":50007}`, channel.Closed, "share a server")
	refuses(403, `{"code":50013}`, channel.Temporary, "permission")
	refuses(400, `{"code":50035}`, channel.Unexplained, "50035")
	refuses(413, `<html>`, channel.Refused, "10 MiB")
	refuses(403, `{"code":160005}`, channel.Refused, "locked")
	refuses(400, `{"code":200000}`, channel.Refused, "moderation")
	refuses(403, `<html>`, channel.Temporary, "403")
	platforms.Equal(t, "the wait", refuses(401, `{"code":0}`, channel.Temporary, "bot_token"), channel.FinalWait)
	platforms.Equal(t, "the wait", refuses(429, `{"retry_after":0.25}`, channel.Throttled, "too many"), 250*time.Millisecond)
}

func TestBadCredentialsAreNamed(t *testing.T) {
	newRig(t, "bot_token", "a.b.wrong-s3cr3t").WantProbeFailure("check bot_token")
}

func FuzzMessage(f *testing.F) {
	const sample = `{"id":"1","type":19,"content":"<@2> a","author":{"id":"3"},"mentions":[{"id":"2"}],"attachments":[{"url":"u"}],` +
		`"referenced_message":{"attachments":[{}]},"message_snapshots":[{"message":{"content":"f"}}]}`
	for _, data := range harness.Mutations([]byte(sample), 300) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m message
		_ = json.Unmarshal(data, &m)
		if read := m.read("2"); read.ID != "" && (m.Author.Bot || read.Sender != m.Author.ID) {
			t.Fatalf("%q became %+v", data, read)
		}
	})
}
