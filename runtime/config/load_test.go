package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"mcp-agent/testdata/harness"
)

// isolate gives the test an empty home folder, which it returns, and no overrides.
func isolate(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"MCP_AGENT_BASE_URL", "MCP_AGENT_API_KEY", "MCP_AGENT_MODEL"} {
		t.Setenv(name, "")
	}
	return home
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	harness.Check(t, WriteFile(path, []byte(text)))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(text)
}

func newFile(t *testing.T, text string) string {
	return save(t, filepath.Join(t.TempDir(), FileName), text)
}

func loadFile(t *testing.T, file string) *Config {
	t.Helper()
	c, err := Load(Options{File: file, Channels: testChannels})
	harness.Check(t, err)
	return c
}

func load(t *testing.T, text string) *Config {
	t.Helper()
	return loadFile(t, newFile(t, text))
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Errorf("got %v, want an *Error with %q", err, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is not in %q", part, err)
		}
	}
}

func names(servers []Server) string {
	var list []string
	for _, server := range servers {
		list = append(list, server.Name)
	}
	return strings.Join(list, " ")
}

func TestDefaults(t *testing.T) {
	home := isolate(t)
	t.Chdir(t.TempDir())
	c := loadFile(t, "")
	dir := filepath.Join(home, ".mcp-agent")
	equal(t, []string{c.File, c.Dir, c.StateDir, c.PolicyFile()}, []string{"", dir, filepath.Join(dir, "state"), filepath.Join(dir, "autopilot.js")})
	equal(t, c.LLM, Model{BaseURL: "http://127.0.0.1:11434/v1", Model: "qwen3.5", AutoCompactThreshold: 102400, MaxIterations: 10, MaxParallel: 4, Timeout: 300 * time.Second})
	equal(t, c.Terminals, []Terminal{{Type: "console"}})
	equal(t, names(c.Servers), "filesystem time nodejs skill fetch")
	equal(t, c.Servers[1].Command, []string{"time", "--with-timer"})
	equal(t, c.Approval, Approval{Mode: "default"})
	equal(t, c.Plugin("any"), Plugin{Timeout: 30 * time.Second, Memory: 256, Enabled: true})
	equal(t, c.Policy, Policy{Timeout: 10 * time.Minute, DailyTokens: 1_000_000, HourlySends: 60, Keep: 720 * time.Hour})
	equal(t, names(load(t, "[mcp]\nservers = []").Servers), "")
}

