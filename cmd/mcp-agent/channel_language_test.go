package main

import (
	"net/http"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func TestChannelSpeaksThePersonsLanguage(t *testing.T) {
	t.Parallel()
	p := platforms.NewTelegram(t)
	r := startChannel(t, p, asTerminal(p, "user_id", chatOwner))
	r.ask("/timers", "There are no timers.")
	r.ask("你好", "heard: 你好")
	r.ask("ok", "heard: ok")
	r.crash()
	r.ask("/help", "列出")
	r.ask("/timers cancel 7", "没有定时器 7")
	r.ask("/answer 9 x", "提问 9 不存在")

	r.Write("app/.env", "KEY=1")
	r.Model.Script(harness.Use("filesystem__read_file", `{"path":"app/.env"}`), harness.Use("time__set_timer", `{"message":"喝水","after":"1s"}`), harness.Say("好"),
		harness.Reply{Status: http.StatusUnauthorized, Text: "bad key"})
	request := r.ask("读一下配置", "请求 1 需要你批准")
	mustHold(t, request.Text, ".env 可能含有密钥")
	p.Press(chatOwner, request, 1)
	awaitNote(r, p, "已收到")
	r.Await(chatOwner, "已拒绝 filesystem.read_file。")
	r.Await(chatOwner, "提醒：喝水")
	r.ask("再来一次", "请检查 mcp-agent.toml 中的 api_key")
	mustHold(t, r.Output("events", "--status", "failed", "--json"), "Check api_key")

	r.Model.Answer(obey)
	r.ask("in English now, please", "heard: in English")
	r.ask("/new", "Started a new session.")
}

func TestChannelKeepsToTheConfiguredLanguage(t *testing.T) {
	t.Parallel()
	p := platforms.NewQQ(t)
	r := startChannel(t, p, asTerminal(p)+"\n[agent]\nlanguage = 'zh-CN'\n")
	r.Output("pair", pairLine.FindStringSubmatch(r.ask("who are you then", "还不认识你").Text)[1])
	r.Await(chatOwner, "配对成功")
	r.ask("what time is it", "heard: what")
	r.ask("/hlep", "你是想用 /help 吗")

	r.Write("other.toml", "[agent]\nlanguage = 'fr'\n")
	mustHold(t, r.Run("sessions", "--config-file", "other.toml").Stderr, `use "en" or "zh"`)
}
