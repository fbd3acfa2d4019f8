package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

var (
	crashFull = flag.Bool("crash.full", false, "run the crash test with 10,000 events and 50 kills")
	crashSeed = flag.Uint64("crash.seed", 1, "seed for the moments of the crash test's kills")
)

const crashLanes = 20

// Every lane writes total, so runs conflict and wait for each other. A charge carries the time and that shared count.
// edition changes with each edit, and may change the pattern, which makes it another handler.
const crashPolicy = `
const edition = %d
const add = (key) => {
  state.set(key, (state.get(key) ?? 0) + 1)
  return state.get(key)
}

on(edition %% 2 === 1 ? 'webhook.ord*' : 'webhook.order', { key: 'data.lane' }, async ({ data }) => {
  state.set('lane' + data.lane, [...(state.get('lane' + data.lane) ?? []), data.number])
  emit('receipt', {})
  if (data.thinks) await agent.run('Thank them for order ' + data.number + ' of ' + data.lane)
  const total = add('total')
  if (data.acts) await tools.till.charge({ ...data, total, at: Date.now(), id: crypto.randomUUID() })
  if (data.acts && data.thinks) await agent.run('Note that it was charged at ' + Date.now())
  return edition
})
on('receipt', () => add('receipts'))
on('webhook.report', () => ({
  total: state.get('total'),
  receipts: state.get('receipts'),
  lanes: Array.from({ length: %d }, (_, lane) => state.get('lane' + lane)),
}))
`

type crashOrder struct {
	Lane   int  `json:"lane"`
	Number int  `json:"number"`
	Acts   bool `json:"acts"`
	Thinks bool `json:"thinks"`
}

// A crashWorld is what outlives the agent: a sender that retries, an MCP server with a tool that acts, and a model
// that comes and goes.
type crashWorld struct {
	t *testing.T
	f *harness.Folder
	// progress has a value for each acknowledgement. A charge that is taken from charging is never answered.
	progress, charging chan struct{}
	modelDown          atomic.Bool

	mu           sync.Mutex
	acknowledged map[crashOrder]harness.ID
	charges      map[crashOrder]int
	// totals has the shared count that each charge carried.
	totals     map[crashOrder]int
	duplicates int
}

func TestKillsLoseNothingAndRepeatNothing(t *testing.T) {
	events, kills := 1000, 8
	if *crashFull {
		events, kills = 10_000, 50
	}
	w := newCrashWorld(t)
	var senders sync.WaitGroup
	t.Cleanup(senders.Wait)
	for lane := range crashLanes {
		senders.Go(func() { w.sendLane(lane, events/crashLanes) })
	}

	w.killAtRandom(events, kills)
	w.waitUntilFinished()

	done := w.checkEvents()
	w.checkState(done)
	// The shared key lets only one run at a time into a charge, so a kill can cut only one.
	if failed := events - len(done); failed > kills {
		t.Errorf("%d runs failed in %d kills", failed, kills)
	}
	t.Logf("seed %d: %d events, %d kills, %d deliveries repeated, %d charges, %d runs failed",
		*crashSeed, events, kills, w.duplicates, len(w.charges), events-len(done))
}

func newCrashWorld(t *testing.T) *crashWorld {
	w := &crashWorld{
		t: t, progress: make(chan struct{}, 2*crashLanes), charging: make(chan struct{}),
		acknowledged: map[crashOrder]harness.ID{}, charges: map[crashOrder]int{}, totals: map[crashOrder]int{},
	}
	till := server.NewMCPServer("till", "1")
	till.AddTool(mcp.NewTool("charge"), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var order crashOrder
		err := request.BindArguments(&order)
		w.mu.Lock()
		w.charges[order]++
		w.totals[order] = request.GetInt("total", 0)
		w.mu.Unlock()
		select {
		case w.charging <- struct{}{}:
			<-ctx.Done()
		default:
		}
		return mcp.NewToolResultText("charged"), err
	})
	tillServer := httptest.NewServer(server.NewStreamableHTTPServer(till))
	t.Cleanup(tillServer.Close)
	w.f = harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": fmt.Sprintf("[llm]\nretry_count = 0\n[policy]\ndaily_tokens = 100000000\n[[mcp.servers]]\nname = 'till'\nendpoint = '%s/mcp'\n", tillServer.URL),
		"autopilot.js":   fmt.Sprintf(crashPolicy, 0, crashLanes),
	})
	w.f.Model.Answer(func(harness.Request) harness.Reply {
		if w.modelDown.Load() {
			return harness.Reply{Status: http.StatusServiceUnavailable, Text: "loading"}
		}
		return harness.Say("Noted.")
	})
	return w
}

