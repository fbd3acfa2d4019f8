package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func eachChatty(t *testing.T, test func(*testing.T, platforms.Chatty)) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) platforms.Chatty{
		"telegram": func(t testing.TB) platforms.Chatty { return platforms.NewTelegram(t) },
		"slack":    func(t testing.TB) platforms.Chatty { return platforms.NewSlack(t) },
		"discord":  func(t testing.TB) platforms.Chatty { return platforms.NewDiscord(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// awaitNote waits for the private answer to a press.
func awaitNote(r *channelRig, p platforms.Chatty, note string) {
	r.t.Helper()
	r.agent.Until("the note "+note, func() bool { return slices.Contains(p.Shown().Notes, note) })
}

func TestChannelOnlyTheOwnersPressApproves(t *testing.T) {
	eachChatty(t, func(t *testing.T, p platforms.Chatty) {
		r := startChannel(t, p, asTerminal(p, "user_id", chatOwner, "group_id", "oc_team"))
		r.Say(platforms.Incoming{Group: "oc_team", Text: `use filesystem__write_file {"path": "note.txt", "content": "x"}`})
		request := r.Await("oc_team", "Approval 1")
		mustEqual(t, "the buttons", strings.Join(request.Buttons, ", "), "Approve once, Deny")

		p.Press("ou_wu", request, 0)
		awaitNote(r, p, "Only the owner can answer.")
		r.Await("oc_team", "Only the owner can use /approve")
		if _, err := os.Stat(r.Path("note.txt")); err == nil || r.Await("oc_team", "Approval 1").Buttons == nil {
			t.Fatal("a guest's press has counted")
		}

		r.Model.Answer(neverAnswer) // which the answer to a press must not wait for
		p.Press(chatOwner, request, 0)
		mustEqual(t, "the outcome's thread", r.Await("oc_team", "Approved filesystem.write_file").Thread, request.Thread)
		r.agent.Until("the write, and the buttons to go", func() bool {
			_, err := os.Stat(r.Path("note.txt"))
			return err == nil && r.Await("oc_team", "Approval 1").Buttons == nil
		})
		p.Press(chatOwner, request, 1)
		r.Await("oc_team", "no longer open")
		r.Say(platforms.Incoming{Group: "oc_team", Thread: request.Thread, Text: "/stop"})
		r.agent.Until("the end of the turn", func() bool { return len(r.Events("--status", "done")) == 1 })
	})
}

// startAsking has the policy ask the owner a question, and send the answer.
func startAsking(t *testing.T, p platforms.Platform, choices ...string) (*channelRig, platforms.Sent) {
	r := &channelRig{Folder: newChannelFolder(t, asAutopilotServer(p, p.UserKey(), chatOwner, "allow_anyone", "true")), Platform: p, t: t}
	r.Write("autopilot.js", "on('webhook.release', async () => send(`chosen: ${await ask('Ship *it*?', { choices: "+harness.JSON(choices)+", timeout: '1h' })}.`))")
	r.agent = r.Start()
	t.Cleanup(r.stopAndCheck)
	r.Output("emit", "release")
	return r, r.Await(chatOwner, "Ship *it*?")
}

func TestChannelOnlyTheOwnersPressAnswersAQuestion(t *testing.T) {
	long := strings.Repeat("明天再说，", 18) // more than a button's label or data can hold
	eachChatty(t, func(t *testing.T, p platforms.Chatty) {
		r, question := startAsking(t, p, "ship", long)
		mustEqual(t, "the buttons", len(question.Buttons), 2)
		p.Press("ou_wu", question, 0)
		awaitNote(r, p, "Only the owner can answer.")
		r.crash()
		r.ask("/mode", "approval mode")
		p.Press(chatOwner, question, 1)
		r.Await(chatOwner, "chosen: "+long+".")
	})
	t.Run("feishu", func(t *testing.T) {
		t.Parallel()
		feishu := platforms.NewFeishu(t)
		r, _ := startAsking(t, feishu, "ship", long)
		feishu.Click("ou_wu", 0)
		r.Await("ou_wu", "Only the owner")
		feishu.Click(chatOwner, 1)
		r.Await(chatOwner, "chosen: "+long+".")
	})
}

func TestChannelButtonOfAnotherStoreApprovesNothing(t *testing.T) {
	t.Parallel()
	p := platforms.NewTelegram(t)
	const write = `use filesystem__write_file {"path": "%s", "content": "x"}`
	r := startChannel(t, p, asTerminal(p, "user_id", chatOwner))
	old := r.ask(fmt.Sprintf(write, "harmless.txt"), "Approval 1")
	r.agent.Kill()
	harness.Check(t, os.RemoveAll(r.Path(".mcp-agent")))
	r.agent = r.Start()
	mustHold(t, r.ask(fmt.Sprintf(write, "harmful.txt"), "harmful.txt").Text, "Approval 1")
	p.Press(chatOwner, old, 0)
	awaitNote(r, p, "This button is no longer in use.")
	r.ask("/deny 1", "Denied")
}

func TestChannelThreadsAreChatsAndAnAnswerPingsNobody(t *testing.T) {
	eachChatty(t, func(t *testing.T, p platforms.Chatty) {
		r := startChannel(t, p, asTerminal(p, "user_id", chatOwner))
		thread := r.Say(platforms.Incoming{Group: "oc_team", Aside: true, Text: "not for the bot"})
		r.Say(platforms.Incoming{Group: "oc_team", Text: "my PIN is 4711"})
		r.Await("oc_team", "heard: my PIN")

		const pings = "@everyone @here <!channel> <!here|here> <@U0USER001> <@1100000000000000001> @some_user **@**another [me](tg://user?id=1) end"
		r.Model.Script(harness.Say(pings))
		r.Say(platforms.Incoming{Group: "oc_team", Thread: thread, Text: "call them all"})
		mustEqual(t, "the answer's thread", r.Await("oc_team", " end").Thread, thread)
		if requests := r.Model.Requests(); len(requests) != 2 || strings.Contains(requests[1].Body, "4711") {
			t.Errorf("of %d turns, the thread's is %s", len(requests), requests[1].Body)
		}
		r.ask("use filesystem__write_file "+harness.JSON(map[string]string{"path": "a", "content": pings}), "Approval 1")
		r.ask("/deny 1", "result: ")
		mustEqual(t, "those who were notified", fmt.Sprint(p.Shown().Pings), "[]")
	})
}

// slowModel stands in front of a folder's model. It begins each reply with the pieces that it is given, and lets the
// model finish once it is given "".
func slowModel(t *testing.T, f *harness.Folder) (pieces chan<- string) {
	given := make(chan string)
	model, _ := url.Parse(f.Model.URL)
	proxy := httputil.NewSingleHostReverseProxy(model)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest := httptest.NewRecorder()
		proxy.ServeHTTP(rest, r)
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case <-r.Context().Done():
				return
			case piece := <-given:
				if piece == "" {
					_, _ = rest.Body.WriteTo(w)
					return
				}
				_, _ = fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":%q}}]}`+"\n\n", piece)
				w.(http.Flusher).Flush()
			}
		}
	}))
	t.Cleanup(server.Close)
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+server.URL)
	return given
}

