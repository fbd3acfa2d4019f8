package main

import (
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func loginStatus(status string) map[string]any { return map[string]any{"status": status} }

func confirmedAt(home *platforms.Weixin) map[string]any {
	keys := home.Keys()
	return map[string]any{"status": "confirmed", "bot_token": keys["bot_token"], "ilink_bot_id": keys["ilink_bot_id"], "ilink_user_id": chatOwner, "baseurl": home.URL}
}

func TestWeixinLoginThroughEveryStatus(t *testing.T) {
	t.Parallel()
	first, second, home := platforms.NewWeixin(t), platforms.NewWeixin(t), platforms.NewWeixin(t)
	first.Fail("get_qrcode_status", platforms.Fault{Status: 524})
	first.Set(func() {
		first.Statuses = []map[string]any{
			loginStatus("expired"), loginStatus("verify_code_blocked"), loginStatus("wait"),
			{"status": "scaned_but_redirect", "redirect_host": strings.TrimPrefix(second.URL, "http://")},
		}
	})
	second.Set(func() {
		second.PIN, second.Statuses = "4711", []map[string]any{loginStatus("need_verifycode"), loginStatus("scaned"), confirmedAt(home)}
	})
	f := newChannelFolder(t, "# Mine.\n")
	result := f.Pipe("1234\n4711\n", "weixin", "login", "--base-url", first.URL)
	mustEqual(t, "the exit code of "+result.String(), result.Code, 0)
	mustHold(t, result.Stderr, "█▀▀▀▀▀█", "https://weixin.example/q/code+3", "Those digits were wrong", "Scanned")
	platforms.WantNoSecret(t, "the output", result.String())
	mustHold(t, f.Read("mcp-agent.toml"), "# Mine.", `"console"`, `"weixin"`)

	f.Start()
	home.Say(platforms.Incoming{Text: "hello"})
	home.Await(chatOwner, "heard: hello")
}

func TestWeixinLoginAddsAServerToAutopilot(t *testing.T) {
	t.Parallel()
	weixin := platforms.NewWeixin(t)
	f := newChannelFolder(t, headlessAutopilot)
	login := func(statuses ...map[string]any) harness.Result {
		weixin.Set(func() { weixin.Statuses = statuses })
		return f.Run("weixin", "login", "--base-url", weixin.URL)
	}
	mustFail(t, login(slices.Repeat([]map[string]any{loginStatus("expired")}, 3)...), 1, "none of 3 QR codes")
	mustFail(t, login(loginStatus("need_verifycode")), 1, "no digits")
	mustEqual(t, "the config", f.Read("mcp-agent.toml"), headlessAutopilot)

	mustHold(t, login(confirmedAt(weixin)).Stdout, "Logged in")
	saved := f.Read("mcp-agent.toml")
	mustHold(t, saved, "filesystem", "--with-receiver", "--ilink-user-id="+chatOwner)
	mustHold(t, login(loginStatus("binded_redirect")).Stdout, "keeps its token")
	weixin.Until("the old token on offer", func() bool { return slices.Equal(weixin.HeldTokens, []string{weixin.Token}) })
	mustEqual(t, "the config", f.Read("mcp-agent.toml"), saved)
}

func TestWeixinTakesANewLoginWhileItRuns(t *testing.T) {
	t.Parallel()
	for name, face := range map[string]channelFace{"terminal": asTerminal, "autopilot": asAutopilotServer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			weixin := platforms.NewWeixin(t)
			r := startChannel(t, weixin, face(weixin, "ilink_user_id", chatOwner))
			r.ask("hello", "heard: hello")
			weixin.Set(func() { weixin.Token, weixin.BotID = "b2@im.bot:new-s3cr3t", "b2@im.bot" })
			r.agent.Expect("log in again with `mcp-agent weixin login`")

			confirmed := confirmedAt(weixin)
			weixin.Set(func() { weixin.Statuses = append(weixin.Statuses, confirmed) })
			r.Output("weixin", "login")
			r.ask(`use weixin__send_message {"text": "with the new token"}`, "with the new token")
			mustEqual(t, "tokens in the config", strings.Count(r.Read("mcp-agent.toml"), "s3cr3t"), 1)
		})
	}
}

func TestWeixinShowsTypingDuringASlowTurn(t *testing.T) {
	t.Parallel()
	weixin := platforms.NewWeixin(t)
	r := startChannel(t, weixin, asTerminal(weixin, "ilink_user_id", chatOwner))
	typing := make(chan struct{})
	r.Model.Answer(func(request harness.Request) harness.Reply {
		select {
		case <-typing:
		case <-request.Gone:
		}
		return harness.Say("at last")
	})
	r.Say(platforms.Incoming{Text: "think"})
	weixin.Until("typing", func() bool { return slices.Contains(weixin.Typing, 1) })
	close(typing)
	r.Await(chatOwner, "at last")
	weixin.Until("the end of typing", func() bool { return slices.Contains(weixin.Typing, 2) })
	r.agent.Stop()
	mustEqual(t, "notices of the stop", weixin.Calls("notifystop"), 1)
}

func TestWeixinDropsACopyUnderAFreshIDButNotWhatIsSaidTwice(t *testing.T) {
	t.Parallel()
	weixin := platforms.NewWeixin(t)
	r := startChannel(t, weixin, asTerminal(weixin, "ilink_user_id", chatOwner))
	first := r.Say(platforms.Incoming{Text: "again"})
	weixin.Copy(first)
	r.Say(platforms.Incoming{Text: "again"})
	r.AwaitCount(2)
	r.agent.Stop()
	r.agent = r.Start()
	weixin.Copy(first)
	r.ask("enough", "heard: enough")
	mustEqual(t, "the answers", strings.Join(r.Texts(chatOwner), ", "), "heard: again, heard: again, heard: enough")
}
