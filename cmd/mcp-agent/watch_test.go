package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// awaitFiles waits until the last of the files has been handled, and checks that all events are for just these, each as "PATH SIZE".
func awaitFiles(t *testing.T, f *harness.Folder, want ...string) {
	t.Helper()
	var got []string
	harness.Eventually(t, "the event for "+want[len(want)-1], func() bool {
		got = nil
		for _, event := range f.Events("--type", "file.changed", "--status", "done") {
			file := harness.Lines[struct {
				Path string
				Size int
			}](t, string(event.Data))[0]
			got = append(got, fmt.Sprint(file.Path, " ", file.Size))
		}
		time.Sleep(100 * time.Millisecond) // files take a while, and each look starts a process
		return len(got) >= len(want) && slices.Contains(got, want[len(want)-1])
	})
	mustEqual(t, "the files", strings.Join(slices.Sorted(slices.Values(got)), ", "), strings.Join(slices.Sorted(slices.Values(want)), ", "))
}

func TestWatchTellsOfEachVersionOnce(t *testing.T) {
	t.Parallel()
	const policy = `watch('./inbox/**/*.csv', { settle: 0 }, async ({ data }) => [data.modified, await tools.filesystem.read_file({ path: data.path })])
		on('*', () => { throw new Error('a file is only for its own handler') })`
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": policy, "inbox/old.csv": "a", "inbox/.part.csv": "a", "inbox/no.txt": "a", "inbox/dir.csv/x": ""})
	modified := time.Date(2020, 1, 2, 3, 4, 5, 678e6, time.UTC)
	harness.Check(t, os.Chtimes(f.Path("inbox/old.csv"), modified, modified))
	agent := f.Start()
	f.Write("inbox/2030/订单 1.csv", "bb")
	seen := []string{"inbox/old.csv 1", "inbox/2030/订单 1.csv 2"}
	awaitFiles(t, f, seen...)
	mustEqual(t, "the result", string(f.Events()[0].Result), `["2020-01-02T03:04:05.678Z","a"]`)
	mustHold(t, f.Output("policy", "replay"), "0 of 2 events would differ")

	// Neither a crash, a restore nor an edit of the glob repeats a file.
	agent.Kill()
	backup := filepath.Join(t.TempDir(), "agent.backup")
	f.Output("backup", backup)
	f = restoreElsewhere(t, f, backup)
	f.Output("resume")
	f.Write("autopilot.js", strings.Replace(policy, "*.csv", "*.{csv,txt}", 1))
	f.Write("inbox/2030/订单 1.csv", "cc")
	f.Start()
	seen = append(seen, "inbox/2030/订单 1.csv 2", "inbox/no.txt 1")
	awaitFiles(t, f, seen...)

	// A file that has left is new when it comes back.
	harness.Check(t, os.Rename(f.Path("inbox/old.csv"), f.Path("inbox/moved.csv")))
	seen = append(seen, "inbox/moved.csv 1")
	awaitFiles(t, f, seen...)
	harness.Check(t, os.Rename(f.Path("inbox/moved.csv"), f.Path("inbox/old.csv")))
	awaitFiles(t, f, append(seen, "inbox/old.csv 1")...)
}

func TestWatchWaitsForAFileToStopGrowing(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", `watch('*.csv', () => {})`)
	file, err := os.Create(f.Path("slow.csv"))
	harness.Check(t, err)
	defer file.Close()
	for range 30 {
		_, err := file.WriteString("x")
		harness.Check(t, err)
		time.Sleep(100 * time.Millisecond)
	}
	awaitFiles(t, f, "slow.csv 30")
}

func TestWatchTellsOfNoProtectedFile(t *testing.T) {
	t.Parallel()
	f := plantedFolder(t, "")
	f.Write("autopilot.js", `for (const glob of ['**', '**/.*', '**/.*/**', '.mcp-agent/*', 'out/*', 'mcp-agent.toml']) watch(glob, { settle: 0 }, () => {})`)
	f.Write(".git/HEAD", "x")
	f.Write("plugins/notes.txt", "x")
	outside := t.TempDir()
	harness.Check(t, os.WriteFile(filepath.Join(outside, "a.txt"), nil, 0o600))
	harness.Check(t, os.Link(f.Path("mcp-agent.toml"), f.Path("hard.txt")))
	for link, target := range map[string]string{"out": outside, "out.txt": filepath.Join(outside, "a.txt"), "soft.txt": f.Path(".env"), "loop": f.Dir} {
		if err := os.Symlink(target, f.Path(link)); err != nil {
			t.Skip(err)
		}
	}
	agent := f.Start()
	open := []string{"notes.txt 13", "skills/deploy/SKILL.md 37", "skills/deploy/notes.txt 13"}
	awaitFiles(t, f, open...)
	f.Write("last.txt", "")
	awaitFiles(t, f, append(open, "last.txt 0")...)
	mustHold(t, agent.Stop().Stderr, "the folder out is protected, cannot be read or leads out")
}

func TestAPluginWatchesAndRespondsWithinItsGrants(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, libraryFiles(t, "[plugins.lib]\nread = ['mine']\nconfig = { watch = '**/*.txt' }\n"))
	f.Write("theirs/a.txt", "closed")
	f.Write("mine/a.txt", "open")
	f.Start()
	awaitFiles(t, f, "mine/a.txt 4")
	mustEqual(t, "what it read", string(f.Events()[0].Result), `"open"`)
	mustEqual(t, "the answer", mustAnswer(t, f, 200, "POST /event/lib/ask?q=hi", "", "Authorization", bearer).Body, "hi")
	mustHold(t, f.Output("plugin", "list", "--json"), `"watch":"**/*.txt"`)
}

// kitHandlers add a watch and a responder to the templates. The Go kit's are in the test plugin library.
var kitHandlers = map[string]struct{ added, before string }{
	"rust": {`plugin.watch("inbox/*", |event| Ok(event.data.size)).settle("0");
		plugin.on("webhook.my-hello.ask", visit).respond("30s").key("id");`, `plugin.tool(`},
	"assemblyscript": {`import { File, watch } from './agent'
		watch<i64>('inbox/*', (event: Event<File>): i64 => event.data.size).settle('0')
		on('webhook.my-hello.ask', visit).respond('30s').key('id')
		`, `tool('greet'`},
}
