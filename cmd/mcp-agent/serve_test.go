package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/templates"
	"mcp-agent/wasm/testdata/guests"
)

// serveHTTP starts `serve --http`, sets the folder's URL, and returns the token.
func serveHTTP(t *testing.T, f *harness.Folder) (token string) {
	server := harness.Start(t, f.Command("serve", "--http", "0"))
	announcement := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/mcp\nAuthorization: Bearer (\w+)\n`)
	server.Until("its address", func() bool { return announcement.MatchString(server.Stderr.String()) })
	found := announcement.FindStringSubmatch(server.Stderr.String())
	f.URL = found[1]
	return found[2]
}

func TestServeToTheOfficialClient(t *testing.T) {
	harness.NeedNPM(t, "@modelcontextprotocol/sdk")
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			f := harness.NewFolder(t, harness.Files{
				"mcp-agent.toml":         "approval.deny = ['fetch.*']",
				"plugins/wordcount.wasm": string(guests.Program(t, "templates/wordcount")),
				"plugins/wordcount.toml": templates.Starter()["wordcount.toml"],
			})
			target := []string{harness.Binary(t), "serve"}
			if transport == "http" {
				token := serveHTTP(t, f)
				target = []string{f.URL + "/mcp", token}
			}
			command := exec.Command("node", append([]string{harness.Root("testdata", "node", "serve-client.mjs")}, target...)...)
			command.Dir, command.Env = f.Dir, f.Env
			client := harness.Start(t, command)
			client.Expect("waiting for a new plugin")
			f.Write("plugins/late.wasm", string(guests.Tiny(guests.Answer("here now"))))
			result := client.Wait()
			lines := strings.Split(result.Stdout, "\n")
			if result.Code != 0 || strings.Contains(lines[0], "fetch__") {
				t.Fatal(result)
			}
			for i, want := range []string{`"wordcount__run"`, `\"words\":3`, `needs approval`, `here now`} {
				if !strings.Contains(lines[i], want) {
					t.Errorf("line %d lacks %s: %s", i+1, want, lines[i])
				}
			}
		})
	}
}

func TestServeConformance(t *testing.T) {
	t.Parallel()
	suite := filepath.Join(harness.NeedNPM(t, "@modelcontextprotocol/conformance"), "dist", "index.js")
	if exec.Command("node", "-e", "process.exit(fs.globSync ? 0 : 1)").Run() != nil {
		harness.Lack(t, "Node 22")
	}
	f := harness.NewFolder(t, nil)
	token := serveHTTP(t, f)
	for _, scenario := range []string{
		"server-initialize", "ping", "logging-set-level", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		command := exec.Command("node", suite, "server", "--url", f.URL+"/mcp?token="+token, "--scenario", scenario)
		command.Dir, command.Env = f.Dir, f.Env
		if result := harness.Start(t, command).Wait(); result.Code != 0 || !strings.Contains(result.Stdout, " 0 failed") {
			t.Errorf("%s: %v", scenario, result)
		}
	}
}

const initializeRequest = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func TestServeNeedsItsToken(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	token := serveHTTP(t, f)
	for _, c := range []struct {
		query, authorization, origin string
		want                         int
	}{
		{"", "", "", http.StatusUnauthorized},
		{"?token=wrong", "Bearer wrong", "", http.StatusUnauthorized},
		{"", "Bearer " + token, "http://site.example", http.StatusForbidden},
		{"", "bearer " + token, f.URL, http.StatusOK},
		{"?token=" + token, "", "", http.StatusOK},
	} {
		response, err := f.Try(http.MethodPost, "/mcp"+c.query, initializeRequest,
			"Content-Type", "application/json", "Authorization", c.authorization, "Origin", c.origin)
		if err != nil || response.Status != c.want {
			t.Errorf("%+v: got %d, %v", c, response.Status, err)
		}
	}
	if again := serveHTTP(t, f); again != token {
		t.Error("the token was not kept")
	}
}

