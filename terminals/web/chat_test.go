package web_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

func TestAnswerStreamsAndOutlastsReloadAndRestart(t *testing.T) {
	t.Parallel()
	f := newWeb(t, streaming, nil)
	model := slowModel(t, f)
	agent := f.Start()
	b := open(t, f.URL, "")

	b.say("first")
	model <- "<think>pondering</think>One **bo"
	b.see(".live .prose", "One **bo")
	b.do(chromedp.Reload())
	b.see(".live .prose", "One **bo")
	model <- "ld** word"
	b.see(".live strong", "bold")
	model <- ""
	b.conversation("first", "One bold word")
	b.gone(".reasoning-text")
	b.click(".reasoning summary", "")
	b.see(".reasoning-text", "pondering")

	b.say("second")
	model <- "Cut o"
	b.see(".live .prose", "Cut o")
	b.say("queued")
	b.see(".queue .bubble", "queued")
	agent.Kill()
	b.see(".offline", "")
	b.say("while down")
	b.see(".sending", "while down")
	f.Start()
	for _, answer := range []string{"Two", "Three", "Four"} {
		b.see(".live", "")
		b.until(`document.querySelector('.live .prose').hidden`)
		model <- answer
		model <- ""
		b.see(".items .prose", answer)
	}
	whole := []string{"first", "One bold word", "second", "Two", "queued", "Three", "while down", "Four"}
	b.conversation(whole...)
	b.do(chromedp.Reload())
	b.conversation(whole...)
}

func TestStopEndsTheTurnInBothTabs(t *testing.T) {
	t.Parallel()
	f := newWeb(t, streaming, nil)
	model := slowModel(t, f)
	f.Start()
	one, other := open(t, f.URL, "#/chat/web:shared"), open(t, f.URL, "")

	one.say("tell me a long story")
	model <- "Once upon"
	one.see(".live", "Once upon")
	other.click(".session a", "tell me a long story")
	other.see(".live", "Once upon")
	other.click(".stop", "")
	one.conversation("tell me a long story", "Once upon[Stopped here.]", "Stopped.")
	other.conversation("tell me a long story", "Once upon[Stopped here.]", "Stopped.")
}

func TestToolPanelsAndApprovals(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", harness.Files{"notes.txt": "buy milk\n"})
	f.Model.Script(
		harness.Use("filesystem__read_file", `{"path":"notes.txt"}`),
		harness.Use("filesystem__edit_file", `{"path":"notes.txt","old":"milk","new":"tea"}`),
		harness.Use("filesystem__delete_file", `{"path":"notes.txt"}`),
		harness.Say("Edited."))
	f.Start()
	b := open(t, f.URL, "")
	b.say("tidy up")

	b.click(".call summary", "filesystem.read_file")
	b.see(".call[open]", `"path": "notes.txt"`)
	b.see(".call[open]", "buy milk")
	b.see(".call[open] .badge", "Done")
	b.see(".call .badge", "Awaiting approval")
	b.see(".approval .added", "+buy tea")
	b.click(".approval button", "Allow once")
	b.see(".approval", "filesystem.delete_file")
	b.click(".approval button", "Deny")
	b.conversation("tidy up", "Edited.")
	b.click(".call summary", "Denied")
	b.see(".call[open]", "the owner said no")
	b.gone(".approval")
	if got := f.Read("notes.txt"); got != "buy tea\n" {
		t.Errorf("notes.txt holds %q", got)
	}
}

func picture(t *testing.T) []byte {
	var encoded bytes.Buffer
	harness.Check(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 37, 20))))
	return encoded.Bytes()
}

func TestImagesGoToTheModelAndComeFromTools(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "[llm]\nvision = true\n", harness.Files{"plot.png": string(picture(t))})
	f.Model.Script(harness.Use("filesystem__read_file", `{"path":"plot.png"}`), harness.Say("Both are black."))
	f.Start()
	b := open(t, f.URL, "")

	b.drop("照片.png", picture(t))
	b.see(".composer .chip img", "")
	b.say("compare")
	b.conversation("compare", "Both are black.")
	if images := f.Model.Requests()[0].Last().Images; len(images) != 1 || !strings.HasPrefix(images[0], "data:image/png") {
		t.Errorf("the model got the images %.60q", images)
	}
	b.do(chromedp.Reload())
	b.click(".call summary", "")
	b.until(`[...document.querySelectorAll('.picture img')].map((image) => image.naturalWidth).join() === '37,37'`)
}

func TestEnterDuringChineseInputDoesNotSend(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	echoing(f)
	f.Start()
	b := open(t, f.URL, "")

	b.write(".composer textarea", "说")
	_, err := chromedp.Call(b.ctx, input.ImeSetComposition, input.ImeSetCompositionParams{Text: "nihao", SelectionStart: 5, SelectionEnd: 5})
	harness.Check(t, err)
	b.press("Enter", 13)
	b.insert("你好")
	b.press("Enter", 229) // as Safari has it, after the composition
	b.insert("！")
	b.press("Enter", 13)
	b.conversation("说你好！", "re: 说你好！")
}