func TestEverySection(t *testing.T) {
	home := isolate(t)
	c := loadFile(t, "testdata/full.toml")
	harness.Check(t, c.Require(Sections...))
	equal(t, fmt.Sprint(c.Agent), "{管家 Spends ${BUDGET} wisely Asia/Shanghai feishu zh Asia/Shanghai}")
	equal(t, c.LLM, Model{
		BaseURL: "https://models.example/v1", APIKey: "sk-main-key", Model: "large", Stream: true, Temperature: new(0.0),
		AutoCompactThreshold: 102400, MaxIterations: 10, MaxParallel: 4, RetryCount: -1, Timeout: 10 * time.Minute,
		Headers: map[string]string{"X-Team": "home"}, ExtraBody: map[string]any{"top_k": int64(20), "stop": []any{"END"}},
		Fallback: []string{"local"},
	})
	same, local := c.LLM, c.LLM
	same.Model = "gpt-4.1"
	local.BaseURL, local.Model, local.APIKey, local.Headers = "http://127.0.0.1:8080/v1", "small", "", nil
	equal(t, c.Models, map[string]Model{"gpt-4.1": same, "local": local})
	prompt, _ := c.SystemPrompt()
	equal(t, prompt, "用中文回答。\nKeep ${THIS} as it is.")
	equal(t, c.Terminals[1], Terminal{Type: "web", Host: "127.0.0.1", Port: 8088})
	equal(t, c.Terminals[2].AllowAnyone, true)

	equal(t, names(c.Servers), "filesystem weixin playwright maps-example 旧的")
	equal(t, c.Servers[0].Command, []string{"filesystem", home, `D:\`, home + "/my notes"})
	equal(t, c.Servers[2].Env, map[string]string{"API_KEY": "server-key", "Debug": "verbose-output"})
	equal(t, c.Servers[2].RepairCommand, CommandLine{"npm", "install", "a b"})
	equal(t, fmt.Sprint(c.Servers[2].Timeout, c.Servers[2].SSEReadTimeout, c.Servers[2].InvokeTimeout, *c.Servers[2].Defer), "30s 5m0s 1h0m0s false")
	equal(t, c.Servers[3].Headers, map[string]string{"Authorization": "Bearer header-token"})
	equal(t, fmt.Sprint(c.Servers[4].Kind, " ", c.Servers[4].URL, " ", c.Servers[4].Enabled), "sse https://tools.example/sse false")

	equal(t, c.Approval, Approval{Mode: "accept-edits", Deny: []string{"*.delete_*"}, Wait: new(time.Duration(0))})
	equal(t, c.Plugin("weather").Read, []string{filepath.Join(c.Dir, "data"), home + "/shared"})
	equal(t, c.PolicyFile(), filepath.Join(c.Dir, "rules", "main.ts"))
	equal(t, c.Policy.Keep, 7*day)
	equal(t, Redact("sk-main-key qq-app-secret proxy-password bot:weixin-token server-key query+key query%2Bkey header-token plugin-token "+
		"verbose-output geographic", c.Secrets()), strings.Repeat("*** ", 9)+"verbose-output geographic")
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	isolate(t)
	clean := read(t, "testdata/full.toml")
	file := newFile(t, clean)
	want := loadFile(t, file)
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{
		"BOM": "\uFEFF" + clean, "CRLF": windows, "BOM and CRLF": "\uFEFF" + windows, "UTF-16": utf16,
		"no last newline": strings.TrimSpace(clean),
		"single quotes":   strings.NewReplacer(`"npm install 'a b'"`, `"npm install 'a b'"`, `"`, `'`).Replace(clean),
		"quoted keys":     strings.NewReplacer("\nendpoint ", "\n\"endpoint\" ", "\n[[mcp.servers]]", "\n[[ 'mcp' . servers ]]").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			got := loadFile(t, save(t, file, text))
			got.loaded = want.loaded // the file's size and time
			equal(t, got, want)
		})
	}
}

