package channel

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

func newStore(t *testing.T) *store.Store {
	db, err := store.Open(t.TempDir())
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, db.Close()) })
	return db
}

func TestAttachmentsGetSafeNames(t *testing.T) {
	db, dir := newStore(t), filepath.Join(t.TempDir(), "attachments")
	for given, want := range map[string]string{
		"报告 2027.pdf":                      "报告 2027.pdf",
		"../../mcp-agent.toml":             "mcp-agent.toml",
		`C:\Users\me\a:b?.txt`:             "a_b_.txt",
		"..":                               "file",
		"":                                 "file",
		"line\nbreak\u202egpj.exe":         "line_break_gpj.exe",
		strings.Repeat("长", 200) + ".docx": strings.Repeat("长", 33) + ".docx",
	} {
		saved, err := SaveAttachment(db, dir, given, given, []byte("content"))
		if err != nil {
			t.Fatal(err)
		}
		content, _ := os.ReadFile(saved.Path)
		if saved.Name != want || filepath.Dir(saved.Path) != dir || filepath.Base(saved.Path) == want || string(content) != "content" {
			t.Errorf("%q was saved as %+v", given, saved)
		}
	}
}

func TestOnlyCommonImagesCountAsImages(t *testing.T) {
	for data, want := range map[string]string{"\xff\xd8\xff\xe0": "image/jpeg", "BM a bitmap": "application/octet-stream", "<svg/>": "text/plain"} {
		if saved, err := SaveAttachment(newStore(t), t.TempDir(), "id", "picture.png", []byte(data)); err != nil || saved.MIME != want {
			t.Errorf("%q is %s, %v", data, saved.MIME, err)
		}
	}
}

func TestOldAttachmentsGoOnceNothingRefersToThem(t *testing.T) {
	db, dir := newStore(t), t.TempDir()
	paths := map[string]string{}
	for _, name := range []string{"edited", "event", "memory", "moved", "session", "summarised", "summary", "unused"} {
		saved, err := SaveAttachment(db, dir, name, name, []byte("content"))
		harness.Check(t, err)
		paths[name] = saved.Path
	}
	paths["foreign"] = filepath.Join(dir, "0123456789ab-foreign")
	harness.Check(t, os.Rename(paths["moved"], paths["foreign"]))
	harness.Check(t, os.Chtimes(paths["edited"], time.Time{}, time.Now().Add(time.Minute)))
	harness.Check(t, os.WriteFile(filepath.Join(dir, "memory.md"), []byte("- My lease is "+paths["memory"]), 0o600))
	var session store.Session
	harness.Check(t, db.Write(func(tx *store.Tx) {
		session = tx.AddSession("web", false, store.Now())
		for _, name := range []string{"summarised", "session"} {
			tx.AddMessage(session.ID, store.Message{Body: store.Encode(paths[name])})
		}
		tx.Summarise(session.ID, "They sent "+filepath.Base(paths["summary"]), 1)
		tx.AddEvent(&store.Event{Type: "chat.message", Chat: "web", Data: store.Encode(paths["event"])})
	}))
	wantLeft := func(age time.Duration, want ...string) {
		t.Helper()
		harness.Check(t, sweep(t.Context(), dir, db, store.Now().Add(-age)))
		for name, path := range paths {
			if _, err := os.Stat(path); (err == nil) != slices.Contains(want, name) {
				t.Errorf("the file %q: %v; want only %q left", name, err, want)
			}
		}
	}
	wantLeft(time.Hour, "edited", "event", "foreign", "memory", "session", "summarised", "summary", "unused")
	wantLeft(-time.Hour, "edited", "event", "foreign", "memory", "session", "summary")
	harness.Check(t, db.Write(func(tx *store.Tx) { tx.DeleteSession(session.ID) }))
	wantLeft(-time.Hour, "edited", "event", "foreign", "memory")
}
