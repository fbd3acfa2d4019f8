package queue

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/schedule"
	"mcp-agent/runtime/sessions"
	"mcp-agent/runtime/store"
)

const (
	// pollTime is how often the wall clock and other processes' writes are looked at. Polling survives sleep and clock changes.
	pollTime = schedule.MinInterval
	// lanesAtOnce is for each handler, so that a slow one takes nothing from the others.
	lanesAtOnce = 64
	// chatsAtOnce is the same for otherwise and for tasks, whose lanes mostly wait for the model or the network.
	chatsAtOnce = 256
	// claimsInARow is how many runs a lane may have before the handler's other lanes get their turn.
	claimsInARow = 64
	// crowd is how many lanes of a handler keep the machine busy while some of them wait for their commits.
	crowd = 32
	// closingTime is how long runs may take to finish when the agent stops.
	closingTime = 2 * time.Second
)

var errShutdown = errors.New("the agent is stopping")

// Start takes over the handling of events, timers and the outbox. The caller holds the lock on store.LockName, and has
// set the sources and terminals. stop lets runs finish for a moment, then cuts them; they go on at the next start.
func (q *Queue) Start(ctx context.Context) (stop func(), err error) {
	if err := q.join(ctx); err != nil {
		return nil, err
	}
	deliver, err := q.Runs.Outbox.Start(ctx)
	if err != nil {
		return nil, err
	}
	starting, stopStarting := context.WithCancel(context.Background())
	running, cutRuns := context.WithCancelCause(context.Background())
	var all sync.WaitGroup
	all.Go(func() { q.poll(starting) })
	all.Go(func() {
		q.dispatch(starting, func(claim *store.Claim, batch time.Duration) { all.Go(func() { q.workLane(running, claim, batch) }) })
	})
	all.Go(func() { deliver(starting, running) })
	all.Go(func() { q.prune(starting) })
	return func() {
		q.working.Store(false)
		stopStarting()
		timer := time.AfterFunc(closingTime, func() { cutRuns(errShutdown) })
		all.Wait()
		timer.Stop()
		cutRuns(errShutdown)
	}, nil
}

// join makes this process the store's node, and catches up with what happened while there was none.
func (q *Queue) join(ctx context.Context) (err error) {
	if q.node, err = q.store.Join(ctx, q.now()); err != nil {
		return err
	}
	// What arrived while nothing was running goes ahead of what arrives now.
	if err := errors.Join(q.correctForClock(ctx), q.routeDueEvents(ctx), q.store.WakeWaitingRuns(ctx, q.now()), q.store.ExpireState(ctx, q.now())); err != nil {
		return err
	}
	agenda, err := q.store.Agenda(ctx)
	for _, lanes := range agenda.Lanes {
		if q.routing.Load().byID[lanes.Handler] == nil {
			err = errors.Join(err, q.moveOrphans(ctx, lanes.Handler))
		}
	}
	q.working.Store(err == nil)
	return err
}