func TestSessionsAndSlashCommands(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	echoing(f)
	f.Start()
	b := open(t, f.URL, "#/chat/new")
	b.see(".welcome", "How can I help?")

	b.say("old")
	b.conversation("old", "re: old")
	b.write(".composer textarea", "/usa")
	b.see(".commands", "/usage")
	b.press("Tab", 9)
	b.press("Enter", 13)
	b.see(".command-reply", "tokens in")

	b.click("[data-action=compose]", "")
	b.see(".welcome", "")
	b.say("new")
	b.conversation("new", "re: new")
	b.see(".session.open", "new")
	link := eval[string](b, `document.querySelector('.session.open a').href`)
	b.click(".session a", "old")
	b.conversation("old", "re: old")
	b.say("again")
	b.conversation("old", "re: old", "again", "re: again")
	if history := f.Model.Requests()[2].Messages; history[len(history)-2].Content != "re: old" {
		t.Errorf("the earlier session was not taken up: %+v", history)
	}

	b.see(".session.open", "old")
	eval[string](b, "location.href = "+harness.JSON(link)) // as a sidebar that is a moment behind has it
	b.conversation("new", "re: new")
	b.click(".session.open [data-action=trash]", "")
	b.click("dialog button", "Delete")
	b.until(`[...document.querySelectorAll('.session')].map((row) => row.textContent).join() === 'Events,old'`)
}

func TestOutboxMessagesWaitForAPageAndComeOnce(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		on('webhook.note', (event) => send(event.data.text))
		on('command.ping', (event) => event.reply('same'))`})
	f.Model.Script(harness.Say("same"), harness.Reply{Status: http.StatusBadRequest, Text: "no such model"}, harness.Say("mended"))
	agent := f.Start()
	f.WaitEvent(f.Post("note", `{"text":"while you were away"}`), "done")
	agent.Kill()
	f.Start()

	b := open(t, f.URL, "")
	b.conversation("while you were away")
	b.say("hello")
	b.conversation("while you were away", "hello", "same")
	b.say("/ping")
	b.conversation("while you were away", "hello", "same", "/ping", "same")
	b.say("fail")
	b.see("article.failed", "no such model")
	b.do(chromedp.Reload())
	b.click("article.failed button", "Retry")
	b.see(".answer", "mended")
	b.until(`document.querySelectorAll('.bubble').length === 3`)
}

func TestWithNoModelThePageSaysHowToConnectOne(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer gone.Close()
	f := newWeb(t, "", nil)
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+gone.URL+"/v1")
	f.Start()
	b := open(t, f.URL, "")
	b.see(".no-model", "ollama pull")
	b.see(".no-model", gone.URL)
	b.say("hello")
	b.see("article.failed", "base_url")
}

func TestScrollingUpLoadsTheWholeSessionOnce(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	echoing(f)
	f.Start()
	c := dial(t, f)
	c.send("watch", object{"view": "chat", "chat": "web:long"})
	var whole []string
	for i := range 70 {
		text := fmt.Sprintf("message %d.", i)
		c.send("say", object{"chat": "web:long", "text": text})
		whole = append(whole, text, "re: "+text)
	}
	c.await("chat", "re: message 69.")

	b := open(t, f.URL, "#/chat/web:long")
	b.see(".answer", "re: message 69.")
	b.until(`(document.querySelector('.scroller').scrollTop = 0) || document.querySelector('.earlier').hidden`)
	b.conversation(whole...)
}

func TestPagesFitAPhoneInChinese(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": "on('webhook.*', () => 1)"})
	f.Start()
	f.Post(strings.Repeat("long", 40), `{}`)
	b := open(t, f.URL, "")
	b.click("#language", "")
	b.see(".welcome", "有什么可以帮你？")
	b.do(chromedp.EmulateViewport(360, 700))
	for page, text := range map[string]string{"工具": "filesystem", "监控": "longlong", "对话": "有什么"} {
		b.click("[data-action=menu]", "")
		b.click(".sidebar nav a", page)
		b.gone(".sidebar")
		b.see(".page", text)
		b.until(`[document.body, document.querySelector('.scroller')].every((node) => node.scrollWidth <= 360)`)
		b.click("[data-action=menu]", "")
		b.press("Escape", 27)
	}
}

func TestTextAttachmentIsSavedAndNamedToTheModel(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	f.Model.Script(harness.Say("Read."))
	f.Start()
	b := open(t, f.URL, "")
	b.drop("notes.txt", []byte("buy milk"))
	b.see(".composer .chip .icon-file", "")
	b.click(".composer .send", "")
	b.conversation("Read.")
	b.see(".session", "notes.txt")
	_, path, _ := strings.Cut(f.Model.Requests()[0].Last().Content, "saved as ")
	path, _, _ = strings.Cut(path, "]")
	if saved, err := os.ReadFile(path); string(saved) != "buy milk" {
		t.Errorf("the model was told of %q, which holds %q: %v", path, saved, err)
	}
}
