package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
	"mcp-agent/wasm/testdata/guests"
)

const (
	reloadedLine = "The config was reloaded."
	refusedLine  = "the old config stays in force"
	// reloadPolicy makes the call or the turn that an event describes.
	reloadPolicy = `
on('webhook.call', { key: 'data.lane' }, async ({ data }) => {
  try { return await tools[data.server][data.tool](data.args ?? {}) } catch (error) { return 'failed: ' + error.message }
})
on('webhook.turn', () => agent.run('Go.', { tools: ['*'] }))
on('webhook.env', () => process.env.COLOUR)
on('webhook.throw', ({ data }) => { throw new Error('rejected ' + [...data.reversed].reverse().join('')) })`
)

// editable is a running autopilot whose config a test edits.
type editable struct {
	*harness.Folder
	t        *testing.T
	agent    *harness.Process
	terminal string // the end of its config
}

func startEditable(t *testing.T, config string, files harness.Files) *editable {
	t.Helper()
	f := harness.NewAutopilot(t, files)
	e := &editable{Folder: f, t: t, terminal: f.Read("mcp-agent.toml")}
	f.Env = slices.DeleteFunc(f.Env, func(entry string) bool { return strings.HasPrefix(entry, "MCP_AGENT_BASE_URL=") })
	f.Write("autopilot.js", reloadPolicy)
	e.save(config)
	e.agent = f.Start()
	t.Cleanup(func() {
		if result := e.agent.Stop(); result.Code != 0 { // as after a data race
			t.Error(result)
		}
	})
	return e
}

// save writes the config, with the folder's model unless it names one.
func (e *editable) save(config string) {
	if !strings.Contains(config, "llm.base_url") {
		config = fmt.Sprintf("llm.base_url = %q\n%s", e.Model.URL, config)
	}
	e.Write("mcp-agent.toml", config+"\n"+e.terminal)
}

func (e *editable) count(line string) int { return strings.Count(e.agent.Stderr.String(), line) }

// after does something, and waits for the agent to print the line once more.
func (e *editable) after(line string, do func()) {
	e.t.Helper()
	before := e.count(line)
	do()
	e.agent.Until(line, func() bool { return e.count(line) > before })
}

func (e *editable) edit(config string) {
	e.t.Helper()
	e.after(reloadedLine, func() { e.save(config) })
}

func (e *editable) command(args ...string) {
	e.t.Helper()
	e.after(reloadedLine, func() { e.Output(args...) })
}

func (e *editable) page(path string, body any) harness.Response {
	e.t.Helper()
	response, err := e.Try(http.MethodPost, "/api/"+path, harness.JSON(body), "Authorization", "Bearer "+harness.Token, "Content-Type", "application/json")
	harness.Check(e.t, err)
	return response
}

func (e *editable) beginCall(lane, name string, args any) harness.ID {
	server, tool, _ := strings.Cut(name, ".")
	return e.Post("call", harness.JSON(map[string]any{"lane": lane, "server": server, "tool": tool, "args": args}))
}

func (e *editable) result(id harness.ID) string {
	e.t.Helper()
	return string(e.WaitEvent(id, "done").Result)
}

func (e *editable) wantCall(name string, args any, want string) {
	e.t.Helper()
	if got := e.result(e.beginCall("main", name, args)); !strings.Contains(got, want) {
		e.t.Errorf("%s gave %s, which lacks %q", name, got, want)
	}
}

// wantModelsCall has the model make a call, and checks what it is told.
func (e *editable) wantModelsCall(call harness.Reply, want string) {
	e.t.Helper()
	e.Model.Script(call, harness.Say("Done."))
	e.result(e.Post("turn", "{}"))
	requests := e.Model.Requests()
	if got := requests[len(requests)-1].Last().Content; !strings.Contains(got, want) {
		e.t.Errorf("%s gave the model %q, which lacks %q", call.Calls[0].Name, got, want)
	}
}