func TestErrors(t *testing.T) {
	isolate(t)
	const twoServers = "[[mcp.servers]]\nendpoint = 'time'\ndescription = '''\nname = 1\n'''\n[[mcp.servers]]\n"
	for text, want := range map[string]string{
		"[llm]\nmodle = 'x'":                                           `:2: unknown key llm.modle: did you mean "model"?`,
		"[llm]\r\n\r\nurl = 'x'":                                       `:3: unknown key llm.url: did you mean "base_url"?`,
		"[llm]\nModel = 'x'":                                           `:2: unknown key llm.Model: did you mean "model"?`,
		"# mine\n[lmm]\nmodel = 'x'":                                   `:2: unknown key lmm: did you mean "llm"?`,
		"api_key = 'x'":                                                "(api_key is a key of [llm])",
		"[[mcp.server]]\nendpoint = 'time'":                            `:1: unknown key mcp.server: did you mean "servers"?`,
		"[mcp.servers]\nendpoint = 'time'":                             ":1: mcp.servers must be a list of tables, each headed [[mcp.servers]], not a table",
		"[llm]\nstream = 'yes'":                                        ":2: llm.stream must be true or false, without quotes, not a string",
		"[llm]\nmax_iterations = 1.5":                                  ":2: llm.max_iterations must be a whole number",
		"[llm]\nmax_parallel = 0":                                      ":2: llm.max_parallel must be at least 1",
		"[llm]\ntemperature = nan":                                     ":2: llm.temperature must be a finite number",
		"[llm]\ntimeout = 'soon'":                                      `:2: llm.timeout is wrong: "soon" is not a duration`,
		"[llm]\ntimeout = 0":                                           ":2: llm.timeout must be more than 0",
		"[llm]\nbase_url = 'localhost:11434'":                          ":2: llm.base_url must begin with http://",
		"[llm]\nfallback = ['spare']":                                  `:2: llm.fallback names "spare", but there is no [models.spare] section`,
		"[llm]\nheaders = { A = \"b\\nc: d\" }":                        ":2: llm.headers.A cannot hold a line break",
		"[llm]\napi_key = sk_secret":                                   ":2: expected a value: text goes in straight quotes",
		"[llm]\nmodel = “qwen”":                                        ":2: expected a value: text goes in straight quotes",
		"[llm]\nmodel = 'a'\nmodel = 'b'":                              ":3: Key 'llm.model' has already been defined",
		"[agent]\nname = '\xd6\xd0'":                                   "save it as UTF-8",
		"[agent]\ntimezone = 'Mars'":                                   `:2: agent.timezone cannot be "Mars"`,
		"[prompt]\n\nfile = \"F:\\dir\"":                               `:3: a backslash in double quotes begins an escape: write a Windows path in single quotes`,
		"[prompt]\nfile = \"C:\\Users\\me\"":                           `:2: a backslash in double quotes`,
		"[prompt]\nfile = \"D:\\notes\\todo.md\"":                      `:2: a backslash in double quotes`,
		"[approval]\nmode = 'full_access'":                             `:2: approval.mode cannot be "full_access": did you mean "full-access"?`,
		"[approval]\ndeny = 'command.*'":                               ":2: approval.deny must be a list of strings",
		"[approval]\ndeny = ['command.[']":                             `:2: approval.deny has a glob, "command.[", that is not valid`,
		"[plugins.a]\nsha256 = 'abc'":                                  ":2: plugins.a.sha256 must be 64 hexadecimal digits",
		"[[terminals]]\ntype = 'wexin'":                                `:2: terminals.type cannot be "wexin": did you mean "weixin"?`,
		"[[terminals]]\nport = 1":                                      ":1: terminals.type is missing",
		"[[terminals]]\ntype = 'web'\nport = 1e5":                      ":3: terminals.port must be at most 65535",
		"[[terminals]]\ntype = 'web'\napp_id = ''":                     ":3: unknown key terminals.app_id",
		twoServers + "endpoint = 'a'\nname = 1":                        ":8: mcp.servers.name must be a string in quotes, not a number",
		twoServers + "name = 'b'":                                      ":6: mcp.servers.endpoint is missing",
		twoServers + "endpoint = 'node \"a b'":                         `:7: mcp.servers.endpoint lacks a closing "`,
		twoServers + "endpoint = 'ftp://a'":                            ":7: mcp.servers.endpoint is not a valid URL",
		twoServers + "endpoint = 'sse'":                                ":7: mcp.servers.endpoint is not a valid URL",
		twoServers + "endpoint = 'a'\n[mcp.servers.oauth]\nscope = []": `:9: unknown key mcp.servers.oauth.scope: did you mean "scopes"?`,
		"[[mcp.servers]]\nname='a'\nendpoint='a'\n[[mcp.servers]]\nname='a'\nendpoint='b'": `:5: two servers are named "a"`,
		"\na = " + strings.Repeat("[", 1<<21):                                              ":2: values are nested more than 256 deep",
		"[llm]\rmodel = 'a'\r":                                                             ":1: its lines end in CR alone",
		"```toml\n[llm]\n```":                                                              ":1: remove this line",
		"[llm]\nmodel =\u00a0'a'":                                                          ":2: this line has a no-break space",
		"[approval]\ndeny = ['a'，'b']":                                                     ":2: this line has a no-break space or a full-width character",
		strings.Repeat("a.", 1<<20) + "a = 1":                                              ":1: values are nested more than 256 deep",
		"#" + strings.Repeat("x", MaxFileSize):                                             "limit of 4 MiB",
	} {
		_, err := Load(Options{File: newFile(t, text), Channels: testChannels})
		if wantError(t, err, FileName, want); err != nil && strings.Contains(err.Error(), "sk_secret") {
			t.Errorf("a key shows in %q", err)
		}
	}
	_, err := Load(Options{File: filepath.Join(t.TempDir(), "missing.toml")})
	wantError(t, err, "missing.toml", "mcp-agent init")
}

