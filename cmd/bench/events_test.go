package bench

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"mcp-agent/runtime/store"
	"mcp-agent/testdata/harness"
)

const (
	eventsPerRound = 20_000
	laneCount      = 100
)

const countingPolicy = `
on('webhook.alert', { key: 'data.service' }, ({ data }) => {
  state.set(data.service, (state.get(data.service) ?? 0) + 1)
})
on('webhook.schedule', { key: 'data.service' }, ({ id }) => {
  for (let i = 0; i < 100; i++) emit('reminder', {}, { delay: '7d', key: id + '/' + i })
})
on('reminder', () => {})
`

// Events from HTTP through a keyed handler with a state update to done. The floor only stores them.
func BenchmarkEvents(b *testing.B) {
	compareRates(b, eventsPerRound, startCounter(b).round, contender{"floor", startFloorInbox(b)})
}

// The same with a million stored events, 100,000 pending timers and as many delayed events, beside a new store.
func BenchmarkEventsWithFullStore(b *testing.B) {
	const stored, timers = 1_000_000, 100_000
	full := startCounter(b)
	for range stored / eventsPerRound {
		full.round()
	}
	postEvents(b, full.folder, "schedule", timers/100, inTurn(laneCount))
	full.waitUntilDone()
	var adding errgroup.Group
	adding.SetLimit(500) // so that they share their syncs
	for i := range timers {
		adding.Go(func() error {
			_, err := full.store.AddTimer(b.Context(), store.Timer{Due: store.Now().Add(24*time.Hour + time.Duration(i)*time.Second), Message: "Water the plants."})
			return err
		})
	}
	harness.Check(b, adding.Wait())
	pending, err := full.store.UnfinishedEvents(b.Context())
	harness.Check(b, err)
	if pending != timers {
		b.Fatalf("%d delayed events are pending, want %d", pending, timers)
	}
	compareRates(b, eventsPerRound, full.round, contender{"new-store", startCounter(b).round}, contender{"floor", startFloorInbox(b)})
}

// A counter is an agent whose policy counts events. Its store is read directly to see when it has caught up, because
// polling with a command would take much of the machine.
type counter struct {
	b      *testing.B
	folder *harness.Folder
	store  *store.Store
	posted int

	process *harness.Process
}

func startCounter(b *testing.B) *counter {
	f := harness.NewAutopilot(b, harness.Files{"autopilot.js": countingPolicy})
	return startAgent(b, f)
}

func startAgent(b *testing.B, f *harness.Folder) *counter {
	process := f.Start()
	db, err := store.Open(f.Path(".mcp-agent"))
	harness.Check(b, err)
	b.Cleanup(func() { harness.Check(b, db.Close()) })
	return &counter{b: b, folder: f, process: process, store: db}
}

func (c *counter) round() time.Duration {
	start := time.Now()
	postEvents(c.b, c.folder, "alert", eventsPerRound, inTurn(laneCount))
	c.waitUntilDone()
	elapsed := time.Since(start)

	c.posted += eventsPerRound
	entries, err := c.store.AllState(c.b.Context())
	harness.Check(c.b, err)
	counted := 0
	for _, entry := range entries {
		var count int
		harness.Check(c.b, entry.Value.Decode(&count))
		counted += count
	}
	if counted != c.posted {
		c.b.Fatalf("the handler counted %d of %d events", counted, c.posted)
	}
	return elapsed
}

// waitUntilDone asks the store's file itself, since the product has no need to know this.
func (c *counter) waitUntilDone() {
	db, err := sql.Open("sqlite", c.folder.Path(".mcp-agent/"+store.FileName)+"?_pragma=busy_timeout(5000)")
	harness.Check(c.b, err)
	defer db.Close()
	deadline := time.Now().Add(harness.Patience)
	for busy := true; busy; time.Sleep(2 * time.Millisecond) {
		harness.Check(c.b, db.QueryRow("SELECT EXISTS (SELECT 1 FROM lanes)").Scan(&busy))
		if time.Now().After(deadline) {
			c.b.Fatal("the events were not handled in time")
		}
	}
}

func startFloorInbox(b *testing.B) func() time.Duration {
	f := harness.NewAutopilot(b, nil)
	floor := inFolder(f, harness.Program(b, "cmd/bench/floor/inbox"), strings.TrimPrefix(f.URL, "http://"))
	harness.Start(b, floor).Until("/healthz", f.Healthy)
	return timed(func() { postEvents(b, f, "alert", eventsPerRound, inTurn(laneCount)) })
}
