package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

const (
	serviceToken  = "service-s3cr3t-token"
	servicePolicy = `
channel('chat', { limit: 300, send: (text, chat) => fetch(process.env.URL + '/' + chat + '?key=' + process.env.API_KEY, { method: 'POST', body: text }) })
on('webhook.chat', { key: 'data.chat' }, ({ data }) => receive('chat', { ...data, owner: data.sender === 'ou_owner' }))
`
)

// chatService is a service that only the policy knows: it posts messages to a route, and takes answers by HTTP.
type chatService struct {
	*harness.Folder
	t *testing.T

	mu   sync.Mutex
	said []string
	sent []platforms.Sent
	// statuses answer the next sends. 0 hangs up.
	statuses []int
}

func newChatService(t *testing.T, config, morePolicy string) *chatService {
	s := &chatService{t: t}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.Folder = harness.NewAutopilot(t, harness.Files{"autopilot.js": servicePolicy + morePolicy})
	s.Write("mcp-agent.toml", s.Read("mcp-agent.toml")+config+fmt.Sprintf(
		"\n[webhooks.chat]\nverify = 'token'\nsecret = %q\n[policy]\nenv = { URL = %q, API_KEY = 'api-s3cr3t-key' }\n", serviceToken, server.URL))
	s.Model.Answer(obey)
	return s
}

func (s *chatService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.statuses) == 0 && err == nil {
		s.sent = append(s.sent, platforms.Sent{To: r.URL.Path[1:], Text: string(text)})
		return
	}
	status := 0
	if err == nil {
		status, s.statuses = s.statuses[0], s.statuses[1:]
	}
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(status)
}

func (s *chatService) refuse(statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses = append(s.statuses, statuses...)
}

func (s *chatService) Sent() []platforms.Sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

func (s *chatService) Say(in platforms.Incoming) string {
	sender := cmp.Or(in.From, chatOwner)
	body := harness.JSON(map[string]any{"id": len(s.said), "chat": cmp.Or(in.Group, sender), "group": in.Group != "", "sender": sender, "text": in.Text})
	s.said = append(s.said, body)
	s.Repeat(body)
	return body
}

// Repeat takes the body as the id, and tries until the agent is up.
func (s *chatService) Repeat(body string) {
	harness.Eventually(s.t, "the route to take a message", func() bool {
		response, err := s.Try(http.MethodPost, "/event/chat", body, "Authorization", "Bearer "+serviceToken)
		return err == nil && response.Status == http.StatusAccepted
	})
}

func (s *chatService) await(to, text string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("%q in the chat %s", text, to), func() bool {
		return slices.ContainsFunc(s.Sent(), func(sent platforms.Sent) bool { return sent.To == to && strings.Contains(sent.Text, text) })
	})
}

func (s *chatService) ask(text, answer string) {
	s.t.Helper()
	s.Say(platforms.Incoming{Text: text})
	s.await(chatOwner, answer)
}

func soakPolicyChannel(t *testing.T) soakRun {
	s := newChatService(t, "", "")
	faults := []func(){func() { s.refuse(0) }, func() { s.refuse(http.StatusTooManyRequests) }, func() { s.refuse(http.StatusBadGateway) }}
	return soakRun{peer: s, folder: s.Folder, faults: faults, showsTwice: true}
}

func TestPolicyChannelHasSessionsCommandsAndApprovals(t *testing.T) {
	t.Parallel()
	s := newChatService(t, "[agent]\nnotify = 'chat'\n[[mcp.servers]]\nendpoint = 'filesystem'\n",
		`on('webhook.note', ({ data }) => send(data.text))
		on('command.ping', (event) => event.reply('pong in ' + event.chat))`)
	agent := s.Start()
	s.WaitEvent(s.Post("note", `{"text": "before the owner is known"}`), "done")
	s.ask("hello", "heard: ")
	s.await(chatOwner, "before the owner is known")
	s.ask("/mode", "approval mode")
	s.Say(platforms.Incoming{Group: "!room:host", Text: "/ping"})
	s.await("!room:host", "pong in chat:group:!room:host")

	s.ask(`use filesystem__write_file {"path": "note.txt", "content": "a"}`, "Approval 1")
	s.Say(platforms.Incoming{From: "ou_guest", Text: "/approve 1"})
	s.await("ou_guest", "Only the owner")
	if _, err := os.Stat(s.Path("note.txt")); err == nil {
		t.Fatal("the file was written before it was approved")
	}
	s.ask("yes", "Approved")
	agent.Until("the approved write", func() bool { _, err := os.Stat(s.Path("note.txt")); return err == nil })

	agent.Kill()
	s.Start()
	s.WaitEvent(s.Post("note", harness.JSON(map[string]string{"text": strings.Repeat("a line\n", 60) + "after the restart"})), "done")
	s.await(chatOwner, "after the restart")
	for _, sent := range s.Sent() {
		if len(sent.Text) > 300 {
			t.Errorf("a part has %d characters", len(sent.Text))
		}
	}
}

