package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"mcp-agent/testdata/harness"
)

func TestSetKeys(t *testing.T) {
	isolate(t)
	for before, want := range map[string]string{
		"":               "[plugins.\"a.b\"]\nsend = true\n",
		"# top\n[agent]": "# top\n[agent]\n\n[plugins.\"a.b\"]\nsend = true\n",
		"[plugins.'a.b']\nsend  = false # why\nmodel = true\n":                                                    "[plugins.'a.b']\nsend  = true # why\nmodel = true\n",
		"\uFEFF[plugins.'a.b']\r\nhosts = [\r\n'h',\r\n]\r\n\r\n# next\r\n[plugins.'a.b'.config]\r\nsend = 1\r\n": "\uFEFF[plugins.'a.b']\r\nhosts = [\r\n'h',\r\n]\r\nsend = true\r\n\r\n# next\r\n[plugins.'a.b'.config]\r\nsend = 1\r\n",
		"[plugins]\n'a.b'.model = true":                                                                           "[plugins]\n'a.b'.model = true\n\"a.b\".send = true\n",
	} {
		file := newFile(t, before)
		harness.Check(t, editing(file).SetKeys([]string{"plugins", "a.b"}, map[string]any{"send": true}))
		equal(t, read(t, file), want)
	}
}

func TestFailedEditChangesNothing(t *testing.T) {
	isolate(t)
	const before = "[plugins]\ninline = { send = false }\n"
	file := newFile(t, before)
	wantError(t, editing(file).SetKeys([]string{"plugins", "inline"}, map[string]any{"send": true}), ":2:", "by hand")
	wantError(t, editing(file).SetKeys([]string{"plugins", "a"}, map[string]any{"memory": 0}), "nothing was changed", "at least 1")
	wantError(t, editing(file).RemoveServer("nope"), `no server "nope"`, "filesystem, time")
	_, err := editing(file).AddServers([]Entry{entry("time", "other")}, false)
	wantError(t, err, `named "time" already`)
	_, err = editing(file).AddServers([]Entry{entry("good", "fine"), entry("bad", "ftp://a")}, false)
	wantError(t, err, "not a valid URL", `"bad"`)
	equal(t, read(t, file), before)
}

func TestEditKeepsALinkAndTheMode(t *testing.T) {
	isolate(t)
	target, link := newFile(t, ""), filepath.Join(t.TempDir(), FileName)
	harness.Check(t, os.Chmod(target, 0o640))
	if os.Symlink(target, link) != nil {
		t.Skip("no links here")
	}
	harness.Check(t, editing(link).RemoveServer("fetch"))
	equal(t, names(loadFile(t, target).Servers), "filesystem time nodejs skill")
	info, _ := os.Stat(target)
	equal(t, info.Mode().Perm(), 0o640)
}

func entry(name, endpoint string) Entry {
	return Entry{Keys: map[string]any{"name": name, "endpoint": endpoint}}
}

func TestAddThenRemoveRestoresTheText(t *testing.T) {
	isolate(t)
	clean := read(t, "testdata/full.toml")
	for _, before := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		file := newFile(t, before)
		_, err := editing(file).AddServers([]Entry{entry("new", "memory")}, false)
		harness.Check(t, err)
		equal(t, names(loadFile(t, file).Servers), "filesystem weixin playwright maps-example 旧的 new")
		harness.Check(t, editing(file).RemoveServer("new"))
		equal(t, read(t, file), before)

		harness.Check(t, editing(file).RemoveServer("maps-example"))
		equal(t, loadFile(t, file).Servers[2].Headers, nil)
	}
}

func TestAddKeepsTheServersThatWereThere(t *testing.T) {
	isolate(t)
	for before, want := range map[string]string{
		"# mine":                       "filesystem time nodejs skill fetch memory",
		"[mcp] # mine":                 "filesystem time nodejs skill fetch memory",
		"[mcp]\nservers = [] # mine\n": "memory",
		"mcp.servers = [\n{ endpoint = 'git', env = { A = 'b' } },\n] # mine\n[agent]": "git memory",
	} {
		file := newFile(t, before)
		old := loadFile(t, file).Servers
		_, err := editing(file).AddServers([]Entry{entry("", "memory")}, false)
		harness.Check(t, err)
		servers := loadFile(t, file).Servers
		equal(t, names(servers), want)
		equal(t, servers[:len(old)], old)
		equal(t, strings.Count(read(t, file), "# mine"), 1)
	}
	_, err := editing(newFile(t, "mcp.servers = [ # mine\n]")).AddServers([]Entry{entry("", "memory")}, false)
	wantError(t, err, ":1:", "comments")
}

