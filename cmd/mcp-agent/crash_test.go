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
	"sync"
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

// Every lane writes total, so runs also conflict and are repeated, some of them after they have acted.
const crashPolicy = `
const add = (key) => state.set(key, (state.get(key) ?? 0) + 1)

on('webhook.order', { key: 'data.lane' }, async ({ data }) => {
  state.set('lane' + data.lane, [...(state.get('lane' + data.lane) ?? []), data.number])
  add('total')
  emit('receipt', {})
  if (data.acts) await tools.till.charge(data)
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
}

// A crashWorld is what outlives the agent: a sender that retries, and an MCP server with a tool that acts.
type crashWorld struct {
	t *testing.T
	f *harness.Folder
	// progress has a value for each acknowledgement. A charge that is taken from charging is never answered.
	progress, charging chan struct{}

	mu           sync.Mutex
	acknowledged map[crashOrder]harness.ID
	charges      map[crashOrder]int
	duplicates   int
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
	t.Logf("seed %d: %d events, %d kills, %d deliveries repeated, %d charges, %d runs failed",
		*crashSeed, events, kills, w.duplicates, len(w.charges), events-len(done))
}

func newCrashWorld(t *testing.T) *crashWorld {
	w := &crashWorld{
		t: t, progress: make(chan struct{}, 2*crashLanes), charging: make(chan struct{}),
		acknowledged: map[crashOrder]harness.ID{}, charges: map[crashOrder]int{},
	}
	till := server.NewMCPServer("till", "1")
	till.AddTool(mcp.NewTool("charge"), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var order crashOrder
		err := request.BindArguments(&order)
		w.mu.Lock()
		w.charges[order]++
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
		"mcp-agent.toml": fmt.Sprintf("[[mcp.servers]]\nname = 'till'\nendpoint = '%s/mcp'\n", tillServer.URL),
		"autopilot.js":   fmt.Sprintf(crashPolicy, crashLanes),
	})
	return w
}

// sendLane sends a lane's orders one after the other, each until it is acknowledged.
func (w *crashWorld) sendLane(lane, count int) {
	for number := range count {
		order := crashOrder{Lane: lane, Number: number, Acts: (lane+number)%10 == 0}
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
// while the agent starts, and a quarter in the middle of a call that acts.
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
		switch i % 4 {
		case 0:
			pause(40 * time.Millisecond)
		case 1:
			waitFor(moment, nil)
			waitFor(events, w.charging)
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

// checkEvents returns the orders that are done. A run may fail only if it was cut after acting, or in all its tries.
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
		case !order.Acts:
			w.checkTriedThrice(event)
		}
	}
	return done
}

func (w *crashWorld) checkTriedThrice(event harness.Event) {
	var trace struct {
		Time     time.Time
		Handlers [1]struct {
			Tries    int `json:"failed_tries"`
			Finished time.Time
		}
	}
	harness.Check(w.t, json.Unmarshal([]byte(w.f.Output("events", "show", string(event.ID), "--json")), &trace))
	run := trace.Handlers[0]
	if span := run.Finished.Sub(trace.Time); run.Tries != 3 || span < time.Second+5*time.Second {
		w.t.Errorf("given up after %d tries in %s, want three, a second and then five apart: %v", run.Tries, span, event)
	}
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
