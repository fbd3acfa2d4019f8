package queue

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// routing is the handlers at one moment. It never changes.
type routing struct {
	handlers []*run.Handler
	byID     map[string]*run.Handler
	// replaced has, for a handler that an edit added, those that the edit removed. Their events may become its own,
	// and must then stay ahead of its newer ones.
	replaced map[string][]string
}

func newRouting(sources map[string][]*run.Handler) *routing {
	r := &routing{byID: map[string]*run.Handler{run.Otherwise: run.ToTheModel(run.Otherwise), run.ScheduledTasks: run.ToTheModel(run.ScheduledTasks)}}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		for _, h := range sources[name] {
			r.handlers = append(r.handlers, h)
			r.byID[h.ID] = h
		}
	}
	return r
}

// noteReplaced fills in replaced, given the routing before the edit.
func (r *routing) noteReplaced(before *routing) {
	var removed []string
	for _, h := range before.handlers {
		if r.byID[h.ID] == nil {
			removed = append(append(removed, h.ID), before.replaced[h.ID]...)
		}
	}
	r.replaced = map[string][]string{}
	for _, h := range r.handlers {
		gone := removed
		if before.byID[h.ID] != nil {
			gone = before.replaced[h.ID]
		}
		r.replaced[h.ID] = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(gone))), func(id string) bool { return r.byID[id] != nil })
	}
}

// SetSource adds or replaces a source's handlers. Runs that have begun finish on the old ones.
func (q *Queue) SetSource(source run.Source) error {
	handlers, err := source.Handlers(q.Runs.Config.Get().Agent.Location)
	if err == nil {
		q.changeSources(func() { q.sources[source.Name], q.current[source.Name] = handlers, source })
	}
	return err
}

// RemoveSource removes a source's handlers. Their queued events are matched again.
func (q *Queue) RemoveSource(name string) {
	q.changeSources(func() {
		delete(q.sources, name)
		delete(q.current, name)
	})
}

// SetTaskHandler has do work the lanes of a handler of tasks, whose id starts with store.TaskPrefix.
func (q *Queue) SetTaskHandler(id string, do run.TaskFunc) {
	q.changeRouting(func() { q.sources[id] = []*run.Handler{run.TaskHandler(id, do)} })
	q.Wake()
}

func (q *Queue) changeRouting(change func()) {
	q.sourceMu.Lock()
	defer q.sourceMu.Unlock()
	change()
	edited := newRouting(q.sources)
	edited.noteReplaced(q.routing.Load())
	q.routing.Store(edited)
}

func (q *Queue) changeSources(change func()) {
	q.changeRouting(change)
	q.versions.forget()
	if q.working.Load() {
		_ = q.store.WakeWaitingRuns(context.Background(), q.now()) // otherwise they wake by their own time
		q.Wake()
	}
}

// Plugins returns the plugins' sources.
func (q *Queue) Plugins() (sources []run.Source) {
	q.sourceMu.Lock()
	defer q.sourceMu.Unlock()
	for _, handlers := range q.sources {
		if len(handlers) > 0 && handlers[0].Source.Grants != nil {
			sources = append(sources, *handlers[0].Source)
		}
	}
	return sources
}

// Wants reports whether a handler would take events of this type away from otherwise.
func (q *Queue) Wants(eventType string) bool {
	return slices.ContainsFunc(q.routing.Load().handlers, func(h *run.Handler) bool { return h.Matches(eventType) && !h.OnlyWatches() })
}

// WantsCommand reports whether a handler or a wait would take the owner's /WORD.
func (q *Queue) WantsCommand(word string) bool {
	if q.Wants("command." + word) {
		return true
	}
	awaited, _ := q.store.Awaited(context.Background(), "command."+word) // storing the message will meet the error too
	return awaited
}

// HearsFailures implements run.Queue. A pattern such as * does not take the owner's notices away.
func (q *Queue) HearsFailures() bool {
	return slices.ContainsFunc(q.routing.Load().handlers, func(h *run.Handler) bool { return h.On == events.RunFailed && h.Source.Grants == nil })
}

