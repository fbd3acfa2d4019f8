package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

func TestChannelKeepsOrderBehindADownloadAndShowsNoStepOfItsOwn(t *testing.T) {
	t.Parallel()
	qq, release := platforms.NewQQ(t), make(chan struct{})
	r := startChannel(t, qq, asTerminal(qq, "user_open_id", chatOwner, "allow_anyone", "true"))
	r.ask("first", "heard: first")
	held := platforms.Fault{Hold: release, Passed: true}
	r.Fail("/media/", held, held)
	r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: "slow.txt", Data: "x"}})
	r.Say(platforms.Incoming{Text: "after the file"})
	r.Say(platforms.Incoming{Text: "/usage"})

	r.ask("/stop", "Nothing is running.")
	r.ask("/deny", "No request is open.")
	r.Say(platforms.Incoming{From: "ou_wu", Text: "another chat"})
	r.Await("ou_wu", "heard: another chat")
	mustEqual(t, "the events during the download", len(r.Events()), 2)
	r.agent.Until("the monitor to show no work", func() (idle bool) {
		r.inStore(func(db *store.Store) error {
			backlog, err := db.Backlog(t.Context())
			idle = backlog == store.Backlog{}
			return err
		})
		return idle && qq.Calls("/media/") == 1
	})

	r.crash()
	close(release)
	r.Await(chatOwner, "This session: ") // the /usage that had only waited
	r.Await(chatOwner, "heard: after the file")
	r.agent.Until("every event", func() bool { return len(r.Events("--status", "done")) == 4 })
	for i, event := range r.Events() {
		mustEqual(t, "an event", fmt.Sprint(event.ID, " ", event.Type), fmt.Sprint(i+1, " chat.message"))
		mustHold(t, string(event.Data), []string{"first", "another chat", "slow.txt", "after the file"}[i])
	}
	r.Write("autopilot.js", "on('webhook.other', () => {})")
	mustHold(t, r.Output("policy", "replay"), "0 of 4 events would differ")
}

func TestChannelCommandsWorkWhileTheQueueIsPaused(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	f := harness.NewAutopilot(t, harness.Files{"mcp-agent.toml": asTerminal(qq, "user_open_id", chatOwner, "allow_anyone", "true")})
	f.Model.Answer(obey)
	agent := f.Start()
	pause := func(paused bool) {
		agent.Until("the pause to be set", func() bool {
			response, err := f.Try(http.MethodPost, "/api/pause", fmt.Sprintf(`{"paused": %t}`, paused),
				"Authorization", "Bearer "+harness.Token, "Content-Type", "application/json")
			return err == nil && response.Status == http.StatusOK
		})
	}
	pause(true)
	for _, text := range []string{"hello", "/new", "/stop"} { // a guest's chat, since the owner's is never paused
		qq.Say(platforms.Incoming{From: "ou_wu", Text: text})
	}
	qq.Await("ou_wu", "Started a new session.")
	qq.Await("ou_wu", "Nothing is running.")
	mustEqual(t, "pending events", len(f.Events("--status", "pending")), 1)
	pause(false)
	qq.Await("ou_wu", "heard: hello")
}

func TestChannelAnswersWhatAStoreOfFormat3Held(t *testing.T) {
	t.Parallel()
	qq := platforms.NewQQ(t)
	r := &channelRig{Folder: newChannelFolder(t, asTerminal(qq, "user_open_id", chatOwner)), Platform: qq, t: t}
	files, _ := filepath.Glob(harness.Root("runtime", "store", "migrations", "00[123]_*.sql"))
	r.Write(oldStoreFile, "")
	db, err := sql.Open("sqlite", r.Path(oldStoreFile))
	harness.Check(t, err)
	for i, file := range files {
		script, err := os.ReadFile(file)
		harness.Check(t, err)
		_, err = db.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", script, i+1))
		harness.Check(t, err)
	}
	const waiting, begun, dealtWith = 0, 1, 2
	for i, m := range []struct {
		channel, text string
		stage         int
	}{
		{"qq", "answered long ago", dealtWith}, {"qq", "/new", begun}, {"qq", "one", waiting}, {"qq", "/deny", waiting},
		{"feishu", "for a channel that is gone", waiting}, {"qq", "two", waiting},
	} {
		body := fmt.Sprintf(`{"id":"old-%d","from":{"ID":%q,"Group":false},"sender":%[2]q,"text":%q,"mentioned":true,"owner":true}`, i, chatOwner, m.text)
		_, err = db.Exec("INSERT INTO channel_messages (channel, id, chat, time, stage, urgent, token, body) VALUES (?, ?, ?, ?, ?, ?, '', ?)",
			m.channel, fmt.Sprint("old-", i), m.channel+":"+chatOwner, int64(store.Now()), m.stage, m.text == "/deny", body)
		harness.Check(t, err)
	}
	const halved = "channel/qq/1/parts/qq:ou_wu"
	_, err = db.Exec(`INSERT INTO settings VALUES (?, '{"Letter":7,"Units":500}')`, halved)
	harness.Check(t, err)
	harness.Check(t, db.Close())

	r.agent = r.Start()
	t.Cleanup(r.stopAndCheck)
	r.Await(chatOwner, `stopped while it ran "/new"`)
	r.Await(chatOwner, "No request is open.")
	r.ask("three", "heard: three")
	var heard []string
	for _, request := range r.Model.Requests() {
		heard = append(heard, request.Last().Content)
	}
	mustEqual(t, "what the model heard", strings.Join(heard, ", "), "one, two, three")
	mustEqual(t, "a second /new", strings.Contains(strings.Join(r.Texts(chatOwner), "\n"), "Started a new session"), false)
	r.inStore(func(db *store.Store) error {
		limit, err := db.Setting(t.Context(), halved)
		mustEqual(t, "the length of a message's parts", limit, `{"Message":7,"Units":500}`)
		return err
	})
}
