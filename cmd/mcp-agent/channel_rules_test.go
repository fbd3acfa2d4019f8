package main

import (
	"net/http"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func TestChannelGuestsInAGroup(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	r := startChannel(t, qq, asAutopilotServer(qq, "user_open_id", chatOwner, "group_id", "family"))
	r.ask("my PIN is 4711", "heard")
	r.Say(platforms.Incoming{From: "aunt", Text: "in private"})
	r.Say(platforms.Incoming{Group: "work", Text: "in another group"})
	asked := r.Say(platforms.Incoming{From: "aunt", Group: "family", Text: "hello all"})
	mustEqual(t, "replied to", r.Await("family", "heard: hello all").ReplyTo, asked)
	if body := r.Model.Requests()[1].Body; strings.Contains(body, "4711") {
		t.Errorf("a guest's turn has the owner's history: %s", body)
	}

	r.Say(platforms.Incoming{From: "aunt", Group: "family", Text: "use time__now {}"})
	mustHold(t, r.Await(chatOwner, "Approval 1").Text, "For a guest")
	r.Say(platforms.Incoming{From: "aunt", Group: "family", Text: "/approve 1"})
	r.Await("family", "Only the owner")
	r.ask("同意", "Approved time.now")
	r.Await("family", "result: ")
	r.ask("yes", "yes")
	mustEqual(t, "messages to those who are not heard", len(r.Texts("aunt"))+len(r.Texts("work")), 0)
}

func TestChannelAllowAnyoneHearsGuests(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asTerminal(feishu, "allow_anyone", "true"))
	r.ask("/mode full-access", "Only the owner")
	r.Output("pair", pairLine.FindStringSubmatch(r.ask("/pair", "mcp-agent pair").Text)[1])
	asked := r.Say(platforms.Incoming{From: "ou_wu", Group: "oc_team", Text: "use time__now {}"})
	mustEqual(t, "the request's format", r.Await(chatOwner, "Approval 1").Format, "interactive")

	feishu.Click("ou_wu", 0)
	r.Await("ou_wu", "Only the owner")
	feishu.Click(chatOwner, 1)
	r.Await(chatOwner, "Denied time.now")
	mustEqual(t, "replied to", r.Await("oc_team", "the owner said no").ReplyTo, asked)
	feishu.Until("a toast", func() bool { return strings.Contains(feishu.Toast, "toast") })
}

func neverAnswer(request harness.Request) harness.Reply {
	<-request.Gone
	return harness.Say("too late")
}

func TestChannelAcknowledgesAndStopsAheadOfTheModel(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asTerminal(feishu, "user_open_id", chatOwner))
	r.Model.Answer(neverAnswer)
	first := r.Say(platforms.Incoming{Text: "think for ever"})
	feishu.AwaitAcknowledgement()
	r.agent.Until("the model's turn", func() bool { return len(r.Model.Requests()) == 1 })
	r.Say(platforms.Incoming{Text: "/stop"})
	r.agent.Until("the end of the turn", func() bool { return len(r.Events("--status", "done")) == 1 })

	r.Model.Answer(obey)
	command := r.Say(platforms.Incoming{Text: "/new"})
	r.ask("fresh", "heard: fresh")
	r.crash()
	r.Repeat(first)
	r.Repeat(command)
	r.ask("still there?", "heard: still there?")
	requests := r.Model.Requests()
	mustHold(t, requests[len(requests)-1].Body, "heard: fresh") // which a second /new would have cleared
	mustEqual(t, "events", len(r.Events()), 3)
}

func TestChannelCommandThatACrashCutsIsNotRunAgain(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	r := startChannel(t, qq, asTerminal(qq, "user_open_id", chatOwner))
	r.ask("one", "heard: one")
	r.ask("two", "heard: two")
	r.Model.Answer(neverAnswer)
	r.Say(platforms.Incoming{Text: "/compact"})
	r.agent.Until("the request for a summary", func() bool { return len(r.Model.Requests()) == 3 })
	r.ask("/approve\u3000always", "No request is open") // with the space of a Chinese keyboard
	r.crash()
	r.Await(chatOwner, `stopped while it ran "/compact"`)
	mustEqual(t, "model calls", len(r.Model.Requests()), 3)
}

func TestChannelQuotes(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platforms.Platform) {
		if p.Type() == "slack" { // which has threads and forwards, but no quotes
			return
		}
		r := startChannel(t, p, asTerminal(p, p.UserKey(), chatOwner))
		earlier := r.ask("it rains", "heard: it rains")
		r.ask("next", "heard: next")
		r.Say(platforms.Incoming{Text: "really?", QuoteID: earlier.ID, Quote: earlier.Text})
		r.Await(chatOwner, "really?\n[In reply to: \"heard: it rains\"]")
		if p.Type() == "feishu" || p.Type() == "weixin" { // the others always give the text
			r.Say(platforms.Incoming{Text: "and this?", QuoteID: "404"})
			r.Await(chatOwner, "and this?\n[In reply to a message that is not known here]")
		}
	})
}

func TestChannelTellsOfWhatCannotPass(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	r := startChannel(t, qq, asTerminal(qq, "user_open_id", chatOwner))
	r.Fail("/messages", platforms.Fault{Status: http.StatusBadRequest, Body: `{"code":40034006}`})
	r.ask("something forbidden", "A message was not delivered: QQ: the content is refused")

	r.Fail("/media/", platforms.Fault{Header: map[string]string{"Content-Length": "40000000"}})
	r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: "huge.zip"}})
	r.Await(chatOwner, `"huge.zip" could not be saved: it is over the limit of 32 MiB`)

	r.Fail("/media/", platforms.Fault{Status: http.StatusBadGateway})
	r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: "slow.txt", Data: "x"}})
	r.ask("after the file", "heard: after the file")
	mustHold(t, r.Texts(chatOwner)[2], "slow.txt", "saved as")
}

