package wasm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/testdata/harness"
)

func TestAnUploadCannotTakeANameThatDiffersOnlyInCase(t *testing.T) {
	t.Parallel()
	cfg := &config.Config{Dir: t.TempDir(), StateDir: t.TempDir()}
	harness.Check(t, os.Mkdir(Dir(cfg), 0o700))
	harness.Check(t, os.WriteFile(filepath.Join(Dir(cfg), "mine.js"), []byte("tool('a', () => 1)"), 0o600))
	f := newFolder(t.Context(), Options{Config: config.NewLive(cfg)})
	defer f.Close()
	err := f.Install(t.Context(), "Mine.js", strings.NewReader("tool('b', () => 2)"), true, nil)
	if err == nil || !strings.Contains(err.Error(), "already a plugin mine") {
		t.Errorf("got %v, want a refusal that names the plugin", err)
	}
}