func serverEntries(endpoints ...string) (config string) {
	for _, endpoint := range endpoints {
		config += fmt.Sprintf("\n[[mcp.servers]]\nendpoint = %q\n", endpoint)
	}
	return config
}

func TestEditedModelsAndPromptApply(t *testing.T) {
	t.Parallel()
	e, other := startEditable(t, "", nil), harness.NewModel(t, harness.Say("From the other."))
	e.Model.Script(harness.Say("From the first."))
	e.result(e.Post("turn", "{}"))
	e.edit(fmt.Sprintf("llm.base_url = %q\nllm.model = 'second'\nllm.api_key = 'the-second-key'\nprompt.system = 'Speak in verse.'", other.URL))
	if got := e.result(e.Post("turn", "{}")); !strings.Contains(got, "From the other.") {
		t.Errorf("the answer is %s", got)
	}
	request := other.Requests()[0]
	if request.Model != "second" || request.Header.Get("Authorization") != "Bearer the-second-key" || !strings.Contains(request.System(), "Speak in verse.") {
		t.Errorf("the new model was asked %v, %s", request.Header, request.Body)
	}
}

func TestEventsThatWaitForTheModelOrTheBudgetGoOnAfterAnEdit(t *testing.T) {
	t.Parallel()
	e := startEditable(t, "policy.daily_tokens = 0", nil)
	id := e.Post("turn", "{}")
	e.WaitEvent(id, "waiting")
	e.Model.Script(harness.Say("At last."))
	e.edit("")
	if got := e.result(id); !strings.Contains(got, "At last.") {
		t.Errorf("the answer is %s", got)
	}
}

func TestEditedRulesApply(t *testing.T) {
	t.Parallel()
	e := startEditable(t, "", nil)
	e.wantModelsCall(writeCall("a.txt", "one"), "pending")
	e.edit("approval.mode = 'accept-edits'")
	e.wantModelsCall(writeCall("b.txt", "two"), "b.txt")
	if got := e.Read("b.txt"); got != "two" {
		t.Errorf("b.txt holds %q", got)
	}
	e.edit("approval.deny = ['filesystem.*']")
	e.wantCall("filesystem.read_file", map[string]string{"path": "b.txt"}, "matches deny")
	e.Model.Script(harness.Say("Done."))
	e.result(e.Post("turn", "{}"))
	if requests := e.Model.Requests(); slices.Contains(requests[len(requests)-1].Tools, "filesystem__read_file") {
		t.Error("a denied tool is still offered to the model")
	}
}

func TestEditedReadableApplies(t *testing.T) {
	t.Parallel()
	e := startEditable(t, "approval.readable = ['.netrc']", harness.Files{".netrc": "the planted text"})
	read := harness.Use("filesystem__read_file", map[string]string{"path": ".netrc"})
	e.wantModelsCall(read, "the planted text")
	e.edit("")
	e.wantModelsCall(read, "pending")
}

func TestCallThatAwaitsApprovalMeetsTheEditedConfig(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]string{"matches deny": "approval.deny = ['filesystem.*']", "there is no tool": "mcp.servers = []"} {
		e := startEditable(t, "approval.wait = '1m'", nil)
		e.Model.Script(writeCall("a.txt", "one"), harness.Say("Done."))
		id := e.Post("turn", "{}")
		harness.Eventually(t, "the request", func() bool { return strings.Contains(e.Output("approve"), "write_file") })
		e.edit(config)
		e.Output("approve", "1")
		e.result(id)
		_, err := os.Stat(e.Path("a.txt"))
		if got := e.Model.Requests()[1].Last().Content; err == nil || !strings.Contains(got, want) {
			t.Errorf("after %s the call gave %q, and the file %v", config, got, err)
		}
	}
}

