package inbox

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"mcp-agent/runtime/store"
)

const (
	// tickTime is how often the wall clock and other processes' writes are looked at. Polling survives sleep and clock changes.
	tickTime = 100 * time.Millisecond
	// lanesAtOnce is for each handler, so that a slow one takes nothing from the others.
	lanesAtOnce = 64
	// chatsAtOnce is the same for otherwise, whose lanes mostly wait for the model.
	chatsAtOnce = 256
	// closingTime is how long runs may take to finish when the agent stops.
	closingTime = 2 * time.Second
)

var errShutdown = errors.New("the agent is stopping")

// dispatcher finds the lanes that are due. All that it knows is in the store, so memory does not grow with the backlog.
type dispatcher struct {
	*Inbox
	foreignVersion int64
	// rematched is how far the runs of each removed handler have been gone through.
	rematched map[string]int64
}

// Start takes over the handling of events, timers and letters. Sources and terminals should be set by then.
// stop lets runs finish for a moment, then cuts them; they go on at the next start.
func (in *Inbox) Start() (stop func(), err error) {
	d := &dispatcher{Inbox: in, rematched: map[string]int64{}}
	// What arrived while nothing was running goes ahead of what arrives now.
	for more := true; more; {
		if err := in.Store.Write(func(tx *store.Tx) { more = in.fireDue(tx, in.now()) }); err != nil {
			return nil, err
		}
	}
	in.working.Store(true)
	in.wakeWaitingRuns()

	starting, stopStarting := context.WithCancel(context.Background())
	running, cutRuns := context.WithCancelCause(context.Background())
	var all sync.WaitGroup
	all.Go(func() { d.work(starting, running, &all) })
	all.Go(func() { in.prune(starting) })
	return func() {
		in.working.Store(false)
		in.epoch.Add(1)
		stopStarting()
		timer := time.AfterFunc(closingTime, func() { cutRuns(errShutdown) })
		all.Wait()
		timer.Stop()
		cutRuns(errShutdown)
	}, nil
}

func (d *dispatcher) work(starting, running context.Context, all *sync.WaitGroup) {
	ticker := time.NewTicker(tickTime)
	defer ticker.Stop()
	var failing bool
	for ticked := true; ; {
		found, err := d.pass(ticked)
		if err != nil && !failing {
			slog.Error("events are held until the store works again", "error", err)
		}
		failing = err != nil
		for _, stint := range found.stints {
			all.Go(func() { d.workLane(running, stint) })
		}
		for _, chat := range found.chats {
			all.Go(func() { d.outbox.deliver(running, chat) })
		}
		if ticked = found.more; ticked {
			d.wakeLanes()
		}
		select {
		case <-starting.Done():
			return
		case <-d.wake:
		case <-ticker.C:
			ticked = true
		}
	}
}

// findings are the work that one pass has claimed.
type findings struct {
	stints []stint
	chats  []string
	more   bool
}

func (d *dispatcher) pass(ticked bool) (found findings, err error) {
	// A lane leaves this set only after queueing its writes, so the transaction sees all of every lane outside it.
	d.laneMu.Lock()
	busy := maps.Clone(d.lanes)
	d.laneMu.Unlock()
	var chats []string
	err = d.Store.Write(func(tx *store.Tx) {
		now := d.now()
		if ticked {
			d.noticeForeignWrites(tx)
			found.more = d.fireDue(tx, now)
		}
		epoch, routes := d.epoch.Load(), d.routes()
		for _, name := range tx.BusyHandlers() {
			if h := routes.byName[name]; h != nil {
				found.stints = append(found.stints, d.dueStints(tx, h, busy, now, epoch)...)
			} else if ticked {
				found.more = d.rematchRemoved(tx, name, busy) || found.more
			}
		}
		if d.outbox.changed.Swap(false) || ticked {
			chats = d.outbox.waitingChats(tx)
		}
	})
	if err != nil {
		return findings{}, err
	}
	d.laneMu.Lock()
	for _, stint := range found.stints {
		d.lanes[stint.lane] = true
	}
	d.laneMu.Unlock()
	found.chats = d.outbox.claim(chats)
	return found, nil
}

func (d *dispatcher) dueStints(tx *store.Tx, h *handler, busy map[store.Lane]bool, now store.Time, epoch int64) (stints []stint) {
	limit := lanesAtOnce
	if h.Otherwise {
		limit = chatsAtOnce
	}
	free := limit
	for lane := range busy {
		if lane.Handler == h.name {
			free--
		}
	}
	if free == 0 {
		return nil
	}
	keys := d.outbox.ownerChats()
	if !d.paused.Load() {
		keys = tx.DueLanes(h.name, now, limit)
	}
	for _, key := range keys {
		if lane := (store.Lane{Handler: h.name, Key: key}); !busy[lane] && len(stints) < free {
			if work := fetch(tx, h, lane, now); len(work) > 0 {
				stints = append(stints, stint{handler: h, lane: lane, work: work, epoch: epoch})
			} else {
				tx.SettleLane(lane) // a crash may have come between a run's end and its lane's
			}
		}
	}
	return stints
}

// rematchRemoved moves some runs of a handler that is gone, and reports whether there may be more.
// A lane that is still at work on the old code is left for a later pass.
func (d *dispatcher) rematchRemoved(tx *store.Tx, name string, busy map[store.Lane]bool) bool {
	runs := tx.UnfinishedRuns(name, d.rematched[name], firingLimit)
	for _, run := range runs {
		if d.rematched[name] = run.ID; !busy[run.Lane] {
			d.rematch(tx, run)
			d.wakeLanes()
		}
	}
	if len(runs) == 0 {
		tx.SettleLanes(name) // a crash may have come between a run's end and its lane's
	}
	if len(runs) < firingLimit {
		delete(d.rematched, name)
	}
	return len(runs) == firingLimit
}

// noticeForeignWrites catches up with commands such as `events drop` and `policy state`.
func (d *dispatcher) noticeForeignWrites(tx *store.Tx) {
	if version := tx.ForeignVersion(); version != d.foreignVersion {
		d.foreignVersion = version
		d.state.forget()
		d.noticeDrops(tx)
	}
}

func (in *Inbox) noticeDrops(tx *store.Tx) {
	in.epoch.Add(1)
	in.laneMu.Lock()
	attempts := maps.Clone(in.attempts)
	in.laneMu.Unlock()
	for run, attempt := range attempts {
		if tx.RunStatus(run) == store.Dropped {
			attempt.cancel(errDropped)
		}
	}
}

func (in *Inbox) prune(ctx context.Context) {
	for delay := time.Second; ; delay = time.Hour {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		now := in.now()
		before := now.Add(-in.Config.Policy.Keep)
		err := in.Store.Write(func(tx *store.Tx) { tx.PruneLogs(min(before, now.Add(-store.DuplicateWindow))) })
		for after := int64(-1); after != 0 && err == nil && ctx.Err() == nil; {
			err = in.Store.Write(func(tx *store.Tx) { after = tx.PruneEvents(after, before, now) })
		}
		if err != nil {
			slog.Warn("old events were not deleted", "error", err)
		}
	}
}
