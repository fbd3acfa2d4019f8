package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
)

// rig executes runs on a real store, with no queue: the test says when lanes are claimed.
type rig struct {
	*Runner
	t       *testing.T
	node    store.Node
	handler *Handler

	mu        sync.Mutex
	clock     store.Time
	modelDown bool
	posts     []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, script func(*guest) error) *rig {
	r, db := &rig{t: t, clock: 1e12}, must(store.Open(t.TempDir()))
	t.Cleanup(func() { _ = db.Close() })
	cfg := &config.Config{Agent: config.Agent{Location: time.UTC}, Policy: config.Policy{Timeout: time.Minute}}
	r.Runner = NewRunner(Options{Config: config.NewLive(cfg), Store: db, Outbox: outbox.New(config.NewLive(cfg), db, r.now), Turn: r.turn, Now: r.now}, r)
	r.edit(script)
	r.crash()
	return r
}

func (*rig) TakeRoom(context.Context) error                           { return nil }
func (*rig) RouteEmits(emits []store.Emit, _ store.Time) []store.Emit { return emits }
func (*rig) Wake(...store.Emit)                                       {}

func (r *rig) now() store.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.clock
}

func (r *rig) turn(context.Context, agent.Turn) (agent.Outcome, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.modelDown {
		return agent.Outcome{}, llm.ErrUnavailable
	}
	return agent.Outcome{Text: "fine"}, nil
}

func (r *rig) edit(script func(*guest) error) {
	source := Source{Subscriptions: []Subscription{{On: "x"}}, Handle: func(ctx context.Context, job Job) (json.RawMessage, error) {
		g := &guest{rig: r, ctx: ctx, job: job}
		must(0, json.Unmarshal(job.Input, &g.event))
		return nil, script(g)
	}}
	r.handler = must(source.Handlers(time.UTC))[0]
}

// crash ends the node's leases, as the next start does.
func (r *rig) crash() { r.node = must(r.Store.Join(r.t.Context(), r.now())) }

// add stores an event in a lane.
func (r *rig) add(key string, data any) int64 {
	id, _, err := r.Store.AddEvent(r.t.Context(), store.RoutedEvent{
		Event: store.Event{Type: "x", Time: r.now(), Data: store.Encode(data)}, Routes: []store.Route{{Lane: store.Lane{Handler: r.handler.ID, Key: key}, Due: r.now()}},
	})
	return must(id, err)
}

func (r *rig) claim() []*store.Claim {
	return must(r.Store.ClaimLanes(r.t.Context(), r.node, map[string]store.Demand{r.handler.ID: {Lanes: 100}}, r.now()))
}

func (r *rig) execute(claim *store.Claim) {
	r.Execute(r.t.Context(), r.handler, claim, func() Load { return Load{} })
}

// settle executes all that is due, side by side, until nothing is.
func (r *rig) settle() {
	for claims := r.claim(); len(claims) > 0; claims = r.claim() {
		var lanes sync.WaitGroup
		for _, claim := range claims {
			lanes.Go(func() { r.execute(claim) })
		}
		lanes.Wait()
	}
}

// later settles after every retry and wait has come due.
func (r *rig) later() {
	r.clock = r.clock.Add(2 * longestWait)
	r.settle()
}

func (r *rig) state(key string) store.JSON {
	return must(r.Store.State(r.t.Context(), store.StateKey{Key: key}))
}

func (r *rig) setState(key string, value int) {
	must(0, r.Transact(r.t.Context(), Source{}, func(ctx context.Context, job Job) error {
		(&guest{ctx: ctx, job: job}).set(key, value)
		return nil
	}))
}

func (r *rig) want(event int64, status store.Status, words string) {
	r.t.Helper()
	if got := must(r.Store.Listed(r.t.Context(), event)); got.Status != status || !strings.Contains(got.Runs[0].Error, words) {
		r.t.Errorf("event %d is %s (%q), want %s (%q)", event, got.Status, got.Runs[0].Error, status, words)
	}
}

func (r *rig) wantPosts(posts ...string) {
	r.t.Helper()
	if !slices.Equal(r.posts, posts) {
		r.t.Errorf("the posts were %q, want %q", r.posts, posts)
	}
}

// guest is a handler's side of one attempt.
type guest struct {
	rig   *rig
	ctx   context.Context
	job   Job
	event struct {
		ID   int64
		Data json.RawMessage
	}
}

func (g *guest) call(name string, args ...any) (store.JSON, error) {
	answer, err := g.job.Host(g.ctx, name, []byte(store.Encode(args)))
	return store.JSON(answer), err
}

func (g *guest) get(key string) (n int) {
	must(0, must(g.call("state.get", key)).Decode(&n))
	return n
}

func (g *guest) set(key string, n int) { must(g.call("state.set", key, n)) }

