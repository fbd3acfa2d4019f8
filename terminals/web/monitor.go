package web

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"mcp-agent/runtime/inbox"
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
}

// eventsReader reads the inbox, and the trace of the event that is open.
func (s *Server) eventsReader(view watch) func() (any, error) {
	var lately memo[summary]
	return func() (any, error) {
		if !s.autopilot() {
			return nil, errNoMonitor
		}
		overview, err := lately.get(time.Second, func() (summary, error) { return s.summarise(view.Hours) })
		if err != nil {
			return nil, err
		}
		var rows []store.EventRow
		var opened *trace
		var last int64
		err = s.read(func(tx *store.Tx) {
			rows = tx.EventRows(store.EventQuery{Filter: view.Filter, Type: view.Search, Before: view.Before, Limit: listedEvents + 1})
			opened, last = s.traceOf(tx, view.Event), tx.LastEvent()
		})
		for i := range rows {
			rows[i].Preview = s.redactCut(rows[i].Preview)
		}
		return map[string]any{
			"summary": overview, "rows": orEmpty(rows[:min(len(rows), listedEvents)]), "more": len(rows) > listedEvents, "last": last, "trace": opened,
		}, err
	}
}

func (s *Server) summarise(hours int) (summary, error) {
	policy := s.service.Config.Policy
	usage, err := s.service.Agent.UsageToday(context.Background())
	overview := summary{Unattended: usage.UnattendedTokens, Budget: policy.DailyTokens}
	// Events older than keep are gone, and the turns that they took with them.
	span := min(time.Duration(min(max(hours, 1), chartHours))*time.Hour, max(policy.Keep, time.Minute))
	width, now := store.Time(span.Milliseconds()/chartBuckets), store.Now()
	err = errors.Join(err, s.read(func(tx *store.Tx) {
		overview.Backlog, overview.Chart = tx.Backlog(), tx.Buckets(now-now%width-(chartBuckets-1)*width, width, chartBuckets)
	}))
	return overview, err
}

func (s *Server) readList(view watch) (list any, err error) {
	if !s.autopilot() {
		return nil, errNoMonitor
	}
	err = s.read(func(tx *store.Tx) {
		switch view.View {
		case "timers":
			list = map[string]any{"timers": orEmpty(tx.Timers("", listedRows)), "schedules": tx.Schedules()}
		case "outbox":
			letters := tx.LetterRows(listedRows / 2)
			for i := range letters {
				letters[i].Text = s.redactCut(letters[i].Text)
			}
			list = orEmpty(letters)
		default:
			entries := tx.StateRows(view.Search, listedRows)
			for i := range entries {
				entries[i].Value = s.redactCut(entries[i].Value)
			}
			list = orEmpty(entries)
		}
	})
	return list, err
}

// addEvent does what the command `emit` does.
func (s *Server) addEvent(_ context.Context, body struct{ Type, Data string }) (any, error) {
	data, err := inbox.EventData([]byte(cmp.Or(strings.TrimSpace(body.Data), "{}")))
	if err != nil {
		return nil, err
	}
	id, _, err := s.service.Inbox.Accept(store.Event{Type: inbox.WebhookType(strings.TrimPrefix(body.Type, "webhook.")), Data: data})
	return id, err
}

func (s *Server) retryEvent(_ context.Context, body identified) (any, error) {
	return nil, s.service.Inbox.Retry(body.ID)
}

func (s *Server) dropEvent(_ context.Context, body identified) (any, error) {
	return nil, s.service.Inbox.Drop(body.ID)
}

func (s *Server) pause(_ context.Context, body struct{ Paused bool }) (any, error) {
	s.service.Inbox.Pause(body.Paused)
	return nil, nil
}

func (s *Server) cancelTimer(_ context.Context, body identified) (any, error) {
	return nil, s.service.Store.Commit(func(tx *store.Tx) { tx.DeleteTimer(body.ID, "") })
}
