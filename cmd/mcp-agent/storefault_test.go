package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

const storeFile = ".mcp-agent/" + store.FileName

// newCountingAgent's events each have their rank among those handled as their result.
func newCountingAgent(t *testing.T) *harness.Folder {
	return harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		on('webhook.count', () => {
		  state.set('count', (state.get('count') ?? 0) + 1)
		  return state.get('count')
		})`})
}

// wantCountedOnce checks that these events, and no others, are stored, and that each was handled once.
func wantCountedOnce(t *testing.T, f *harness.Folder, ids ...harness.ID) {
	t.Helper()
	f.WaitEvent(ids[len(ids)-1], "done")
	events := f.Events()
	if len(events) != len(ids) {
		t.Fatalf("%d events are stored, but %d were acknowledged", len(events), len(ids))
	}
	for i, event := range events {
		if event.ID != ids[i] || string(event.Result) != strconv.Itoa(i+1) {
			t.Errorf("want event %s with the result %d, got %.200v", ids[i], i+1, event)
		}
	}
}

// wantStoreError checks for a failure at run time whose message has all these words.
func wantStoreError(t *testing.T, result harness.Result, words ...string) {
	t.Helper()
	missing := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(result.Stderr, word) })
	if result.Code != 1 || missing || strings.Contains(result.Stderr, "goroutine ") {
		t.Errorf("want exit 1 and a message with %q, got %v", words, result)
	}
}

// wantTryLater checks that a sender is told to send its event again.
func wantTryLater(t *testing.T, response harness.Response) {
	t.Helper()
	if response.Status < http.StatusInternalServerError || !strings.Contains(response.Body, "store") {
		t.Errorf("want a server error that blames the store, got %d %s", response.Status, response.Body)
	}
}

// A limit on the size of files fails writes as a full disk does, and needs no privilege.
func TestFullDiskRefusesEventsUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	prlimit, f := harness.Need(t, "prlimit"), newCountingAgent(t)
	agent := f.Start()
	limitFiles := func(size string) {
		harness.Check(t, exec.Command(prlimit, "--pid", strconv.Itoa(agent.Pid), "--fsize="+size+":").Run())
	}
	body := harness.JSON(strings.Repeat("x", 50_000))

	limitFiles("1000000")
	var ids []harness.ID
	for {
		response, err := f.TryPost("count", body, "Idempotency-Key", fmt.Sprint("key", len(ids)))
		harness.Check(t, err)
		if response.Status != http.StatusAccepted {
			wantTryLater(t, response)
			break
		}
		if ids = append(ids, harness.Lines[harness.Event](t, response.Body)[0].ID); len(ids) > 100 {
			t.Fatal("more was acknowledged than fits")
		}
	}
	agent.Expect("free some space")

	emit := f.Command("emit", "count", body)
	emit.Path, emit.Args = prlimit, append([]string{prlimit, "--fsize=50000"}, emit.Args...)
	wantStoreError(t, harness.Start(t, emit).Wait(), store.FileName, "free some space")

	limitFiles("unlimited")
	ids = append(ids, f.Post("count", body, "Idempotency-Key", fmt.Sprint("key", len(ids))))
	agent.Kill()
	f.Start()
	wantCountedOnce(t, f, ids...)
}

func TestLockedStoreRefusesEventsUntilItIsFree(t *testing.T) {
	t.Parallel()
	f := newCountingAgent(t)
	agent := f.Start()
	first := f.WaitEvent(f.Post("count", "{}"), "done").ID

	db, err := sql.Open("sqlite", f.Path(storeFile)+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	harness.Check(t, err)
	defer db.Close()
	lock, err := db.Begin()
	harness.Check(t, err)

	emit := harness.Start(t, f.Command("emit", "count"))
	response, err := f.TryPost("count", "{}", "Idempotency-Key", "second")
	harness.Check(t, err)
	wantTryLater(t, response)
	agent.Expect("locked")
	wantStoreError(t, emit.Wait(), store.FileName, "locked")
	wantCountedOnce(t, f, first)

	harness.Check(t, lock.Rollback())
	wantCountedOnce(t, f, first, f.Post("count", "{}", "Idempotency-Key", "second"))
}

func TestDamagedStoreIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	const page = 4096
	for name, damage := range map[string]func(string) string{
		"not a database": func(string) string { return strings.Repeat("Some other file.\n", 500) },
		"cut short":      func(db string) string { return db[:len(db)/2] },
		"overwritten":    func(db string) string { return db[:page] + strings.Repeat("\xAA", len(db)-page) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newCountingAgent(t)
			f.Output("emit", "count")
			backup := f.Read(storeFile)
			f.Write(storeFile, damage(backup))

			for _, command := range [][]string{{}, {"emit", "count"}, {"events"}, {"ask", "Hello."}} {
				wantStoreError(t, f.Run(command...), store.FileName, "damaged", "backup")
			}
			if f.Read(storeFile) != damage(backup) {
				t.Error("the damaged file was changed")
			}

			f.Write(storeFile, backup)
			f.Start()
			wantCountedOnce(t, f, f.Events()[0].ID, f.Post("count", "{}"))
		})
	}
}

func TestSecondProcessLeavesTheInboxToTheFirst(t *testing.T) {
	t.Parallel()
	f, other := newCountingAgent(t), newCountingAgent(t)
	agent := f.Start()
	ids := []harness.ID{f.Post("count", "{}")}

	wantStoreError(t, f.Run(), "already", ".mcp-agent")
	sameState := []string{"--state-dir", f.Path(".mcp-agent")}
	wantStoreError(t, other.Run(sameState...), "already", ".mcp-agent")

	f.Output("emit", "count")
	ids = append(ids, f.Events()[1].ID)
	wantCountedOnce(t, f, ids...)

	agent.Kill()
	other.Start(sameState...)
	wantCountedOnce(t, f, append(ids, other.Post("count", "{}"))...)
}