func TestServeFollowsThePolicysHooks(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	server, id := harness.Start(t, f.Command("serve")), 1
	server.Type(initializeRequest)
	callUntil := func(want string) {
		server.Until(want, func() bool {
			id++
			server.Type(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"nodejs__run","arguments":{"code":"6*7+'!'"}}}`, id))
			server.Expect(fmt.Sprintf(`"id":%d,`, id))
			return strings.Contains(server.Stdout.String(), want)
		})
	}
	callUntil("42!")
	f.Write("autopilot.js", `hook('beforeTool', (call) => ({ deny: 'not from ' + call.terminal }))`)
	callUntil("not from serve")
}

func TestServeAnswersPipedRequests(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": fmt.Sprintf("[[mcp.servers]]\nname = 'self'\nendpoint = '%s serve'", harness.Binary(t)),
		"plugins/p.wasm": string(guests.Tiny(guests.Answer("piped"))),
		// A schema that the library would panic on, and one that clients would reject the whole list for.
		"plugins/odd.wasm": string(guests.Exporting(map[string][]byte{"call": nil, "describe": guests.Answer(
			`{"tools":[{"name":"a","inputSchema":{"properties":{"x":{"type":"object","x-mcp-header":"a b"}}}},{"name":"b","inputSchema":{}}]}`)})),
	})
	result := f.Pipe(initializeRequest+"\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`+"\r\n"+
		`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"p__run"}}`+"\n", "serve")
	for _, want := range []string{`"text":"piped"`, `"inputSchema":{"type":"object"},"name":"odd__b"`} {
		if result.Code != 0 || !strings.Contains(result.Stdout, want) || !strings.Contains(result.Stderr, "same config") {
			t.Errorf("want %s: %v", want, result)
		}
	}
}

func toolsCall(id any, tool string, arguments any) string {
	return harness.JSON(map[string]any{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": map[string]any{"name": tool, "arguments": arguments}})
}

func TestServeTakesLargeMessages(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "approval.mode = 'full-access'"})
	text := strings.Repeat("阿达 said \"hi\"\n", 5000)
	write := func(id any, path string) string {
		return toolsCall(id, "filesystem__write_file", map[string]string{"content": text, "path": path})
	}
	longID := strings.Repeat("i", 2000)
	result := f.Pipe(strings.Join([]string{"\uFEFF" + initializeRequest, "{broken", write(2, "a"), write(longID, "b")}, "\n"), "serve")
	for _, want := range []string{`"serverInfo"`, "-32700", `"id":2,`, longID} {
		if result.Code != 0 || !strings.Contains(result.Stdout, want) {
			t.Errorf("want %.50s: %.3000v", want, result)
		}
	}
	path := "/mcp?token=" + serveHTTP(t, f)
	response, err := f.Try(http.MethodPost, path, initializeRequest, "Content-Type", "application/json")
	harness.Check(t, err)
	_, err = f.Try(http.MethodPost, path, write(2, "c"), "Content-Type", "application/json", "Mcp-Session-Id", response.Header.Get("Mcp-Session-Id"))
	harness.Check(t, err)
	for _, name := range []string{"a", "b", "c"} {
		if f.Read(name) != text {
			t.Errorf("the file %s is not what was sent", name)
		}
	}
}

// Neither a cancelled call nor a subscription holds up the end.
func TestServeEndsWithItsInput(t *testing.T) {
	t.Parallel()
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	f := harness.NewFolder(t, nil)
	server := harness.Start(t, f.Command("serve"))
	server.Type(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` + meta + `}}`)
	server.Expect("subscriptions/acknowledged")
	f.Write("plugins/late.wasm", string(guests.Tiny(guests.Answer("here now"))))
	server.Expect("tools/list_changed")
	server.Type(toolsCall(2, "nodejs__run", map[string]string{"code": "await new Promise((done) => setTimeout(done, 20000)); 'not cancelled'"}) +
		"\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
	began := time.Now()
	harness.Check(t, server.Stdin.Close())
	if result := server.Wait(); result.Code != 0 || strings.Contains(result.Stdout, "not cancelled") || time.Since(began) >= 30*time.Second {
		t.Errorf("after %s: %v", time.Since(began), result)
	}
}
