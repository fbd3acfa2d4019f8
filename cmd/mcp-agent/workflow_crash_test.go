package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

// Every other edition has another pattern, and so is another handler.
const workflowPolicy = `
const edition = %d
const add = (key) => state.set(key, (state.get(key) ?? 0) + 1)
const act = (step, id) => fetch('%s/' + step + '/' + id + '?' + Date.now(), { method: 'POST' })

on(edition %% 2 === 1 ? 'webhook.ord*' : 'webhook.order', { key: 'data.lane' }, async ({ data: { id } }) => {
  await act('reserve', id)
  add('begun')
  state.set('edition' + id, edition)
  const paid = await waitFor('webhook.paid', { match: { 'data.id': id }, timeout: '1h' })
  const answer = await ask('Ship ' + id, { timeout: '1h' })
  await sleep(0.05)
  await act('ship', id)
  add('ended')
  return [edition - state.get('edition' + id), paid.data.id, Number(answer)]
})
on('webhook.paid', () => {})
`

// A workflowWorld outlives the agent: a sender that retries, an owner who answers, and a server that counts acts.
type workflowWorld struct {
	t      *testing.T
	f      *harness.Folder
	server *httptest.Server

	mu     sync.Mutex
	byPath map[string]int
	acts   int
}

func TestKillsMissNoWaitAndRepeatNoAct(t *testing.T) {
	t.Parallel()
	workflows, kills, edits := 100, 6, 3
	if *crashFull {
		workflows, kills, edits = 2000, 50, 10
	}
	w := &workflowWorld{t: t, byPath: map[string]int{}}
	w.server = httptest.NewServer(http.HandlerFunc(w.noteAct))
	t.Cleanup(w.server.Close)
	w.f = harness.NewAutopilot(t, harness.Files{"autopilot.js": fmt.Sprintf(workflowPolicy, 0, w.server.URL)})
	agent := w.f.Start()
	db, err := store.Open(w.f.Path(".mcp-agent"))
	harness.Check(t, err)
	var helpers sync.WaitGroup
	t.Cleanup(func() {
		helpers.Wait()
		harness.Check(t, db.Close())
	})
	helpers.Go(func() { w.answerAll(db) })

	// Each kill has its share of the workflows, and comes once a random part of their acts are made.
	random := rand.New(rand.NewPCG(*crashSeed, 1))
	share := workflows / kills
	for kill := range kills {
		from, to := kill*share, (kill+1)*share
		if kill == kills-1 {
			to = workflows
		}
		helpers.Go(func() { w.send(from, to) })
		moment := w.actCount() + 1 + random.IntN(share)
		agent.Until("more acts", func() bool { return w.actCount() >= moment })
		if kill%(kills/edits) == 0 {
			w.f.Write("autopilot.js", fmt.Sprintf(workflowPolicy, kill/(kills/edits)+1, w.server.URL))
		}
		time.Sleep(time.Duration(random.Int64N(int64(20 * time.Millisecond))))
		agent.Kill()
		agent = w.f.Start()
	}
	w.check(workflows)
}

func (w *workflowWorld) noteAct(_ http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byPath[r.URL.Path]++
	w.acts++
}

func (w *workflowWorld) actCount() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.acts
}

// send posts half of the payments right behind their orders, which is mostly before the wait, and the others later.
func (w *workflowWorld) send(from, to int) {
	post := func(eventType string, id int) {
		for w.t.Context().Err() == nil {
			response, err := w.f.TryPost(eventType, fmt.Sprintf(`{"id": %d, "lane": %d}`, id, id%crashLanes), "Idempotency-Key", fmt.Sprint(eventType, id))
			if err == nil && response.Status == http.StatusAccepted {
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	for id := from; id < to; id++ {
		if post("order", id); id%2 == 0 {
			post("paid", id)
		}
	}
	for id := from | 1; id < to; id += 2 {
		post("paid", id)
	}
}

// answerAll answers each question with its order's id, as `mcp-agent answer` does, whether or not the agent is running.
func (w *workflowWorld) answerAll(db *store.Store) {
	for ctx := w.t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		questions, _ := db.Questions(ctx, store.Now())
		for _, question := range questions {
			_, _ = db.AnswerQuestion(ctx, question.ID, strings.TrimPrefix(question.Text, "Ship "), store.Now()) // it is tried again
		}
	}
}

// check lets a run fail only if it was cut in the middle of an act.
func (w *workflowWorld) check(workflows int) {
	var orders []harness.Event
	for ended := 0; ended < workflows; {
		before := ended
		harness.Eventually(w.t, "more workflows to end", func() bool {
			orders = slices.DeleteFunc(w.f.Events("--type", "webhook.order"), func(e harness.Event) bool { return e.Status != "done" && e.Status != "failed" })
			ended = len(orders)
			return ended > before
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	begun, done := 0, 0
	for _, event := range orders {
		var order struct{ ID int }
		var result [3]int
		harness.Check(w.t, json.Unmarshal(event.Data, &order))
		reserved, shipped := w.byPath[fmt.Sprint("/reserve/", order.ID)], w.byPath[fmt.Sprint("/ship/", order.ID)]
		switch {
		case reserved > 1 || shipped > 1:
			w.t.Errorf("an act was repeated, %v and %v: %v", reserved, shipped, event)
		case event.Status == "failed":
			if !strings.Contains(event.Error, "in the middle of a call that acts") {
				w.t.Errorf("failed, and not in an act: %v", event)
			}
			if strings.Contains(w.f.Output("events", "show", string(event.ID)), "waitFor") {
				begun++
			}
		case json.Unmarshal(event.Result, &result) != nil || reserved == 0 || shipped == 0:
			w.t.Errorf("done without its acts, %v and %v: %v", reserved, shipped, event)
		case result != [3]int{0, order.ID, order.ID}:
			w.t.Errorf("it ended on another edition, or with another's event or answer: %v", event)
		default:
			begun, done = begun+1, done+1
		}
	}
	mustEqual(w.t, "the orders", len(orders), workflows)
	mustEqual(w.t, "the count before the waits", w.f.Output("policy", "state", "begun"), fmt.Sprint(begun))
	mustEqual(w.t, "the count after them", w.f.Output("policy", "state", "ended"), fmt.Sprint(done))
	w.t.Logf("seed %d: %d workflows, %d done, %d failed", *crashSeed, workflows, done, workflows-done)
}
