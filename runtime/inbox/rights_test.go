package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

// calling is a handler that makes one host call.
func calling(call, args string) func(context.Context, Job) (json.RawMessage, error) {
	return func(ctx context.Context, job Job) (json.RawMessage, error) { return job.Host(ctx, call, []byte(args)) }
}

// play hands the events to a source, lets a minute pass, and returns the turns that it began.
func (w *world) play(t *testing.T, source Source, events ...store.Event) (turns []agent.Turn) {
	w.Rehearsal.Stand = func([]store.Work, store.Record) func() ([]byte, error) { return nil }
	w.Turn = func(_ context.Context, turn agent.Turn) (agent.Outcome, error) {
		turns = append(turns, turn)
		return agent.Outcome{Text: "the answer"}, nil
	}
	must(0, w.SetSource(source))
	for _, event := range events {
		must(w.Inject(event))
	}
	for range 4 {
		w.clock.Add(15_000)
		must(w.Settle(t.Context()))
	}
	return turns
}

func TestGuestGainsNothingFromABatchOrASession(t *testing.T) {
	turns := newWorld(t).play(t,
		Source{Subscriptions: []Subscription{{On: ChatMessage, Batch: Duration(time.Second)}}, Handle: calling("agent.run", `["sum up", {"session": "notes"}]`)},
		store.Event{Type: ChatMessage, Chat: "qq:group", Sender: "guest"}, store.Event{Type: ChatMessage, Chat: "qq:group", Owner: true})
	if len(turns) != 1 || !turns[0].Caller.Guest || turns[0].Session == "policy/notes" {
		t.Errorf("the turns were %+v", turns)
	}
}

func TestModelGrantGivesNeitherTheOwnersHistoryNorSend(t *testing.T) {
	w := newWorld(t)
	turns := w.play(t, Source{
		Name: "plugin.p", Grants: &Grants{Model: true, Events: []string{"webhook.other"}},
		Subscriptions: []Subscription{{On: "webhook.other"}}, Handle: calling("agent.handle", "[]"),
	}, store.Event{Type: "webhook.other"})
	if len(turns) != 1 || !strings.HasPrefix(turns[0].Session, "plugin.p/") {
		t.Errorf("the turns were %+v", turns)
	}
	if sends := must(w.Trace(1)).Handlers[0].Sends; len(sends) > 0 {
		t.Errorf("it sent %v", sends)
	}
}

func TestSecretsStayOutOfTracesAndFailureLetters(t *testing.T) {
	const secret = "correct-horse-battery"
	w := newWorld(t)
	w.Config.Policy.Env = map[string]string{"API_KEY": secret}
	w.play(t, Source{Subscriptions: []Subscription{{On: "x"}}, Handle: func(_ context.Context, job Job) (json.RawMessage, error) {
		return job.Record([]byte(`["POST", "https://example.test/?key=`+secret+`"]`), true, func(context.Context) ([]byte, error) {
			return nil, errors.New("no answer from /?key=" + secret)
		})
	}}, store.Event{Type: "x"})
	var letter store.Letter
	w.read(func(tx *store.Tx) { letter, _ = tx.NextLetter("") })
	for _, text := range []string{letter.Text, string(store.Encode(must(w.Trace(1))))} {
		if strings.Contains(text, secret) || !strings.Contains(text, "key=***") {
			t.Errorf("it reads %s", text)
		}
	}
}