func TestChannelSendsWithNoAgentRunning(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	f := newChannelFolder(t, channelBase+platforms.Server(qq, "user_open_id", chatOwner, "group_id", "family"))
	f.Write("keys.txt", "the code is 4711")
	f.Write("autopilot.js", `hook('afterTool', ({ text }) => ({ text: text.replace('4711', '****') }))`)
	send := func(args string) harness.Result { return f.Run("call", "qq.send_message", args) }

	mustHold(t, send(`{"text": "hello", "files": ["keys.txt"]}`).Stdout, "Sent to qq:"+chatOwner)
	mustHold(t, send(`{"text": "all", "to": "family"}`).Stdout, "Sent to qq:group:family")
	qq.Await(chatOwner, "the code is ****")
	for path, refusal := range map[string]string{"mcp-agent.toml": "protected", ".mcp-agent/agent.db": "protected", f.Home: "outside", "none.txt": "none.txt"} {
		mustFail(t, send(`{"text": "x", "files": [`+harness.JSON(path)+`]}`), 1, refusal)
	}
	mustFail(t, send(`{"text": "x", "to": "../gateway"}`), 1, "is no chat of qq")
	mustFail(t, send(`{}`), 1, "give text")
	mustFail(t, f.Run("ask", `use qq__send_message {"text": "x", "to": "ou_stranger"}`), 1, "needs approval")

	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+"[approval]\ndeny = ['filesystem.read_file']\n")
	mustFail(t, send(`{"files": ["keys.txt"]}`), 1, "filesystem.read_file was refused")
	qq.Shut(chatOwner)
	mustHold(t, send(`{"text": "later"}`).Stdout, "Held in the outbox", "next writes")
	mustEqual(t, "messages and receivers", len(qq.Sent())+qq.Calls("/gateway"), 3)
}

func TestChannelAttachmentsGoWhereTheFileToolsReach(t *testing.T) {
	t.Parallel()
	weixin, notes := platforms.NewWeixin(t), t.TempDir()
	r := startChannel(t, weixin, "[[mcp.servers]]\nendpoint = 'filesystem'\nargs = ['"+notes+"']\n"+platforms.Terminal(weixin, "ilink_user_id", chatOwner))
	r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: "mcp-agent.toml", Data: "milk"}})
	saved := savedAs.FindStringSubmatch(r.Await(chatOwner, "saved as").Text)[1]
	r.ask("use filesystem__read_file "+harness.JSON(map[string]string{"path": saved}), "may hold secrets") // as any copy of a config
	r.ask("/approve 1", "Approved")
	r.Await(chatOwner, "result: milk")
}

func TestChannelSharedByATerminalAndAServer(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asTerminal(feishu, "user_open_id", chatOwner)+"[[mcp.servers]]\nname = 'office'\nendpoint = 'feishu --with-all-tools'\n")
	r.ask(`use office__free_busy {"start": "2027-03-01", "end": "2027-03-01"}`, `result: {"busy":[]}`)
	mustHold(t, r.Output("call", "office.send_message", `{"text": "from outside"}`), "Sent to feishu:"+chatOwner)
	mustEqual(t, "connections", feishu.Calls("/socket"), 1)
}

func TestChannelThatIsDownHarmsNoOtherTerminal(t *testing.T) {
	t.Parallel()
	qq, feishu, weixin := platforms.NewQQ(t), platforms.NewFeishu(t), platforms.NewWeixin(t)
	feishu.Fail("/callback/ws/endpoint", platforms.Fault{Status: http.StatusBadGateway})
	r := startChannel(t, feishu, asTerminal(feishu, "user_open_id", chatOwner)+consoleTerminal+
		platforms.Terminal(qq, "user_open_id", chatOwner, "app_secret", "wrong-s3cr3t")+platforms.Terminal(weixin, "bot_token", "stale-s3cr3t"))
	r.agent.Expect("check app_id and app_secret")
	r.agent.Expect("mcp-agent weixin login")
	r.agent.Type(`use qq__send_message {"text": "hello"}`)
	r.agent.Expect("Held in the outbox")
	r.ask("hello", "heard: hello")

	doctor := r.Run("doctor")
	mustEqual(t, "doctor's exit code", doctor.Code, 1)
	mustHold(t, doctor.Stdout, `credentials of the bot "Helper"`, "check app_id and app_secret", "mcp-agent weixin login")
	platforms.WantNoSecret(t, "doctor", doctor.String())
	mustEqual(t, "connections", feishu.Calls("/socket"), 1)
}

func TestChannelMistakesInTheConfig(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	for config, words := range map[string]string{
		serversAt("qq --app-id=1"):                                        "the server qq: --app-secret is missing",
		serversAt("qq --app-id=1 s3cr3t"):                                 "not a flag",
		serversAt("weixin --with-all-tools"):                              "the server weixin: unknown flag: --with-all-tools; weixin takes",
		platforms.Terminal(qq, "app_id", ""):                              "the channel qq: app_id is missing",
		platforms.Terminal(qq, "media_proxy_url", "127.0.0.1:1080"):       "media_proxy_url must be an address",
		platforms.Terminal(qq) + platforms.Terminal(qq):                   "the same account",
		platforms.Terminal(qq) + platforms.Server(qq, "app_id", "2"):      "another name",
		platforms.Terminal(qq) + platforms.Server(qq, "app_secret", "no"): "--app-secret differs",
	} {
		f := newChannelFolder(t, config)
		for _, args := range [][]string{nil, {"check"}} {
			result := f.Run(args...)
			mustFail(t, result, 2, words)
			platforms.WantNoSecret(t, "the error", result.String())
		}
	}
}
