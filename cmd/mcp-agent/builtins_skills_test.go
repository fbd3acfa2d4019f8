package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// skillExample returns a built-in skill's code block in this language, as the model gets it.
func skillExample(t *testing.T, f *harness.Folder, skill, language string) string {
	_, rest, found := strings.Cut(f.Output("call", "skill.read_skill", `{"name": "`+skill+`"}`), "```"+language+"\n")
	if !found {
		t.Fatalf("%s has no example in %s", skill, language)
	}
	code, _, _ := strings.Cut(rest, "```")
	return code
}

func TestPolicySkillsExampleWorks(t *testing.T) {
	f := harness.NewAutopilot(t, nil)
	f.Write("autopilot.js", skillExample(t, f, "write-policy", "js"))
	f.Write("autopilot.test.js", `
test('the greeting', { now: '2030-01-07 00:00' }, (t) => {
  t.tool('time.now', 'Monday')
  t.model('Good morning.')
  t.advance('25h')
  assert.equal(t.sends[0], 'Good morning.')
})
test('alerts', { now: '2030-01-05 18:00' }, (t) => {
  for (const status of ['slow', 'down']) t.event('webhook.alert', { service: 'db', status })
  t.advance('1m')
  assert.deepEqual(t.sends, ['db is down'])
})
test('the switch', { now: '2030-01-05 18:00' }, (t) => {
  t.event('webhook.beat', { host: 'nas' })
  t.advance('50m')
  t.event('webhook.beat', { host: 'nas' })
  t.advance('2h')
  assert.deepEqual(t.sends, ['No word from nas for an hour'])
})`)
	f.Output("policy", "test")
	f.Start()
	f.Post("visit", `{}`)
	if event := f.WaitEvent(f.Post("visit", `{}`), "done"); string(event.Result) != "2" {
		t.Errorf("the second visit: %v", event)
	}
}

func TestPluginSkillsExampleWorks(t *testing.T) {
	f := harness.NewAutopilot(t, harness.Files{"plugins/.keep": ""})
	f.Output("plugin", "new", "hello", "--lang", "go")
	f.Write("hello/main.go", skillExample(t, f, "write-plugin", "go"))
	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+"\n"+skillExample(t, f, "write-plugin", "toml"))
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", "../plugins/hello.wasm", ".")
	build.Dir, build.Env = f.Path("hello"), append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOFLAGS=")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if got := f.Output("call", "hello.longest", `{"text": "a bcd"}`); got != "bcd" {
		t.Errorf("the tool gave %q", got)
	}
	f.Start()
	if event := f.WaitEvent(f.Post("hello", `{"name": "Ada"}`), "done"); string(event.Result) != "1" {
		t.Errorf("the handler: %v", event)
	}
}
