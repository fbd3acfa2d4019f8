package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

// restoreElsewhere restores a backup of f in a new folder, whose agent listens at the same address.
func restoreElsewhere(t *testing.T, f *harness.Folder, file string) *harness.Folder {
	t.Helper()
	other := harness.NewFolder(t, nil)
	harness.Check(t, os.Remove(other.Path("mcp-agent.toml")))
	other.URL, other.Env = f.URL, append(other.Env, "PATH=")
	mustHold(t, other.Output("restore", file), "mcp-agent resume")
	return other
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	harness.Check(t, err)
	mustEqual(t, "others' access to "+path, info.Mode().Perm()&0o077, 0)
}

func TestABackupUnderLoadRestoresEveryAcknowledgedEvent(t *testing.T) {
	t.Parallel()
	f := newCountingAgent(t)
	f.Env = append(f.Env, "PATH=") // no other program can be found
	agent := f.Start()
	var mu sync.Mutex
	var acknowledged []string
	soFar := func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(acknowledged)
	}
	var enough atomic.Bool
	var senders sync.WaitGroup
	stop := func() { enough.Store(true); senders.Wait() }
	defer stop()
	for sender := range 8 {
		senders.Go(func() {
			for n := 0; !enough.Load(); n++ {
				body := fmt.Sprintf(`"%d/%d"`, sender, n)
				if response, err := f.TryPost("count", body); err != nil || response.Status != http.StatusAccepted {
					t.Errorf("an event was refused during the backup: %v, %v", response, err)
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, body)
				mu.Unlock()
			}
		})
	}
	var before []string
	for range 3 { // each replaces the last
		agent.Until("more events", func() bool { return len(soFar()) > len(before)+200 })
		before = soFar()
		mustHold(t, f.Output("backup", "agent.backup"), "keys")
	}
	stop()
	agent.Kill()
	wantPrivate(t, f.Path("agent.backup"))

	other := restoreElsewhere(t, f, f.Path("agent.backup"))
	other.Start()
	other.Output("resume")
	var ids []harness.ID
	restored := map[string]bool{}
	for _, event := range other.Events() {
		ids, restored[string(event.Data)] = append(ids, event.ID), true
	}
	for _, body := range before {
		if !restored[body] {
			t.Fatalf("%s was acknowledged before the backup, and is not among its %d events", body, len(ids))
		}
	}
	wantCountedOnce(t, other, ids...)
	mustEqual(t, "the count", other.Output("policy", "state", "count"), strconv.Itoa(len(ids)))
}

func TestARestoredAgentWaitsForItsOwner(t *testing.T) {
	t.Parallel()
	for _, drop := range []bool{false, true} {
		t.Run(fmt.Sprint("drop=", drop), func(t *testing.T) {
			t.Parallel()
			f := harness.NewFolder(t, harness.Files{
				"mcp-agent.toml": "[agent]\nnotify = 'console'\n[[terminals]]\ntype = 'autopilot'\nport = " + strconv.Itoa(harness.FreePort(t)) + "\n" + consoleTerminal,
				"autopilot.js":   `on('webhook.say', ({ data }) => { send('said ' + data) })`,
			})
			original := f.Start("--no-console") // so the message stays in the outbox
			f.WaitEvent(harness.ID(f.Output("emit", "say", `"unsent"`)), "done")
			original.Stop()
			unfinished := harness.ID(f.Output("emit", "say", `"unfinished"`))
			f.Output("backup", "b")

			other := restoreElsewhere(t, f, f.Path("b"))
			mustHold(t, other.Output("status"), "mcp-agent resume", "1 pending", "1 unsent")
			for range 2 { // a restart does not release it
				agent := other.Start()
				agent.Expect("mcp-agent resume")
				agent.Type("Hello?")
				agent.Until("the owner to be told again", func() bool {
					return strings.Count(agent.Stderr.String()+agent.Stdout.String(), "mcp-agent resume") >= 2
				})
				time.Sleep(300 * time.Millisecond) // several polls
				if result := agent.Stop(); strings.Contains(result.Stdout, "said") {
					t.Fatalf("it was not held: %v", result)
				}
			}
			other.WaitEvent(unfinished, "pending")

			agent := other.Start()
			other.Output("emit", "say", `"new"`)
			other.Output("resume", fmt.Sprint("--drop=", drop))
			agent.Expect("said new")
			for _, text := range []string{"said unsent", "said unfinished"} {
				mustEqual(t, "whether it "+text, strings.Contains(agent.Stdout.String(), text), !drop)
			}
			other.WaitEvent(unfinished, map[bool]string{false: "done", true: "dropped"}[drop])
			mustEqual(t, "whether status says held", strings.Contains(other.Output("status"), "resume"), false)
		})
	}
}

func TestARestoredAgentLeavesItsChannelAloneUntilResumed(t *testing.T) {
	t.Parallel()
	p := platforms.NewFeishu(t)
	f := newChannelFolder(t, asAutopilotServer(p, p.UserKey(), chatOwner))
	f.Output("backup", "b")
	f.Output("restore", "b", "--force")
	mustHold(t, f.Output("call", "feishu.send_message", `{"text":"early"}`), "Held", "mcp-agent resume")
	agent := f.Start()
	agent.Until("status to show the channel", func() bool { return strings.Contains(f.Output("status"), "feishu: held") })
	mustEqual(t, "the requests to the platform", p.Calls("/"), 0)

	f.Output("resume")
	p.Await(chatOwner, "early")
	p.Say(platforms.Incoming{Text: "back again"})
	p.Await(chatOwner, "back again")
	agent.Until("status to show it working", func() bool { return strings.Contains(f.Output("status"), "channel    feishu: ok") })
}

func TestARestoreOverwritesNothingUnasked(t *testing.T) {
	t.Parallel()
	f := newCountingAgent(t)
	f.Write("memory.md", "then")
	agent := f.Start()
	kept := f.WaitEvent(f.Post("count", "{}"), "done").ID
	mustFail(t, f.Run("backup", "memory.md"), 1, "no backup")
	f.Output("backup", "b")
	f.Post("count", "{}")
	f.Write("memory.md", "now")

	mustFail(t, f.Run("restore", "b"), 1, "memory.md", "--force")
	mustFail(t, f.Run("restore", "b", "--force"), 1, "running")
	mustEqual(t, "the memory", f.Read("memory.md"), "now")

	agent.Kill() // which leaves its write-ahead log
	f.Output("restore", "b", "--force")
	mustEqual(t, "the memory", f.Read("memory.md"), "then")
	wantCountedOnce(t, f, kept)
}
