package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

// saidIn lists the person's messages in a request, without what the agent puts before them.
func saidIn(r harness.Request) string {
	var said []string
	for _, message := range r.Messages {
		if message.Role == "user" {
			said = append(said, message.Content[strings.LastIndex(message.Content, "\n")+1:])
		}
	}
	return strings.Join(said, "+")
}

func (b *tab) newChat() {
	b.t.Helper()
	b.doubleClick("[data-action=compose]", "")
	b.see(".welcome", "")
}

func (b *tab) draft(text string) {
	b.t.Helper()
	b.until("document.querySelector('.composer textarea').value === " + harness.JSON(text))
}

func (b *tab) chats(titles ...string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll('.session')].map((row) => row.textContent).sort().join() === ` + harness.JSON(strings.Join(titles, ",")))
}

func TestAutopilotsChatsAreEachTheirOwn(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `on('webhook.note', () => send('a note'))`})
	slow, mended := make(chan struct{}), make(chan struct{})
	f.Model.Answer(func(r harness.Request) harness.Reply {
		said := saidIn(r)
		if said == "A1" {
			<-slow
		}
		select {
		case <-mended:
		default:
			if said == "B1+B2" {
				return harness.Reply{Status: http.StatusBadRequest, Text: "no such model"}
			}
		}
		return harness.Say("re " + said)
	})
	agent := f.Start()
	one := open(t, f.URL, "#/chat/new")
	one.write(".composer textarea", "A1")
	one.doubleClick(".composer .send", "")
	one.see(".session .dot.running", "")
	one.write(".composer textarea", "draft of A")

	one.newChat()
	one.draft("")
	one.say("B1")
	one.conversation("B1", "re B1")
	one.say("B2")
	one.see("article.failed", "no such model")
	other := open(t, f.URL, "")
	other.click(".session a", "A1")
	other.say("A2")
	other.see(".queue .bubble", "A2")
	one.see("article.failed", "")

	agent.Kill()
	close(slow)
	close(mended)
	f.Start()
	other.conversation("A1", "re A1", "A2", "re A1+A2")
	one.do(chromedp.Reload())
	one.doubleClick("article.failed button", "Retry")
	one.see(".answer", "re B1+B2")
	f.Post("note", `{}`)
	one.see(".of-events .dot.unread", "")
	one.click(".session a", "A1")
	one.conversation("A1", "re A1", "A2", "re A1+A2")
	one.draft("draft of A")
	other.draft("")
	one.click(".session a", "Events")
	one.conversation("a note")
	one.chats("A1", "B1", "Events")
	one.gone(".toasts .alert")
}

// Before chats had names of their own, all of autopilot's were sessions of one name, as /new still makes them.
func TestAnEarlierSessionTakesNothingFromTheOneInUse(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.Model.Answer(func(r harness.Request) harness.Reply { return harness.Say("re " + saidIn(r)) })
	f.Start()
	events, earlier := dial(t, f), dial(t, f)
	events.send("watch", object{"view": "chat", "chat": "autopilot"})
	events.send("say", object{"chat": "autopilot", "text": "old"})
	events.await("chat", "re old")
	post(t, f, "say", object{"chat": "autopilot", "text": "/new"})
	post(t, f, "say", object{"chat": "autopilot", "text": "new"})
	events.await("chat", "re new")

	earlier.send("watch", object{"view": "chat", "chat": "autopilot", "session": 1})
	earlier.await("chat", `"chat":"autopilot:session-1"`)
	earlier.send("say", object{"chat": "autopilot", "session": 1, "text": "again"})
	earlier.await("chat", "re old+again")
	events.send("say", object{"chat": "autopilot", "text": "more"})
	events.await("chat", "re new+more")
}

func TestATurnWaitsForItsApprovalInItsOwnChat(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"a.txt": "a", "b.txt": "b"})
	f.Model.Script(harness.Use("filesystem__delete_file", `{"path":"a.txt"}`), harness.Use("filesystem__delete_file", `{"path":"b.txt"}`), harness.Say("One is gone."))
	agent := f.Start()
	one, other := open(t, f.URL, "#/chat/new"), open(t, f.URL, "")
	one.say("tidy up")
	one.see(".call .badge", "Awaiting approval")
	other.see(".dot.asking", "")
	other.gone(".approval")

	agent.Stop()
	f.Start()
	one.do(chromedp.Reload())
	one.see(".call .badge", "Awaiting approval")
	other.click(".session a", "tidy up")
	other.doubleClick(".approval button", "Allow once")
	one.see(".approval", "b.txt")
	one.doubleClick(".approval button", "Deny")
	for _, b := range []*tab{one, other} {
		b.see(".answer", "One is gone.")
		b.until(`[...document.querySelectorAll('.call .badge')].map((badge) => badge.textContent).join() === 'Done,Denied'`)
		b.gone(".approval, .toasts .alert")
	}
	if f.Read("b.txt") != "b" {
		t.Error("the second call ran too")
	}
	if result := f.Model.Requests()[1].Last().Content; result != "Deleted a.txt." {
		t.Errorf("after the restart, the model was told %q", result)
	}
}

func TestACallThatWasLeftWaitingShowsWhatBecameOfIt(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"a.txt": "a", "b.txt": "b"})
	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+"\n[approval]\nwait = '0s'\n")
	f.Model.Script(harness.Use("filesystem__delete_file", `{"path":"a.txt"}`), harness.Use("filesystem__delete_file", `{"path":"b.txt"}`), harness.Say("Asked."),
		harness.Say("Hello."), harness.Say("Noted."))
	f.Start()
	b := open(t, f.URL, "#/chat/autopilot:a")
	badges := func(want string) {
		t.Helper()
		b.until(`[...document.querySelectorAll('.call .badge')].map((badge) => badge.textContent).join() === ` + harness.JSON(want))
	}
	b.say("tidy up")
	b.conversation("tidy up", "Asked.")
	badges("Awaiting approval,Awaiting approval")
	post(t, f, "say", object{"chat": "autopilot:b", "text": "elsewhere"})
	b.see(".session", "elsewhere")

	f.Output("deny", "2")
	badges("Awaiting approval,Denied")
	b.click(".approval button", "Allow once")
	badges("Done,Denied")
	b.see(".outbox-message", "Approved call 1")
	b.say("and?")
	b.see(".answer", "Noted.")
	if told := f.Model.Requests()[4].Last().Content; !strings.Contains(told, "Approved call 1") || strings.Count(told, "the owner said no") != 1 {
		t.Errorf("the model was told %q", told)
	}
	b.do(chromedp.Reload())
	badges("Done,Denied")
	eval[string](b, `location.hash = '#/monitor/events/1'`)
	b.until(`document.querySelectorAll('details:not([open])').forEach((fold) => { fold.open = true }) || document.querySelector('.call')`)
	badges("Done,Denied")
}

func TestEveryChatCanBeFound(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	f.Model.Answer(func(r harness.Request) harness.Reply {
		return harness.Say(map[bool]string{true: "The Éclair costs 三十元人民币.", false: "ok"}[saidIn(r) == "oldest"])
	})
	f.Start()
	c := dial(t, f)
	c.send("watch", object{"view": "chat", "chat": "web:oldest"})
	c.send("say", object{"chat": "web:oldest", "text": "oldest"})
	c.await("chat", "Éclair")
	for i := range 301 {
		post(t, f, "say", object{"chat": fmt.Sprint("web:", i), "text": "/model m"}) // which only starts a session
		post(t, f, "sessions/rename", object{"id": i + 2, "title": fmt.Sprint("chat ", i)})
	}
	for words, want := range map[string]int{"écl COSTS": 1, "人民币": 1, "LDES": 1, "人币": 0, `" OR *`: 0, "%": 0, "chat 30": 2} {
		var found struct{ Sessions []object }
		response := get(t, f, "/api/chats?search="+url.QueryEscape(words))
		if err := json.Unmarshal([]byte(response.Body), &found); err != nil || response.Status != http.StatusOK || len(found.Sessions) != want {
			t.Errorf("%q found %.300s", words, response.Body)
		}
	}

	b := open(t, f.URL, "")
	b.click(".sessions .more", "")
	b.click(".session a", "oldest")
	b.see(".top h1", "oldest")
	b.gone(".sessions .more")
	b.write(".sidebar .search input", "人民币")
	b.chats("oldest")
	b.click(".session a", "oldest")
	b.doubleClick(".session [data-action=pencil]", "")
	b.write("dialog input", " \u3000 ")
	b.click("dialog button", "Save")
	b.see("dialog", "more than spaces")
	b.write("dialog input", "cakes")
	b.doubleClick("dialog button", "Save")
	b.chats("cakes")
	b.click(".session a", "cakes")
	b.doubleClick(".session [data-action=trash]", "")
	b.doubleClick("dialog button", "Delete")
	b.see(".sessions", "No chat has these words.")
	b.gone("dialog, .toasts .alert")
}

