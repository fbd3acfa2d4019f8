package main

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

var keepStore = flag.String("store.keep", "", "write a store to testdata/stores under this `name`, for later versions to open")

const (
	oldStoreFile   = ".mcp-agent/agent.db"
	oldStoreConfig = "[agent]\ntimezone = 'UTC'\n[policy]\nkeep = '36500d'\n[[terminals]]\ntype = 'autopilot'\n"
	oldStorePolicy = `
on('webhook.note', async ({ data }) => {
  state.set('note', data)
  send('a letter that waited')
  emit('later', {}, { delay: '20000d' })
  emit('later', {}, { delay: '20000d', key: 'cancelled' })
  return tools.ops.logs({ service: 'noted' })
})
on('webhook.cancel', () => cancel('cancelled'))
on('webhook.fail', async () => { await tools.ops.restart({ service: 'broken' }); throw new Error('it broke') })
on('webhook.think', () => agent.run('Say hello.'))
on('webhook.guarded', () => tools.ops.restart({ service: 'guarded' }))
on('webhook.slow', async ({ data }) => [await tools.ops.logs(data), await tools.ops.watch(data), state.get('note')])
every('0 0 29 2 *', () => {})
hook('beforeTool', (call) => (call.args.service === 'guarded' ? { ask: 'Restart it?' } : undefined))
`
	// Only the version that writes a store has this. Later ones must finish the run on the stored code.
	oldStoreSleeper = `
on('webhook.sleeper', async () => {
  const before = [await tools.ops.restart({ service: 'sleeper' }), state.get('note'), Date.now() > 0]
  return [...before, await ask('Go on?'), (await waitFor('webhook.cancel', { timeout: 1 })).type]
})
`
)

func newOldStoreFolder(t *testing.T) (*harness.Folder, *opsServer) {
	ops := newOpsServer(t)
	return harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": oldStoreConfig + ops.config + serversAt("time --with-timer", "memory"), "autopilot.js": oldStorePolicy,
	}), ops
}

// A kept store never changes. Beside it is what the commands of its own version showed of it.
func TestOldStoresOpenWhole(t *testing.T) {
	t.Parallel()
	stores, _ := filepath.Glob(harness.Root("testdata", "stores", "*.db.gz"))
	if len(stores) == 0 {
		t.Fatal("testdata/stores has no store")
	}
	for _, path := range stores {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f, ops := newOldStoreFolder(t)
			unpackStore(t, f, path)
			text, err := os.ReadFile(strings.TrimSuffix(path, ".db.gz") + ".json")
			harness.Check(t, err)
			var shown map[string]any
			harness.Check(t, json.Unmarshal(text, &shown))
			for command, then := range shown {
				if now := listed(t, f, command); !covers(now, then) {
					t.Errorf("%s shows\n%s\nbut showed\n%s", command, harness.JSON(now), harness.JSON(then))
				}
			}
			checkWorkGoesOn(t, f, ops)
		})
	}
}

func unpackStore(t *testing.T, f *harness.Folder, path string) {
	packed, err := os.ReadFile(path)
	harness.Check(t, err)
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	harness.Check(t, err)
	content, err := io.ReadAll(unzipper)
	harness.Check(t, err)
	f.Write(oldStoreFile, string(content))
	// A request lasts for a day, and the clock that wrote the store may have been ahead of this one.
	inStore(t, f, fmt.Sprintf("UPDATE approvals SET time = %d; UPDATE lanes SET due = %[1]d; UPDATE runs SET due = %[1]d", time.Now().UnixMilli()))
}

func inStore(t *testing.T, f *harness.Folder, query string) {
	db, err := sql.Open("sqlite", f.Path(oldStoreFile)+"?_pragma=busy_timeout(5000)")
	harness.Check(t, err)
	_, err = db.Exec(query)
	harness.Check(t, err)
	harness.Check(t, db.Close())
}

func listed(t *testing.T, f *harness.Folder, command string) []any {
	return harness.Lines[any](t, f.Output(append(strings.Fields(command), "--json")...))
}

