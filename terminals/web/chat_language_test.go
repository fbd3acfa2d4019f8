package web_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

func TestTheAgentSpeaksThePagesLanguage(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"app/.env": "A=1", "autopilot.js": `on('webhook.bad', { retry: { times: 0 } }, () => { throw new Error('boom') })`})
	f.Model.Script(harness.Reply{Status: http.StatusUnauthorized, Text: "bad key"}, harness.Use("filesystem__read_file", `{"path":"app/.env"}`))
	f.Start()
	b := open(t, f.URL, "")
	b.click("#language", "")
	b.see(".welcome", "有什么可以帮你？")
	b.write(".composer textarea", "/ne")
	b.see(".commands", "会话")
	b.say("/help")
	b.see(".command-reply", "列出")
	b.say("hello there my friend")
	b.see("article.failed", "请检查 mcp-agent.toml 中的 api_key")
	b.say("read it")
	b.see(".approval", ".env 可能含有密钥")
	b.doubleClick(".stop", "")
	b.see(".prose", "已停止。")
	f.Post("bad", `{}`)
	b.see(".outbox-message", "中失败")

	b.click("#language", "")
	b.see("#language", "中文")
	b.do(chromedp.Reload())
	b.say("/timers cancel 7")
	b.see(".command-reply", "there is no timer 7")
}