// routes returns the lanes for an event that joins them at a time.
func (r *routing) routes(event *store.Event, queued store.Time) (routes []store.Route) {
	add := func(h *run.Handler, key string) {
		routes = append(routes, store.Route{Lane: store.Lane{Handler: h.ID, Key: key}, Due: queued.Add(time.Duration(h.Batch)), Fallback: h.ID == run.Otherwise})
	}
	if event.Origin == events.Tick {
		var data struct{ Handler string }
		if event.Data.Decode(&data) == nil && r.byID[data.Handler] != nil {
			add(r.byID[data.Handler], "")
		}
		return routes
	}
	if events.IsTask(event) {
		add(r.byID[run.ScheduledTasks], laneKey(event, "data.id"))
		return routes
	}
	if strings.HasPrefix(event.Origin, store.WatchOrigin) {
		return r.watchRoutes(event, queued)
	}
	taken := false
	for _, h := range r.handlers {
		if h.Matches(event.Type) {
			add(h, laneKey(event, h.Key))
			taken = taken || !h.OnlyWatches()
		}
	}
	if !taken && event.Origin == "" {
		add(r.byID[run.Otherwise], cmp.Or(event.Chat, event.Type))
	}
	return routes
}

// route finds an event's handlers, or leaves that to the process that has them.
func (q *Queue) route(event store.Event, now store.Time) store.RoutedEvent {
	if !q.working.Load() {
		return store.RoutedEvent{Event: event, RouteAt: now}
	}
	return store.RoutedEvent{Event: event, Routes: q.routing.Load().routes(&event, now)}
}

// RouteEmits implements run.Queue.
func (q *Queue) RouteEmits(emits []store.Emit, now store.Time) []store.Emit {
	if q.replaying {
		return nil
	}
	for i, emit := range emits {
		if emit.Type != "" && emit.RouteAt == 0 {
			emits[i] = q.route(emit.Event, now)
		}
	}
	return emits
}

// noteIfUnhandled has the owner told, once for each type, of an emitted event that no handler has taken.
func (q *Queue) noteIfUnhandled(event *store.RoutedEvent) {
	const most = 100 // a script could make up types for ever
	if event.Type == "" || event.RouteAt != 0 || len(event.Routes) > 0 || event.Taken || event.Origin == events.Tick {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.unhandled[event.Type] && len(q.unhandled) < most {
		q.unhandled[event.Type] = true
		q.untold = append(q.untold, event.Type)
	}
}

func (q *Queue) tellOfUnhandled(ctx context.Context) {
	q.mu.Lock()
	types := q.untold
	q.untold = nil
	q.mu.Unlock()
	for _, name := range types {
		slog.Warn("an emitted event was dropped, because no handler takes it", "type", name)
		text := q.Runs.Outbox.Language("").T("No handler takes the emitted event %q, so it was dropped. Once one does, "+
			"`mcp-agent events --status dropped` lists such events, and `mcp-agent events retry ID` runs one.", name)
		_, _ = q.Runs.Outbox.Post(ctx, store.OutboxMessage{Kind: store.KindNotice, Text: text}) // the log has it too
	}
}

// move gives runs to the handlers that their events have now.
func (q *Queue) move(ctx context.Context, work []store.Work) error {
	moves := make([]store.Move, len(work))
	for i, w := range work {
		moves[i] = store.Move{Run: w.Run.ID, Event: w.Event.ID, Routes: q.routing.Load().routes(&w.Event, w.Run.Queued)}
		q.noteIfUnhandled(&store.RoutedEvent{Event: w.Event, Routes: moves[i].Routes})
	}
	return q.store.MoveRuns(ctx, moves, q.now())
}

// moveOrphans matches again the queued events of a handler that is gone. A lane that is still at work on the old code
// is left until it has been released.
func (q *Queue) moveOrphans(ctx context.Context, handler string) error {
	for after := int64(0); ; {
		page, err := q.store.UnclaimedWork(ctx, handler, after)
		if len(page) == 0 || err != nil {
			return err
		}
		if err := q.move(ctx, page); err != nil {
			return err
		}
		after = page[len(page)-1].Run.ID
	}
}
