package main

import (
	"fmt"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestImportOfEachClientsFile(t *testing.T) {
	t.Parallel()
	// want are parts of the config, with DIR for the folder. report has each server's name, status and needs.
	for path, c := range map[string]struct {
		text, report string
		want         []string
	}{
		"app/.vscode/mcp.json": {
			text: `{"inputs": [{"id": "port", "default": "80"}], "servers": {
				"a": {"command": "${workspaceFolder}/run", "args": ["${input:port}"], "cwd": "sub", "envFile": "${workspaceFolder}/.env"},
				"b": {"type": "http", "url": "https://b.example", "headers": {"Key": "${input:api-key}"}},
				"c": {"command": "${command:python.interpreterPath}"}}}`,
			report: "a added [], b added [INPUT_API_KEY], c skipped []",
			want:   []string{`endpoint = "DIR/app/run"`, `"${INPUT_PORT:-80}"`, `cwd = "DIR/app/sub"`, `SET = "${SET}"`, "\"${INPUT_API_KEY}\" }\nenabled = false"},
		},
		"app/.cursor/mcp.json": {
			text:   `{"mcpServers": {"a": {"url": "https://a.example", "auth": {"CLIENT_ID": "${env:UNSET}", "scopes": ["read"]}}}}`,
			report: "a added [UNSET]", want: []string{`oauth = { client_id = "${env:UNSET}", scopes = ["read"] }`, "enabled = false"},
		},
		"my app/.mcp.json": {
			text:   `{"mcpServers": {"a": {"command": "node ${workspaceFolder}/a.js", "args": "${workspaceFolder}"}}}`,
			report: "a added []", want: []string{`args = ["DIR/my app/a.js", "DIR/my app"]`},
		},
		"app/.zed/settings.json": {
			text:   `{"context_servers": {"a": {"command": {"path": "run", "args": ["x"], "env": {"K": "v"}}}, "b": {"source": "extension", "settings": {}}}}`,
			report: "a added [], b skipped []", want: []string{"endpoint = \"run\"\nargs = [\"x\"]\ncwd = \"DIR/app\"\nenv = { K = \"v\" }"},
		},
		"app/opencode.jsonc": {
			text: `{"mcp": {"a": {"type": "local", "command": ["run", "x"], "environment": {"K": "{env:SET}"}},
				"b": {"type": "remote", "url": "https://b.example", "headers": {"K": "{file:~/key}"}}}}`,
			report: "a added [], b skipped []", want: []string{`env = { K = "${SET}" }`},
		},
		"config.toml": {
			text: `model = "m"
				[mcp_servers.z]
				command = "run"
				args = ["""if a:
  b"""]
				env_vars = ["SET"]
				startup_timeout_ms = 1500
				tool_timeout_sec = 90.0
				disabled_tools = ["wipe"]
				[mcp_servers.a]
				url = "https://a.example"
				bearer_token_env_var = "SET"
				env_http_headers = { K = "SET" }`,
			report: "z added [], a added []",
			want:   []string{`"if a:\n  b"`, `env = { SET = "${SET}" }`, `timeout = "1500ms"`, "invoke_timeout = 90", `denied_tools = ["wipe"]`, `{ Authorization = "Bearer ${SET}", K = "${SET}" }`},
		},
		".claude.json": {
			text:   `{"mcpServers": {}, "projects": {"DIR": {"mcpServers": {"a": {"command": "here"}}}, "DIR/app": {"mcpServers": {"a": {"command": "there"}}}}}`,
			report: "a added [], a-2 added []", want: []string{"\"here\"\ncwd = \"DIR\"\n\n", "cwd = \"DIR/app\"\nenabled = false"},
		},
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "mcp.servers = []", ".env": "SET=SECRET-set", "app/.env": "SET=SECRET-app"})
			f.Write(path, strings.ReplaceAll(c.text, "DIR", f.Dir))
			var report []string
			for _, server := range harness.Lines[struct {
				Name, Status string
				Needs        []string
			}](t, f.Output("mcp", "import", "--json", path)) {
				report = append(report, fmt.Sprint(server.Name, " ", server.Status, " ", server.Needs))
			}
			mustEqual(t, "the report", strings.Join(report, ", "), c.report)
			config := f.Read("mcp-agent.toml")
			mustHold(t, strings.ReplaceAll(config, f.Dir, "DIR"), c.want...)
			mustHoldNoSecret(t, "the config", config)
			mustEqual(t, "the warnings of a second import", strings.Contains(f.Run("mcp", "import", path).Stderr, "needs the environment"), false)
			mustEqual(t, "the config after it", f.Read("mcp-agent.toml"), config)
		})
	}
}

func TestAServerStartsInItsCwd(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"inner/here.txt": "found it", "inner/mcp-agent.toml": serversAt("filesystem")})
	f.Write("inner/.mcp.json", harness.JSON(fields{"mcpServers": fields{"inner": fields{"command": harness.Binary(t), "args": []string{"serve"}}}}))
	f.Output("mcp", "import", "inner/.mcp.json")
	mustHold(t, f.Output("call", "inner.filesystem__read_file", `{"path":"here.txt"}`), "found it")

	f.Write("mcp-agent.toml", "[[mcp.servers]]\nname = 'inner'\nendpoint = 'a-program'\ncwd = 'gone'")
	mustFail(t, f.Run("call", "inner.any"), 1, "its cwd, "+f.Path("gone")+", is not a folder")
	f.Write("mcp-agent.toml", serversAt("time")+"cwd = '.'")
	mustFail(t, f.Run("check"), 2, "only for a server that is a program")
}
