package config

import (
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
	entries, err := defaults(testChannels).ParseImport("servers.json", read(t, "testdata/servers.json"))
	harness.Check(t, err)
	for _, again := range []bool{false, true} {
		added, err := editing(file).AddServers(entries, true)
		harness.Check(t, err)
		equal(t, added[3], Added{"fetch-2", again})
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
		"// mine\r\n" + server + ",",
		"```json\n{\n\u00a0\u00a0" + server + "\n}\n```\n",
	} {
		entries, err := defaults(testChannels).ParseImport("pasted", text)
		harness.Check(t, err)
		equal(t, entries, []Entry{entry("a", "b")})
	}
}

func TestImportErrors(t *testing.T) {
	for text, want := range map[string]string{
		``:                                      "no servers",
		`{"mcpServers": {}}`:                    "no servers",
		`[1]`:                                   "no servers",
		`{"mcpServers": {"a": 1}}`:              `"a" must be an object`,
		`{"mcpServers": {"a": {"x": 1}}}`:       `"a" has neither`,
		`{"a": {"url": "a.example/mcp"}}`:       "does not begin with http",
		"{\n\"a\": {\"command\": \"C:\\dir\"}}": "line 2 is not valid JSON: write each backslash",
		`{"a": {"command": "C:\tools\node"}}`:   "write each twice",
		`{“a”: 1}`:                              "straight quotes",
		`{"a": {"env": {"K": sk_secret}}}`:      "line 1 is not valid JSON",
		strings.Repeat("[", MaxFileSize):        "over 50000 objects",
	} {
		_, err := defaults(testChannels).ParseImport("pasted", text)
		if wantError(t, err, "pasted: ", want); err != nil && strings.Contains(err.Error(), "sk_secret") {
			t.Errorf("a key shows in %q", err)
		}
	}
}