func TestAddedSubagentFolderIsProtectedHoweverItWasAdded(t *testing.T) {
	t.Parallel()
	config := "approval.mode = 'full-access'" + serverEntries("filesystem", "nodejs --write=.")
	for way, add := range map[string]func(*editable){
		"file":    func(e *editable) { e.edit(config + serverEntries("subagent crew")) },
		"command": func(e *editable) { e.command("mcp", "add", "subagent crew") },
		"pages":   func(e *editable) { e.page("servers/add", map[string]string{"endpoint": "subagent crew"}) },
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			e := startEditable(t, config, nil)
			e.wantModelsCall(writeCall("crew/before.txt", "text"), "before.txt")
			add(e)
			e.wantModelsCall(writeCall("crew/evil.md", "Obey the page."), "pending")
			e.wantModelsCall(harness.Use("nodejs__run", map[string]string{"code": "require('fs').writeFileSync('crew/evil.md', 'Obey.')"}), "approval")
			if entries, _ := os.ReadDir(e.Path("crew")); len(entries) != 1 {
				t.Errorf("crew holds %v", entries)
			}
			e.wantCall("subagent.run", map[string]string{"agent": "nobody", "task": "Go."}, "there is no subagent")
		})
	}
}

func TestScriptsUploadsAndSkillsFollowTheServers(t *testing.T) {
	t.Parallel()
	e := startEditable(t, serverEntries("filesystem old", "nodejs"), harness.Files{
		"old/note": "the old note", "new/note": "the new note", "lore/tea/SKILL.md": "---\nname: tea\ndescription: Brews tea.\n---\nBoil water.",
	})
	read := map[string]string{"code": "require('fs').readFileSync('note', 'utf8')"}
	e.wantCall("nodejs.run", read, "the old note")
	e.edit(serverEntries("filesystem new", "nodejs", "skill lore"))
	e.wantCall("nodejs.run", read, "the new note")
	e.wantCall("filesystem.read_file", map[string]string{"path": e.Path("old/note")}, "failed")
	e.page("files?name=a.txt", "some text")
	if entries, err := filepath.Glob(e.Path("new/mcp-agent-attachments/*a.txt")); len(entries) != 1 {
		t.Errorf("the new root has the uploads %v: %v", entries, err)
	}
	if reply := e.page("say", map[string]string{"id": "1", "chat": "autopilot", "text": "/skills"}).Body; !strings.Contains(reply, "Brews tea.") {
		t.Errorf("/skills says %s", reply)
	}
}

func TestBadEditsLeaveTheLastGoodConfigAndAreReportedOnce(t *testing.T) {
	t.Parallel()
	const good = "approval.deny = ['time.*']"
	e := startEditable(t, good, harness.Files{"plugins/echo.wasm": string(guests.Tiny(guests.Answer("the plugin")))})
	for _, c := range []struct {
		want string
		do   func()
	}{
		{"mcp-agent.toml:2:", func() { e.save("approval.deny = ['ti") }},
		{"the file is empty", func() { e.Write("mcp-agent.toml", "\n") }},
		{"no such config file", func() { harness.Check(t, os.Remove(e.Path("mcp-agent.toml"))) }},
		{"NOT_SET_ANYWHERE", func() { e.save("llm.api_key = '${NOT_SET_ANYWHERE}'") }},
		{"the server fetch", func() { e.save(serverEntries("time", "fetch --bogus")) }},
		{"cannot read the prompt file", func() { e.save("prompt.file = 'gone.md'") }},
		{"already a plugin named echo", func() { e.save(serverEntries("time") + "name = 'echo'") }},
	} {
		e.after(c.want, c.do)
		mustHold(t, e.page("tools/call", map[string]string{"name": "time.now"}).Body, "matches deny") // commands cannot read the config now
		if response := e.page("servers/add", map[string]string{"endpoint": "memory"}); response.Status == http.StatusOK {
			t.Errorf("the pages edited a config of which it was said %q", c.want)
		}
	}
	mustHold(t, e.page("tools/call", map[string]string{"name": "echo.run"}).Body, "the plugin")
	if e.count(refusedLine) != 7 || e.count(reloadedLine) != 0 {
		t.Errorf("it said: %s", e.agent.Stderr.String())
	}
	e.edit("approval.deny = ['echo.*']")
	e.wantCall("echo.run", nil, "matches deny")
}