// poll acts on the passing of time and on other processes' writes. While there is nothing to do, it only reads.
func (q *Queue) poll(ctx context.Context) {
	const clockJitter = time.Second
	ticker := time.NewTicker(pollTime)
	defer ticker.Stop()
	for last, failing := q.now(), false; ; {
		agenda, err := q.store.Agenda(ctx)
		if now := q.now(); err == nil && now < last.Add(-clockJitter) {
			err = q.correctForClock(ctx)
		}
		if err == nil {
			last = q.now()
			var lanesDue bool
			if lanesDue, err = q.advance(ctx, agenda); lanesDue {
				q.Wake()
			}
			err = errors.Join(err, q.Runs.CutDropped(ctx))
		}
		if err != nil && !failing && ctx.Err() == nil {
			slog.Error("events are held until the store works again", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// advance turns all that is due on the agenda into runs, and reports whether a lane may now be due.
func (q *Queue) advance(ctx context.Context, agenda store.Agenda) (lanesDue bool, err error) {
	now := q.now()
	if agenda.State != 0 && agenda.State <= now {
		lanesDue, err = true, q.store.ExpireState(ctx, now)
	}
	if agenda.Events != 0 && agenda.Events <= now {
		lanesDue, err = true, errors.Join(err, q.routeDueEvents(ctx))
	}
	if agenda.Timers != 0 && agenda.Timers <= now {
		lanesDue, err = true, errors.Join(err, q.fireTimers(ctx))
	}
	if agenda.Waits != 0 && agenda.Waits <= now {
		lanesDue, err = true, errors.Join(err, q.endDueWaits(ctx))
	}
	if steps := q.scheduleSteps(agenda.Schedules, now); len(steps) > 0 {
		lanesDue, err = true, errors.Join(err, q.store.StepSchedules(ctx, steps, now))
	}
	for _, lanes := range agenda.Lanes {
		if q.routing.Load().byID[lanes.Handler] == nil {
			if store.IsTaskHandler(lanes.Handler) { // no other handler can do them, so they wait for theirs
				continue
			}
			lanesDue, err = true, errors.Join(err, q.moveOrphans(ctx, lanes.Handler))
		}
		lanesDue = lanesDue || lanes.Due <= now
	}
	q.tellOfUnhandled(ctx)
	return lanesDue, err
}

// startFunc begins work on a lane whose front was claimed with a window of batch.
type startFunc func(claim *store.Claim, batch time.Duration)

// dispatch claims the lanes that are due whenever it is woken, and starts work on each.
func (q *Queue) dispatch(ctx context.Context, start startFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-q.wake:
			_, _ = q.claimLanes(ctx, start) // poll wakes it again while they are due
		}
	}
}

// claimLanes calls start for as many due lanes as each handler has room for, and returns their number.
func (q *Queue) claimLanes(ctx context.Context, start startFunc) (int, error) {
	demands := q.demands(q.routing.Load())
	claims, err := q.store.ClaimLanes(ctx, q.node, demands, q.now())
	for _, claim := range claims {
		q.countBusy(claim.Handler, +1)
		start(claim, demands[claim.Handler].Batch)
	}
	return len(claims), err
}

func (q *Queue) demands(routing *routing) map[string]store.Demand {
	var keys []string
	if q.paused.Load() {
		keys = q.Runs.Outbox.OwnerChats()
	}
	demands := make(map[string]store.Demand, len(routing.byID))
	q.mu.Lock()
	defer q.mu.Unlock()
	for id, h := range routing.byID {
		demand := store.Demand{Lanes: laneLimit(h) - q.busy[id], Batch: time.Duration(h.Batch), After: routing.replaced[id]}
		if h.Task == nil {
			demand.Keys = keys
		}
		demands[id] = demand
	}
	// A run that has slept goes on when its handler is gone.
	demands[store.AnyHandler] = store.Demand{Lanes: lanesAtOnce, Keys: keys, Woken: true}
	for id, busy := range q.busy {
		if routing.byID[id] == nil {
			demands[id] = store.Demand{Lanes: lanesAtOnce - busy, Keys: keys, Woken: true}
		}
	}
	return demands
}

func laneLimit(h *run.Handler) int {
	if h.Otherwise || h.Task != nil {
		return chatsAtOnce
	}
	return lanesAtOnce
}

// hasRoom reports whether the route's handler may start another lane.
func (q *Queue) hasRoom(route store.Route) bool {
	h := q.routing.Load().byID[route.Handler]
	return h != nil && q.busyLanes(h.ID) < laneLimit(h)
}

func (q *Queue) busyLanes(handler string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.busy[handler]
}

func (q *Queue) countBusy(handler string, change int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.busy[handler] += change; q.busy[handler] == 0 {
		delete(q.busy, handler)
	}
}

// workLane executes a lane's runs one after the other. It is a startFunc but for ctx.
func (q *Queue) workLane(ctx context.Context, claim *store.Claim, batch time.Duration) {
	id := claim.Handler
	defer q.Wake()
	defer q.countBusy(id, -1)
	for count := 1; claim != nil; count++ {
		h := q.handlerOf(ctx, claim, batch)
		if h == nil {
			_ = store.Retry(ctx, func(ctx context.Context) error { return q.store.ReleaseClaim(ctx, claim) }) // or the next start does
			return
		}
		event := &claim.Work[0].Event
		if slog.Default().Enabled(ctx, slog.LevelDebug) { // or the arguments would be built for each run
			slog.Debug("a run begins", "event", event.ID, "type", event.Type, "handler", id)
		}
		claim, batch = q.Runs.Execute(ctx, h, claim, func() run.Load {
			return run.Load{KeepLane: count < claimsInARow && q.working.Load() && !q.paused.Load(), Crowded: q.busyLanes(id) >= crowd}
		}), time.Duration(h.Batch)
		if h.Responds() {
			q.wakeSender(event.ID)
		}
	}
}

// handlerOf returns what is to execute a claim, or nil if an edit has overtaken the claim.
func (q *Queue) handlerOf(ctx context.Context, claim *store.Claim, batch time.Duration) *run.Handler {
	h, first := q.routing.Load().byID[claim.Handler], &claim.Work[0]
	switch {
	case first.Run.Code != "" && (h == nil || !h.Source.IsVersion(first.Run.Code)):
		return q.olderHandler(ctx, claim)
	case first.Run.Code != "":
		return h
	case claim.Handler == run.Otherwise && q.Wants(first.Event.Type): // a rule has been added for it
		_ = q.move(ctx, claim.Work) // otherwise the next claim moves it
		return nil
	case h == nil || time.Duration(h.Batch) != batch:
		return nil
	}
	return h
}

func (q *Queue) prune(ctx context.Context) {
	for delay := time.Second; ; delay = time.Hour {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		if err := q.pruneOnce(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("the clean-up of old events did not finish, and is tried again in an hour", "error", err)
		}
	}
}

func (q *Queue) pruneOnce(ctx context.Context) error {
	cfg, now := q.Runs.Config.Get(), q.now()
	return sessions.New(q.store, cfg.StateDir).Prune(ctx, outbox.Autopilot, now.Add(-cfg.Policy.Keep), now)
}
