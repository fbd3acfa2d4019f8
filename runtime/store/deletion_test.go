package store

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// onDisk returns the bytes of all the store's files.
func onDisk(t *testing.T, dir string) (all []byte) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, FileName+"*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(t, err)
		all = append(all, data...)
	}
	return all
}

func said(text string) JSON { return Encode(map[string]string{"role": "user", "content": text}) }

// Rows of several sessions share pages, and each deletion moves the others' about.
func TestDeletedSessionsLeaveNoBytes(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	db := openIn(t, dir)
	defer db.Close()
	random := rand.New(rand.NewPCG(3, 4))
	const sessions = 8
	word := func(session int64) string { return strings.Repeat(string(rune('a'+session)), 9) }
	check(t, db.write(ctx, func(tx *tx) {
		for i := range sessions {
			tx.addSession(fmt.Sprint("chat:", i), false, 1)
		}
		for range 2000 {
			session := 1 + random.Int64N(sessions)
			tx.addMessage(session, Message{Body: said(strings.Repeat(word(session)+" ", 1+random.IntN(1<<random.IntN(10))))})
		}
	}))
	for session := int64(1); session <= sessions; session++ {
		if hits, err := db.SearchMessages(ctx, word(session), 1); len(hits) != 1 || !bytes.Contains(onDisk(t, dir), []byte(word(session))) {
			t.Fatalf("session %d is not there to begin with: %v", session, err)
		}
		check(t, db.DeleteSession(ctx, session))
		if count := bytes.Count(onDisk(t, dir), []byte(word(session)[2:])); count > 0 { // the index leaves out a shared prefix
			t.Errorf("the word of session %d is on disk %d times", session, count)
		}
	}
	if _, err := db.AppendMessages(ctx, Step{Session: 1, Messages: []Message{{Body: said("late")}}}, 2); !errors.Is(err, ErrSessionDeleted) {
		t.Errorf("a step in a deleted session gave %v", err)
	}
}

func TestStoreOfFormat3Shrinks(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	packed, err := os.ReadFile("../../testdata/stores/format-3.db.gz")
	check(t, err)
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	content, err := io.ReadAll(unzipper)
	check(t, errors.Join(err, os.WriteFile(filepath.Join(dir, FileName), content, 0o600)))
	old, err := sql.Open("sqlite", filepath.Join(dir, FileName))
	check(t, err)
	_, err = old.ExecContext(ctx, `UPDATE records SET answer = '"' || hex(zeroblob(2000000)) || '"' WHERE run = 1;
		INSERT INTO sessions (id, name, rank, guest, created, updated) VALUES (99, 'autopilot', 99, 0, 1, 1);
		INSERT INTO messages (session, turn, time, body) VALUES (99, '901/turn-a', 1, ?), (99, '901/turn-a', 1, ?), (99, '902/turn-b', 1, ?)`,
		said("An event arrived. If the owner need not hear of it, answer only NO_REPLY. stale-event"), said("stale-answer"), said("the owner's words"))
	check(t, errors.Join(err, old.Close()))

	db := openIn(t, dir)
	defer db.Close()
	const later = Time(1 << 50)
	for round := range 2 { // the file is rewritten, and after that shrinks page by page
		if size := len(onDisk(t, dir)); size < 4e6 {
			t.Fatalf("round %d begins with %d bytes", round, size)
		}
		check(t, errors.Join(db.Prune(ctx, later, later), db.PruneTurns(ctx, "autopilot", later), db.Reclaim(ctx)))
		if data := onDisk(t, dir); len(data) > 5e5 || bytes.Contains(data, []byte("stale-")) || !bytes.Contains(data, []byte("the owner's words")) {
			t.Errorf("round %d left %d bytes, or the wrong turns", round, len(data))
		}
		_, _, err = db.AddEvent(ctx, RoutedEvent{Event: Event{Type: "x", Time: 1, Data: Encode(strings.Repeat("stale-", 2e6))}})
		check(t, err)
	}
}

func TestDeletingASessionSparesWhatIsNotItsOwn(t *testing.T) {
	db, ctx := openIn(t, t.TempDir()), t.Context()
	defer db.Close()
	own := filepath.Join(t.TempDir(), "notes.txt")
	check(t, os.WriteFile(own, nil, 0o600))
	var shared int64
	check(t, db.write(ctx, func(tx *tx) {
		tx.addSession("web", false, 1)
		tx.addSession("console", false, 1)
		tx.addEvent(&RoutedEvent{Event: Event{Type: "webhook.x", Data: "1"}, Routes: []Route{{Lane: Lane{Handler: "asks"}}, {Lane: Lane{Handler: "bills"}}}}, 1)
		tx.addEvent(&RoutedEvent{Event: Event{Type: "chat.message", Chat: "web", Owner: true, Data: `{"attachments":[{"path":` + Encode(own) + `}]}`},
			Routes: []Route{{Lane: Lane{Handler: "otherwise"}}}}, 1)
		tx.addMessage(1, Message{Run: 1, Body: said("event")})
		tx.addMessage(1, Message{Run: 3, Body: said("message")})
		tx.addOutboxMessage(OutboxMessage{Kind: KindSend, Chat: "c", Handler: "asks", Run: 1, Text: "its own"})
		tx.addOutboxMessage(OutboxMessage{Kind: KindSend, Chat: "c", Handler: "asks", Text: "another's"})
		tx.holdSends("c", "asks")
	}))
	_, err := db.DigestHeld(ctx, Held{Chat: "c", Handler: "asks"}, 100, func(texts []string) string { return strings.Join(texts, ",") }, 2)
	check(t, err)
	for session := range int64(2) {
		shared, err = db.FileApproval(ctx, Approval{Digest: "same", Time: 1}, Asker{Session: session + 1}, func(int64) OutboxMessage { return OutboxMessage{Chat: "d"} })
		check(t, err)
	}
	check(t, db.DeleteSession(ctx, 1))

	if event, err := db.Listed(ctx, 1); err != nil || len(event.Runs) != 1 || event.Runs[0].Handler != "bills" {
		t.Errorf("the event that another handler needs is %+v, %v", event, err)
	}
	if _, err := db.Event(ctx, 2); !errors.Is(err, ErrNotFound) {
		t.Errorf("the message's event gave %v", err)
	}
	if approval, err := db.Approval(ctx, shared); approval.Status != Asked || len(approval.Askers) != 1 {
		t.Errorf("the shared request is %+v, %v", approval, err)
	}
	if list, err := db.OutboxRows(ctx, "", 9); len(list.Rows) != 2 || list.Rows[1].Text != "another's" || list.Rows[1].State != DeliveryHeld {
		t.Errorf("the outbox has %+v, %v", list, err)
	}
	_, err = os.Stat(own)
	check(t, err)
	if id, _, err := db.AddEvent(ctx, RoutedEvent{Event: Event{Type: "x"}}); id != 3 {
		t.Errorf("the next event has the id %d, %v", id, err)
	}
}