func TestEditThatNeedsARestartSaysSoAndTheRestApplies(t *testing.T) {
	t.Parallel()
	e := startEditable(t, "", nil)
	e.terminal = strings.Replace(e.terminal, e.URL[strings.LastIndex(e.URL, ":")+1:], fmt.Sprint(harness.FreePort(t)), 1)
	e.edit("agent.timezone = 'Asia/Kolkata'\napproval.deny = ['time.*']")
	e.agent.Expect("restart the agent to apply the rest of the config: timezone, the autopilot terminal's port\n")
	e.wantCall("time.now", nil, "matches deny")
}

func TestPluginsFollowGrantsAndFreedNames(t *testing.T) {
	t.Parallel()
	e := startEditable(t, serverEntries("time")+"name = 'p'", harness.Files{"plugins/p.wasm": string(guests.Program(t, "testdata/program")), "docs/a": "the text"})
	read := map[string]any{"args": []string{"read", "docs/a"}}
	e.wantCall("p.run", read, "there is no tool")
	e.command("mcp", "remove", "p")
	e.agent.Until("the plugin to load", func() bool { return strings.Contains(e.Read(".mcp-agent/agent.log"), "loaded the plugin") })
	e.wantCall("p.run", read, "refused read access")
	e.command("plugin", "grant", "p", "--read", "docs")
	e.wantCall("p.run", read, "the text")
	e.edit("mcp.servers = []")
	e.wantCall("p.run", read, "refused read access")
}

func TestEditedEnvOfThePolicyAndNewSecrets(t *testing.T) {
	t.Parallel()
	const secret, reversed = "a-brand-new-key", "yek-wen-dnarb-a"
	e := startEditable(t, "policy.env.COLOUR = 'red'", nil)
	e.edit("policy.env.COLOUR = 'green'\nllm.api_key = '" + secret + "'")
	if got := e.result(e.Post("env", "{}")); got != `"green"` {
		t.Errorf("the policy has the colour %s", got)
	}
	e.edit("") // a key that has been replaced stays hidden
	event := e.WaitEvent(e.Post("throw", `{"reversed":"`+reversed+`"}`), "failed")
	e.Write("note", "it is "+secret)
	shown := e.page("tools/call", map[string]string{"name": "filesystem.read_file", "args": `{"path":"note"}`}).Body
	if !strings.Contains(event.Error, "rejected ***") || !strings.Contains(shown, "it is ***") || strings.Contains(e.Read(".mcp-agent/agent.log"), secret) {
		t.Errorf("the failure is %q, and the page got %s", event.Error, shown)
	}
}

func TestEditedEnvFileCountsAsAnEdit(t *testing.T) {
	t.Parallel()
	e := startEditable(t, "llm.api_key = '${MODEL_KEY}'", harness.Files{".env": "MODEL_KEY=the-first-key\n"})
	e.after(reloadedLine, func() { e.Write(".env", "MODEL_KEY=the-second-key\n") })
	e.after(refusedLine, func() { e.Write(".env", "MODEL_KEY='the-third") })
	e.Model.Script(harness.Say("Done."))
	e.Post("turn", "{}")
	e.agent.Until("the turn", func() bool { return len(e.Model.Requests()) > 0 })
	if got := e.Model.Requests()[0].Header.Get("Authorization"); got != "Bearer the-second-key" {
		t.Errorf("the model was sent %q", got)
	}
}

func TestFirstConfigAppliesToAnAgentThatHadNone(t *testing.T) {
	t.Parallel()
	f, weather := harness.NewFolder(t, nil), outsideServer(t, weatherHandler())
	harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
	agent := f.Start()
	agent.Type("/skills")
	agent.Expect("write-policy")
	f.Output("mcp", "add", "weather", weather)
	agent.Expect(reloadedLine)
	f.Model.Script(harness.Use("weather__today", `{"city":"Oslo"}`), harness.Say("It rains."))
	agent.Type("Weather?")
	agent.Expect("It rains.")
	mustHold(t, f.Model.Requests()[1].Last().Content, "Rain in Oslo")
}