func (g *guest) raise(key string) int {
	n := g.get(key) + 1
	g.set(key, n)
	return n
}

func (g *guest) keys(prefix string) (keys []string) {
	must(0, must(g.call("state.keys", prefix)).Decode(&keys))
	return keys
}

func (g *guest) think() error {
	_, err := g.call("agent.run", "Well?")
	return err
}

func (g *guest) postWith(body string, outcome func() error) error {
	_, err := g.job.Record([]byte(store.Encode([]string{"POST", "https://shop.test", body})), true, func(context.Context) ([]byte, error) {
		g.rig.mu.Lock()
		g.rig.posts = append(g.rig.posts, body)
		g.rig.mu.Unlock()
		return []byte(`{"status":200}`), outcome()
	})
	return err
}

func (g *guest) post(parts ...any) error {
	return g.postWith(fmt.Sprint(parts...), func() error { return nil })
}

func TestRunThatLosesAConflictIsRepeatedAndActsOnce(t *testing.T) {
	var r *rig
	attempts := 0
	r = newRig(t, func(g *guest) error {
		price, count := g.get("price"), g.get("count")
		err := g.post("charge ", price)
		if attempts++; attempts == 1 {
			r.setState("price", 99)
			r.setState("count", 10)
		}
		g.set("count", count+1)
		return err
	})
	event := r.add("", nil)
	r.settle()
	r.want(event, store.Done, "")
	r.wantPosts("charge 0")
	if count := r.state("count"); count != "11" {
		t.Errorf("the count is %s", count)
	}
}

func TestHandlerCannotCatchItsWayPastAConflict(t *testing.T) {
	var r *rig
	attempts := 0
	r = newRig(t, func(g *guest) error {
		n := g.raise("n")
		if attempts++; attempts == 1 {
			r.setState("n", 5)
		}
		_, _ = g.post("first ", n), g.post("second ", n)
		return nil
	})
	r.add("", nil)
	r.settle()
	r.wantPosts("first 6", "second 6")
}

func TestCutRunGoesOnUnlessItWasCutInAnAct(t *testing.T) {
	for _, inAct := range []bool{false, true} {
		var r *rig
		crash := sync.OnceFunc(func() { r.crash() })
		r = newRig(t, func(g *guest) error {
			err := g.postWith("charge", func() error {
				if inAct {
					crash()
				}
				return nil
			})
			crash()
			g.raise("n")
			return err
		})
		event := r.add("", nil)
		r.settle()
		if r.wantPosts("charge"); inAct {
			r.want(event, store.Failed, "in the middle")
		} else if r.want(event, store.Done, ""); r.state("n") != "1" {
			t.Errorf("n is %s", r.state("n"))
		}
	}
}

func TestNodeThatHasLostItsLeaseNeitherActsNorCommits(t *testing.T) {
	r := newRig(t, func(g *guest) error {
		if g.raise("n"); string(g.event.Data) == `"acts"` {
			return g.post("charge")
		}
		return nil
	})
	r.add("a", "acts")
	r.add("b", "only counts")
	stale := r.claim()
	r.crash()
	for _, claim := range stale {
		r.execute(claim)
	}
	if r.wantPosts(); r.state("n") != "" {
		t.Errorf("n is %s", r.state("n"))
	}
	r.settle()
	if r.wantPosts("charge"); r.state("n") != "2" {
		t.Errorf("n is %s", r.state("n"))
	}
}

func TestRunThatIsAlwaysCutIsGivenUp(t *testing.T) {
	r := newRig(t, func(*guest) error { return nil })
	event := r.add("", nil)
	for range maxCuts {
		r.claim()
		r.crash()
	}
	r.settle()
	r.want(event, store.Failed, "times running")
}

func TestActThatNeverLeftFreesItsKeysAndIsTriedAgain(t *testing.T) {
	r := newRig(t, func(g *guest) error {
		return g.postWith(fmt.Sprint(g.raise("n")), func() error {
			if string(g.event.Data) == `"refused"` {
				return guard.ErrNotSent
			}
			return nil
		})
	})
	refused := r.add("a", "refused")
	r.settle()
	other := r.add("b", "fine")
	r.settle()
	r.want(other, store.Done, "")
	r.later()
	r.later()
	r.want(refused, store.Failed, "")
	r.wantPosts("1", "1", "2", "2")
}

func TestRunsThatWaitForEachOthersKeysBothEnd(t *testing.T) {
	r := newRig(t, func(g *guest) error {
		var keys []string
		must(0, json.Unmarshal(g.event.Data, &keys))
		g.raise(keys[0])
		if err := g.post("first of ", g.event.ID); err != nil {
			return err
		}
		if err := g.think(); err != nil {
			return err
		}
		g.raise(keys[1])
		return g.post("second of ", g.event.ID)
	})
	r.modelDown = true
	one, other := r.add("1", []string{"a", "b"}), r.add("2", []string{"b", "a"})
	r.settle()
	r.modelDown = false
	r.later()
	r.want(one, store.Done, "")
	r.want(other, store.Done, "")
	if len(r.posts) != 4 || r.state("a") != "2" || r.state("b") != "2" {
		t.Errorf("the posts were %q, and the keys hold %s and %s", r.posts, r.state("a"), r.state("b"))
	}
}

