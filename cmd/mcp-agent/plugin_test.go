package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

// Each template is built by the command that `plugin new` prints, and dropped beside a running agent.
func TestPluginTemplates(t *testing.T) {
	for language, crash := range map[string]struct{ file, from, to string }{
		"go":             {"main.go", `return greeting{}, errors.New(`, `panic("out of cheese"); return greeting{}, errors.New(`},
		"rust":           {"src/lib.rs", `return Err(`, `if who.name.len() < 9 { panic!("out of cheese") } return Err(`},
		"assemblyscript": {"src/index.ts", `the name is empty`, `out of cheese`},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			needToolchain(t, language)
			f, empty := harness.NewAutopilot(t, nil), t.TempDir()
			command := f.Command("plugin", "new", "my-hello", "--lang", language)
			command.Dir = empty
			printed := harness.Start(t, command).Wait()
			steps := regexp.MustCompile(`\n  cd my-hello\n  (.+)\nThen copy (\S+) `).FindStringSubmatch(printed.Stdout)
			if steps == nil {
				t.Fatalf("no build command in %v", printed)
			}
			project := filepath.Join(empty, "my-hello")
			buildAndDrop := func() {
				guests.Run(t, project, nil, harness.Need(t, "sh"), "-c", steps[1])
				module, err := os.ReadFile(filepath.Join(project, steps[2]))
				harness.Check(t, err)
				f.Write("plugins/my-hello.wasm", string(module))
			}
			f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+"[plugins.my-hello]\nread = ['inbox']\nsend = true\n")
			agent := f.Start()
			buildAndDrop()
			agent.Until("the plugin to load", func() bool { return strings.Contains(f.Read(".mcp-agent/agent.log"), "loaded the plugin") })
			for visit := 1; visit <= 2; visit++ {
				if event := f.WaitEvent(f.Post("my-hello", `{"name":"阿达 \"A\"","more":[{}]}`), "done"); string(event.Result) != fmt.Sprint(visit) {
					t.Errorf("visit %d: %v", visit, event)
				}
			}
			if got := f.Output("call", "my-hello.greet", `{"name": "阿达 \"A\""}`); got != `{"text":"Hello, 阿达 \"A\"!","visits":2}` {
				t.Errorf("the tool says %s", got)
			}
			wantFailure(t, f.Run("call", "my-hello.greet", `{"name":""}`), 1, "the name is empty")

			source, err := os.ReadFile(filepath.Join(project, crash.file))
			harness.Check(t, err)
			edited := strings.Replace(string(source), crash.from, crash.to, 1)
			flow := kitWorkflows[language]
			edited = strings.Replace(edited, flow.before, flow.added+flow.before, 1)
			handlers, watches := kitHandlers[language]
			if watches {
				edited = strings.Replace(edited, handlers.before, handlers.added+handlers.before, 1)
			}
			harness.Check(t, os.WriteFile(filepath.Join(project, crash.file), []byte(edited), 0o600))
			buildAndDrop()
			wantFailure(t, f.Run("call", "my-hello.greet", `{"name":""}`), 1, "out of cheese")
			if watches {
				f.Write("inbox/a.txt", "abc")
				awaitFiles(t, f, "inbox/a.txt 3")
				mustEqual(t, "the result", string(f.Events("--type", "file.changed")[0].Result), "3")
				mustEqual(t, "the answer", mustAnswer(t, f, 200, "POST /event/my-hello/ask", `{"name":"B"}`, "Authorization", bearer).Body, "1")
			}
			agent.Until("the edit to load", func() bool { return strings.Count(f.Read(".mcp-agent/agent.log"), "loaded the plugin") >= 2 })
			tryPluginWorkflow(t, f, agent, "my-hello.wasm")
		})
	}
}

