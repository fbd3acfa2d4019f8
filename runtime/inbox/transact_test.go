package inbox

import (
	"context"
	"errors"
	"slices"
	"testing"

	"mcp-agent/runtime/store"
)

func TestCallsOfOneRunAreBounded(t *testing.T) {
	w, answer, calls := newWorld(t), make([]byte, 32<<20), 0
	w.Rehearsal = nil
	err := w.Transact(t.Context(), Source{}, func(_ context.Context, job Job) (err error) {
		for err == nil && calls < 20 {
			_, err = job.Record([]byte(`["page"]`), false, func(context.Context) ([]byte, error) {
				calls++
				return answer, nil
			})
		}
		return err
	})
	if !errors.Is(err, errJournalFull) || calls != 8 {
		t.Errorf("after %d calls: %v", calls, err)
	}
}

func TestStateUpdatesFromTwoProcessesAllApply(t *testing.T) {
	dir := t.TempDir()
	agent, other := worldIn(t, dir), worldIn(t, dir)
	checker := &laneChecker{tries: map[int]int{}, inLane: map[int]bool{}}
	must(0, agent.SetSource(Source{Subscriptions: []Subscription{{On: "step"}}, Handle: checker.handle}))
	defer must(agent.Start())()

	var events, all []int
	for n := range 300 {
		all = append(all, n)
		if n%3 > 0 {
			events = append(events, n)
			_, _, err := agent.Accept(store.Event{Type: "step", Data: store.Encode(step{N: n, Shared: true})})
			must(0, err)
			continue
		}
		must(0, other.Transact(t.Context(), Source{}, func(ctx context.Context, job Job) (err error) {
			job.Input = []byte(store.Encode(map[string]step{"data": {N: n, Lane: 1, Shared: true}}))
			_, err = checker.handle(ctx, job)
			return err
		}))
	}
	var lane, shared []int
	for unfinished := int64(1); unfinished > 0; {
		agent.read(func(tx *store.Tx) {
			unfinished = tx.UnfinishedEvents()
			must(0, tx.State(store.StateKey{Key: "lane0"}).Decode(&lane))
			must(0, tx.State(store.StateKey{Key: "shared"}).Decode(&shared))
		})
	}
	if slices.Sort(shared); !slices.Equal(shared, all) {
		t.Errorf("the shared list has %d of %d updates: %v", len(shared), len(all), shared)
	}
	if !slices.Equal(lane, events) {
		t.Errorf("the lane ran as %v", lane)
	}
}
