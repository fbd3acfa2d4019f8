package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
)

const statusTime = 25 * time.Millisecond // for each socket

// statusFrame is what every page shows. All sockets share one reading of it, which is renewed less often the more there are.
func (s *Server) statusFrame(ctx context.Context) ([]byte, error) {
	return s.status.get(time.Duration(s.counters.sockets.Load())*statusTime, func() ([]byte, error) {
		requests, err := s.openRequests(ctx)
		if err != nil {
			return nil, err
		}
		questioned, err := s.service.Store.SessionsWithQuestions(ctx, store.Now())
		if err != nil {
			return nil, err
		}
		questions, err := s.service.Store.OpenQuestions(ctx, store.Now())
		if err != nil {
			return nil, err
		}
		chats, err := s.listChats(ctx, "", listedChats)
		return s.encode(frame{Type: "status", Data: map[string]any{
			"agent": s.service.Config.Get().Agent.Name, "terminal": s.Name, "autopilot": s.autopilot(), "paused": s.service.Queue.Paused(),
			"sessions": chats.Sessions, "more": chats.More, "requests": requests, "running": s.rooms.running(), "forms": s.forms.list(), "questioned": orEmpty(questioned),
			"first_run": s.service.Config.Get().File == "", "questions": questions,
		}}), err
	})
}

// request is an approval card.
type request struct {
	approval.Open
	// Args is text, so that a large number is shown as it will be used.
	Args   string           `json:"args"`
	Askers []approval.Place `json:"askers"`
	Event  store.EventName  `json:"event,omitzero"`
}

func (s *Server) openRequests(ctx context.Context) ([]request, error) {
	open, err := s.service.Approvals.Requests(ctx)
	if len(open) == 0 {
		return []request{}, err
	}
	events, err := s.service.Store.RequestEvents(ctx)
	requests := make([]request, len(open))
	for i, one := range open {
		requests[i] = request{Open: one, Args: string(one.Args), Askers: orEmpty(one.Askers), Event: events[one.ID]}
	}
	return requests, err
}

func (s *Server) answerRequest(ctx context.Context, body struct {
	ID     int64
	Answer approval.Answer
}) (any, error) {
	defer s.rooms.storedAnywhere()
	return s.service.Approvals.Answer(ctx, body.ID, body.Answer)
}

const probeTime = 3 * time.Second

// welcome is what a chat needs to know at its start: the commands, and whether anything answers at the model's address.
func (s *Server) welcome(r *http.Request) (any, error) {
	model := s.service.Config.Get().LLM
	ctx, cancel := context.WithTimeout(r.Context(), probeTime)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(model.BaseURL, "/")+"/models", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(probe)
	if err == nil {
		_ = response.Body.Close()
	}
	var commands []map[string]string
	for _, command := range chat.Commands() {
		commands = append(commands, map[string]string{"name": command.Name, "usage": command.Usage, "help": command.Help.In(i18n.From(ctx))})
	}
	return map[string]any{
		"commands": commands, "reachable": err == nil || len(model.Fallback) > 0, "model": model.Model,
		"address": probe.URL.Scheme + "://" + probe.URL.Host, "config": cmp.Or(s.service.Config.Get().File, "~/.mcp-agent/mcp-agent.toml"),
	}, nil
}
