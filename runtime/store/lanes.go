package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Lane is a handler and a key. Its runs go one at a time, in the order of their ids.
type Lane struct {
	Handler string `json:"handler"`
	Key     string `json:"key,omitempty"`
}

func (l *Lane) columns() []any { return []any{&l.Handler, &l.Key} }

// Node is one start of an agent. A lane is worked only by the node whose lease is in its row.
type Node int64

// ErrLost refuses a write for a run that is no longer its writer's: it was dropped, or the lane's lease has ended.
var ErrLost = errors.New("the event was dropped")

// Join starts a node. The caller holds the lock on LockName, which proves that every earlier node has ended: their
// leases go, and the runs that they had are pending again, with one more cut.
func (s *Store) Join(ctx context.Context, now Time) (node Node, err error) {
	err = s.write(ctx, func(tx *tx) {
		tx.exec("DELETE FROM nodes")
		node = Node(tx.insert("INSERT INTO nodes (started) VALUES (?)", now))
		for _, lane := range all(tx, (*Lane).columns, "SELECT handler, lane FROM lanes WHERE node IS NOT NULL") {
			tx.exec("UPDATE runs SET status = 'pending', cuts = cuts + 1 WHERE handler = ? AND lane = ? AND finished IS NULL AND status = 'running'",
				lane.Handler, lane.Key)
			tx.releaseLane(lane)
		}
	})
	return node, err
}

// Work is an unfinished run with its event, or a task with its input.
type Work struct {
	Run   Run
	Event Event
	Input JSON
}

// Claim is the front of a leased lane: one run, or those of a batch. The store has them as running, and each Run is
// as it was before that. CommitRun, PostponeRun or ReleaseClaim ends a claim.
type Claim struct {
	Lane
	Node Node
	Work []Work
	// BrokenBatch is set for runs that have acted as a batch, and can no longer be handed over as that batch.
	BrokenBatch bool
	// State has the keys of Commit.ReadAhead as they were at the claim, as JSON. One that is not set is "".
	State map[string]string
}

// Run is the id of the claim's first run, which has the records and reservations of them all.
func (c *Claim) Run() int64 { return c.Work[0].Run.ID }

// Demand says which of a handler's lanes a node would work.
type Demand struct {
	// Lanes is how many at most. Keys, unless nil, admits only the lanes with those keys.
	Lanes int
	Keys  []string
	// Batch is the handler's window, or 0 if it takes one event at a time.
	Batch time.Duration
	// After are handlers whose runs may yet move to this one. A lane waits while one of theirs has its key.
	After []string
	// Woken admits only the lanes that begin with a run which has slept, and so has its own code.
	Woken bool
}

// AnyHandler is the key of the Demand for the handlers that have none of their own.
const AnyHandler = ""

