package queue

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

func TestGuestGainsNothingFromABatchOrASession(t *testing.T) {
	w := newWorld(t)
	w.play(
		run.Source{Subscriptions: []run.Subscription{{On: events.ChatMessage, Batch: run.Duration(time.Second)}}, Handle: calling("agent.run", `["sum up", {"session": "notes"}]`)},
		store.Event{Type: events.ChatMessage, Chat: "qq:group", Sender: "guest"}, store.Event{Type: events.ChatMessage, Chat: "qq:group", Owner: true})
	if turns := w.turns; len(turns) != 1 || !turns[0].Caller.Guest || turns[0].Session == "policy/notes" {
		t.Errorf("the turns were %+v", turns)
	}
}

func TestABatchWithAGuestHandlesNoEventAsTheOwner(t *testing.T) {
	w := newWorld(t)
	handle := calling("agent.handle", `[{"id": 2, "data": {"text": "what the guest wrote"}}]`)
	w.play(run.Source{Subscriptions: []run.Subscription{{On: events.ChatMessage, Batch: run.Duration(time.Second)}}, Handle: handle},
		store.Event{Type: events.ChatMessage, Chat: "qq:group", Sender: "guest"}, store.Event{Type: events.ChatMessage, Chat: "qq:group", Owner: true})
	if turns := w.turns; len(turns) != 1 || !turns[0].Caller.Guest || turns[0].Session == "qq:group" {
		t.Errorf("the turns were %+v", turns)
	}
}

func TestModelGrantGivesNeitherTheOwnersHistoryNorSend(t *testing.T) {
	w := newWorld(t)
	w.play(run.Source{
		Name: "plugin.p", Grants: &run.Grants{Model: true, Events: []string{"webhook.other"}},
		Subscriptions: []run.Subscription{{On: "webhook.other"}}, Handle: calling("agent.handle", "[]"),
	}, store.Event{Type: "webhook.other"})
	if turns := w.turns; len(turns) != 1 || !strings.HasPrefix(turns[0].Session, "plugin.p/") {
		t.Errorf("the turns were %+v", turns)
	}
	if sends := w.trace(1).Handlers[0].Sends; len(sends) > 0 {
		t.Errorf("it sent %v", sends)
	}
}

func TestSecretsStayOutOfTracesAndFailureMessages(t *testing.T) {
	const secret = "correct-horse-battery"
	w := newWorld(t)
	w.config.Policy.Env = map[string]string{"API_KEY": secret}
	w.restart()
	w.play(run.Source{Subscriptions: []run.Subscription{{On: "x"}}, Handle: func(_ context.Context, job run.Job) (json.RawMessage, error) {
		return job.Record([]byte(`["POST", "https://example.test/?key=`+secret+`"]`), true, func(context.Context) ([]byte, error) {
			return nil, errors.New("no answer from /?key=" + secret)
		})
	}}, store.Event{Type: "x"})
	message := must(w.db.NextOutboxMessage(t.Context(), ""))
	for _, text := range []string{message.Text, string(store.Encode(w.trace(1)))} {
		if strings.Contains(text, secret) || !strings.Contains(text, "key=***") {
			t.Errorf("it reads %s", text)
		}
	}
}
