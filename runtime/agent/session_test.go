package agent

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
)

func openStore(t *testing.T) *store.Store {
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestTerminalAndTurnStartOneSessionBetweenThem(t *testing.T) {
	db := openStore(t)
	for i := range 200 {
		name := fmt.Sprint("web:", i)
		var terminal sync.WaitGroup
		terminal.Go(func() { db.Queue(func(tx *store.Tx) { tx.EnsureSession(name, false, store.Now()) }) })
		_, err := new(session).load(db, Turn{Session: name})
		terminal.Wait()
		var sessions []store.Session
		err = errors.Join(err, db.Write(func(tx *store.Tx) { sessions = tx.NamedSessions(name, 2) }))
		if err != nil || len(sessions) != 1 {
			t.Fatalf("%s has %d sessions: %v", name, len(sessions), err)
		}
	}
}

func TestTurnResumesInTheSessionWhereItBegan(t *testing.T) {
	db := openStore(t)
	s := &session{}
	load := func(turn Turn) int {
		if _, err := s.load(db, turn); err != nil {
			t.Fatal(err)
		}
		return len(s.history.Messages())
	}
	load(Turn{Session: "autopilot", ID: "cut"})
	s.append(db, "cut", llm.Message{Role: llm.RoleUser, Content: "restart it"})
	db.Queue(func(tx *store.Tx) { tx.AddSession("autopilot", false, store.Now()) })
	if resumed, next := load(Turn{Session: "autopilot", ID: "cut", Repeat: true}), load(Turn{Session: "autopilot", ID: "next"}); resumed != 1 || next != 0 {
		t.Errorf("the resumed turn sees %d messages, and the next one %d", resumed, next)
	}
}
