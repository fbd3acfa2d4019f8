package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

var soakLength = flag.Duration("soak", 3*time.Second, "how long the soak test keeps the agent busy")

// The agent works in rounds of up to a minute. After each it comes to rest, and what it holds is measured.
func TestSoak(t *testing.T) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip("needs Linux's /proc")
	}
	w := newSoakWorld(t)
	activities := w.activities()
	rounds := max(3, int(*soakLength/time.Minute))
	var samples []map[string]float64
	for round := range rounds + 1 {
		w.work(activities, *soakLength/time.Duration(rounds)*time.Duration(min(round, 1)))
		sample := w.rest()
		t.Logf("round %d: %v", round, sample)
		if round > 0 { // the first only starts every worker
			samples = append(samples, sample)
		}
	}
	checkFlat(t, samples)
	w.checkNothingLost(activities)
	if result := w.agent.Stop(); result.Code != 0 {
		t.Errorf("the agent ended with %d", result.Code)
	}
}

// A soakActivity is something that a user does again and again. step gets the number of the steps before it.
type soakActivity struct {
	name  string
	pace  time.Duration
	step  func(number int) error
	steps int
}

// work runs every activity at its pace, and at least once.
func (w *soakWorld) work(activities []*soakActivity, length time.Duration) {
	var running sync.WaitGroup
	end := time.Now().Add(length)
	for _, activity := range activities {
		running.Go(func() {
			for !w.t.Failed() {
				next := time.Now().Add(activity.pace)
				if err := activity.step(activity.steps); err != nil {
					w.t.Errorf("%s, step %d: %v", activity.name, activity.steps, err)
				}
				if activity.steps++; next.After(end) || time.Now().After(end) {
					return
				}
				time.Sleep(time.Until(next))
			}
		})
	}
	if running.Wait(); w.t.Failed() {
		w.t.FailNow()
	}
}

// rest waits until the agent has nothing left to do, and returns what it holds then.
func (w *soakWorld) rest() map[string]float64 {
	var metrics map[string]float64
	w.agent.Until("the agent to come to rest", func() bool {
		metrics = w.metrics()
		return metrics[`runs{status="pending"}`]+metrics[`runs{status="running"}`]+metrics[`runs{status="waiting"}`]+
			metrics["outbox_waiting"]+metrics["pages_open"] == 0
	})
	sample := map[string]float64{"goroutines": metrics["goroutines"], "heap MiB": math.Round(metrics["heap_bytes"] / (1 << 20))}
	addProcessTree(sample, strconv.Itoa(w.agent.Pid))
	return sample
}

func (w *soakWorld) metrics() map[string]float64 {
	response, err := w.f.Try(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+harness.Token)
	harness.Check(w.t, err)
	metrics := map[string]float64{}
	for line := range strings.Lines(response.Body) {
		var name string
		var value float64
		if _, err := fmt.Sscanf(line, "mcp_agent_%s %g", &name, &value); err == nil {
			metrics[name] = value
		}
	}
	if metrics["goroutines"] == 0 {
		w.t.Fatalf("/metrics answered %d %s", response.Status, response.Body)
	}
	return metrics
}

// addProcessTree counts a process and its descendants, zombies too. One that ends meanwhile has nothing to read.
// The memory is what no file backs, which does not depend on who else runs the binary.
func addProcessTree(sample map[string]float64, pid string) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, field, _ := strings.Cut(string(status), "RssAnon:")
	var kib float64
	_, _ = fmt.Sscan(field, &kib)
	descriptors, _ := os.ReadDir("/proc/" + pid + "/fd")
	sample["memory MiB"] += math.Round(kib / 1024)
	sample["descriptors"] += float64(len(descriptors))
	sample["processes"]++
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			addProcessTree(sample, child)
		}
	}
}

// checkFlat compares the least of the last third with the most of the first, which the collector's cycle and idle
// workers cannot set apart. A run of seconds ends while heaps and pools still fill, so it finds only gross leaks.
func checkFlat(t *testing.T, samples []map[string]float64) {
	third := len(samples) / 3
	slacks := map[string]float64{"goroutines": 10, "descriptors": 10, "processes": 1, "heap MiB": 4, "memory MiB": 16}
	if *soakLength < 5*time.Minute {
		slacks = map[string]float64{"goroutines": 80, "descriptors": 80, "processes": 8, "heap MiB": 32, "MiB a process": 16}
	}
	for _, sample := range samples {
		sample["MiB a process"] = sample["memory MiB"] / sample["processes"]
	}
	for name, slack := range slacks {
		byValue := func(a, b map[string]float64) int { return cmp.Compare(a[name], b[name]) }
		early, late := slices.MaxFunc(samples[:third], byValue)[name], slices.MinFunc(samples[len(samples)-third:], byValue)[name]
		if late > early+slack {
			t.Errorf("%s grew from %.0f to %.0f", name, early, late)
		}
	}
}

// checkNothingLost covers what the activities did not wait for: the events, their effects, and the messages.
func (w *soakWorld) checkNothingLost(activities []*soakActivity) {
	steps := map[string]int{}
	for _, activity := range activities {
		steps[activity.name] = activity.steps
	}
	stored := map[string]int{}
	for _, event := range w.f.Events() {
		if stored[event.Type]++; event.Status != "done" && event.Type != "schedule" {
			w.t.Errorf("not done: %v", event)
		}
	}
	w.t.Logf("steps %v\nevents %v\n%d requests to the model, %d calls of servers", steps, stored, w.modelRequests.Load(), w.serverCalls.Load())
	mustEqual(w.t, "the count of stored orders", stored["webhook.order"], steps["orders"])
	mustEqual(w.t, "the count of stored events for the swapped plugin", stored["webhook.swapped"], steps["plugin events"])
	mustEqual(w.t, "the count of stored events for the Go plugin", stored["webhook.lib.api"], steps["plugin events"])
	mustEqual(w.t, "the count of stored chat messages", stored["chat.message"], steps["web chats"]+steps["autopilot chat"])

	var counts struct{ Orders, InOrder, Receipts, Notes int }
	harness.Check(w.t, json.Unmarshal(w.f.WaitEvent(w.f.Post("report", "{}"), "done").Result, &counts))
	mustEqual(w.t, "the count of handled orders", counts.Orders, steps["orders"])
	mustEqual(w.t, "the count of orders in their lane's order", counts.InOrder, steps["orders"])
	mustEqual(w.t, "the count of delayed receipts", counts.Receipts, steps["orders"])
	w.agent.Until("every note to reach the console", func() bool { return strings.Count(w.agent.Stdout.String(), "note on order") >= counts.Notes })
	mustEqual(w.t, "the count of delivered notes", strings.Count(w.agent.Stdout.String(), "note on order"), counts.Notes)
}
