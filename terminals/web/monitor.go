package web

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

const (
	listedEvents = 50
	listedRows   = 200
	chartBuckets = 60
	chartHours   = 30 * 24 // at most
)

var errNoMonitor = errors.New(`only a terminal with type = "autopilot" has the monitor`)

type summary struct {
	Backlog store.Backlog  `json:"backlog"`
	Chart   []store.Bucket `json:"chart"`
	// Unattended is today's tokens of turns that no person began, which Budget limits.
	Unattended int `json:"unattended"`
	Budget     int `json:"budget"`
	// These are the same in dollars.
	UnattendedCost float64  `json:"unattended_cost"`
	CostBudget     *float64 `json:"cost_budget,omitempty"`
}

// eventsReader reads the events, and the trace of the event that is open.
func (s *Server) eventsReader(ctx context.Context, view watch) func() (any, error) {
	var lately memo[summary]
	return func() (any, error) {
		if !s.autopilot() {
			return nil, errNoMonitor
		}
		overview, err := lately.get(time.Second, func() (summary, error) { return s.summarise(ctx, view.Hours) })
		if err != nil {
			return nil, err
		}
		rows, rowsErr := s.service.Store.EventRows(ctx, store.EventQuery{Filter: view.Filter, Type: view.Search, Before: view.Before, Limit: listedEvents + 1})
		opened, traceErr := s.traceOf(ctx, view.Event)
		last, err := s.service.Store.LastEventID(ctx)
		err = cmp.Or(rowsErr, traceErr, err)
		for i := range rows {
			rows[i].Preview = s.redactCut(rows[i].Preview)
		}
		return map[string]any{
			"summary": overview, "rows": orEmpty(rows[:min(len(rows), listedEvents)]), "more": len(rows) > listedEvents, "last": last, "trace": opened,
		}, err
	}
}

func (s *Server) summarise(ctx context.Context, hours int) (summary, error) {
	policy := s.service.Config.Get().Policy
	usage, err := s.service.Agent.UsageToday(ctx)
	overview := summary{Unattended: usage.UnattendedTokens, Budget: policy.DailyTokens, UnattendedCost: usage.UnattendedCost, CostBudget: policy.DailyCost}
	// Events older than keep are gone, and the turns that they took with them.
	span := min(time.Duration(min(max(hours, 1), chartHours))*time.Hour, max(policy.Keep, time.Minute))
	width, now := store.Time(span.Milliseconds()/chartBuckets), store.Now()
	var backlogErr, chartErr error
	overview.Backlog, backlogErr = s.service.Store.Backlog(ctx)
	overview.Chart, chartErr = s.service.Store.Buckets(ctx, now-now%width-(chartBuckets-1)*width, width, chartBuckets)
	return overview, cmp.Or(err, backlogErr, chartErr)
}

func (s *Server) readList(ctx context.Context, view watch) (any, error) {
	if !s.autopilot() {
		return nil, errNoMonitor
	}
	db := s.service.Store
	switch view.View {
	case "timers":
		timers, timersErr := db.Timers(ctx, "", listedRows)
		schedules, err := db.Schedules(ctx)
		return map[string]any{"timers": orEmpty(timers), "schedules": schedules}, cmp.Or(timersErr, err)
	case "outbox":
		messages, err := db.OutboxRows(ctx, listedRows/2)
		for i := range messages {
			messages[i].Text = s.redactCut(messages[i].Text)
		}
		return orEmpty(messages), err
	}
	entries, err := db.StateRows(ctx, view.Search, listedRows)
	for i := range entries {
		entries[i].Value = s.redactCut(entries[i].Value)
	}
	return orEmpty(entries), err
}

// addEvent does what the command `emit` does.
func (s *Server) addEvent(ctx context.Context, body struct{ Type, Data string }) (any, error) {
	data, err := events.Data([]byte(cmp.Or(strings.TrimSpace(body.Data), "{}")))
	if err != nil {
		return nil, err
	}
	id, _, err := s.service.Queue.Accept(ctx, store.Event{Type: events.WebhookType(strings.TrimPrefix(body.Type, "webhook.")), Data: data})
	return id, err
}

func (s *Server) retryEvent(ctx context.Context, body identified) (any, error) {
	return nil, s.service.Queue.Retry(ctx, body.ID, false)
}

func (s *Server) dropEvent(ctx context.Context, body identified) (any, error) {
	return nil, s.service.Queue.Drop(ctx, body.ID)
}

func (s *Server) pause(_ context.Context, body struct{ Paused bool }) (any, error) {
	s.service.Queue.Pause(body.Paused)
	return nil, nil
}

func (s *Server) cancelTimer(ctx context.Context, body identified) (any, error) {
	_, err := s.service.Store.DeleteTimer(ctx, body.ID, "")
	return nil, err
}
