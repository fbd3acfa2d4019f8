package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

const chatOwner = platforms.Owner

// channelRig is the agent on a fake platform. Its model repeats what it hears, and calls the tool in "use TOOL JSON".
type channelRig struct {
	*harness.Folder
	platforms.Platform
	agent *harness.Process
	t     *testing.T
}

// newChannelFolder sends every request that is not for loopback to a proxy that fails the test.
func newChannelFolder(t *testing.T, config string) *harness.Folder {
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": config})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the agent tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	f.Env = append(f.Env, "HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL)
	f.Model.Answer(obey)
	return f
}

func obey(request harness.Request) harness.Reply {
	last := request.Last()
	if last.Role == "tool" {
		return harness.Say("result: " + last.Content)
	}
	if at := strings.LastIndex(last.Content, "use "); at >= 0 && strings.HasSuffix(last.Content, "}") {
		tool, args, _ := strings.Cut(last.Content[at+len("use "):], " ")
		return harness.Use(tool, args)
	}
	return harness.Say("heard: " + last.Content)
}

const (
	channelBase       = "[llm]\nvision = true\n[[mcp.servers]]\nendpoint = 'filesystem'\n[[mcp.servers]]\nendpoint = 'time --with-timer'\n"
	headlessAutopilot = "[[terminals]]\ntype = 'autopilot'\n"
)

func asTerminal(p platforms.Platform, keys ...string) string {
	return channelBase + platforms.Terminal(p, keys...)
}

func asAutopilotServer(p platforms.Platform, keys ...string) string {
	return channelBase + headlessAutopilot + platforms.Server(p, append(keys, "with_receiver", "true")...)
}

func startChannel(t *testing.T, p platforms.Platform, config string) *channelRig {
	r := &channelRig{Folder: newChannelFolder(t, config), Platform: p, t: t}
	r.agent = r.Start()
	t.Cleanup(r.stopAndCheck)
	return r
}

// stopAndCheck checks that no secret was shown, logged, sent to a chat or to the model, or stored as an error.
func (r *channelRig) stopAndCheck() {
	result := r.agent.Stop()
	if r.t.Failed() {
		return
	}
	mustEqual(r.t, "the exit code of "+result.String(), result.Code, 0)
	platforms.WantNoSecret(r.t, "the output", result.String()+r.Read(".mcp-agent/agent.log")+r.Output("events", "--json")+harness.JSON(r.Sent()))
	for _, request := range r.Model.Requests() {
		platforms.WantNoSecret(r.t, "a prompt", request.Body)
	}
}

func (r *channelRig) crash() {
	platforms.WantNoSecret(r.t, "the output", r.agent.Kill().String())
	r.agent = r.Start()
}

// ask sends the owner's text, and waits for a message that has the answer.
func (r *channelRig) ask(text, answer string) platforms.Sent {
	r.t.Helper()
	r.Say(platforms.Incoming{Text: text})
	return r.Await(chatOwner, answer)
}

func (r *channelRig) inStore(work func(*store.Store) error) {
	r.t.Helper()
	db, err := store.Open(r.Path(".mcp-agent"))
	harness.Check(r.t, err)
	harness.Check(r.t, errors.Join(work(db), db.Close()))
}

func (r *channelRig) heldLetter(chat string) (letter store.OutboxMessage) {
	r.t.Helper()
	r.agent.Until("a held letter", func() bool {
		r.inStore(func(db *store.Store) (err error) {
			letter, err = db.NextOutboxMessage(r.t.Context(), chat)
			return err
		})
		return letter.Error != ""
	})
	return letter
}