func needToolchain(t *testing.T, language string) {
	switch language {
	case "rust":
		dir, _ := exec.Command(harness.Need(t, "rustc"), "--print", "target-libdir", "--target", "wasm32-unknown-unknown").Output()
		if _, err := os.Stat(strings.TrimSpace(string(dir))); err != nil {
			harness.Lack(t, "Rust's target wasm32-unknown-unknown")
		}
	case "assemblyscript":
		harness.NeedNPM(t, "assemblyscript") // a sign that npm has a registry to install from
	}
}

func wantFailure(t *testing.T, result harness.Result, code int, text string) {
	t.Helper()
	if result.Code != code || !strings.Contains(result.Stderr, text) {
		t.Errorf("want exit %d with %q, got %v", code, text, result)
	}
}

func libraryFiles(t *testing.T, config string) harness.Files {
	return harness.Files{"mcp-agent.toml": config, "plugins/lib.wasm": string(guests.Library(t, "testdata/library"))}
}

func TestPluginHandlers(t *testing.T) {
	t.Parallel()
	var posts atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		posts.Add(1)
		w.WriteHeader(http.StatusBadGateway)
		io.WriteString(w, "the site is down")
	}))
	defer site.Close()
	f := harness.NewAutopilot(t, libraryFiles(t, `[plugins.lib]
hosts = ["127.0.0.1"]
tools = ["time.now", "lib.echo"]
events = ["webhook.watched.*"]
model = true
persistent = true
config.schedule = "1s"
`))
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("from the model") })
	agent := f.Start()
	agent.Expect("webhook.other") // it is warned that no grant lets it hear these
	wantResult := func(eventType, body, want string) {
		t.Helper()
		if event := f.WaitEvent(f.Post(eventType, body), "done"); !strings.Contains(string(event.Result), want) {
			t.Errorf("want a result with %s: %v", want, event)
		}
	}
	wantFailed := func(id harness.ID, want string) {
		t.Helper()
		if event := f.WaitEvent(id, "failed"); !strings.Contains(event.Error, want) {
			t.Errorf("want an error with %q: %v", want, event)
		}
	}
	batched := []harness.ID{f.Post("lib.batch", `{}`), f.Post("lib.batch", `{}`)}

	wantResult("lib.api", `{"calls":[["state.set","k",1],["emit","next","this"],["state.get","k"]]}`, `[null,null,1]`)
	wantResult("lib.api", `{"calls":[["tools.call","time.now",{"timezone":"UTC"}]]}`, "UTC")
	if len(f.Model.Requests()) > 0 {
		t.Error("a handled event reached the model")
	}
	wantResult("lib.api", `{"calls":[["agent.run","Say something."]]}`, `["from the model"]`)
	wantResult("other", `{"calls":[]}`, "from the model") // not granted, so not taken
	wantResult("watched.x", `{}`, "saw webhook.watched.x")
	if requests := f.Model.Requests(); !strings.Contains(requests[len(requests)-1].Last().Content, "webhook.watched.x") {
		t.Error("a wildcard took the event away from the model")
	}

	wantFailed(f.Post("lib.fetch", fmt.Sprintf(`{"method":"POST","url":%q}`, site.URL)), "the site is down")
	if posts.Load() != 1 {
		t.Errorf("a failing handler's POST was made %d times", posts.Load())
	}
	wantFailed(f.Post("lib.api", `{"calls":[["state.set","k",2],["tools.call","lib.echo",{"text":""}]]}`), "within its own call")
	harness.Eventually(t, "a tick", func() bool { return f.Run("policy", "state", "--plugin", "lib", "ticked").Code == 0 })
	wantResult("lib.api", `{"calls":[["state.get","k"],["state.get","ticked"]]}`, `[1,true]`)
	f.WaitEvent(batched[0], "done")
	if event := f.WaitEvent(batched[1], "done"); string(event.Result) != "2" {
		t.Errorf("the batch: %v", event)
	}
	var chained []string
	for _, event := range f.Events() {
		if event.Type == "plugin.lib.next" {
			chained = append(chained, string(event.Result))
		}
	}
	if fmt.Sprint(chained) != `["then this"]` {
		t.Errorf("the emitted events gave %v", chained)
	}
}

