package agent

import (
	"testing"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
)

func TestTurnResumesInTheSessionWhereItBegan(t *testing.T) {
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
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
