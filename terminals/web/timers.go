package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// upcoming is something that will happen by itself.
type upcoming struct {
	Key string `json:"key"`
	// Kind is "timer", "schedule", "emit", or that of a wait.
	Kind string `json:"kind"`
	// Due is 0 for a wait with no timeout.
	Due store.Time `json:"due,omitempty"`
	// Text is a timer's message, an emit's type, or the arguments of a wait.
	Text    string `json:"text,omitempty"`
	Handler string `json:"handler,omitempty"`
	EmitKey string `json:"emit_key,omitempty"`
	Cron    string `json:"cron,omitempty"`
	Zone    string `json:"zone,omitempty"`
	Timer   int64  `json:"timer,omitempty"`
	Event   int64  `json:"event,omitempty"`
}

func (s *Server) readTimers(ctx context.Context, view watch) (any, error) {
	db, limit := s.service.Store, view.rows()+1
	timers, timersErr := db.Timers(ctx, "", limit)
	delayed, delayedErr := db.DelayedEvents(ctx, limit, store.Now())
	waits, waitsErr := db.OpenWaits(ctx, limit)
	schedules, err := db.Schedules(ctx)

	var rows []upcoming
	for _, timer := range timers {
		row := upcoming{Key: fmt.Sprint("timer ", timer.ID), Kind: "timer", Due: timer.Due, Text: timer.Message, Cron: timer.Cron, Timer: timer.ID}
		if timer.Cron != "" {
			row.Zone = cmp.Or(timer.Zone, s.service.Config.Get().Agent.Location.String())
		}
		rows = append(rows, row)
	}
	for _, event := range delayed {
		rows = append(rows, upcoming{Key: fmt.Sprint("emit ", event.ID), Kind: "emit", Due: event.Due, Text: event.Type, EmitKey: event.Key, Event: event.ID})
	}
	for _, wait := range waits {
		rows = append(rows, upcoming{Key: fmt.Sprint("wait ", wait.ID), Kind: wait.Kind, Due: wait.Due, Text: s.shown(wait.Args), Handler: wait.Handler, Event: wait.Cause})
	}
	for name, due := range schedules {
		handler, zone := run.SplitScheduleName(name)
		rows = append(rows, upcoming{Key: name, Kind: "schedule", Due: due, Handler: handler, Zone: zone})
	}
	slices.SortFunc(rows, func(a, b upcoming) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Due, store.Never), cmp.Or(b.Due, store.Never)), cmp.Compare(max(a.Timer, a.Event), max(b.Timer, b.Event)), cmp.Compare(a.Key, b.Key))
	})
	return listingOf(rows, view), cmp.Or(timersErr, delayedErr, waitsErr, err)
}
