package memory

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/tooltest"
)

type args = tooltest.Args

func serve(t *testing.T, dir string) *tooltest.Gate {
	cfg := &config.Config{Dir: dir, StateDir: filepath.Join(dir, "state"), Agent: config.Agent{Location: time.UTC}}
	return tooltest.New(t, tools.AcceptEdits).Serve(New(nil, cfg, nil))
}

func TestRememberAndForget(t *testing.T) {
	dir := tooltest.Folder(t, harness.Files{"memory.md": "# Mine\r\n\r\n* likes tea\r\n- likes tea with milk"})
	g := serve(t, dir)
	g.Gives("remember", args{"text": "住在\n上海"}, "Remembered.")
	g.Gives("remember", args{"text": "- likes tea"}, "Remembered.")
	g.Fails("forget", args{"text": "tea"}, "2 facts")
	g.Fails("forget", args{"text": "coffee"}, "nothing")
	g.Fails("forget", args{"text": " "}, "empty")
	g.Fails("remember", args{"text": strings.Repeat("a", maxMemory)}, "32 KiB")
	g.Gives("forget", args{"text": "Likes tea"}, "Forgot: likes tea")
	if text, _ := Read(dir); text != "# Mine\r\n\r\n- likes tea with milk\r\n- 住在 上海\r\n" {
		t.Errorf("the file holds %q", text)
	}
	if prompt := g.Prompt(); !strings.HasSuffix(prompt, "milk\n- 住在 上海") {
		t.Errorf("prompt %q", prompt)
	}
}

func TestNoNoteIsLost(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	var group sync.WaitGroup
	for i := range 10 {
		g := serve(t, dir)
		group.Go(func() { g.Gives("remember", args{"text": fmt.Sprint("fact ", i)}, "Remembered.") })
	}
	group.Wait()
	if text, _ := Read(dir); strings.Count(text, "fact") != 10 {
		t.Errorf("the file holds %q", text)
	}
}

func TestGuestsHaveNoMemory(t *testing.T) {
	g := serve(t, tooltest.Folder(t, harness.Files{"memory.md": "- private"}))
	g.Caller.Guest, g.OnAsk = true, func(tools.Request) {}
	g.Fails("recall", args{"query": "private"}, "owner's")
	g.Fails("forget", args{"text": "private"}, "owner's")
	if g.Prompt() != "" {
		t.Errorf("prompt %q", g.Prompt())
	}
}

func TestExcerptShowsTheMatch(t *testing.T) {
	filler := strings.Repeat("字", 1000)
	if got := excerpt(filler+"去上海出差"+filler, "什么时候去上海"); !strings.Contains(got, "去上海出差") || len(got) > excerptBytes+3 {
		t.Errorf("excerpt %q", got)
	}
}