func TestVariables(t *testing.T) {
	isolate(t)
	t.Setenv("SPACED", `a "b" ${KEY}`)
	t.Setenv("KEY", "k")
	t.Setenv("EMPTY", "")
	t.Setenv("LINE", "node server.js")
	c := load(t, `
[llm]
api_key = "${env:KEY}-$KEY-${EMPTY}${EMPTY:-x}${UNSET_ONE:-y z}"
max_tokens = "${UNSET_ONE:-7}"
[[terminals]]
type = "web"
base_url = "${UNSET_URL}"
[[mcp.servers]]
endpoint = "tool ${SPACED} ${UNSET_ONE:-c d}"
[[mcp.servers]]
endpoint = "${LINE}"
[[mcp.servers]]
endpoint = "${UNSET_TWO}"
enabled = false`)
	equal(t, c.LLM.APIKey, "k-$KEY-xy z")
	equal(t, c.LLM.MaxTokens, 7)
	equal(t, c.Servers[0].Command, []string{"tool", `a "b" ${KEY}`, "c d"})
	equal(t, c.Servers[1].Command, []string{"node", "server.js"})
	harness.Check(t, c.Require("llm", "mcp"))
	wantError(t, c.Require("llm", "terminals"), ":7: terminals.base_url needs the environment variable UNSET_URL")
}

func TestSecretsThatNoKeyGivesAway(t *testing.T) {
	isolate(t)
	t.Setenv("DB_PASSWORD", "correct horse")
	t.Setenv("DB_NAME", "customers")
	const key = "0123456789abcdef0123456789abcdef"
	c := load(t, "mcp.servers = [{endpoint = 'db ${DB_NAME} ${DB_PASSWORD}'}, {endpoint = 'https://a.example/s/"+key+"/mcp'}]")
	equal(t, c.Secrets(), []string{key, "correct horse"})
	c = load(t, "mcp.servers = [{endpoint = 'db postgres://me:p%40ss%2fword@db/a@b https://"+key+"@git.example'}]")
	equal(t, c.Secrets(), []string{key, "p%40ss%2fword", "p@ss/word"})
	c = load(t, "plugins.p.config = {db = '${DB_PASSWORD}', name = '${DB_NAME}', sites = [{tokens = ['first token']}]}")
	equal(t, c.Secrets(), []string{"correct horse", "first token"})
}

func TestOverrides(t *testing.T) {
	isolate(t)
	t.Setenv("MCP_AGENT_BASE_URL", "http://127.0.0.1:1/v1")
	t.Setenv("MCP_AGENT_API_KEY", "-")
	t.Setenv("MCP_AGENT_MODEL", "other")
	c := load(t, "[llm]\napi_key = '${UNSET_KEY}'\nmodel = 'mine'\n[models.a]\nvision = true")
	harness.Check(t, c.Require("llm"))
	for _, model := range []Model{c.LLM, c.Models["a"]} {
		equal(t, []string{model.BaseURL, model.APIKey, model.Model}, []string{"http://127.0.0.1:1/v1", "", "other"})
	}
	t.Setenv("MCP_AGENT_BASE_URL", "127.0.0.1:1")
	_, err := Load(Options{File: c.File})
	wantError(t, err, "MCP_AGENT_BASE_URL")
}

func TestEndpoints(t *testing.T) {
	home := isolate(t)
	for endpoint, want := range map[string]string{
		`nodejs --read=~/a,~/b`: fmt.Sprintf(`nodejs builtin ["nodejs" %q]`, "--read="+home+"/a,"+home+"/b"),
		`"nodejs" a.js`:         `nodejs stdio ["nodejs" "a.js"]`,
		`"C:\Program Files\nodejs\node.exe" C:\tools\db.js ''`: `db stdio ["C:\\Program Files\\nodejs\\node.exe" "C:\\tools\\db.js" ""]`,
		`npx -y @modelcontextprotocol/server-memory@1.2`:       `server-memory stdio`,
		`uvx --from git+https://a.example/b mcp-time==1`:       `mcp-time stdio`,
		`docker run -i --rm -e TOKEN=secret mcp/github:latest`: `github stdio`,
		`python3 -m my_server`:                                 `my_server stdio`,
		`cmd /c npx tool`:                                      `tool stdio`,
		`./time`:                                               `time stdio`,
		`https://me:secret@a.example:8/secret?key=secret`:      `a-example http`,
		`npx mcp-remote https://a.example/?key=secret`:         `mcp-remote stdio`,
		`wss://live.example/mcp`:                               `live-example websocket`,
	} {
		server := load(t, "[[mcp.servers]]\n"+assignment(keyPath{"endpoint"}, endpoint)).Servers[0]
		if got := fmt.Sprintf("%s %s %q", server.Name, server.Kind, server.Command); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", endpoint, got, want)
		}
	}
	equal(t, names(load(t, "mcp.servers = [{endpoint='git a'}, {endpoint='git b'}, {name='git', endpoint='x'}]").Servers), "git-2 git-3 git")
}

