package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// A tmuxWindow is a real terminal with the agent in it, on a tmux server of its own.
type tmuxWindow struct {
	t      *testing.T
	folder *harness.Folder
	tmux   string
	socket string
}

// openWindow starts the agent. When it ends, the window says how, and whether the terminal is as it was.
func openWindow(t *testing.T, f *harness.Folder, width, height int) *tmuxWindow {
	t.Helper()
	dir, err := os.MkdirTemp("", "tmux") // t.TempDir is too long for a socket's name
	harness.Check(t, err)
	w := &tmuxWindow{t: t, folder: f, tmux: harness.Need(t, "tmux"), socket: filepath.Join(dir, "socket")}
	const script = `trap : INT HUP; before=$(stty -g); "$0"; code=$?; [ "$before" = "$(stty -g)" ] && echo "exit $code, restored"; : >"$1"; exec cat`
	ended := filepath.Join(dir, "ended")
	w.run("new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "sh", "-c", script, harness.Binary(t), ended)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.text())
		}
		w.run("kill-server")
		harness.Eventually(t, "the agent to end with its terminal", func() bool { return os.Remove(ended) == nil })
		harness.Check(t, os.RemoveAll(dir))
	})
	w.expect("Ctrl-D")
	return w
}

func (w *tmuxWindow) run(args ...string) string {
	w.t.Helper()
	cmd := exec.Command(w.tmux, append([]string{"-u", "-f", os.DevNull, "-S", w.socket}, args...)...)
	cmd.Dir, cmd.Env = w.folder.Dir, append([]string{"LC_ALL=C.UTF-8"}, w.folder.Env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %q: %v: %s", args, err, output)
	}
	return string(output)
}

// press takes tmux's names of keys. What is no such name is typed.
func (w *tmuxWindow) press(keys ...string) { w.run(append([]string{"send-keys", "--"}, keys...)...) }

func (w *tmuxWindow) paste(text string) {
	w.folder.Write("clipboard", text)
	w.run("load-buffer", w.folder.Path("clipboard"), ";", "paste-buffer", "-p")
}

// text is the scrollback and the screen.
func (w *tmuxWindow) text() string { return w.run("capture-pane", "-p", "-S", "-") }

func (w *tmuxWindow) expect(parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		harness.Eventually(w.t, fmt.Sprintf("%q on the screen", part), func() bool { return strings.Contains(w.text(), part) })
	}
}

func (w *tmuxWindow) expectGone(part string) {
	w.t.Helper()
	harness.Eventually(w.t, fmt.Sprintf("%q to go", part), func() bool { return !strings.Contains(w.text(), part) })
}

func (w *tmuxWindow) expectOnce(parts ...string) {
	w.t.Helper()
	w.expect(parts...)
	for _, part := range parts {
		mustEqual(w.t, fmt.Sprintf("the count of %q", part), strings.Count(w.text(), part), 1)
	}
}

func (w *tmuxWindow) expectColumn(column int) {
	w.t.Helper()
	harness.Eventually(w.t, fmt.Sprintf("the cursor in column %d", column), func() bool {
		return strings.TrimSpace(w.run("display-message", "-p", "#{cursor_x}")) == strconv.Itoa(column)
	})
}

// expectSent waits for the model's next request to end with this text.
func (w *tmuxWindow) expectSent(text string) {
	w.t.Helper()
	harness.Eventually(w.t, fmt.Sprintf("the model to be sent %.100q", text), func() bool {
		requests := w.folder.Model.Requests()
		return len(requests) > 0 && requests[len(requests)-1].Last().Content == text
	})
}

func answerAll(f *harness.Folder, text string) {
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say(text) })
}

// drippingModel gives the folder a model that streams the pieces as the test hands them over. "" ends a reply.
func drippingModel(t *testing.T, f *harness.Folder) chan<- string {
	pieces := make(chan string, 100)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case piece := <-pieces:
				if piece == "" {
					fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
					return
				}
				fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s}}]}`+"\n\n", harness.JSON(piece))
				w.(http.Flusher).Flush()
			case <-r.Context().Done():
				return
			case <-t.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(model.Close)
	f.Write("mcp-agent.toml", "[llm]\nstream = true\n")
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+model.URL)
	return pieces
}