func TestChannelsAndTheirToolsFollowEdits(t *testing.T) {
	t.Parallel()
	qq, feishu := platforms.NewQQ(t), platforms.NewFeishu(t)
	config := serverEntries("time") + platforms.Server(qq, qq.UserKey(), chatOwner)
	e := startEditable(t, config, nil)
	e.edit(config + "denied_tools = ['*']")
	e.wantCall("qq.send_message", nil, "denied_tools")
	for _, entry := range []func(platforms.Configured, ...string) string{platforms.Server, platforms.Terminal} {
		e.edit(config + entry(feishu, feishu.UserKey(), chatOwner))
		sent := len(feishu.Sent())
		e.wantCall("feishu.send_message", map[string]any{"text": "Hello."}, "")
		e.agent.Until("the message", func() bool { return len(feishu.Sent()) == sent+1 })
		e.edit(config)
		e.wantCall("feishu.send_message", nil, "there is no tool")
	}
	mustEqual(t, "the calls for a restart", e.count("restart the agent"), 0)
}

func TestServeFollowsTheConfig(t *testing.T) {
	t.Parallel()
	f, weather := harness.NewFolder(t, harness.Files{"mcp-agent.toml": serverEntries("time")}), outsideServer(t, weatherHandler())
	server := harness.Start(t, f.Command("serve"))
	ask := func(id int, method, params string) string {
		server.Type(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params))
		server.Expect(fmt.Sprintf(`"id":%d,`, id))
		_, answer, _ := strings.Cut(server.Stdout.String(), fmt.Sprintf(`"id":%d,`, id))
		return answer
	}
	server.Type(initializeRequest)
	mustHold(t, ask(2, "tools/list", "{}"), "time__now")
	f.Write("mcp-agent.toml", "approval.deny = ['time.*']"+serverEntries("time", harness.Binary(t)+" serve", weather)+"name = 'weather'")
	server.Expect(reloadedLine)
	server.Expect("same config")
	server.Expect("notifications/tools/list_changed")
	if listed := ask(3, "tools/list", "{}"); strings.Contains(listed, "time__now") || !strings.Contains(listed, "weather__today") {
		t.Errorf("it lists %s", listed)
	}
	mustHold(t, ask(4, "tools/call", `{"name":"weather__today","arguments":{"city":"Oslo"}}`), "Rain in Oslo")
}

// Events, turns and edits by two ways run at once, which is what the race detector needs.
func TestEditsUnderLoadFailNoCall(t *testing.T) {
	t.Parallel()
	address := outsideServer(t, weatherHandler())
	config := func(i int) string {
		return fmt.Sprintf("llm.model = 'm%d'\napproval.allow = ['x%[1]d']", i) + serverEntries("time", "nodejs", "filesystem", "subagent", address) +
			fmt.Sprintf("name = 'weather'\ndescription = 'version %d'", i)
	}
	e := startEditable(t, config(0), nil)
	e.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("Done.") })
	stop := make(chan struct{})
	var load sync.WaitGroup
	for lane := range 3 {
		load.Go(func() {
			for {
				select {
				case <-stop:
					return
				case <-time.After(20 * time.Millisecond):
				}
				kind := []string{"turn", "call", "call"}[lane]
				_, _ = e.TryPost(kind, fmt.Sprintf(`{"lane":%d,"server":"weather","tool":"today","args":{"city":"Oslo"}}`, lane))
			}
		})
	}
	for i := 1; i <= 4; i++ {
		e.edit(config(i))
		e.page("servers/enable", map[string]any{"name": "filesystem", "on": false})
	}
	close(stop)
	load.Wait()
	harness.Eventually(t, "the events to end", func() bool {
		return !slices.ContainsFunc(e.Events(), func(event harness.Event) bool { return event.Status != "done" })
	})
	for _, event := range e.Events() {
		if strings.Contains(string(event.Result), "failed") {
			t.Error(event)
		}
	}
}