// covers is equality of JSON values, except that objects may have gained fields.
func covers(now, then any) bool {
	switch then := then.(type) {
	case map[string]any:
		fields, ok := now.(map[string]any)
		for name, value := range then {
			ok = ok && covers(fields[name], value)
		}
		return ok
	case []any:
		items, ok := now.([]any)
		return ok && slices.EqualFunc(items, then, covers)
	}
	return now == then
}

func checkWorkGoesOn(t *testing.T, f *harness.Folder, ops *opsServer) {
	mustHold(t, f.Output("call", "time.list_timers"), "renew the lease", "2099")
	mustHold(t, f.Output("call", "memory.recall", `{"query": "数据库"}`), "数据库")
	mustHold(t, f.Output("approve", "--json"), "ops.restart", "guarded")
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("hello") })
	f.Output("ask", "--session", "kept", "And now?")
	mustHold(t, f.Model.Requests()[0].Body, "数据库", "did logs asked", "It is fine.")

	ops.release()
	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+consoleTerminal)
	f.Start().Expect("a letter that waited")
	f.Output("approve", "1")
	var results []string
	for _, event := range f.Events() {
		if slices.Contains([]string{"webhook.think", "webhook.guarded", "webhook.slow"}, event.Type) {
			results = append(results, string(f.WaitEvent(event.ID, "done").Result))
		}
	}
	for _, sleeper := range f.Events("--type", "webhook.sleeper") {
		f.Output("answer", "1", "yes")
		mustEqual(t, "the sleeper's result", string(f.WaitEvent(sleeper.ID, "done").Result), `["did restart sleeper",{"text":"中文"},true,"yes","webhook.cancel"]`)
	}
	mustEqual(t, "the results", strings.Join(results, " "), `"hello" "did restart guarded" `+
		`["did logs cut","did watch cut",{"text":"中文"}] ["did logs queued","did watch queued",{"text":"中文"}]`)
	mustEqual(t, "the calls that were left", strings.Join(slices.Sorted(slices.Values(ops.made())), ", "), "logs queued, restart guarded, watch cut, watch queued")
}

// TestKeepAStore leaves an agent's work in every status by killing it.
func TestKeepAStore(t *testing.T) {
	if *keepStore == "" {
		t.Skip("runs with -store.keep")
	}
	f, ops := newOldStoreFolder(t)
	f.Write("autopilot.js", oldStorePolicy+oldStoreSleeper)
	f.Model.Script(harness.Use("ops__logs", `{"service": "asked"}`), harness.Say("It is fine."))
	f.Model.Answer(func(harness.Request) harness.Reply {
		return harness.Reply{Status: http.StatusServiceUnavailable, Text: "down"}
	})
	f.Output("ask", "--session", "kept", "How is the 数据库?")
	f.Output("call", "time.set_timer", `{"message": "renew the lease", "at": "2099-01-01 09:00"}`)
	agent := f.Start()
	for _, event := range [][3]string{
		{"note", `{"text": "中文"}`, "done"}, {"sleeper", "{}", "sleeping"}, {"cancel", "{}", "done"}, {"fail", "{}", "failed"},
		{"think", "{}", "waiting"}, {"guarded", "{}", "waiting"},
		{"slow", `{"service": "cut"}`, "running"}, {"slow", `{"service": "queued"}`, "pending"},
	} {
		f.WaitEvent(harness.ID(f.Output("emit", event[0], event[1])), event[2])
	}
	agent.Until("the call that is cut", func() bool { return slices.Contains(ops.made(), "watch cut") })
	time.Sleep(time.Second) // for the writes that nothing waits for
	agent.Kill()
	inStore(t, f, "VACUUM")

	shown := map[string]any{}
	commands := []string{"events", "policy state", "sessions", "sessions show kept"}
	for _, event := range f.Events() {
		commands = append(commands, fmt.Sprint("events show ", event.ID))
	}
	for _, command := range commands {
		shown[command] = listed(t, f, command)
	}
	text, err := json.MarshalIndent(shown, "", " ")
	harness.Check(t, err)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zipper, f.Read(oldStoreFile)) // to memory
	harness.Check(t, zipper.Close())
	path := harness.Root("testdata", "stores", *keepStore)
	harness.Check(t, os.WriteFile(path+".json", append(text, '\n'), 0o600))
	harness.Check(t, os.WriteFile(path+".db.gz", packed.Bytes(), 0o600))
}
