package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

var soakQuestion = regexp.MustCompile(`question \d+ of \w+`)

// activities are paced to take about a quarter of one core, with the test's own share.
func (w *soakWorld) activities() []*soakActivity {
	web := fmt.Sprint("http://127.0.0.1:", w.webPort)
	return []*soakActivity{
		{name: "orders", pace: 50 * time.Millisecond, step: w.order},
		{name: "plugin events", pace: 500 * time.Millisecond, step: w.pluginEvents},
		{name: "web chats", pace: 500 * time.Millisecond, step: func(n int) error { return chatOnce(web, "web", fmt.Sprint("web:", n/5), n) }},
		{name: "autopilot chat", pace: time.Second, step: func(n int) error { return chatOnce(w.f.URL, "autopilot", "autopilot", n) }},
		{name: "scripts", pace: 500 * time.Millisecond, step: w.script},
		{name: "plugin swaps", pace: 4 * time.Second, step: w.swapPlugin},
		{name: "policy edits", pace: 5 * time.Second, step: w.editPolicy},
	}
}

func (w *soakWorld) post(eventType string, data any) error {
	response, err := w.f.TryPost(eventType, harness.JSON(data))
	if err == nil && response.Status != http.StatusAccepted {
		return fmt.Errorf("%d %s", response.Status, response.Body)
	}
	return err
}

func (w *soakWorld) order(number int) error {
	return w.post("order", map[string]any{"number": number, "lane": number % soakLanes, "turn": number / soakLanes, "note": strings.Repeat("n", 300)})
}

func (w *soakWorld) pluginEvents(number int) error {
	if err := w.post("swapped", number); err != nil {
		return err
	}
	return w.post("lib.api", map[string]any{"calls": [][]any{{"state.set", "last", number}}})
}

// chatOnce opens a page, asks, waits for the answer and closes the page.
func chatOnce(address, terminal, chat string, number int) error {
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(address, "http")+"/ws", http.Header{"Authorization": {"Bearer " + harness.Token}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	defer conn.Close()
	question := fmt.Sprintf("question %d of %s", number, terminal)
	for _, frame := range []string{fmt.Sprintf(`{"watch": {"view": "chat", "chat": %q}}`, chat), fmt.Sprintf(`{"say": {"chat": %q, "text": %q}}`, chat, question)} {
		if err := conn.WriteMessage(websocket.TextMessage, []byte(frame)); err != nil {
			return err
		}
	}
	err = conn.SetReadDeadline(time.Now().Add(harness.Patience))
	for frame := []byte(nil); err == nil && !strings.Contains(string(frame), "Answered "+question); {
		_, frame, err = conn.ReadMessage()
	}
	return err
}

// call tries a tool as the Tools page does, and wants this text in the answer.
func (w *soakWorld) call(tool string, args any, want string) error {
	body := harness.JSON(map[string]string{"name": tool, "args": harness.JSON(args)})
	response, err := w.f.Try(http.MethodPost, "/api/tools/call", body, "Authorization", "Bearer "+harness.Token)
	if err == nil && !strings.Contains(response.Body, want) {
		return fmt.Errorf("%s answered %.500s, want %q", tool, response.Body, want)
	}
	return err
}

func (w *soakWorld) script(number int) error {
	run := func(code string, timeout float64, want string) error {
		return w.call("nodejs.run", map[string]any{"code": code, "timeout": timeout}, want)
	}
	switch {
	case number%100 == 50:
		return run(`const hoard = []; for (;;) hoard.push(new Uint8Array(8 << 20).fill(1))`, 30, "memory")
	case number%20 == 3:
		return run(`for (;;);`, 0.05, "time")
	case number%5 == 2:
		return run(fmt.Sprintf(`setInterval(() => {}, 10); throw new Error('fault' + %d)`, number), 30, fmt.Sprint("fault", number))
	case number%5 == 1:
		return run(fmt.Sprintf(`await Promise.all([tools.time.now(), tools.lib.echo({text: 'a'})]); 'both' + %d`, number), 30, fmt.Sprint("both", number))
	}
	return run(fmt.Sprintf(`import crypto from 'node:crypto'; const n: number = %d; console.log('hash' + n, crypto.createHash('sha256').update('' + n).digest('hex'))`, number), 30, fmt.Sprint("hash", number))
}

// swappedPlugin has a handler and a tool that tell its version. The ballast makes a version that is never freed show.
func swappedPlugin(version int) []byte {
	return guests.Exporting(map[string][]byte{
		"subscriptions": guests.Answer(`[{"on": "webhook.swapped"}]`), "on_event": guests.Answer(fmt.Sprint(version)),
		"version": guests.Answer(fmt.Sprintf("plugin %d.", version)), "ballast": guests.Answer(strings.Repeat("b", 1000)),
	})
}

func (w *soakWorld) swapPlugin(version int) error {
	return w.replace("plugins/swapped.wasm", swappedPlugin(version), version, "swapped.version", "plugin %d.")
}

func (w *soakWorld) editPolicy(version int) error {
	return w.replace("autopilot.js", fmt.Appendf(nil, soakPolicy, version), version, "time.now", "policy %d.")
}

// replace saves a file and waits until a tool tells the new version. Every fourth is first left half-written for a
// while, during which the version before must stay.
func (w *soakWorld) replace(name string, content []byte, version int, tool, telling string) error {
	tells := func(version int) error { return w.call(tool, struct{}{}, fmt.Sprintf(telling, version)) }
	if version%4 == 1 {
		if err := os.WriteFile(w.f.Path(name), content[:len(content)/2], 0o600); err != nil {
			return err
		}
		time.Sleep(time.Second)
		if err := tells(version - 1); err != nil {
			return err
		}
	}
	if err := os.WriteFile(w.f.Path(name), content, 0o600); err != nil {
		return err
	}
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(100 * time.Millisecond) {
		if err := tells(version); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