// sendLane sends a lane's orders one after the other, each until it is acknowledged.
func (w *crashWorld) sendLane(lane, count int) {
	for number := range count {
		order := crashOrder{Lane: lane, Number: number, Acts: (lane+number)%10 == 0, Thinks: (lane+number)%25 == 0}
		for !w.send(order) {
			if w.t.Context().Err() != nil {
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
		select {
		case w.progress <- struct{}{}:
		case <-w.t.Context().Done():
			return
		}
	}
}

func (w *crashWorld) send(order crashOrder) (acknowledged bool) {
	response, err := w.f.TryPost("order", harness.JSON(order), "Idempotency-Key", fmt.Sprint(order))
	if err != nil {
		return false
	}
	var answer struct {
		ID        harness.ID
		Duplicate bool
	}
	if err := json.Unmarshal([]byte(response.Body), &answer); err != nil || response.Status != http.StatusAccepted {
		w.t.Errorf("%+v was answered with %d %s", order, response.Status, response.Body)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged[order] = answer.ID
	if answer.Duplicate {
		w.duplicates++
	}
	return true
}

// killAtRandom returns once all events are acknowledged, and leaves the agent running. A quarter of the kills come
// while the agent starts, and a quarter in the middle of a call that acts. Between kills the policy is edited, and the
// model goes down or comes back.
func (w *crashWorld) killAtRandom(events, kills int) {
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	moments := random.Perm(events)[:kills]
	slices.Sort(moments)
	agent, seen := harness.Start(w.t, w.f.Command()), 0
	waitFor := func(count int, orElse <-chan struct{}) {
		for ; seen < count; seen++ {
			select {
			case <-w.progress:
			case <-orElse:
				return
			case <-time.After(harness.Patience):
				w.t.Fatalf("nothing was acknowledged after %d events", seen)
			}
		}
	}
	for i, moment := range moments {
		w.modelDown.Store(i%4 >= 2 && random.IntN(3) > 0)
		switch i % 4 {
		case 0:
			pause(40 * time.Millisecond)
		case 1:
			waitFor(moment, nil)
			waitFor(events, w.charging)
		case 2:
			agent.Until("/healthz", w.f.Healthy)
			w.f.Write("autopilot.js", fmt.Sprintf(crashPolicy, i/4+1, crashLanes))
			waitFor(moment, nil)
			agent.Expect("reloaded")
			pause(30 * time.Millisecond)
		default:
			waitFor(moment, nil)
			pause(3 * time.Millisecond)
		}
		if !agent.Running() {
			w.t.Fatalf("the agent ended by itself: %v", agent.Wait())
		}
		agent.Kill()
		agent = harness.Start(w.t, w.f.Command())
	}
	waitFor(events, nil)
	w.modelDown.Store(false)
	agent.Until("/healthz", w.f.Healthy)
}

// waitUntilFinished fails only on a stall, however slow the machine.
func (w *crashWorld) waitUntilFinished() {
	for finished, left := 0, 1; left > 0; time.Sleep(250 * time.Millisecond) {
		before := finished
		harness.Eventually(w.t, "more events to finish", func() bool {
			events := w.f.Events()
			total := len(events)
			left = len(slices.DeleteFunc(events, func(e harness.Event) bool { return e.Status == "done" || e.Status == "failed" }))
			finished = total - left
			return left == 0 || finished > before
		})
	}
}

// checkEvents returns the orders that are done. A run may fail only if it was cut in the middle of its charge.
func (w *crashWorld) checkEvents() (done []crashOrder) {
	events := slices.DeleteFunc(w.f.Events(), func(e harness.Event) bool { return e.Type != "webhook.order" })
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(events) != len(w.acknowledged) {
		w.t.Errorf("%d events are stored, but %d were acknowledged", len(events), len(w.acknowledged))
	}
	for _, event := range events {
		var order crashOrder
		harness.Check(w.t, json.Unmarshal(event.Data, &order))
		switch charges := w.charges[order]; {
		case event.ID != w.acknowledged[order]:
			w.t.Errorf("acknowledged as %s: %v", w.acknowledged[order], event)
		case charges > 1, charges == 0 && order.Acts && event.Status == "done":
			w.t.Errorf("charged %d times: %v", charges, event)
		case event.Status == "done":
			done = append(done, order)
		case !order.Acts || !strings.Contains(event.Error, "in the middle of a call that acts"):
			w.t.Errorf("failed, and not in its charge: %v", event)
		}
	}
	charged := map[int]crashOrder{}
	for _, order := range done {
		if other, twice := charged[w.totals[order]]; twice && order.Acts {
			w.t.Errorf("%+v and %+v were charged with the same count, %d", other, order, w.totals[order])
		}
		charged[w.totals[order]] = order
	}
	return done
}

// checkState wants the update and the emit of each order that is done to have applied once, in its lane's order.
func (w *crashWorld) checkState(done []crashOrder) {
	var report struct {
		Total, Receipts int
		Lanes           [crashLanes][]int
	}
	harness.Check(w.t, json.Unmarshal(w.f.WaitEvent(w.f.Post("report", "{}"), "done").Result, &report))
	if report.Total != len(done) || report.Receipts != len(done) {
		w.t.Errorf("%d orders are done, but the state counts %d, and %d receipts", len(done), report.Total, report.Receipts)
	}
	var want [crashLanes][]int
	for _, order := range done {
		want[order.Lane] = append(want[order.Lane], order.Number)
	}
	for lane, got := range report.Lanes {
		if !slices.Equal(got, want[lane]) || !slices.IsSorted(got) {
			w.t.Errorf("lane %d applied\n%v, want\n%v", lane, got, want[lane])
		}
	}
}
