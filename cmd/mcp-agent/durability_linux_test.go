package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// failSyncs makes every sync of a process fail, as a broken disk does, until mend.
func failSyncs(t *testing.T, agent *harness.Process) (mend func()) {
	tracer := harness.Start(t, exec.Command(harness.Need(t, "strace"), "-f", "-p", strconv.Itoa(agent.Pid),
		"-o", os.DevNull, "-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO"))
	harness.Eventually(t, "strace to attach", func() bool { return strings.Contains(tracer.Stderr.String(), "attached") || !tracer.Running() })
	if !tracer.Running() {
		harness.Lack(t, "the right to trace a process")
	}
	return func() { tracer.Stop() }
}

// Without the sync, this event would be acknowledged.
func TestEventWhoseSyncFailsIsRefusedAndNeverRuns(t *testing.T) {
	t.Parallel()
	f := newCountingAgent(t)
	agent := f.Start()
	first := f.WaitEvent(f.Post("count", "{}"), "done").ID

	mend := failSyncs(t, agent)
	response, err := f.TryPost("count", "{}")
	harness.Check(t, err)
	mustEqual(t, "the status", response.Status, http.StatusServiceUnavailable)
	wantCountedOnce(t, f, first)
	mend()

	agent.Kill() // so that the log is recovered
	f.Start()
	wantCountedOnce(t, f, first, f.Post("count", "{}"))
}

// Without the sync, the act would be made at once.
func TestActWaitsUntilItsRecordIsSynced(t *testing.T) {
	t.Parallel()
	hook, ops := newReceiver(t), newOpsServer(t)
	f, agent := startPolicy(t, hook.config+ops.config, postHelper+`on('webhook.x', async () => { await tools.ops.watch(); await post('acted') })`)
	event := f.Post("x", `{}`)
	ops.await(t, 1)

	mend := failSyncs(t, agent)
	ops.release()
	agent.Expect("held until the store works again")
	hook.expect(t)
	mend()
	f.WaitEvent(event, "done")
	hook.expect(t, "acted")
}

func TestRunWaitsOutAFullDisk(t *testing.T) {
	t.Parallel()
	prlimit, hook := harness.Need(t, "prlimit"), newReceiver(t)
	f, agent := startPolicy(t, hook.config, postHelper+`on('webhook.x', async () => { await post('one', '/slow'); await post('two') })`)
	limitFiles := func(size string) {
		harness.Check(t, exec.Command(prlimit, "--pid", strconv.Itoa(agent.Pid), "--fsize="+size+":").Run())
	}
	event := f.Post("x", `{}`)
	harness.Eventually(t, "the first post", func() bool { return len(hook.got()) == 1 })
	limitFiles("4096")
	hook.release()
	agent.Expect("held until the store works again")
	limitFiles("unlimited")
	f.WaitEvent(event, "done")
	hook.expect(t, "one", "two")
}

func TestReadsAnswerWhileAnotherProgramHasTheWriteLock(t *testing.T) {
	t.Parallel()
	f := newCountingAgent(t)
	f.Output("policy", "state", "set", "k", "7")
	db, err := sql.Open("sqlite", f.Path(storeFile)+"?_txlock=immediate")
	harness.Check(t, err)
	defer db.Close()
	lock, err := db.Begin()
	harness.Check(t, err)

	mustEqual(t, "the value", f.Output("policy", "state", "get", "k"), "7")
	for _, command := range []string{"events", "sessions", "approve", "policy state"} {
		f.Output(strings.Fields(command)...)
	}
	harness.Check(t, lock.Rollback())
}

func TestSearchingALinkedCopyOfTheStoreKeepsItsLocks(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"mcp-agent.toml": serversAt("filesystem ."), "autopilot.js": `
		on('webhook.search', () => tools.filesystem.search_files({ path: 'copy', pattern: 'SQLite' }))
		on('webhook.x', () => 'kept')`})
	agent := f.Start()
	harness.Check(t, exec.Command("cp", "-al", f.Path(".mcp-agent"), f.Path("copy")).Run())
	f.WaitEvent(f.Post("search", `{}`), "done")

	// Each connection holds a lock on the log's index for as long as it lives.
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", agent.Pid))
	harness.Check(t, err)
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasSuffix(target, "agent.db-shm") {
			info, err := os.ReadFile(strings.Replace(descriptor, "/fd/", "/fdinfo/", 1))
			harness.Check(t, err)
			mustHold(t, string(info), "lock:")
		}
	}
	emitted, posted := harness.ID(f.Output("emit", "x")), f.Post("x", `{}`)
	agent.Kill()
	f.Start()
	f.WaitEvent(emitted, "done")
	f.WaitEvent(posted, "done")
}

func TestOlderStoreIsNotUpgradedUnderItsAgent(t *testing.T) {
	t.Parallel()
	f, _ := newOldStoreFolder(t)
	unpackStore(t, f, harness.Root("testdata", "stores", "format-3.db.gz"))
	holder := harness.Start(t, exec.Command(harness.Need(t, "flock"), "--no-fork", f.Path(".mcp-agent/inbox.lock"), "sh", "-c", "echo locked; exec cat"))
	holder.Expect("locked")
	mustFail(t, f.Run("events"), 1, "older mcp-agent", "stop that one")
	holder.Kill()
	f.Output("events")
}