func TestAttachmentsStayUntilTheyAreSent(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	f.Model.Script(harness.Say("| 名称 | 说明 | 甲 | 乙 | 丙 |\n|-|-|-|-|-|\n| 北京烤鸭套餐 | 这是一段比较长的中文说明文字 | Supercalifragilistic | Internationalisation | 1 |"))
	f.Start()
	b := open(t, f.URL, "")
	b.drop("plot.png", picture(t))
	b.see(".composer .chip img", "")
	b.do(chromedp.Reload())
	b.see(".composer .chip", "plot.png")
	for command, reply := range map[string]string{"/usage": "tokens", "/hlep": "Did you mean"} {
		b.say(command)
		b.see(".command-reply", reply)
		b.see(".composer .chip", "plot.png")
	}
	b.do(chromedp.Reload())
	b.see(".composer .chip", "plot.png")
	b.say("look")
	b.see(".said .picture", "")
	b.see(".prose", "not shown the attached images")
	b.gone(".composer .chip")

	b.do(chromedp.EmulateViewport(360, 700))
	b.until(`document.querySelector('.prose td').offsetHeight < 80 && document.querySelector('.scroller').scrollWidth <= 360`)
}

func TestLastingAnswersAndRemovalsActOnceAndNewLeavesTheChatWhole(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", harness.Files{"a.txt": "a", "b.txt": "b"})
	f.Model.Script(harness.Use("filesystem__write_file", `{"path":"c.txt","content":"c"}`), harness.Use("filesystem__move_file", `{"from":"a.txt","to":"d.txt"}`),
		harness.Use("filesystem__delete_file", `{"path":"b.txt"}`))
	f.Start()
	b := open(t, f.URL, "")
	b.say("tidy up")
	b.doubleClick(".approval button", "For this session")
	b.see(".approval", "move_file")
	b.doubleClick(".approval button", "Always")
	b.see(".approval", "delete_file")

	b.drop("one.txt", []byte("1"))
	b.drop("two.txt", []byte("2"))
	b.until(`document.querySelectorAll('.composer .chip .icon-file').length === 2`)
	b.doubleClick(".composer .chip button", "")
	b.say("/new")
	b.see(".welcome", "")
	b.see(".composer .chip", "two.txt")
	b.click(".session a", "tidy up")
	b.conversation("tidy up", "Stopped.")
	b.chats("tidy up")
	if f.Read("b.txt") != "b" {
		t.Error("the third call ran too")
	}
}
