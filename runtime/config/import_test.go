package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

const imported = `[[mcp.servers]]
name = "笔记"
endpoint = "npx"
args = ["-y", "notes-server", "/Users/小王/My Notes", "8080"]

[[mcp.servers]]
name = "windows"
endpoint = "\"C:\\Program Files\\nodejs\\node.exe\""
args = ["C:\\tools\\a.js"]
env = { Api_Token = "${env:TOKEN}", PORT = "12345678" }

[[mcp.servers]]
name = "one-line"
endpoint = "uvx"
args = ["mcp-server-time"]
enabled = false
# autoApprove has no meaning here; it was ["now"]

[[mcp.servers]]
name = "fetch-2"
endpoint = "\"nodejs\""
args = ["fetch.js"]
timeout = 60

[[mcp.servers]]
name = "plain"
endpoint = "https://a.example/mcp?key=${TOKEN}"
oauth = { client_id = "me", scopes = ["read"] }

[[mcp.servers]]
name = "old"
endpoint = "sse https://a.example/sse"

[[mcp.servers]]
name = "keyed"
endpoint = "https://a.example/"
headers = { Authorization = "Bearer x" }
timeout = 10
sse_read_timeout = 1.5

[[mcp.servers]]
name = "live"
endpoint = "wss://a.example/mcp"
enabled = false

[[mcp.servers]]
name = "tuned"
endpoint = "tuned-mcp"
allowed_tools = ["get_*"]
denied_tools = ["wipe"]
stateful = false
invoke_timeout = 3600
repair_command = ["pip", "install", "tuned-mcp"]
repair_timeout = 45
`

func TestImport(t *testing.T) {
	isolate(t)
	const before = "[[mcp.servers]]\nendpoint = 'fetch'\n"
	t.Setenv("TOKEN", "never-written-out")
	file := newFile(t, before)
	for _, status := range []ImportStatus{ImportAdded, ImportExisted} {
		report, err := defaults(testChannels).Import(editing(file), ImportSource{Text: read(t, "testdata/servers.json")})
		harness.Check(t, err)
		equal(t, report[2].Ignored, []string{"autoApprove"})
		equal(t, report[3], Imported{Name: "fetch-2", RenamedFrom: "fetch", Status: status})
		equal(t, read(t, file), before+"\n"+imported)
	}
	equal(t, loadFile(t, file).Servers[4].Kind, Stdio)
}

func TestImportAsPeoplePasteIt(t *testing.T) {
	const server = `"a": {"command": "b"}`
	for _, text := range []string{
		`{"mcpServers": {` + server + `}}`,
		`{"servers": {` + server + `}, "inputs": []}`,
		`{"mcp": {"servers": {` + server + `}}}`,
		`{"mcp": {"a": {"type": "local", "command": ["b"]}}}`,
		`{` + server + `}`,
		`{"name": "a", "command": "b"}`,
		`"mcpServers": {` + server + `}`,
		"```toml\n\u00a0[mcp_servers.a]\r\ncommand = 'b'\n```",
		`{"a": {"command": {"path": "b", "args": [], "env": null}, "settings": {}}}`,
		"// mine\r\n" + server + ",",
		"```json\n{\n\u00a0\u00a0" + server + "\n}\n```\n",
	} {
		file := newFile(t, "mcp.servers = []\n")
		_, err := defaults(testChannels).Import(editing(file), ImportSource{Text: text})
		harness.Check(t, err)
		equal(t, strings.TrimSpace(read(t, file)), "[[mcp.servers]]\nname = \"a\"\nendpoint = \"b\"")
	}
}

func TestImportErrors(t *testing.T) {
	for text, want := range map[string]string{
		``:                                         "no servers",
		`{"mcpServers": {}}`:                       "no servers",
		`[1]`:                                      "no servers",
		`{"mcpServers": {"a": 1}}`:                 `"a" must be an object`,
		`{"mcpServers": {"a": {"x": 1}}}`:          `"a" has neither`,
		`{"a": {"url": "a.example/mcp"}}`:          "does not begin with http",
		"{\n\"a\": {\"command\": \"C:\\dir\"}}":    "line 2 is not valid JSON: write each backslash",
		`{"a": {"command": "C:\tools\node"}}`:      "write each twice",
		`{"a": {"command": "b", "args": [{}]}}`:    "only text can stand",
		`{"a": {"command": "b", "timeout": "x"}}`:  "not valid here",
		`{"a": {"command": "b${config:c}"}}`:       "uses ${config:c}",
		`{"a": {"command": "b", "envFile": "no"}}`: "missing or not valid",
		"[mcp_servers.a]\ncommand = sk_secret":     "line 2 is not valid TOML",
		`{“a”: 1}`:                                 "straight quotes",
		`{"a": {"env": {"K": sk_secret}}}`:         "line 1 is not valid JSON",
		strings.Repeat("[", MaxFileSize):           "over 50000 objects",
	} {
		_, err := defaults(testChannels).Import(editing(newFile(t, "")), ImportSource{Name: "pasted", Text: text})
		if wantError(t, err, "pasted: ", want); err != nil && strings.Contains(err.Error(), "sk_secret") {
			t.Errorf("a key shows in %q", err)
		}
	}
}

func FuzzImport(f *testing.F) {
	servers, err := os.ReadFile("testdata/servers.json")
	harness.Check(f, err)
	harness.Seed(f, string(servers), "[mcp_servers.a]\nurl = 'https://a.example'\nbearer_token_env_var = 'A'\nenv_vars = ['B']\n",
		`{"projects": {"/a": {"mcpServers": {"a": {"command": {"path": "${workspaceFolder}/a", "args": ["{env:A}", "${input:a-b}"]}}}}}}`)
	f.Fuzz(func(t *testing.T, data []byte) {
		document, _ := parseImport("pasted", string(data))
		for _, server := range document.servers {
			if entry, err := defaults(testChannels).importEntry(ImportSource{}, document, server, &Imported{}); err == nil {
				if _, err := entry.load(editing(FileName)); err != nil {
					t.Errorf("%s was taken, and does not load: %v", server.json, err)
				}
			}
		}
	})
}

func BenchmarkImport(b *testing.B) {
	for _, count := range []int{20, 200, 2000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			servers := map[string]any{}
			for i := range count {
				servers[fmt.Sprint("s", i)] = map[string]any{"command": "npx", "args": []string{"-y", "${workspaceFolder}"}, "env": map[string]string{"KEY": "${input:key}"}}
			}
			source := ImportSource{Text: harness.JSON(map[string]any{"servers": servers})}
			for b.Loop() {
				_, err := defaults(testChannels).Import(editing(filepath.Join(b.TempDir(), FileName)), source)
				harness.Check(b, err)
			}
		})
	}
}
