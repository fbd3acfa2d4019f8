package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// listen attaches the owner's terminal. onEach may be nil.
func (w *world) listen(onEach func(store.OutboxMessage) error) *[]string {
	var texts []string
	w.Runs.Outbox.Attach(outbox.Terminal{Name: "owner", Deliver: func(_ context.Context, message store.OutboxMessage) error {
		if onEach != nil {
			if err := onEach(message); err != nil {
				return err
			}
		}
		texts = append(texts, message.Text)
		return nil
	}})
	return &texts
}

// sendData is a handler that sends its event's data.
func sendData(ctx context.Context, job run.Job) (json.RawMessage, error) {
	var event struct{ Data json.RawMessage }
	must(0, json.Unmarshal(job.Input, &event))
	return job.Host(ctx, "send", fmt.Appendf(nil, "[%s]", event.Data))
}

func (w *world) say(eventType, text string) int64 {
	id := must(w.rehearse().Inject(w.t.Context(), store.Event{Type: eventType, Time: w.now(), Data: store.Encode(text)}))
	w.pass(0)
	return id
}

func (w *world) wantDelivery(event int64, want store.DeliveryState) {
	w.t.Helper()
	if got := w.trace(event).Handlers[0].Sends[0].Delivery; got.State != want {
		w.t.Errorf("the send of event %d is %+v, want %s", event, got, want)
	}
}

func TestNoisyHandlerLosesNothingAndHoldsUpNobody(t *testing.T) {
	w := newWorld(t)
	var refusal error
	texts := w.listen(func(message store.OutboxMessage) error {
		if strings.Contains(message.Text, "<60>") && refusal == nil { // as the first digest goes out
			must(w.Runs.Outbox.Post(t.Context(), store.OutboxMessage{Kind: store.KindSend, Chat: "owner", Handler: "other", Text: "in between"}))
		}
		return refusal
	})
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{On: "noise"}, {On: "alert"}}, Handle: sendData}))
	var sent []string
	for i := range 200 {
		sent = append(sent, fmt.Sprintf("<%d>%s</%[1]d>", i, strings.Repeat("字\n", 250)))
		w.say("noise", sent[i])
	}
	w.wantDelivery(w.say("alert", "urgent"), store.DeliverySent)
	if len(*texts) != 61 || (*texts)[60] != "urgent" {
		t.Fatalf("%d messages have arrived, want 60 and the urgent one", len(*texts))
	}
	w.wantDelivery(60, store.DeliverySent)
	w.wantDelivery(61, store.DeliveryHeld)

	refusal = errors.New("offline")
	w.jump(time.Hour)
	w.wantDelivery(200, store.DeliveryWaiting)
	w.say("noise", "newer")
	refusal = nil
	w.jump(time.Hour)
	w.wantDelivery(200, store.DeliverySent)
	if at := slices.Index(*texts, "in between"); at != 62 {
		t.Errorf("another handler's send came as message %d of %d, want it after the first digest", at, len(*texts))
	}
	rest := strings.Join(*texts, "")
	for _, text := range append(sent, "newer") {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found || strings.Contains(rest, text) {
			t.Fatalf("%.10q did not arrive once, whole and in order", text)
		}
	}
}

func TestRefusedSendIsFailedInItsTrace(t *testing.T) {
	w := newWorld(t)
	w.listen(func(store.OutboxMessage) error { return &outbox.Undelivered{Reason: "blocked", Final: true} })
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{On: "x"}}, Handle: sendData}))
	if got := w.trace(w.say("x", "hello")).Handlers[0].Lines(true); !slices.Equal(got, []string{"send to the owner: hello", "  failed: blocked"}) {
		t.Errorf("the trace is %q", got)
	}
}

func TestFailingPollerIsReportedOnceAndWhenItRecovers(t *testing.T) {
	w := newWorld(t)
	down := true
	source := run.Source{Subscriptions: []run.Subscription{{Every: "10s"}, {On: "alert"}}, Handle: func(ctx context.Context, job run.Job) (json.RawMessage, error) {
		switch {
		case job.Handler == 1:
			return sendData(ctx, job)
		case down:
			return nil, errors.New("no route to the shop")
		}
		return nil, nil
	}}
	var all []string
	for _, step := range []func(){
		func() { w.pass(20*time.Minute + 8*time.Second) },
		func() { w.pass(time.Minute); w.say("alert", "fire") },
		func() { down = false; w.pass(time.Minute) },
		func() { down = true; w.pass(time.Minute) },
	} {
		w.restart()
		texts := w.listen(nil)
		must(0, w.SetSource(source))
		step()
		all = append(all, *texts...)
	}
	if len(all) != 4 || !strings.Contains(all[0], "no route") || all[1] != "fire" || !strings.Contains(all[2], "recovered, after 126 failures") ||
		!strings.Contains(all[3], "no route") {
		t.Errorf("the owner got %q", all)
	}
}

func TestFailureAfterALongPauseIsReportedAgain(t *testing.T) {
	w := newWorld(t)
	texts := w.listen(nil)
	must(0, w.SetSource(run.Source{Subscriptions: []run.Subscription{{On: "x"}}, Handle: calling("no such call", "[]")}))
	for _, pause := range []time.Duration{time.Hour, 30 * time.Hour, time.Minute} {
		w.say("x", "")
		w.pass(pause)
	}
	if len(*texts) != 2 || !strings.HasPrefix((*texts)[1], "Event 3 ") {
		t.Errorf("the owner got %q", *texts)
	}
}
