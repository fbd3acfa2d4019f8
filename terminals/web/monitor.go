package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

const (
	// listedRows is how many rows a list has until its page asks for more.
	listedRows = 50
	chartHours = 30 * 24 // at most
)

var errNoMonitor = errors.New(`only a terminal with type = "autopilot" has the monitor`)

// addMonitorActions adds those of an autopilot terminal.
func (s *Server) addMonitorActions(actions map[string]action) {
	actions["POST /api/events/add"] = withBody(s.addEvent)
	actions["POST /api/events/drop"] = withBody(s.dropEvent)
	actions["POST /api/pause"] = withBody(s.pause)
	actions["POST /api/timers/cancel"] = withBody(s.cancelTimer)
	actions["GET /api/state"] = s.wholeValue
	actions["GET /api/outbox"] = s.wholeMessage
	actions["GET /api/policy"] = s.openSource
	actions["POST /api/policy/check"] = s.withDraft(checkDraft)
	actions["POST /api/policy/test"] = s.withDraft(testDraft)
	actions["POST /api/policy/replay"] = s.withDraft(replayDraft)
	actions["POST /api/policy/save"] = withBody(s.saveDraft)
}

func lastHours(hours int) time.Duration {
	return time.Duration(min(max(hours, 1), chartHours)) * time.Hour
}

// rows is how many a list is to have. One more is read, which tells whether there are others.
func (w watch) rows() int { return max(w.Rows, listedRows) }

// listing is the rows that a view has asked for.
type listing[Row any] struct {
	Rows []Row `json:"rows"`
	More bool  `json:"more"`
}

func listingOf[Row any](rows []Row, view watch) listing[Row] {
	return listing[Row]{Rows: orEmpty(rows[:min(len(rows), view.rows())]), More: len(rows) > view.rows()}
}

type summary struct {
	Backlog store.Backlog `json:"backlog"`
	Chart   store.Chart   `json:"chart"`
	Today   store.Usage   `json:"today"`
	// Budget and CostBudget limit today's turns that no person began.
	Budget     int      `json:"budget"`
	CostBudget *float64 `json:"cost_budget,omitempty"`
}

type eventsFrame struct {
	listing[store.EventRow]
	Summary summary `json:"summary"`
	// Last is the newest event of all, and Unsearched the newest that a search has not reached.
	Last       int64  `json:"last"`
	Unsearched int64  `json:"unsearched"`
	Trace      *trace `json:"trace"`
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
		rows, unsearched, rowsErr := s.service.Store.EventRows(ctx, store.EventQuery{Filter: view.Filter, Type: view.Search, Before: view.Before, Limit: view.rows() + 1})
		opened, traceErr := s.traceOf(ctx, view.Event)
		last, err := s.service.Store.LastEventID(ctx)
		for i := range rows {
			rows[i].Preview = s.redactCut(rows[i].Preview)
		}
		return eventsFrame{listing: listingOf(rows, view), Summary: overview, Last: last, Unsearched: unsearched, Trace: opened}, cmp.Or(rowsErr, traceErr, err)
	}
}

func (s *Server) summarise(ctx context.Context, hours int) (summary, error) {
	cfg, now := s.service.Config.Get(), store.Now()
	counters, countersErr := s.service.Store.Counters(ctx, store.At(cfg.Agent.Midnight()), now)
	chart, err := s.service.Store.Chart(ctx, min(lastHours(hours), cfg.Policy.Keep), now) // older events are gone
	return summary{Backlog: counters.Backlog, Chart: chart, Today: counters.Usage, Budget: cfg.Policy.DailyTokens, CostBudget: cfg.Policy.DailyCost}, cmp.Or(countersErr, err)
}

func (s *Server) readList(ctx context.Context, view watch) (any, error) {
	if !s.autopilot() {
		return nil, errNoMonitor
	}
	switch view.View {
	case "timers":
		return s.readTimers(ctx, view)
	case "outbox":
		return s.readOutbox(ctx, view)
	case "questions":
		questions, err := s.service.Store.QuestionRows(ctx, view.rows()+1, store.Now())
		return listingOf(questions, view), err
	}
	entries, err := s.service.Store.StateRows(ctx, view.Search, view.rows()+1)
	for i := range entries {
		entries[i].Value = s.redactCut(entries[i].Value)
	}
	return listingOf(entries, view), err
}

func (s *Server) readOutbox(ctx context.Context, view watch) (any, error) {
	outbox, err := s.service.Store.OutboxRows(ctx, view.Filter, view.rows()+1)
	for i := range outbox.Rows {
		outbox.Rows[i].Text = s.redactCut(outbox.Rows[i].Text)
	}
	shown := listingOf(outbox.Rows, view)
	return map[string]any{"rows": shown.Rows, "more": shown.More, "unsent": outbox.Unsent, "failed": outbox.Failed}, err
}

// wholeValue is text, so that a page shows it exactly.
func (s *Server) wholeValue(r *http.Request) (any, error) {
	value, err := s.service.Store.State(r.Context(), store.StateKey{Space: r.FormValue("space"), Key: r.FormValue("name")})
	return string(value), err
}

func (s *Server) wholeMessage(r *http.Request) (any, error) {
	id, err := strconv.ParseInt(r.FormValue("id"), 10, 64)
	if err != nil {
		return nil, err
	}
	return s.service.Store.OutboxText(r.Context(), id)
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