// ClaimLanes leases lanes that are due, the longest due first. demands are by handler.
func (s *Store) ClaimLanes(ctx context.Context, node Node, demands map[string]Demand, now Time) (claims []*Claim, err error) {
	err = s.write(ctx, func(tx *tx) {
		for _, free := range tx.freeHandlers() {
			demand, wanted := demands[free.Handler]
			if !wanted {
				demand = demands[AnyHandler]
			}
			if demand.Lanes <= 0 || free.Due > now {
				continue
			}
			for _, key := range tx.dueLanes(free.Handler, demand, now) {
				lane := Lane{free.Handler, key}
				if demand.Woken && !tx.beginsWithWoken(lane) {
					continue
				}
				if slices.ContainsFunc(demand.After, func(handler string) bool { return tx.laneBusy(Lane{handler, key}) }) || !tx.lease(lane, node, now) {
					continue
				}
				if claim := tx.claimFront(lane, node, demand.Batch, now); claim != nil {
					claims = append(claims, claim)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return claims, nil
}

func (tx *tx) lease(lane Lane, node Node, now Time) (taken bool) {
	return tx.exec("UPDATE lanes SET node = ? WHERE handler = ? AND lane = ? AND node IS NULL AND due <= ?", int64(node), lane.Handler, lane.Key, int64(now)) > 0
}

func (tx *tx) beginsWithWoken(lane Lane) bool {
	return tx.number("SELECT segment FROM runs WHERE handler = ? AND lane = ? AND finished IS NULL ORDER BY id LIMIT 1", lane.Handler, lane.Key) > 0
}

// laneBusy reports whether the lane has an unfinished run.
func (tx *tx) laneBusy(lane Lane) bool {
	return tx.exists("SELECT 1 FROM lanes WHERE handler = ? AND lane = ?", lane.Handler, lane.Key)
}

// HandlerDue is when the first of a handler's unleased lanes is due.
type HandlerDue struct {
	Handler string
	Due     Time
}

// freeHandlers steps through the index from handler to handler, so its cost does not grow with the backlog.
func (tx *tx) freeHandlers() (handlers []HandlerDue) {
	for last := ""; ; {
		next, found := first(tx, func(h *HandlerDue) []any { return []any{&h.Handler, (*int64)(&h.Due)} },
			"SELECT handler, due FROM lanes WHERE node IS NULL AND handler > ? ORDER BY handler, due LIMIT 1", last)
		if !found {
			return handlers
		}
		handlers, last = append(handlers, next), next.Handler
	}
}

func (tx *tx) dueLanes(handler string, demand Demand, now Time) (keys []string) {
	if demand.Keys != nil {
		return demand.Keys[:min(len(demand.Keys), demand.Lanes)]
	}
	var key string
	tx.each("SELECT lane FROM lanes WHERE handler = ? AND node IS NULL AND due <= ? ORDER BY due", []any{handler, int64(now)}, single(&key), func() bool {
		keys = append(keys, key)
		return len(keys) < demand.Lanes
	})
	return keys
}

// A window with more than this is handed over as several batches.
const batchRuns, batchBytes = 10_000, 8 << 20

const workColumns = "r.id, r.tries, r.cuts, r.queued, r.due, r.started, coalesce(r.batch, r.id), r.segment, r.code, " + eventColumns

func (w *Work) columns() []any {
	run := &w.Run
	return append([]any{&run.ID, &run.Tries, &run.Cuts, (*int64)(&run.Queued), (*int64)(&run.Due), (*int64)(&run.Started), &run.leader, &run.Segment, &run.Code},
		w.Event.columns()...)
}

// claimFront marks the front of a leased lane as running. If nothing there is due, it releases the lane and returns nil.
func (tx *tx) claimFront(lane Lane, node Node, window time.Duration, now Time) *Claim {
	work, acted := tx.front(lane, window)
	if len(work) == 0 {
		tx.exec("DELETE FROM lanes WHERE handler = ? AND lane = ?", lane.Handler, lane.Key)
		return nil
	}
	if work[0].Run.Due > now {
		tx.releaseLane(lane)
		return nil
	}
	claim := &Claim{Lane: lane, Node: node, Work: work}
	var batch any
	if acted && work[0].Run.Segment == 0 {
		members := int(tx.number("SELECT count(*) FROM runs WHERE batch = ?", work[0].Run.leader))
		if claim.BrokenBatch = members > len(work) || members > 1 && window == 0; members > 1 {
			batch = work[0].Run.leader
		}
	} else if len(work) > 1 {
		batch = claim.Run()
	}
	for i := range work {
		tx.exec("UPDATE runs SET status = 'running', started = ?, batch = ? WHERE id = ?", int64(now), batch, work[i].Run.ID)
	}
	return claim
}

// front returns a lane's first run, with the others of its window. Runs that have acted or slept together stay together and
// take in no other, whatever the window is now, since only their first has the record of what they did.
func (tx *tx) front(lane Lane, window time.Duration) (work []Work, acted bool) {
	if IsTaskHandler(lane.Handler) {
		return tx.firstTask(lane), false
	}
	next, size := Work{Run: Run{Lane: lane}}, 0
	tx.each("SELECT "+workColumns+` FROM runs r JOIN events e ON e.id = r.event
		WHERE r.handler = ? AND r.lane = ? AND r.finished IS NULL ORDER BY r.id`, []any{lane.Handler, lane.Key}, next.columns(), func() bool {
		next.Run.EventID = next.Event.ID
		switch {
		case len(work) == 0:
			acted = tx.isBound(&next.Run)
		case acted:
			if next.Run.leader != work[0].Run.leader {
				return false
			}
		case next.Run.Queued >= work[0].Run.Queued.Add(window), tx.isBound(&next.Run):
			return false
		}
		tx.unpack(&next.Event.Data)
		work, size = append(work, next), size+len(next.Event.Data)+len(next.Event.Headers)
		return acted || window > 0 && len(work) < batchRuns && size < batchBytes
	})
	return work, acted
}

func (tx *tx) isBound(run *Run) bool {
	return run.Segment > 0 || run.Started != 0 && tx.hasActed(run.leader)
}

// ReleaseClaim gives a lane up. Those of the claim's runs that are still running are pending again.
func (s *Store) ReleaseClaim(ctx context.Context, claim *Claim) error {
	return s.write(ctx, func(tx *tx) {
		if !tx.exists("SELECT 1 FROM lanes WHERE handler = ? AND lane = ? AND node = ?", claim.Handler, claim.Key, claim.Node) {
			return
		}
		for _, work := range claim.Work {
			tx.exec("UPDATE runs SET status = 'pending' WHERE id = ? AND status = 'running'", work.Run.ID)
		}
		tx.releaseLane(claim.Lane)
	})
}

// checkClaim refuses the operation unless the node still has the lane, and the run is still running.
// To spare each commit a statement, it also reports whether the handler's last run failed.
func (tx *tx) checkClaim(claim *Claim) (failing bool) {
	streaks, held := first(tx, single[int64], `SELECT EXISTS (SELECT 1 FROM failing_handlers WHERE handler = r.handler)
		FROM runs r JOIN lanes l ON l.handler = r.handler AND l.lane = r.lane
		WHERE r.id = ? AND r.status = 'running' AND l.node = ?`, claim.Run(), int64(claim.Node))
	if !held {
		tx.refuse(ErrLost)
	}
	return streaks > 0
}

func (tx *tx) releaseLane(lane Lane) {
	tx.exec("UPDATE lanes SET node = NULL WHERE handler = ? AND lane = ?", lane.Handler, lane.Key)
	tx.settleLane(lane)
}

// settleLane brings a lane's row into line with its first unfinished run. A leased row stays until it is released.
func (tx *tx) settleLane(lane Lane) {
	due, busy := first(tx, single[int64], "SELECT due FROM runs WHERE handler = ? AND lane = ? AND finished IS NULL ORDER BY id LIMIT 1",
		lane.Handler, lane.Key)
	if busy {
		tx.exec("INSERT INTO lanes (handler, lane, due) VALUES (?, ?, ?) ON CONFLICT (handler, lane) DO UPDATE SET due = excluded.due", lane.Handler, lane.Key, due)
	} else {
		tx.exec("DELETE FROM lanes WHERE handler = ? AND lane = ? AND node IS NULL", lane.Handler, lane.Key)
	}
}

// addRun puts a pending run at the end of its lane. The lane's row is written first: where writers overlap, its lock
// makes the ids within a lane rise in the order of their commits.
func (tx *tx) addRun(event int64, route Route, now Time) int64 {
	tx.exec("INSERT INTO lanes (handler, lane, due) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", route.Handler, route.Key, int64(route.Due))
	return tx.insert("INSERT INTO runs (id, event, handler, lane, status, queued, due) VALUES ("+nextRunID+", ?, ?, ?, 'pending', ?, ?)",
		event, route.Handler, route.Key, int64(now), int64(route.Due))
}

// Agenda says when there will next be work of each kind. A Time of 0 is never.
type Agenda struct {
	Lanes []HandlerDue
	// Events are the unrouted ones, and State is when a key expires.
	Events, Timers, Waits, State Time
	Schedules                    map[string]Time
}

// Agenda is all that an idle agent asks of the store.
func (s *Store) Agenda(ctx context.Context) (agenda Agenda, err error) {
	err = s.view(ctx, func(tx *tx) {
		columns := func(a *Agenda) []any {
			return []any{(*int64)(&a.Events), (*int64)(&a.Timers), (*int64)(&a.Waits), (*int64)(&a.State)}
		}
		agenda, _ = first(tx, columns, `SELECT coalesce((SELECT min(due) FROM unrouted), 0), coalesce((SELECT min(due) FROM timers), 0),
			coalesce((SELECT min(due) FROM waits WHERE open), 0), coalesce((SELECT min(expires) FROM state WHERE expires != 0), 0)`)
		agenda.Lanes, agenda.Schedules = tx.freeHandlers(), tx.schedules()
	})
	return agenda, err
}
