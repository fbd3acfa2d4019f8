package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

func npmServer(t *testing.T, name string) string {
	return filepath.Join(harness.NeedNPM(t, "@modelcontextprotocol/"+name), "dist", "index.js")
}

// loopbackNode is Node with a clean environment, whose servers listen on the loopback interface only.
func loopbackNode(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command(harness.Need(t, "node"), append([]string{"--require", harness.Root("testdata", "node", "loopback.cjs")}, args...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir}
	return cmd
}

func listen(t *testing.T, cmd *exec.Cmd, port int) *harness.Process {
	cmd.Env = append(cmd.Env, fmt.Sprint("PORT=", port))
	process := harness.Start(t, cmd)
	process.Until("the port", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && conn.Close() == nil
	})
	return process
}

// slowToStart allows for an interpreter that loads its packages on a loaded machine.
const slowToStart = "timeout = '5m'\n"

func TestServerFilesystem(t *testing.T) {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	harness.Check(t, err)
	a := start(t, commandLine("node", npmServer(t, "server-filesystem"), dir)+slowToStart)
	file := harness.JSON(filepath.Join(dir, "笔记.txt"))
	a.call("write_file", `{"path":`+file+`,"content":"第一行\n"}`)
	read := a.call("read_text_file", `{"path":`+file+`}`, "第一行")
	contains(t, string(read.Structured), "第一行")
	if catalog := a.hub.Catalog(); !catalog.Find("s.read_text_file").ReadOnly || catalog.Find("s.write_file").ReadOnly {
		t.Error("the read-only hints were lost")
	}
	// Were it given roots, the server would take them in place of its argument.
	here, _ := filepath.Abs("real_test.go")
	a.fails("read_text_file", `{"path":`+harness.JSON(here)+`}`, "Access denied")
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	program := npmServer(t, "server-everything")
	t.Run("stdio", func(t *testing.T) {
		a := start(t, commandLine("node", program, "stdio")+slowToStart+"events = true")
		exerciseEverything(t, a)
		here, _ := os.Getwd()
		a.call("get-roots-list", `{}`, filepath.ToSlash(here))
	})
	for mode, address := range map[string]string{"sse": "sse http://127.0.0.1:%d/sse", "streamableHttp": "http://127.0.0.1:%d/mcp"} {
		t.Run(mode, func(t *testing.T) {
			port := harness.FreePort(t)
			process := listen(t, loopbackNode(t, program, mode), port)
			a := start(t, endpoint(fmt.Sprintf(address, port))+"events = true")
			exerciseEverything(t, a)

			var progress record
			a.callbacks.OnProgress = progress.add
			failure := make(chan tools.Result)
			go func() {
				failure <- a.try(t.Context(), "trigger-long-running-operation", `{"duration":600,"steps":6000}`)
			}()
			progress.await(t, "1/6000")
			process.Kill()
			contains(t, (<-failure).Text, "may or may not have run")
			listen(t, loopbackNode(t, program, mode), port)
			a.call("echo", `{"message":"again"}`, "again")

			if mode == "sse" {
				start(t, endpoint(fmt.Sprintf("http://127.0.0.1:%d/sse", port))).call("echo", `{"message":"unnamed"}`, "unnamed")
			}
		})
	}
}

func exerciseEverything(t *testing.T, a *agent) {
	a.call("get-sum", `{"a":2,"b":3}`, "5")
	a.fails("get-sum", `{"a":"two"}`, "number")
	if images := a.call("get-tiny-image", `{}`).Images; len(images) != 1 || string(images[0].Data[1:4]) != "PNG" {
		t.Errorf("images = %v", images)
	}
	a.call("get-resource-reference", `{}`, "plaintext resource")
	a.call("list_resources", `{}`, "demo://resource/static/document/features.md", "{resourceId}")
	a.call("read_resource", `{"uri":"demo://resource/dynamic/blob/7"}`, "Resource 7")
	a.call("list_prompts", `{}`, "args-prompt(city, state?)")
	a.call("get_prompt", `{"name":"args-prompt","arguments":{"city":"Suzhou"}}`, "Suzhou")

	var progress record
	a.callbacks.OnProgress = progress.add
	a.call("trigger-long-running-operation", `{"duration":0.1,"steps":2}`)
	progress.await(t, "1/2")

	harness.Eventually(t, "the tools that are added after the handshake", func() bool { return a.has("trigger-elicitation-request") })
	a.call("trigger-elicitation-request", `{}`, "declined")
	a.callbacks.Elicit = func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
		return json.RawMessage(`{"name":"Lin"}`), nil
	}
	a.call("trigger-elicitation-request", `{}`, "Lin")

	a.call("toggle-subscriber-updates", `{}`)
	a.events.await(t, `mcp.s.resource_updated {"uri":"demo://resource/static/`)
	a.call("toggle-subscriber-updates", `{}`)
	a.events.await(t, `mcp.s.log {`)
}

func TestPythonSDK(t *testing.T) {
	t.Parallel()
	python := harness.Need(t, "python3")
	if exec.Command(python, "-c", "import importlib.util as u, sys; sys.exit(not u.find_spec('mcp'))").Run() != nil {
		harness.Lack(t, "the Python SDK: pip install mcp")
	}
	script, _ := filepath.Abs("testdata/notes.py")
	port := harness.FreePort(t)
	listen(t, exec.Command(python, script, "http"), port)
	for _, keys := range []string{commandLine(python, script) + slowToStart, endpoint(fmt.Sprintf("http://127.0.0.1:%d/mcp", port))} {
		a := start(t, keys)
		sum := a.call("add", `{"a":9007199254740992,"b":1}`, "9007199254740993")
		contains(t, string(sum.Structured), "9007199254740993")
		a.fails("add", `{"a":"two"}`)
		a.call("read_resource", `{"uri":"note://买菜"}`, "Note")
		a.call("get_prompt", `{"name":"review","arguments":{"text":"this"}}`, "Review this")
		var progress record
		a.callbacks.OnProgress = progress.add
		a.call("work", `{}`)
		progress.await(t, "1/2: halfway")
		t.Log("protocol", a.clients.Protocol("s"))
	}
}