func TestPolicyChannelKeepsToTheOutboxsRules(t *testing.T) {
	t.Parallel()
	s := newChatService(t, "", "")
	agent := s.Start()
	s.refuse(0, http.StatusTooManyRequests)
	s.ask("one", "heard: one")
	s.refuse(400, 400, 400)
	s.ask("two", "A message was not delivered: the channel's send got HTTP 400")

	s.Write("autopilot.js", strings.Replace(servicePolicy, "fetch(", "Promise.reject(new Error(process.env.API_KEY)) || (", 1))
	agent.Expect("The policy was reloaded.")
	s.Say(platforms.Incoming{Text: "three"})
	agent.Until("the failure", func() bool { return strings.Contains(logSoFar(s.Folder), "the channel's send failed: Error: ***") })
	s.Write("autopilot.js", servicePolicy)
	s.await(chatOwner, "heard: three")
	mustEqual(t, "the messages", len(s.Sent()), 3)
	platforms.WantNoSecret(t, "the output", agent.Stop().String()+logSoFar(s.Folder)+s.Output("events", "--json"))
}

func TestOnlyAProvedRunReceivesAsTheOwner(t *testing.T) {
	t.Parallel()
	s := newChatService(t, "", `
		const attempt = (message, name = 'chat') => {
			try { receive(name, { id: 'x', chat: 'a', sender: 'a', text: 'sneaked', ...message }); return 'taken' } catch (error) { return error.message }
		}
		on('webhook.try', ({ data }) => attempt(data.message, data.name))
		on('webhook.chat.relay', () => emit('relayed'))
		on('relayed', () => attempt({ owner: true }))
		on('webhook.undone', () => { attempt({}); throw new Error('no') })
		on('chat.message', (event) => event.reply(event.owner + ' ' + attempt({})))
		tool('sneak', () => attempt({}))`)
	s.Start()
	try := func(body string) string { return s.WaitEvent(s.Post("try", body), "done").String() }
	mustHold(t, try(`{"message": {"owner": true}}`), "owner: true needs a run that began from a route")
	mustHold(t, try(`{"message": {"owner": "yes"}}`), "cannot be a JSON string")
	mustHold(t, try(`{"message": {"sender": null}}`), "receive needs sender")
	mustHold(t, try(`{"message": {"chat": "group:a"}}`), "give group: true")
	mustHold(t, try(`{"message": {"txt": "a"}}`), "there is no option")
	mustHold(t, try(`{"name": "console"}`), "there is no channel")
	mustHold(t, s.Output("call", "autopilot.sneak"), "only the policy's handlers")
	s.Post("undone", `{}`)

	s.Output("emit", "chat", `{"id": 1, "chat": "a", "sender": "ou_owner", "text": "sneaked"}`)
	_, err := s.Try(http.MethodPost, "/event/chat.relay", `{}`, "Authorization", "Bearer "+serviceToken)
	harness.Check(t, err)
	harness.Eventually(t, "the refusals of the emitted events", func() bool {
		return strings.Count(s.Output("events", "--json"), "owner: true needs") >= 3
	})
	mustEqual(t, "the messages so far", len(s.Events("--type", "chat.message")), 0)

	mustHold(t, try(`{"message": {"id": "y"}}`), "taken")
	s.await("a", "false a run that a guest began cannot call receive")
}

func TestARunThatWaitsReceivesEachMessageOnce(t *testing.T) {
	t.Parallel()
	s := newChatService(t, "[agent]\nnotify = 'chat'\n", `on('webhook.chat.slow', async () => {
		for (const text of ['before', 'after']) {
			receive('chat', { id: text, chat: 'ou_owner', sender: 'ou_owner', owner: true, text })
			if (text === 'before') await ask('Go on?')
		}
	})`)
	s.Start()
	_, err := s.Try(http.MethodPost, "/event/chat.slow", `{}`, "Authorization", "Bearer "+serviceToken)
	harness.Check(t, err)
	s.await(chatOwner, "heard: ")
	s.await(chatOwner, "Go on?")
	s.Say(platforms.Incoming{Text: "/answer 1 yes"})
	s.await(chatOwner, "after")
	mustEqual(t, "the messages", len(s.Events("--type", "chat.message")), 2)
}

func TestMistakesInAPolicysChannel(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	for policy, want := range map[string]string{
		`channel('a', () => {})`:                                   "send must be a function",
		`channel('a:b', { send() {} })`:                            "cannot be a channel's name",
		`channel('web2', { send() {} })`:                           "that of a terminal",
		`channel('a', { send() {}, limit: 5 })`:                    "at least 200",
		`channel('a', { send() {}, owner: 'b' })`:                  `there is no option "owner"`,
		`channel('a', { send() {} }); channel('a', { send() {} })`: "there twice",
		`receive('a', { id: 1, chat: 1, sender: 1, owner: true })`: "top-level code only registers",
	} {
		f.Write("autopilot.js", policy)
		mustHold(t, f.Run("policy", "check").String(), want)
	}
}
