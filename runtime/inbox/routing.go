package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"mcp-agent/runtime/store"
)

// routing is the handlers at one moment. It never changes.
type routing struct {
	handlers []*handler
	byName   map[string]*handler
}

// target is a lane that an event goes to.
type target struct {
	handler *handler
	key     string
}

func (t target) lane() store.Lane { return store.Lane{Handler: t.handler.name, Key: t.key} }

// toTheModel stands in when the policy has no otherwise.
func toTheModel() *handler {
	source := &Source{Handle: func(ctx context.Context, job Job) (json.RawMessage, error) {
		return job.Host(ctx, "agent.handle", []byte("[]"))
	}}
	return &handler{Subscription: Subscription{Otherwise: true}, source: source, name: otherwise}
}

// SetSource adds or replaces a source's handlers. Runs that have begun finish on the old ones.
func (in *Inbox) SetSource(source Source) error {
	handlers, err := source.handlers(in.Config.Agent.Location)
	if err == nil {
		in.changeSources(func() { in.sources[source.Name] = handlers })
	}
	return err
}

// RemoveSource removes a source's handlers. Their queued events are matched again.
func (in *Inbox) RemoveSource(name string) {
	in.changeSources(func() { delete(in.sources, name) })
}

func (in *Inbox) changeSources(change func()) {
	in.routeMu.Lock()
	change()
	in.routing = nil
	in.routeMu.Unlock()
	in.epoch.Add(1)
	if in.working.Load() {
		in.wakeWaitingRuns()
	}
}

func (in *Inbox) wakeWaitingRuns() {
	now := in.now()
	in.Store.Queue(func(tx *store.Tx) { tx.WakeAllRuns(now) })
	in.wakeLanes()
}

func (in *Inbox) routes() *routing {
	in.routeMu.Lock()
	defer in.routeMu.Unlock()
	if in.routing == nil {
		in.routing = &routing{byName: map[string]*handler{otherwise: toTheModel()}}
		for _, name := range slices.Sorted(maps.Keys(in.sources)) {
			for _, h := range in.sources[name] {
				in.routing.handlers = append(in.routing.handlers, h)
				in.routing.byName[h.name] = h
			}
		}
	}
	return in.routing
}

// Plugins returns the plugins' sources.
func (in *Inbox) Plugins() (sources []Source) {
	for _, h := range in.routes().handlers {
		if h.index == 0 && h.source.Grants != nil {
			sources = append(sources, *h.source)
		}
	}
	return sources
}

// Wants reports whether a handler would take events of this type away from otherwise.
func (in *Inbox) Wants(eventType string) bool {
	return in.routes().wants(eventType)
}

func (r *routing) wants(eventType string) bool {
	return slices.ContainsFunc(r.handlers, func(h *handler) bool { return h.matches(eventType) && !h.watches() })
}

func (r *routing) match(event *store.Event) []target {
	if event.Origin == scheduled {
		return r.matchTick(event)
	}
	var targets []target
	taken := false
	for _, h := range r.handlers {
		if h.matches(event.Type) {
			targets = append(targets, target{h, laneKey(event, h.Key)})
			taken = taken || !h.watches()
		}
	}
	if !taken && event.Origin == "" {
		targets = append(targets, target{r.byName[otherwise], cmp.Or(laneKey(event, ""), event.Type)})
	}
	return targets
}

func (in *Inbox) enqueue(tx *store.Tx, event int64, targets []target) {
	now := in.now()
	for _, target := range targets {
		tx.AddRun(event, target.lane(), now, now.Add(time.Duration(target.handler.Batch)))
	}
	if len(targets) == 0 {
		tx.CloseEvent(event, store.Done, "", now)
	}
}

// addEvent stores an event that was made inside the agent, and routes it.
func (in *Inbox) addEvent(tx *store.Tx, event store.Event) {
	event.ID = tx.AddEvent(&event)
	in.enqueue(tx, event.ID, in.routes().match(&event))
}

// rematch finds other handlers for a run whose own is gone, or for one of otherwise that a new rule wants.
func (in *Inbox) rematch(tx *store.Tx, run store.Run) {
	event, _ := tx.Event(run.EventID)
	runs, targets := tx.Runs(event.ID), in.routes().match(&event)
	if slices.ContainsFunc(targets, func(t target) bool { return t.handler.name == run.Handler }) {
		return // another edit has given it back
	}
	targets = slices.DeleteFunc(targets, func(t target) bool {
		return slices.ContainsFunc(runs, func(other store.Run) bool { return other.Handler == t.handler.name })
	})
	if len(targets) > 0 {
		tx.MoveRun(run, targets[0].lane(), run.Queued.Add(time.Duration(targets[0].handler.Batch)))
		if len(targets) > 1 {
			in.enqueue(tx, event.ID, targets[1:])
		}
		return
	}
	if len(runs) > 1 {
		tx.DeleteRun(run)
		return
	}
	tx.DropEvent(event.ID, "its handler was removed", in.now(), store.Pending, store.Waiting, store.Running)
}
