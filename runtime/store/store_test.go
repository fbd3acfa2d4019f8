package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openIn(t *testing.T, dir string) *Store {
	t.Helper()
	db, err := Open(dir)
	check(t, err)
	return db
}

func TestNewerStoreIsRefusedUntouched(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "状态 #1?%20")
	check(t, os.Mkdir(dir, 0o700))
	db := openIn(t, dir)
	check(t, db.write(t.Context(), func(tx *tx) { tx.exec("PRAGMA user_version = 999") }))
	check(t, db.Close())
	before, err := os.ReadFile(filepath.Join(dir, FileName))
	check(t, err)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("opening gave %v", err)
	}
	if after, _ := os.ReadFile(filepath.Join(dir, FileName)); !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestCommitsWorkOnABackupAndThroughALink(t *testing.T) {
	db, backup, dir := openIn(t, t.TempDir()), filepath.Join(t.TempDir(), "backup.db"), t.TempDir()
	_, err := db.pool.ExecContext(t.Context(), "VACUUM INTO ?", backup) // which has no write-ahead log
	check(t, errors.Join(err, db.Close(), os.Symlink(backup, filepath.Join(dir, FileName))))
	db = openIn(t, dir)
	defer db.Close()
	check(t, db.writeDurably(t.Context(), func(tx *tx) { tx.setSetting("restored", "yes") }))
}

func TestNothingIsCommittedToADeletedStore(t *testing.T) {
	dir := t.TempDir()
	db := openIn(t, dir)
	defer db.Close()
	check(t, os.RemoveAll(dir))
	if err := db.writeDurably(t.Context(), func(tx *tx) { tx.setSetting("lost", "yes") }); err == nil || !strings.Contains(err.Error(), "restart") {
		t.Errorf("the commit gave %v", err)
	}
}

func TestSearchFindsTheOwnersWordsInEnglishAndChinese(t *testing.T) {
	db := openIn(t, t.TempDir())
	defer db.Close()
	var owners Session
	check(t, db.write(t.Context(), func(tx *tx) {
		say := func(session Session, role, text string) {
			tx.addMessage(session.ID, Message{Body: Encode(map[string]string{"role": role, "content": text})})
		}
		owners = tx.addSession("console", false, 1)
		say(owners, "user", "我下周要去上海出差")
		say(owners, "assistant", "The meetings are booked.")
		say(owners, "tool", "meeting 上海")
		say(tx.addSession("qq:g/1", true, 1), "user", "meeting 上海")
	}))
	for query, want := range map[string]int{"上海": 1, "什么时候去上海": 1, `meeting" OR (`: 1, "海上": 0, "?": 0} {
		if hits, err := db.SearchMessages(t.Context(), query, 10); err != nil || len(hits) != want {
			t.Errorf("%s gave %v, %v", query, hits, err)
		}
	}
	check(t, db.DeleteSession(t.Context(), owners.ID))
	if hits, err := db.SearchMessages(t.Context(), "上海", 10); err != nil || len(hits) != 0 {
		t.Errorf("a deleted session gave %v, %v", hits, err)
	}
}

func TestAppendJSONMatchesMarshal(t *testing.T) {
	for _, event := range []Event{{}, {ID: 7, Type: `a"b`, Time: 1234567, Data: `{"a":1}`, Headers: `{}`, Chat: "c\n", Sender: "中", Owner: true, Group: true}} {
		want, err := json.Marshal(event)
		check(t, err)
		if got := event.AppendJSON(nil); !bytes.Equal(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLateDeliveryStillFindsItsAnswer(t *testing.T) {
	db := openIn(t, t.TempDir())
	defer db.Close()
	check(t, db.write(t.Context(), func(tx *tx) {
		tx.addSession("web", false, 0)
		for moment := range Time(1000) {
			tx.addMessage(1, Message{Time: moment, Body: Encode(map[string]string{"role": "assistant", "content": fmt.Sprint(moment)})})
		}
		if _, id := tx.findEcho("web", OutboxMessage{Time: 6, Text: "5"}); id != 6 {
			t.Errorf("the delivery is echoed by message %d, want 6", id)
		}
	}))
}