func TestPrunedTurnsLeaveTheHistoryAndItsSummary(t *testing.T) {
	for name, c := range map[string]struct {
		owners, summary string
		messages        int
	}{
		"little is left": {"hello", "", 1},
		"much is left":   {strings.Repeat("x", maxUnsummarised), "the summary", 0},
	} {
		db, ctx := openIn(t, t.TempDir()), t.Context()
		defer db.Close()
		check(t, db.write(ctx, func(tx *tx) {
			tx.addSession("autopilot", false, 1)
			tx.addMessage(1, Message{Run: 1, Body: said(c.owners)})
			for n := range int64(3 * pruneRows) {
				tx.addMessage(1, Message{Run: 2 + n/3, Unattended: true, Body: said("event")})
			}
			tx.addMessage(1, Message{Run: 999, Body: said("last")})
		}))
		check(t, db.Summarise(ctx, 1, "the summary", 1))
		cached, err := db.OpenSession(ctx, OpenRequest{Name: "autopilot"}, 1)
		check(t, errors.Join(err, db.PruneTurns(ctx, "autopilot", 1)))
		opened, err := db.OpenSession(ctx, OpenRequest{Name: "autopilot", Cached: cached.Version}, 1)
		if check(t, err); opened.Summary != c.summary || len(opened.Messages) != c.messages+1 {
			t.Errorf("where %s, the summary is %q, before %d messages", name, opened.Summary, len(opened.Messages))
		}
	}
}

func TestAttachmentOutlivesItsEventOnlyInAConversation(t *testing.T) {
	db, ctx, dir := openIn(t, t.TempDir()), t.Context(), filepath.Join(t.TempDir(), "attachments")
	defer db.Close()
	check(t, os.Mkdir(dir, 0o700))
	for _, name := range []string{"shown", "lone"} {
		path := filepath.Join(dir, "0123456789ab-"+name)
		_, _, err := db.AddEvent(ctx, RoutedEvent{Event: Event{Type: "chat.message", Time: 1, Data: `{"attachments":[{"path":` + Encode(path) + `}]}`}})
		check(t, errors.Join(err, os.WriteFile(path, nil, 0o600)))
	}
	check(t, errors.Join(db.ShowEvent(ctx, "web", "", 1, 1), db.Prune(ctx, 9, 9), db.Reclaim(ctx)))
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "0123456789ab-shown" {
		t.Errorf("after keep there are %v", left)
	}
	check(t, db.DeleteSession(ctx, 1))
	if left, _ := os.ReadDir(dir); len(left) != 0 {
		t.Errorf("after the conversation there are %v", left)
	}
}

func TestACopyOfAnAgentDeletesOnlyItsOwnAttachments(t *testing.T) {
	for folder, restored := range map[string]bool{"attachments": false, "notes/mcp-agent-attachments": true} {
		original, copied, ctx := t.TempDir(), t.TempDir(), t.Context()
		name := filepath.Join(folder, "0123456789ab-a")
		for _, dir := range []string{original, copied} {
			check(t, errors.Join(os.MkdirAll(filepath.Join(dir, folder), 0o700), os.WriteFile(filepath.Join(dir, name), nil, 0o600)))
		}
		db, err := OpenForAgent(t.TempDir(), copied)
		check(t, err)
		defer db.Close()
		data := `{"text":` + Encode(strings.Repeat("x", minEventBody)) + `,"attachments":[{"path":` + Encode(filepath.Join(original, name)) + `}]}`
		_, _, err = db.AddEvent(ctx, RoutedEvent{Event: Event{Type: "chat.message", Chat: "web", Time: 1, Data: data}})
		if check(t, err); restored {
			check(t, db.HoldRestored(ctx, Relocation{original, copied}, Relocation{}))
		}
		check(t, errors.Join(db.Prune(ctx, 9, 9), db.Reclaim(ctx)))
		_, originalErr := os.Stat(filepath.Join(original, name))
		if _, err := os.Stat(filepath.Join(copied, name)); originalErr != nil || err == nil {
			t.Errorf("in %s, the original's file gives %v, and the copy's %v", folder, originalErr, err)
		}
	}
}