func eachPlatform(t *testing.T, test func(*testing.T, platforms.Platform)) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) platforms.Platform{
		"qq":       func(t testing.TB) platforms.Platform { return platforms.NewQQ(t) },
		"feishu":   func(t testing.TB) platforms.Platform { return platforms.NewFeishu(t) },
		"weixin":   func(t testing.TB) platforms.Platform { return platforms.NewWeixin(t) },
		"telegram": func(t testing.TB) platforms.Platform { return platforms.NewTelegram(t) },
		"slack":    func(t testing.TB) platforms.Platform { return platforms.NewSlack(t) },
		"discord":  func(t testing.TB) platforms.Platform { return platforms.NewDiscord(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

type channelFace func(platforms.Platform, ...string) string

func eachPlatformAndFace(t *testing.T, test func(*testing.T, platforms.Platform, channelFace)) {
	for name, face := range map[string]channelFace{"terminal": asTerminal, "autopilot": asAutopilotServer} {
		t.Run(name, func(t *testing.T) {
			eachPlatform(t, func(t *testing.T, p platforms.Platform) { test(t, p, face) })
		})
	}
}

func TestChannelConversation(t *testing.T) {
	t.Parallel()
	eachPlatformAndFace(t, func(t *testing.T, p platforms.Platform, face channelFace) {
		r := startChannel(t, p, face(p, p.UserKey(), chatOwner))
		r.Say(platforms.Incoming{From: "ou_stranger", Text: "let me in"})
		r.ask("你好", "heard: 你好")

		question := r.ask(`use filesystem__write_file {"path": "note.txt", "content": "a*b*c"}`, "Approval 1")
		mustHold(t, question.Text, "filesystem.write_file", "a*b*c")
		if _, err := os.Stat(r.Path("note.txt")); err == nil {
			t.Fatal("the file was written before it was approved")
		}
		r.ask("/approve 1", "Approved")
		r.agent.Until("the approved write", func() bool { _, err := os.Stat(r.Path("note.txt")); return err == nil })

		r.ask(`use time__set_timer {"message": "tea", "after": "1s"}`, "result: ")
		r.agent.Until("the reminder", func() bool {
			return regexp.MustCompile(`Reminder: tea|timer\.fired`).MatchString(strings.Join(r.Texts(chatOwner), "\n"))
		})
		mustEqual(t, "messages to the stranger", len(r.Texts("ou_stranger")), 0)
	})
}

var savedAs = regexp.MustCompile(`saved as (.+)\]`)

func TestChannelMediaBothWays(t *testing.T) {
	t.Parallel()
	eachPlatformAndFace(t, func(t *testing.T, p platforms.Platform, face channelFace) {
		r := startChannel(t, p, face(p, p.UserKey(), chatOwner))
		r.Say(platforms.Incoming{File: &platforms.File{Kind: "image", Name: "cat.png", Data: platforms.PNG}})
		image := savedAs.FindStringSubmatch(r.Await(chatOwner, "image/png").Text)[1]
		mustHold(t, r.Model.Requests()[0].Last().Images[0], "data:image/png;base64,iVBOR")

		r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: "清单.txt", Data: "milk, eggs"}})
		list := savedAs.FindStringSubmatch(r.Await(chatOwner, "清单.txt").Text)[1]
		r.ask("use filesystem__read_file "+harness.JSON(map[string]string{"path": list}), "result: milk, eggs")

		r.Write("回复.pdf", "%PDF-1.7 \xff")
		r.ask(fmt.Sprintf("use %s__send_message %s", p.Type(), harness.JSON(map[string]any{"text": "Here they are.", "files": []string{image, "回复.pdf"}})), "Here they are.")
		mustEqual(t, "the image's kind", r.Await(chatOwner, platforms.PNG).File.Kind, "image")
		mustEqual(t, "the file's name", r.Await(chatOwner, "%PDF-1.7 \xff").File.Name, "回复.pdf")
		r.ask("done?", "heard: done?")
		if copies, _ := os.ReadDir(r.Path(".mcp-agent/outbox")); len(copies) > 0 || strings.Contains(harness.JSON(r.Sent()), "Sent to") {
			t.Errorf("%d copies are left, after the messages %q", len(copies), r.Texts(chatOwner))
		}
	})
}

var pairLine = regexp.MustCompile(`mcp-agent pair (\w+)`)