func TestRemoveKeepsNamesAndBringsNoDefaultsBack(t *testing.T) {
	isolate(t)
	file := newFile(t, "# first\n[[mcp.servers]]\nendpoint = 'git a'\n\n# second\n[[mcp.servers]]\nendpoint = 'git b'\n")
	harness.Check(t, editing(file).RemoveServer("git"))
	equal(t, read(t, file), "# first\n\n# second\n[[mcp.servers]]\nendpoint = 'git b'\nname = \"git-2\"\n")
	harness.Check(t, editing(file).RemoveServer("git-2"))
	equal(t, names(loadFile(t, file).Servers), "")
}

func TestAnyTextSurvivesAnEdit(t *testing.T) {
	isolate(t)
	file := newFile(t, "")
	text := rapid.StringOf(rapid.RuneFrom([]rune("a \"'\\\n\r\t#=[]{}\x7f中")))
	rapid.Check(t, func(r *rapid.T) {
		program, argument, key := "a"+text.Draw(r, "program"), text.Draw(r, "argument"), "k"+strings.ReplaceAll(text.Draw(r, "key"), "=", "")
		program = strings.ReplaceAll(program, "\r", "")
		_ = os.WriteFile(file, []byte("mcp.servers = []"), 0o600)
		keys := map[string]any{"name": "s", "endpoint": defaults(testChannels).QuoteProgram(program), "args": []string{argument}, "env": map[string]any{key: argument}}
		if _, err := editing(file).AddServers([]Entry{{keys, []string{argument}}}, false); err != nil {
			r.Fatal(err)
		}
		got := loadFile(t, file).Servers[0]
		if fmt.Sprintf("%q %q", got.Command, got.Env) != fmt.Sprintf("%q %q", []string{program, argument}, map[string]string{key: argument}) {
			r.Fatalf("got %q %q", got.Command, got.Env)
		}
		if err := editing(file).RemoveServer("s"); err != nil {
			r.Fatal(err)
		}
	})
}

func TestSetServerKeys(t *testing.T) {
	isolate(t)
	file := newFile(t, "")
	harness.Check(t, editing(file).SetServerKeys("nodejs", map[string]any{"enabled": false}))
	for _, server := range loadFile(t, file).Servers {
		equal(t, server.Enabled, server.Name != "nodejs")
	}
}

func TestSetServerFlags(t *testing.T) {
	isolate(t)
	const header = "[[mcp.servers]]\n"
	for before, want := range map[string]string{
		"endpoint = 'weixin --with-receiver' # mine\n":                                                           "endpoint = 'weixin --with-receiver' # mine\nargs = [\"--bot-token=new\"]\n",
		"endpoint = 'weixin --bot-token old --with-receiver'\nargs = ['--bot-token=old', '--base-url=${URL}']\n": "endpoint = \"weixin\"\nargs = [\"--with-receiver\", \"--base-url=${URL}\", \"--bot-token=new\"]\n",
	} {
		file := newFile(t, header+before)
		harness.Check(t, editing(file).SetServerFlags("weixin", map[string]string{"bot-token": "new"}))
		equal(t, read(t, file), header+want)
	}
}

func TestSetTerminal(t *testing.T) {
	isolate(t)
	console, qq := Terminal{Type: "console"}, Terminal{Type: "qq", Keys: map[string]string{}}
	for before, first := range map[string]Terminal{"": console, "terminals = []": console, "terminals = [{type = 'qq'}]": qq, "[[terminals]]\ntype = 'qq'": qq} {
		file := newFile(t, before)
		harness.Check(t, editing(file).SetTerminal(-1, map[string]any{"type": "weixin", "bot_token": "old"}))
		harness.Check(t, editing(file).SetTerminal(1, map[string]any{"bot_token": "new", "ilink_bot_id": "bot"}))
		equal(t, loadFile(t, file).Terminals, []Terminal{first, {Type: "weixin", Keys: map[string]string{"bot_token": "new", "ilink_bot_id": "bot"}}})
		wantError(t, editing(file).SetTerminal(2, nil), "changed meanwhile")
	}
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("edits are not locked here")
	}
	isolate(t)
	file := newFile(t, "mcp.servers = []")
	var edits sync.WaitGroup
	for i := range 10 {
		edits.Go(func() { _, _ = editing(file).AddServers([]Entry{entry(fmt.Sprint("s", i), "x")}, false) })
	}
	edits.Wait()
	equal(t, len(loadFile(t, file).Servers), 10)
}
