package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

const shoutingProgram = `package main
import ("bytes"; "io"; "os")
func main() {
	text, _ := io.ReadAll(os.Stdin)
	for hoard := [][]byte{}; string(text) == "eat"; {
		hoard = append(hoard, bytes.Repeat([]byte{1}, 8<<20))
	}
	os.Stdout.Write(bytes.ToUpper(text))
}`

func TestEventGoesThroughPolicyWASMModelAndJavaScript(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"plugins/shout.wasm": string(harness.Guest(t, shoutingProgram)),
		"autopilot.js": `on('webhook.order', async (event) => {
			const item = await tools.shout.run({ stdin: event.data.item })
			state.set('orders', (state.get('orders') ?? 0) + 1)
			const total = await agent.run('Work out the total.', { data: event.data, tools: ['nodejs.run'] })
			return { item, total, orders: state.get('orders') }
		})`,
	})
	f.Model.Script(harness.Use("nodejs__run", map[string]string{"code": "console.log(await Promise.resolve(6 * 7))"}))
	f.Model.Answer(func(r harness.Request) harness.Reply {
		return harness.Say("It is " + strings.TrimSpace(r.Last().Content))
	})
	f.Start()

	event := f.WaitEvent(f.Post("order", `{"item": "tea", "count": 6, "price": 7}`), "done")
	mustEqual(t, "the result", string(event.Result), `{"item":"TEA","total":"It is 42","orders":1}`)
	mustEqual(t, "the state", f.Output("policy", "state", "orders"), "1")
	request := f.Model.Requests()[0]
	mustEqual(t, "the tools on offer", strings.Join(request.Tools, " "), "nodejs__run")
	mustHold(t, request.Last().Content, "Work out the total.", "<untrusted", `"price":7`)
	mustHold(t, f.Output("events", "show", string(event.ID)), "tool shout.run", `"TEA"`, "turn agent.run", "It is 42")
}

func TestStarterWorksWithoutAModel(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
	f.Write("PROMPT.md", "mine")
	f.Output("init")
	mustEqual(t, "the prompt that was there", f.Read("PROMPT.md"), "mine")
	f.BuildStarterPlugin()
	port, nobody := harness.FreePort(t), fmt.Sprintf("127.0.0.1:%d", harness.FreePort(t))
	f.Write("mcp-agent.toml", strings.ReplaceAll(f.Read("mcp-agent.toml"), "8088", fmt.Sprint(port)))
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL=http://"+nobody+"/v1")
	f.URL = fmt.Sprint("http://127.0.0.1:", port)
	f.Output("check")
	mustHold(t, f.Output("policy", "test"), "2 passed, 0 failed")

	agent := f.Start()
	agent.Expect("curl")
	line := regexp.MustCompile(`curl -H '([^:]+): ([^']+)' -d '([^']+)' (\S+)`).FindStringSubmatch(agent.Stderr.String())
	response, err := f.Try("POST", strings.TrimPrefix(line[4], f.URL), line[3], line[1], line[2], "Content-Type", "application/x-www-form-urlencoded")
	harness.Check(t, err)
	mustEqual(t, "the status for the printed line", response.Status, 202)
	agent.Expect(`Greeting 1, "hello world", has 2 words.`)
	agent.Type("/ping")
	agent.Expect("pong")
	agent.Type("hello")
	agent.Expect(nobody)
	agent.Expect("base_url")
	harness.Check(t, agent.Stdin.Close())
	mustEqual(t, "the exit code", agent.Wait().Code, 0)
}

func TestAgentOutlivesItsParts(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml":     "[plugins.shout]\nmemory = 64\n" + serversAt("nodejs --timeout=1s") + "[[mcp.servers]]\nname = 'dead'\nendpoint = 'no-such-program-anywhere'\n",
		"plugins/shout.wasm": string(harness.Guest(t, shoutingProgram)),
		"autopilot.js":       `on('webhook.call', ({ data }) => tools[data.server].run(data.args).catch(error => error.message))`,
	})
	f.Start()
	for _, c := range [][2]string{
		{`{"server": "dead"}`, "no-such-program-anywhere"},
		{`{"server": "nodejs", "args": {"code": "for (;;) {}"}}`, "time limit"},
		{`{"server": "shout", "args": {"stdin": "eat"}}`, "memory"},
		{`{"server": "nodejs", "args": {"code": "1 + 1"}}`, "2"},
		{`{"server": "shout", "args": {"stdin": "well"}}`, "WELL"},
	} {
		mustHold(t, string(f.WaitEvent(f.Post("call", c[0]), "done").Result), c[1])
	}
}

func TestBadUsageAndConfigExitWithTwo(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	mustFail(t, f.Run("evnts"), 2, "events")
	mustFail(t, f.Run("events", "--status", "over"), 2, "dropped")
	mustFail(t, f.Run("events", "show", "first"), 2, "not the id")
	mustFail(t, f.Run("ask"), 2, "needs a question")
	mustFail(t, f.Run("call", "time.now", "{oops"), 2, "JSON object")
	mustFail(t, f.Run("emit", "x", "{oops"), 2, "not valid JSON")
	mustFail(t, f.Run("call", "time.later"), 1, "time has: now")

	f.Write("autopilot.js", "on('a', () => {})\non('b', {bach: '1m'}, () => {})")
	for _, command := range [][]string{nil, {"check"}, {"policy", "check"}, {"ask", "hi"}} {
		mustFail(t, f.Run(command...), 2, "autopilot.js:2", `no option "bach"`)
	}
	f.Write("mcp-agent.toml", "[llm]\nmodle = 'x'")
	mustFail(t, f.Run("check"), 2, "mcp-agent.toml:2", "model")
}
