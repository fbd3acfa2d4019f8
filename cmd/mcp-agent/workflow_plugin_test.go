package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// kitWorkflows add the same workflow to each template. The Go one ignores an error, and so goes on after its sleep began.
var kitWorkflows = map[string]struct{ added, before string }{
	"go": {`agent.On("webhook.my-hello.flow", func(event agent.Event[person]) (string, error) {
			runs, _ := agent.GetState[int]("runs")
			agent.SetStateFor("runs", runs+1, "1d")
			_ = agent.Sleep("0")
			paid, err := agent.WaitFor[person]([]string{"webhook.my-hello.paid"}, map[string]any{"data.name": event.Data.Name}, "1h")
			if err != nil {
				agent.SetState("runs", 100)
				return "", err
			}
			answer, err := agent.AskOwner("Ship?", "1h", "ship", "hold")
			return paid.Data.Name + " " + answer, err
		}).Retry(2, "1s")
		`, `agent.On(`},
	"rust": {`plugin.on("webhook.my-hello.flow", |event: Event<Person>| {
			agent::set_state_for("runs", agent::get_state("runs")?.unwrap_or(0) + 1, "1d")?;
			agent::sleep("0")?;
			let matches = serde_json::json!({ "data.name": event.data.name });
			let paid = agent::wait_for::<Person>(&["webhook.my-hello.paid"], matches, "1h")?.ok_or("no payment")?;
			Ok(format!("{} {}", paid.data.name, agent::ask_owner("Ship?", "1h", &["ship", "hold"])?.unwrap_or_default()))
		}).retry(2, "1s");`, `plugin.tool(`},
	"assemblyscript": {`import { askOwner, quote, setStateFor, sleep, waitFor } from './agent'
		on<Person, string>('webhook.my-hello.flow', (event: Event<Person>): string => {
		  setStateFor('runs', getState<i32>('runs', 0) + 1, '1d')
		  sleep('0')
		  const paid = waitFor<Person>(['webhook.my-hello.paid'], '{"data.name":' + quote(event.data.name) + '}', '1h')!
		  return paid.data.name + ' ' + askOwner('Ship?', '1h', ['ship', 'hold'])
		}).retry(2, '1s')
		`, `tool('greet'`},
}

// tryPluginWorkflow runs one of those in the plugin's file, which is replaced by a script while the run sleeps.
func tryPluginWorkflow(t *testing.T, f *harness.Folder, agent *harness.Process, file string) {
	t.Helper()
	event := f.Post("my-hello/flow", `{"name": "阿达"}`)
	harness.Eventually(t, "the wait for a payment", func() bool { return strings.Contains(f.Output("events", "show", string(event)), "waitFor") })
	f.Post("my-hello/paid", `{"name": "阿达"}`)
	question := awaitQuestions(t, f, 1)[0]

	agent.Stop()
	harness.Check(t, os.Remove(f.Path("plugins/"+file)))
	f.Output("answer", fmt.Sprint(question.ID), "ship")
	f.Start()
	wantText(t, f.WaitEvent(event, "waiting").Error, "the plugin my-hello is not loaded")
	f.Write("plugins/my-hello.mjs", `on('webhook.my-hello.other', () => {})`)
	mustEqual(t, "the result", string(f.WaitEvent(event, "done").Result), `"阿达 ship"`)
	mustEqual(t, "the runs counted", f.Output("policy", "state", "--plugin", "my-hello", "runs"), "1")
}

func TestAScriptPluginWaitsWithinItsGrants(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"plugins/my-hello.js": `
		on('webhook.my-hello.flow', async ({ data }) => {
		  state.set('runs', (state.get('runs') ?? 0) + 1)
		  const paid = await waitFor('webhook.my-hello.paid', { match: { 'data.name': data.name }, timeout: '1h' })
		  return paid.data.name + ' ' + (await ask('Ship?'))
		})
		on('webhook.my-hello.pry', () => Promise.all(
		  [ask('Password?'), ...['chat.message', 'webhook.*', 'webhook.my-hello*'].map((pattern) => waitFor(pattern, { timeout: 60 }))]
		    .map((wait) => wait.catch((error) => error.message))))
		tool('nap', { description: 'Waits.' }, () => sleep(1))`})
	agent := f.Start()
	wantText(t, string(f.WaitEvent(f.Post("my-hello/pry", "{}"), "done").Result),
		"ask needs the grant send = true", `events = [\"chat.message\"]`, `events = [\"webhook.*\"]`, `events = [\"webhook.my-hello*\"]`)
	wantFailure(t, f.Run("call", "my-hello.nap"), 1, "only a handler can call sleep")

	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+"[plugins.my-hello]\nsend = true\n")
	agent.Expect("The config was reloaded.")
	tryPluginWorkflow(t, f, agent, "my-hello.js")
}