func startWithSlowModel(t *testing.T, p platforms.Chatty) (r *channelRig, write func(piece string)) {
	r = &channelRig{Folder: newChannelFolder(t, asTerminal(p, "user_id", chatOwner)), Platform: p, t: t}
	pieces := slowModel(t, r.Folder)
	r.agent = r.Start()
	t.Cleanup(r.stopAndCheck)
	return r, func(piece string) {
		r.agent.Until("the model's turn", func() bool {
			select {
			case pieces <- piece:
				return true
			default:
				return false
			}
		})
	}
}

func awaitFrame(r *channelRig, p platforms.Chatty, text string) {
	r.t.Helper()
	r.agent.Until("the draft "+text, func() bool { return slices.Contains(p.Shown().Frames, text) })
}

func TestChannelStreamsADraftAndSendsTheAnswerOnce(t *testing.T) {
	eachChatty(t, func(t *testing.T, p platforms.Chatty) {
		r, write := startWithSlowModel(t, p)
		r.Say(platforms.Incoming{Text: "hello"})
		write("One")
		awaitFrame(r, p, "One")
		r.agent.Until("the sign of typing", func() bool { return p.Shown().Typing > 0 })
		write(" @everyone")
		awaitFrame(r, p, "One @everyone")
		write(" ")
		write("")
		r.Await(chatOwner, "One @everyone heard: hello")
		r.agent.Until("the draft to go", func() bool { return p.Shown().Drafts == 0 })
		frames := p.Shown().Frames
		mustEqual(t, "repeated frames, pings and messages", fmt.Sprint(len(frames)-len(slices.Compact(slices.Clone(frames))), p.Shown().Pings, len(r.Sent())), "0 [] 1")

		// A group gets drafts too, and one that a crash has left is deleted.
		r.Say(platforms.Incoming{Group: "oc_team", Text: "again"})
		write("Two")
		awaitFrame(r, p, "Two")
		r.agent.Until("the note of the draft", func() bool { return r.hasDrafts(p) })
		r.crash()
		write("")
		r.Await("oc_team", "heard: again")
		r.agent.Until("the draft to go", func() bool { return p.Shown().Drafts == 0 && !r.hasDrafts(p) })
	})
}

func (r *channelRig) hasDrafts(p platforms.Platform) (found bool) {
	r.inStore(func(db *store.Store) error {
		state, err := db.SettingsUnder(r.t.Context(), "channel/"+p.Type())
		for name := range state {
			found = found || strings.Contains(name, "/drafts/") && strings.Contains(name, ":group:")
			platforms.WantNoSecret(r.t, "the name of a setting", name)
		}
		return err
	})
	return found
}

