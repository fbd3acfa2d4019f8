package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// openShell is a terminal in an empty folder, with mcp-agent on its PATH and none of its variables set.
func openShell(t *testing.T) (*tmuxWindow, *harness.Folder) {
	f := newChannelFolder(t, "")
	harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
	dir, err := os.MkdirTemp("", "tmux")
	harness.Check(t, err)
	harness.Check(t, os.Symlink(harness.Binary(t), filepath.Join(dir, "mcp-agent")))
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL=", "PATH="+dir+":"+os.Getenv("PATH"))
	w := &tmuxWindow{t: t, folder: f, tmux: harness.Need(t, "tmux"), socket: filepath.Join(dir, "socket")}
	w.run("new-session", "-d", "-x", "200", "-y", "50", "sh")
	t.Cleanup(func() {
		t.Log(w.text())
		w.run("kill-server")
		harness.Check(t, os.RemoveAll(dir))
	})
	return w, f
}

// answer waits until the screen ends with a question, and types a line.
func (w *tmuxWindow) answer(question, line string) {
	w.t.Helper()
	w.awaitQuestion(question)
	w.run("send-keys", "-l", line+"\r")
}

func (w *tmuxWindow) awaitQuestion(question string) {
	w.t.Helper()
	harness.Eventually(w.t, fmt.Sprintf("the question %q", question), func() bool {
		text := strings.TrimSpace(w.text())
		return strings.Contains(text[strings.LastIndex(text, "\n")+1:], question)
	})
}

func TestInitConnectsAModelWithNoFileEdited(t *testing.T) {
	t.Parallel()
	const key = "sk-right-$KEY-0123"
	w, f := openShell(t)
	model, err := url.Parse(strings.TrimSuffix(f.Model.URL, "/v1"))
	harness.Check(t, err)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, `{"error":{"message":"Incorrect API key provided"}}`, http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, r)
	}))
	defer provider.Close()
	f.Model.Script(harness.Use("ping", "{}"), harness.Say("Paris, of course."))

	w.press("before=$(stty -g); mcp-agent init", "Enter")
	w.answer("Number, or Enter", "6")
	w.answer("Address", provider.URL+"/v1")
	w.awaitQuestion("API key")
	w.press("C-c")
	w.expect("again to go on")
	w.press(`[ "$before" = "$(stty -g)" ] && mcp-agent init`, "Enter")

	w.answer("Number, or Enter", "openai")
	w.answer("Address", provider.URL+"/v1")
	w.answer("API key", "sk-wrong-0123")
	w.expect("Incorrect API key")
	w.answer("begin again", "")

	w.answer("Number, or Enter", "3")
	w.answer("Address", provider.URL+"/v1/")
	w.answer("API key", " "+key+" ")
	w.expect("1  qwen3.5")
	w.answer("Number or name", "")
	w.expect("can call tools", "The model is connected")

	w.press("mcp-agent ask 'The capital of France?'", "Enter")
	w.expect("Paris, of course.")
	mustEqual(t, "the .env", f.Read(".env"), "OPENAI_API_KEY="+key+"\n")
	mustEqual(t, "the .gitignore", f.Read(".gitignore"), ".env\n")
	wantPrivate(t, f.Path(".env"))
	mustEqual(t, "whether the key is in the config", strings.Contains(f.Read("mcp-agent.toml"), key), false)

	w.press("mcp-agent init; mcp-agent init --yes second; echo exit $?", "Enter") // neither asks
	w.expect("exit 0")
}