func TestRetriedRunIsNotHeldByOneBehindItInItsLane(t *testing.T) {
	mended := false
	r := newRig(t, func(g *guest) error {
		if g.raise("n"); g.event.ID == 1 && !mended {
			return errors.Join(g.post("early"), errors.New("boom"))
		}
		if err := g.post("of ", g.event.ID); err != nil || g.event.ID == 1 {
			return err
		}
		return g.think()
	})
	r.modelDown = true
	first, second := r.add("", nil), r.add("", nil)
	r.settle()
	r.want(second, store.Waiting, "")
	mended, r.modelDown = true, false
	must(0, r.Store.RetryEvent(t.Context(), first, true, r.now()))
	r.later()
	r.want(first, store.Done, "")
	r.want(second, store.Done, "")
	r.wantPosts("early", "of 2", "of 1")
}

func TestDroppedRunHandsItsKeyOn(t *testing.T) {
	r := newRig(t, func(g *guest) error {
		if err := g.post(g.event.ID, ":", g.raise("n")); err != nil || g.event.ID > 1 {
			return err
		}
		return g.think()
	})
	r.modelDown = true
	holder := r.add("a", nil)
	r.settle()
	waiter := r.add("b", nil)
	r.settle()
	r.want(waiter, store.Waiting, "waits for event 1")
	must(0, r.Store.DropEvent(t.Context(), holder, "dropped", r.now()))
	r.settle()
	r.want(waiter, store.Done, "")
}

func TestListingLimitsAddedKeysButNotARunThatWorksThroughIt(t *testing.T) {
	r := newRig(t, func(g *guest) error {
		if len(g.keys("seat/")) < 3 {
			g.set(fmt.Sprint("seat/", g.event.ID), 1)
		}
		return nil
	})
	for lane := range 20 {
		r.add(fmt.Sprint(lane), nil)
	}
	r.settle()
	seats := must(r.Store.StateKeys(t.Context(), "", "seat/"))
	if len(seats) != 3 {
		t.Fatalf("the seats are %v", seats)
	}

	r.edit(func(g *guest) (err error) {
		for _, seat := range g.keys("seat/") {
			err = errors.Join(err, g.post(seat))
			must(g.call("state.delete", seat))
			r.setState("seat/0", 1)
		}
		return err
	})
	event := r.add("", nil)
	r.settle()
	r.want(event, store.Done, "")
	r.wantPosts(seats...)
}

func TestCallsOfOneRunAreBounded(t *testing.T) {
	r, answer, calls := newRig(t, nil), make([]byte, 32<<20), 0
	err := r.Transact(t.Context(), Source{}, func(_ context.Context, job Job) (err error) {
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

// Each run raises shared keys, acts and asks the model in its own order, while nodes end and the model comes and goes.
func TestNoActIsMadeTwiceAndNoUpdateIsLost(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, playSteps)
		plans := map[int64][]string{}
		for range 12 {
			for range random.IntN(4) {
				plan := make([]string, 1+random.IntN(5))
				for i := range plan {
					plan[i] = []string{"a", "b", "c", "post", "post", "think"}[random.IntN(6)]
				}
				plans[r.add(fmt.Sprint(random.IntN(5)), plan)] = plan
			}
			if r.modelDown = random.IntN(2) == 0; random.IntN(4) == 0 {
				r.claim()
				r.crash()
			}
			r.later()
		}
		r.modelDown = false
		r.later()

		want := map[string]int{}
		for event, plan := range plans {
			r.want(event, store.Done, "")
			for _, step := range plan {
				want[step]++
			}
		}
		got := fmt.Sprint(r.state("a"), r.state("b"), r.state("c"), len(r.posts), len(slices.Compact(slices.Sorted(slices.Values(r.posts)))))
		if expected := fmt.Sprint(store.Encode(want["a"]), store.Encode(want["b"]), store.Encode(want["c"]), want["post"], want["post"]); got != expected {
			t.Fatalf("seed %d: the keys, posts and different posts are %s, want %s", seed, got, expected)
		}
	}
}

func playSteps(g *guest) (err error) {
	var plan []string
	must(0, json.Unmarshal(g.event.Data, &plan))
	for i := 0; i < len(plan) && err == nil; i++ {
		switch plan[i] {
		case "post":
			err = g.post(g.event.ID, "/", i)
		case "think":
			err = g.think()
		default:
			g.raise(plan[i])
		}
	}
	return err
}

func (*rig) HearsFailures() bool { return false }
