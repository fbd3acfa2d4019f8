package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

const doomed = "zqxjkvbw"

// filesWithDoomed lists the files of the agent folder, the state folder included, whose bytes have the doomed word.
func filesWithDoomed(t *testing.T, f *harness.Folder) string {
	var names []string
	harness.Check(t, filepath.WalkDir(f.Dir, func(path string, entry fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(doomed)) { // a folder, or a file that has just gone, has none
			names = append(names, entry.Name())
		}
		return nil
	}))
	return strings.Join(names, " ")
}

func TestDeletingASessionDeletesAllOfIt(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asTerminal(feishu, "user_open_id", chatOwner)+"[[mcp.servers]]\nendpoint = 'memory'\n[approval]\nwait = 0\n")
	r.Output("ask", "--session", "other", "keep this one")
	r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: doomed + ".txt", Data: doomed}})
	r.Await(chatOwner, "saved as")
	r.ask("/nosuchcommand "+doomed, "")
	r.ask(strings.Repeat(doomed+" ", 3000)+"long", "long")
	r.ask(`use filesystem__write_file {"path": "denied.txt", "content": "`+doomed+`"}`, "result:")
	r.Output("deny", "1")
	r.ask(`use filesystem__write_file {"path": "open.txt", "content": "`+doomed+`"}`, "Approval 2")
	events := r.Events()
	last := r.WaitEvent(events[len(events)-1].ID, "done").ID
	mustHold(t, r.Output("call", "memory.recall", `{"query": "`+doomed+`"}`), doomed)
	mustHold(t, filesWithDoomed(t, r.Folder), "agent.db", doomed+".txt")

	r.Output("sessions", "delete", "feishu:"+chatOwner)
	mustEqual(t, "the files that have the text", filesWithDoomed(t, r.Folder), "")
	mustEqual(t, "the events", len(r.Events()), 0)
	mustFail(t, r.Run("events", "show", string(last)), 1, "not found")
	mustFail(t, r.Run("approve", "2"), 1, "2")
	mustHold(t, r.Output("sessions", "show", "other"), "keep this one")
	r.ask("hello again", "heard: hello again")
	if next := r.Events()[0].ID; next == events[0].ID || next == last {
		t.Errorf("the id %s was used again", next)
	}
}

func TestDeletingASessionClearsItFromTheInputHistory(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Model.Script(harness.Say("Noted."))
	f.Output("ask", "--session", "s", "my\nsecret")
	f.Write(".mcp-agent/history", `"another line"`+"\n"+`"my\nsecret"`+"\n")
	f.Output("sessions", "delete", "s")
	mustEqual(t, "the history", f.Read(".mcp-agent/history"), `"another line"`+"\n")
}

func TestDeletingASessionEndsItsTurn(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asTerminal(feishu, "user_open_id", chatOwner))
	r.ask(`use filesystem__write_file {"path": "open.txt", "content": "`+doomed+`"}`, "Approval 1")
	r.Output("sessions", "delete", "feishu:"+chatOwner)
	r.ask("hello again", "heard: hello again")
	mustEqual(t, "the files that have the text", filesWithDoomed(t, r.Folder), "")
}

func TestKeepCoversWhatEventsLeftInAutopilotsSession(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, asAutopilotServer(feishu, "user_open_id", chatOwner)+"[policy]\nkeep = '1s'\n")
	r.ask("the owner's words", "heard")
	r.WaitEvent(harness.ID(r.Output("emit", "mail", `{"text": "`+doomed+`"}`)), "done")
	r.WaitEvent(harness.ID(r.Output("emit", "mail", `{"text": "`+strings.Repeat(doomed+" ", 5000)+`"}`)), "done")
	r.ask("the last before the stop", "heard: the last")
	r.agent.Stop()
	time.Sleep(time.Second)

	r.agent = r.Start()
	r.agent.Until("the clean-up", func() bool { return filesWithDoomed(t, r.Folder) == "" })
	mustEqual(t, "the events", len(r.Events()), 0)
	r.ask("and now", "heard: and now")
	mustHold(t, lastRequest(r.Folder).Body, "the owner's words")
	mustEqual(t, "the stored history", storedRoles(t, r.Folder, "autopilot"), "user assistant user assistant user assistant")
}

func TestJSONOutputCannotSteerATerminal(t *testing.T) {
	t.Parallel()
	const text = "a\u009b31m\u202eb\u2066c\u007f中"
	f := harness.NewFolder(t, nil)
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say(text) })
	f.Output("emit", "x", harness.JSON(text))
	for _, command := range []string{"ask --json --session s hi", "sessions export s", "events --json", "events show 1 --json"} {
		output := f.Output(strings.Fields(command)...)
		mustHold(t, output, `a\u009b31m\u202eb\u2066c\u007f中`)
		harness.Lines[any](t, output)
	}
}