func TestChannelPairing(t *testing.T) {
	t.Parallel()
	eachPlatformAndFace(t, func(t *testing.T, p platforms.Platform, face channelFace) {
		r := startChannel(t, p, face(p))
		r.Say(platforms.Incoming{Text: "/help"})
		code := pairLine.FindStringSubmatch(r.ask("who are you?", "mcp-agent pair").Text)[1]
		r.Say(platforms.Incoming{From: "ou_rival", Text: "me too"})
		rivals := pairLine.FindStringSubmatch(r.Await("ou_rival", "mcp-agent pair").Text)[1]
		mustEqual(t, "events and model calls", len(r.Events())+len(r.Model.Requests()), 0)

		mustHold(t, r.Output("pair", strings.ToLower(code)), platforms.ID(p, chatOwner)+" is now the owner on "+p.Type())
		r.Await(chatOwner, "Paired")
		mustFail(t, r.Run("pair", rivals), 1, "no pairing code")
		r.Say(platforms.Incoming{From: "ou_rival", Text: "and now?"})
		r.ask("/mode", "approval mode")
		mustEqual(t, "messages to the owner", len(r.Texts(chatOwner)), 3)
		mustEqual(t, "messages to the rival", len(r.Texts("ou_rival")), 1)
	})
}

func TestChannelHoldsARefusedReminder(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platforms.Platform) {
		r := startChannel(t, p, asTerminal(p, p.UserKey(), chatOwner))
		r.ask("hello", "heard: hello")
		r.Shut(chatOwner)
		r.Output("call", "time.set_timer", `{"message": "tea", "after": "1s"}`)
		mustHold(t, r.heldLetter(p.Type()+":"+platforms.ID(p, chatOwner)).Text, "Reminder: tea")
		r.agent.Expect("a message is held in the outbox")
		r.inStore(func(db *store.Store) (err error) {
			for i := 0; i < 12 && err == nil; i++ { // more than one message of the user's makes room for
				_, err = db.AddTimer(t.Context(), store.Timer{Due: store.Now(), Reminder: true, Message: fmt.Sprint("cake ", i, ".")})
			}
			return err
		})
		r.agent.Until("every timer", func() bool { return !strings.Contains(r.Output("call", "time.list_timers"), "cake") })
		mustEqual(t, "messages so far", len(r.Sent()), 1)

		r.ask("back again", "back again")
		shown := strings.Join(r.Texts(chatOwner), "\n")
		if !regexp.MustCompile(`(?s)^heard: hello\nReminder: tea\s+Reminder: cake 0\..*cake 11\..*heard: .*back again`).MatchString(shown) {
			t.Errorf("the chat shows %q", shown)
		}
	})
}

func TestChannelLongAnswersResumeWhereTheyStopped(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platforms.Platform) {
		r := startChannel(t, p, asTerminal(p, p.UserKey(), chatOwner))
		var lines []string
		for i := range 900 {
			lines = append(lines, fmt.Sprintf("第 %03d 行 <<<<<<<<<<<<<", i)) // JSON makes these too long for Feishu
		}
		r.Model.Script(harness.Say(strings.Join(lines, "\n")))
		sendPath := cmp.Or(map[string]string{"telegram": "sendMessage", "slack": "postMessage"}[p.Type()], "message")
		r.Fail(sendPath, platforms.Fault{Passed: true}, platforms.Fault{Lost: true}, platforms.Fault{Lost: true})
		r.ask("write a lot", "第 000 行")
		r.heldLetter(p.Type() + ":" + platforms.ID(p, chatOwner))
		r.crash()
		r.Await(chatOwner, "第 899 行")
		parts := r.Texts(chatOwner)
		if p.Type() == "telegram" { // which cannot tell whether it has shown a part
			parts = slices.Compact(parts)
		}
		mustEqual(t, "the parts, joined", strings.Join(parts, "\n"), strings.Join(lines, "\n"))
	})
}

func TestChannelPartThatWasHalvedIsShownOnceThoughItsAnswerIsLost(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	qq.Set(func() { qq.LongestText = 3000 })
	r := startChannel(t, qq, asTerminal(qq, "user_open_id", chatOwner))
	answer := strings.Repeat("a line\n", 600) + "the end"
	r.Model.Script(harness.Say(answer))
	r.Fail("/messages", platforms.Fault{Passed: true}, platforms.Fault{Lost: true})
	r.ask("write a lot", "the end")
	mustEqual(t, "the lines", strings.Count(strings.Join(r.Texts(chatOwner), "\n"), "a line"), 600)
}