func TestHeadless(t *testing.T) {
	isolate(t)
	for keys, want := range map[string]string{
		"": ":0 true", "host = ''\nport = ''": ":0 true", "port = 0": ":0 true",
		"port = 9": "127.0.0.1:9 false", "host = '::1'": "::1:8088 false", "host = '::1'\nport = 0": "::1:0 false",
	} {
		terminal := load(t, "[[terminals]]\ntype = 'autopilot'\n"+keys).Terminals[0]
		equal(t, fmt.Sprintf("%s:%d %t", terminal.Host, terminal.Port, terminal.Headless()), want)
	}
}

func TestFindingFiles(t *testing.T) {
	home := isolate(t)
	here, err := filepath.EvalSymlinks(t.TempDir())
	harness.Check(t, err)
	t.Chdir(here)
	inHome := save(t, filepath.Join(home, ".mcp-agent", FileName), "")
	equal(t, loadFile(t, "").File, inHome)
	equal(t, loadFile(t, "~/.mcp-agent/"+FileName).StateDir, filepath.Join(home, ".mcp-agent", "state"))

	save(t, FileName, "")
	save(t, "autopilot.ts", "")
	c := loadFile(t, "")
	equal(t, []string{c.Dir, c.StateDir, c.PolicyFile()}, []string{here, filepath.Join(here, ".mcp-agent"), filepath.Join(here, "autopilot.ts")})
	harness.Check(t, c.EnsureStateDir())
	equal(t, read(t, filepath.Join(c.StateDir, ".gitignore")), "*\n")
	if info, _ := os.Stat(c.StateDir); runtime.GOOS != "windows" {
		equal(t, info.Mode().Perm(), 0o700)
	}
	c, _ = Load(Options{StateDir: "elsewhere"})
	equal(t, c.StateDir, filepath.Join(here, "elsewhere"))

	save(t, ".gitignore", "mine")
	c, _ = Load(Options{StateDir: "."})
	harness.Check(t, c.EnsureStateDir())
	equal(t, read(t, ".gitignore"), "mine")
}

func TestSystemPrompt(t *testing.T) {
	isolate(t)
	file := newFile(t, "")
	prompt := func(config string) string {
		text, err := loadFile(t, save(t, file, config)).SystemPrompt()
		harness.Check(t, err)
		return text
	}
	equal(t, prompt(""), "")
	save(t, filepath.Join(filepath.Dir(file), "PROMPT.md"), "\uFEFFone\r\ntwo\r\n")
	save(t, filepath.Join(filepath.Dir(file), "mine.md"), "mine")
	equal(t, prompt(""), "one\ntwo")
	equal(t, prompt("prompt.file = 'mine.md'"), "mine")
	equal(t, prompt("prompt = { file = 'mine.md', system = 'inline' }"), "inline")
	_, err := load(t, "prompt.file = 'gone.md'").SystemPrompt()
	wantError(t, err, "gone.md")
}

func TestDerive(t *testing.T) {
	isolate(t)
	parent := loadFile(t, "testdata/full.toml")
	child, err := parent.Derive(newFile(t, "[llm]\nmodel = 'tiny'"))
	harness.Check(t, err)
	equal(t, []string{child.LLM.Model, child.LLM.APIKey, child.Prompt.System, child.Agent.Name}, []string{"tiny", "sk-main-key", "", ""})
	equal(t, names(child.Servers), names(parent.Servers))

	child, err = parent.Derive(newFile(t, "llm.base_url = 'https://other.example'\n[[mcp.servers]]\nendpoint = 'git'"))
	harness.Check(t, err)
	equal(t, []string{child.LLM.APIKey, names(child.Servers)}, []string{"", "git"})
	equal(t, parent, loadFile(t, "testdata/full.toml"))
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "0.25": 250 * time.Millisecond, "10m": 10 * time.Minute, "1h 30m": 90 * time.Minute,
		"30d": 720 * time.Hour, "1d12h": 36 * time.Hour, "0": 0,
	} {
		got, err := ParseDuration(text)
		harness.Check(t, err)
		equal(t, got, want)
	}
	for _, text := range []string{"", "-1", "-5m", "d", "1d-1h", "1e30", "NaN", "999999d", "10 minutes", "1 30"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q = %s", text, got)
		}
	}
}
