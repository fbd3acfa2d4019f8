package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestTwoHundredChatsKeepTheirSessionsApart(t *testing.T) {
	t.Parallel()
	f := newWeb(t, streaming, nil)
	f.Model.Answer(func(r harness.Request) harness.Reply {
		var said []string
		for _, message := range r.Messages {
			if message.Role == "user" {
				said = append(said, message.Content)
			}
		}
		return harness.Say("heard " + strings.Join(said, " and "))
	})
	f.Start()
	clients := make([]*client, 200)
	for i := range clients {
		clients[i] = dial(t, f)
		clients[i].send("watch", object{"view": "chat", "chat": fmt.Sprint("web:", i)})
	}
	for _, word := range []string{"first", "second"} {
		for i, c := range clients {
			c.send("say", object{"chat": fmt.Sprint("web:", i), "text": fmt.Sprintf("%s of (%d)", word, i)})
		}
	}
	for i, c := range clients {
		c.await("chat", fmt.Sprintf(`"heard first of (%d) and second of (%[1]d)"`, i))
		for _, frame := range c.heard {
			if strings.Contains(frame, `"type":"chat"`) && strings.Count(frame, " of (") != strings.Count(frame, fmt.Sprintf(" of (%d)", i)) && !strings.Contains(frame, `"began"`) {
				t.Fatalf("chat %d got another's words: %s", i, frame)
			}
		}
	}
}

func TestAStalledPageHoldsUpNeitherTurnsNorTheEnd(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "[llm]\nauto_compact_threshold = 100000000\n", nil)
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say(strings.Repeat("long ", 200_000)) })
	agent := f.Start()
	stalled := dial(t, f)
	stalled.send("watch", object{"view": "chat", "chat": "web"})
	stalled.await("chat", "")
	const turns = 6 // their frames are more than the sockets' buffers hold
	for range turns {
		post(t, f, "say", object{"chat": "web", "text": "go on"})
	}
	harness.Eventually(t, "the turns", func() bool { return len(f.Model.Requests()) == turns })
	if result := agent.Stop(); result.Code != 0 {
		t.Error(result)
	}
}

func TestAMessageSentTwiceIsAnsweredOnce(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	echoing(f)
	f.Start()
	c := dial(t, f)
	c.send("watch", object{"view": "chat", "chat": "web"})
	for _, id := range []string{"a", "a", "b"} {
		c.send("say", object{"id": id, "chat": "web", "text": "message " + id})
	}
	c.await("chat", "re: message b")
	if requests := f.Model.Requests(); len(requests) != 2 {
		t.Errorf("the model was asked %d times", len(requests))
	}
}

func TestBadRequestsAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	f := newWeb(t, "", nil)
	f.Start()
	for _, c := range []struct{ path, body, cause string }{
		{"say", `{"chat":"console","text":"hi"}`, "a chat of this terminal is named web"},
		{"say", `{"chat":"web","text":" "}`, "empty"},
		{"say", `{"chat":"web","files":[{"id":"../agent.db"}]}`, "attach it again"},
		{"say", `{"chat":"web","text":"` + strings.Repeat("x", 4<<20+1) + `"}`, "4 MiB"},
		{"say", `[`, "not the JSON"},
		{"plugins?name=../up.wasm", "", "cannot be a plugin's name"},
		{"plugins?name=notes.txt", "", "ends in .wasm"},
		{"sessions/delete", `{"id":7}`, "no session 7"},
		{"requests/answer", `{"id":7,"answer":"once"}`, "no request 7"},
		{"policy/save", `{}`, "not found"},
	} {
		response, err := f.Try(http.MethodPost, "/api/"+c.path, c.body, "Authorization", bearer)
		if err != nil || response.Status < 400 || !strings.Contains(response.Body, c.cause) {
			t.Errorf("%s with %.80s got %d %s, %v", c.path, c.body, response.Status, response.Body, err)
		}
	}
}

func TestConsoleAndPagesRunAndStopTogether(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `on('webhook.note', (event) => send(event.data.text))`})
	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+"\n[[terminals]]\ntype = 'console'\n")
	echoing(f)
	agent := f.Start()
	f.Post("note", `{"text":"to the console at first"}`)
	agent.Expect("to the console at first")

	agent.Type("from the console")
	agent.Expect("re: from the console")
	c := dial(t, f)
	c.send("watch", object{"view": "chat", "chat": "autopilot"})
	c.send("say", object{"chat": "autopilot", "text": "from the page"})
	c.await("chat", "re: from the page")
	f.Post("note", `{"text":"then where the owner is"}`)
	c.await("chat", "then where the owner is")

	agent.Stdin.Close()
	if result := agent.Wait(); result.Code != 0 || strings.Contains(result.Stdout, "the page") || f.Healthy() {
		t.Error(result)
	}
}
