package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes an agent folder inside the root "app", with neighbours outside it.
func tree(t *testing.T) (*Files, string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("making links needs a privilege on Windows")
	}
	top := realPath(t.TempDir())
	for _, name := range []string{"app/a.txt", "app/agent/config.toml", "app/agent/state/token", "app/agent/PROMPT.md",
		"app/repo/.git/config", "app2/b.txt", "docs/c.txt"} {
		must(t, os.MkdirAll(filepath.Join(top, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(top, name), []byte(name), 0o644))
	}
	app := filepath.Join(top, "app")
	for link, target := range map[string]string{
		"out": "../app2", "in": filepath.Join(app, "a.txt"), "cfg": "agent/config.toml", "st": "agent/state",
		"dangling-out": "../app2/new", "dangling-plugin": "agent/plugins/x.wasm", "git": "repo/.git", "loop": "loop",
	} {
		must(t, os.Symlink(target, filepath.Join(app, link)))
	}
	must(t, os.Link(filepath.Join(app, "agent/state/token"), filepath.Join(app, "hard")))
	agent := func(name string) string { return filepath.Join(app, "agent", name) }
	return NewFiles(Roots{Write: []string{filepath.Join(top, "absent"), app}, Read: []string{filepath.Join(top, "docs")}}, Protected{
		Hidden:  []string{agent("config.toml"), agent("state")},
		Guarded: func() []string { return []string{agent("config.toml"), agent("PROMPT.md"), agent("plugins")} },
	}), top
}

func TestReading(t *testing.T) {
	files, top := tree(t)
	for name, want := range map[string]error{
		"a.txt": nil, "in": nil, "../docs/c.txt": nil, "agent/PROMPT.md": nil, "none": fs.ErrNotExist,
		"../app2/b.txt": ErrOutside, filepath.Join(top, "app2/b.txt"): ErrOutside, "out/b.txt": ErrOutside,
		"agent/config.toml": ErrHidden, "agent/CONFIG.toml": ErrHidden, "cfg": ErrHidden, "st/token": ErrHidden,
		"agent/state/../state/token": ErrHidden, "hard": ErrHidden, "agent/state": ErrHidden,
	} {
		if _, err := files.ReadFile(name, 100); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if _, err := files.ReadFile("loop", 100); err == nil {
		t.Error("read a loop of links")
	}
	if _, err := files.ReadFile("a.txt", 3); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	if entries, err := files.ReadDir("agent"); err != nil || len(entries) != 1 || entries[0].Name() != "PROMPT.md" {
		t.Errorf("listing: %v, %v", entries, err)
	}
	if missing := files.Missing(); len(missing) != 1 || filepath.Base(missing[0]) != "absent" {
		t.Errorf("missing: %v", missing)
	}
}

func TestWriting(t *testing.T) {
	files, _ := tree(t)
	for name, want := range map[string]error{
		"new.txt": nil, "../docs/c.txt": ErrReadOnly, "out/b.txt": ErrOutside, "dangling-out": ErrOutside,
		"st/token": ErrHidden, "agent/state/new": ErrHidden, "cfg": ErrGuarded, "agent/prompt.MD": ErrGuarded,
		"dangling-plugin": ErrGuarded, "git/config": ErrGuarded, "x/.GIT/hooks/a": ErrGuarded, "mcp-agent.toml": ErrGuarded,
	} {
		if err := files.WriteFile(name, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	must(t, files.Approved().WriteFile("agent/config.toml", nil))
	for _, name := range []string{"hard", "agent/config.toml"} {
		if _, err := files.Approved().OpenFile(name, os.O_RDWR|os.O_TRUNC, 0); !errors.Is(err, ErrHidden) {
			t.Errorf("opening %s: %v", name, err)
		}
	}
	if info, err := files.Stat("hard"); err != nil || info.Size() == 0 {
		t.Errorf("a refused open truncated the file: %v", err)
	}
}

func TestWriteKeepsLinkAndMode(t *testing.T) {
	files, top := tree(t)
	must(t, files.Chmod("a.txt", 0o770))
	must(t, files.WriteFile("in", []byte("new")))
	data, _ := os.ReadFile(filepath.Join(top, "app/a.txt"))
	info, _ := files.Stat("a.txt")
	if _, err := files.Readlink("in"); err != nil || string(data) != "new" || info.Mode().Perm() != 0o770 {
		t.Errorf("link %v, content %q, mode %v", err, data, info.Mode())
	}
}

func TestMovingAndRemoving(t *testing.T) {
	files, top := tree(t)
	for _, c := range []struct {
		from, to string
		want     error
	}{
		{"agent", "open", ErrHidden}, {"agent/config.toml", "open", ErrHidden}, {"st/token", "open", ErrHidden},
		{"a.txt", "agent/state/x", ErrHidden}, {"agent/PROMPT.md", "open", ErrGuarded}, {"repo", "agent/plugins", ErrGuarded},
		{"repo/.git", "open", ErrGuarded}, {"a.txt", "out/a.txt", ErrOutside}, {"../docs/c.txt", "c.txt", ErrReadOnly},
		{"cfg", "cfg2", nil}, {"a.txt", "b.txt", nil},
	} {
		if err := files.Rename(c.from, c.to); !errors.Is(err, c.want) {
			t.Errorf("%s to %s: got %v, want %v", c.from, c.to, err, c.want)
		}
	}
	for name, want := range map[string]error{"agent": ErrHidden, "repo": ErrGuarded, ".": fs.ErrPermission, "out": nil} {
		if err := files.RemoveAll(name); !errors.Is(err, want) {
			t.Errorf("removing %s: got %v, want %v", name, err, want)
		}
	}
	_, err := os.Stat(filepath.Join(top, "app2/b.txt"))
	must(t, err)
}

func TestRootsThatAreFilesOrComeLater(t *testing.T) {
	_, top := tree(t)
	file, later := filepath.Join(top, "docs/c.txt"), filepath.Join(top, "later")
	files := NewFiles(Roots{Write: []string{file, later}}, Protected{})
	must(t, files.WriteFile(file, []byte("x")))
	must(t, files.MkdirAll(later))
	must(t, files.WriteFile(filepath.Join(later, "a"), nil))
	if _, err := files.ReadDir(filepath.Dir(file)); !errors.Is(err, ErrOutside) {
		t.Errorf("the file's folder: %v", err)
	}
}

func TestTheEnvironmentIsHidden(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows it as a file")
	}
	files := NewFiles(Roots{Read: []string{"/"}}, Protected{})
	if _, err := files.Locate("/proc/self/environ", Read); !errors.Is(err, ErrHidden) {
		t.Errorf("got %v", err)
	}
}