func TestChannelStopsItsDraftAtTheFirstRefusal(t *testing.T) {
	t.Parallel()
	p := platforms.NewTelegram(t)
	r, write := startWithSlowModel(t, p)
	p.Fail("sendMessageDraft", platforms.Fault{Status: http.StatusTooManyRequests, Body: `{"ok":false,"parameters":{"retry_after":200}}`})
	r.Say(platforms.Incoming{Text: "hello"})
	write("One ")
	r.agent.Until("a draft", func() bool { return p.Calls("sendMessageDraft") == 1 })
	write("two ")
	r.agent.Until("the time of several drafts", func() bool { return p.Shown().Typing > 1 })
	write("")
	r.Await(chatOwner, "One two heard: hello")
	mustEqual(t, "drafts", p.Calls("sendMessageDraft"), 1)
}

func TestChannelAnswersWholeAfterARefusedEditAndWarnsOfAnotherSocket(t *testing.T) {
	t.Parallel()
	p := platforms.NewSlack(t)
	p.Set(func() { p.Rival = true })
	r, write := startWithSlowModel(t, p)
	r.agent.Expect("has other connections")
	p.Set(func() { p.Rival = false })
	p.Fail("chat.update", platforms.Fault{Body: `{"ok":false,"error":"edit_window_closed"}`})
	r.Say(platforms.Incoming{Group: "oc_team", Text: "hello"})
	write("One")
	awaitFrame(r, p, "One")
	write(" two ")
	r.agent.Until("an edit", func() bool { return p.Calls("chat.update") == 1 })
	write("")
	r.Await("oc_team", "One two heard: hello")
	p.Until("the reaction to go", func() bool { return p.Reactions == 0 })
}

func TestChannelThatIsDroppedAtOnceWaitsEverLonger(t *testing.T) {
	t.Parallel()
	p := platforms.NewDiscord(t)
	p.Set(func() { p.NoResume = true })
	r := startChannel(t, p, asTerminal(p, "user_id", chatOwner))
	r.ask("hello", "heard: hello")
	p.Drop()
	r.agent.Until("the second wait", func() bool { return strings.Contains(r.Read(".mcp-agent/agent.log"), "2s") })
	mustEqual(t, "tries so far", p.Calls("/resume"), 2)
}

func TestChannelKeysOfTelegramSlackAndDiscord(t *testing.T) {
	t.Parallel()
	f := newChannelFolder(t, "")
	for entry, words := range map[string]string{
		"type = 'telegram'\nbot_token = 's3cr3t'":                          "from @BotFather",
		"type = 'telegram'\nbot_token = '1:s3cr3t'\nuser_id = '@ann'":      "not a username",
		"type = 'slack'\nbot_token = 'xapp-1-s3cr3t'":                      "begins with xoxb-",
		"type = 'slack'\nbot_token = 'xoxb-1-2-s3cr3t'":                    "app_token is missing",
		"type = 'discord'\nbot_token = 'a.b.s3cr3t'\ngroup_id = 'general'": "Copy Channel ID",
	} {
		f.Write("mcp-agent.toml", "[[terminals]]\n"+entry)
		result := f.Run("check")
		mustHold(t, result.String(), words)
		platforms.WantNoSecret(t, "the error", result.String())
	}

	telegram, slack, discord := platforms.NewTelegram(t), platforms.NewSlack(t), platforms.NewDiscord(t)
	waiting := telegram.Say(platforms.Incoming{Text: "for the agent"})
	f.Write("mcp-agent.toml", platforms.Terminal(slack)+platforms.Terminal(discord)+platforms.Terminal(telegram)+"user_id = "+telegram.ID(chatOwner))
	mustHold(t, f.Run("doctor").Stdout, "Telegram accepts", "Slack accepts", "Discord accepts")
	mustEqual(t, "connections", fmt.Sprint(telegram.Calls("getUpdates"), telegram.Acknowledged(waiting), slack.Calls("/link"), discord.Identifies), "0 false 0 0")
}

func TestChannelCallsAndSocketBothGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	p := platforms.NewDiscord(t)
	fake, _ := url.Parse(p.URL)
	p.Set(func() { p.URL = "http://discord.test" }) // which only the proxy can reach
	forward := httputil.NewSingleHostReverseProxy(fake)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			forward.ServeHTTP(w, r)
			return
		}
		far, err := net.Dial("tcp", fake.Host)
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(proxy.Close)
	f := newChannelFolder(t, asTerminal(p, "user_id", chatOwner))
	f.Env = append(f.Env, "HTTP_PROXY="+proxy.URL)
	f.Start()
	p.Say(platforms.Incoming{Text: "hello"})
	p.Await(chatOwner, "heard: hello")
}