func TestPluginHandlerRunsOutOfTimeInAToolCall(t *testing.T) {
	t.Parallel()
	files := libraryFiles(t, "[plugins.lib]\ntools = ['stuck.run']\ntimeout = 5\n[plugins.stuck]\ntimeout = '1h'\npersistent = true\n")
	files["plugins/stuck.wasm"] = string(guests.Tiny(guests.EndlessLoop))
	f := harness.NewAutopilot(t, files)
	f.Start()
	if event := f.WaitEvent(f.Post("lib.api", `{"calls":[["tools.call","stuck.run"]]}`), "failed"); !strings.Contains(event.Error, "timeout under [plugins.lib]") {
		t.Errorf("it does not name the limit: %v", event)
	}
}

func TestPluginCommands(t *testing.T) {
	t.Parallel()
	const comments = "# Mine.\n[plugins.p] # a test\nread = [\"${HOME}\"] # for now\n"
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": comments, "plugins/p.wasm": string(guests.Program(t, "testdata/program")),
		"plugins/needy.wasm": string(guests.Tiny(nil, "launch")), "notes/a": "a note", "hello/mine": "",
	})
	read := []string{"call", "p.run", `{"args": ["read", "notes/a"]}`}
	wantFailure(t, f.Run(read...), 1, "read under [plugins.p]")
	f.Output("plugin", "grant", "p", "--read", "notes", "--hosts", "a.example,b.example", "--send", "--pin")
	f.Output("plugin", "grant", "p", "--read", f.Path("notes"))
	if got := f.Output(read...); got != "a note" {
		t.Errorf("after the grant it reads %q", got)
	}
	for _, want := range []string{"# Mine.\n[plugins.p] # a test\n", `read = ["${HOME}", "notes"] # for now`} {
		if config := f.Read("mcp-agent.toml"); !strings.Contains(config, want) {
			t.Errorf("the config lacks %q:\n%s", want, config)
		}
	}

	type row struct {
		Name, Status, Error, SHA256 string
		Tools                       []struct{ Name string }
		Imports                     []string
		Grants                      json.RawMessage
	}
	rows := harness.Lines[row](t, f.Output("plugin", "list", "--json"))
	grants := fmt.Sprintf(`{"hosts":["a.example","b.example"],"read":%s,"send":true,"sha256":%q}`, harness.JSON([]string{f.Home, f.Path("notes")}), rows[1].SHA256)
	if len(rows) != 2 || !strings.Contains(rows[0].Error, "env.launch") || rows[1].Status != "ready" || string(rows[1].Grants) != grants {
		t.Errorf("the list is %+v\n%s", rows, rows[1].Grants)
	}
	if got := f.Output("plugin", "inspect", "plugins/p.wasm"); !strings.Contains(got, "run: Runs") || !strings.Contains(got, "preview1.path_open") {
		t.Errorf("inspect shows:\n%s", got)
	}
	if got := f.Run("plugin", "inspect", "plugins/needy.wasm"); got.Code != 1 || !strings.Contains(got.Stdout, "env.launch") {
		t.Errorf("inspecting a module that cannot load: %v", got)
	}
	wantFailure(t, f.Run("check"), 2, "env.launch")
	wantFailure(t, f.Run("plugin", "grant", "typo", "--send"), 2, "no plugin")
	wantFailure(t, f.Run("plugin", "grant", "p"), 2, "--hosts")
	wantFailure(t, f.Run("plugin", "new", "hello"), 2, "already has files")
	wantFailure(t, f.Run("plugin", "new", "../up"), 2, "only letters")
	wantFailure(t, f.Run("plugin", "new", "x", "--lang", "cobol"), 2, "assemblyscript")
}
