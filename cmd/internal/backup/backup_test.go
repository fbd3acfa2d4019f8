//go:build unix

package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

func filesIn(t *testing.T, dir string) (names []string) {
	harness.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestABackupHoldsTheWholeAgent(t *testing.T) {
	elsewhere := t.TempDir()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "broken =", "skills/技能/run.sh": "#!/bin/sh"})
	cfg, err := config.Locate(config.Options{File: f.Path("mcp-agent.toml"), StateDir: filepath.Join(elsewhere, "state")})
	harness.Check(t, err)
	attached := filepath.Join(cfg.StateDir, "outbox", "a.pdf")
	for _, file := range []string{attached, filepath.Join(cfg.StateDir, "cache", "x"), filepath.Join(elsewhere, "keys")} {
		harness.Check(t, config.WriteFile(file, []byte("content")))
	}
	for name, target := range map[string]string{".env": filepath.Join(elsewhere, "keys"), "run": f.Path("skills/技能/run.sh"), "notes": elsewhere} {
		harness.Check(t, os.Symlink(target, f.Path(name)))
	}
	harness.Check(t, os.Chmod(f.Path("run"), 0o750))
	db, err := store.Open(cfg.StateDir)
	harness.Check(t, err)
	defer db.Close()
	_, err = db.AddOutboxMessage(t.Context(), store.OutboxMessage{Chat: "qq:1", Files: store.Encode([]string{attached})})
	harness.Check(t, err)
	for _, name := range []string{"monday", "tuesday"} {
		if leftOut, err := Write(t.Context(), cfg, f.Path(name)); err != nil || len(leftOut) != 1 || !strings.Contains(leftOut[0], "notes") {
			t.Fatalf("left out %q: %v", leftOut, err)
		}
	}

	dir := filepath.Join(t.TempDir(), "new")
	restored, err := Restore(t.Context(), f.Path("tuesday"), RestoreOptions{Dir: dir})
	harness.Check(t, err)
	want := []string{".env", ".mcp-agent/agent.db", ".mcp-agent/inbox.lock", ".mcp-agent/outbox/a.pdf", "mcp-agent.toml", "run", "skills/技能/run.sh"}
	if got := filesIn(t, dir); !slices.Equal(got, want) {
		t.Errorf("restored %q, want %q", got, want)
	}
	keys, _ := os.ReadFile(filepath.Join(dir, ".env"))
	link, _ := os.Readlink(filepath.Join(dir, "run"))
	if script, err := os.Stat(filepath.Join(dir, "run")); err != nil || script.Mode()&0o100 == 0 || link != "skills/技能/run.sh" || string(keys) != "content" {
		t.Errorf("got the keys %q, and a link to %q: %v, %v", keys, link, script, err)
	}
	moved, err := store.Open(restored.Config.StateDir)
	harness.Check(t, err)
	defer moved.Close()
	if message, err := moved.NextOutboxMessage(t.Context(), "qq:1"); message.Files != store.Encode([]string{filepath.Join(dir, ".mcp-agent/outbox/a.pdf")}) {
		t.Errorf("the message has the files %s: %v", message.Files, err)
	}
}

// archiveOf takes the names of empty files, and links as "NAME -> TARGET".
func archiveOf(t *testing.T, manifest string, entries ...string) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	zipped.Name = signature
	p := &packer{archive: tar.NewWriter(zipped)}
	harness.Check(t, p.add(&tar.Header{Name: manifestName, Size: int64(len(manifest))}, strings.NewReader(manifest)))
	for _, entry := range append([]string{"agent/first"}, entries...) {
		header := &tar.Header{Name: entry, Mode: 0o600}
		if name, target, isLink := strings.Cut(entry, " -> "); isLink {
			header = &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
		}
		harness.Check(t, p.archive.WriteHeader(header))
	}
	harness.Check(t, p.archive.Close())
	harness.Check(t, zipped.Close())
	return data.Bytes()
}

func TestABadBackupRestoresNothing(t *testing.T) {
	const manifest = `{"format":1,"config":"mcp-agent.toml"}`
	whole := archiveOf(t, manifest)
	badSum := slices.Clone(whole)
	badSum[len(badSum)-6]++
	for name, test := range map[string]struct {
		data []byte
		want string
	}{
		"parent":            {archiveOf(t, manifest, "agent/../../outside/x"), "leads out"},
		"absolute":          {archiveOf(t, manifest, "/outside/x"), "leads out"},
		"link":              {archiveOf(t, manifest, "agent/a -> ../outside"), "leads out"},
		"absolute link":     {archiveOf(t, manifest, "state/a -> /"), "leads out"},
		"chain of links":    {archiveOf(t, manifest, "agent/a -> .", "agent/b -> a/.."), "leads out"},
		"link under a link": {archiveOf(t, manifest, "agent/a -> .", "agent/a/b -> .."), "exists"},
		"the folder's link": {archiveOf(t, manifest, "agent/mine/x"), "in the way"},
		"config":            {archiveOf(t, `{"config":"../outside/c.toml"}`), "leads out"},
		"newer":             {archiveOf(t, `{"format":2}`), "upgrade"},
		"cut":               {whole[:len(whole)-20], "cut short"},
		"checksum":          {badSum, "damaged"},
		"other file":        {[]byte("notes"), "not a file that"},
	} {
		root := t.TempDir()
		file, dir := filepath.Join(root, "backup"), filepath.Join(root, "agent")
		harness.Check(t, os.WriteFile(file, test.data, 0o600))
		harness.Check(t, os.Mkdir(filepath.Join(root, "outside"), 0o700))
		harness.Check(t, os.Mkdir(dir, 0o700))
		harness.Check(t, os.Symlink("../outside", filepath.Join(dir, "mine")))
		if _, err := Restore(t.Context(), file, RestoreOptions{Dir: dir, Overwrite: true}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
		if got := filesIn(t, root); !slices.Equal(got, []string{"agent/mine", "backup"}) {
			t.Errorf("%s left %q", name, got)
		}
	}
}
