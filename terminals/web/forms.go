package web

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools"
)

// formWait is how long a server's question stays open. The page may have been closed.
const formWait = 10 * time.Minute

// form is a server's question to the owner. It lasts no longer than the call behind it, so it is not stored.
type form struct {
	ID      string `json:"id"`
	Chat    string `json:"chat"`
	Session int64  `json:"session"`
	Message string `json:"message"`
	Schema  string `json:"schema"`
	answer  chan json.RawMessage
}

type forms struct {
	mu   sync.Mutex
	open []form
}

func (f *forms) list() []form {
	f.mu.Lock()
	defer f.mu.Unlock()
	return append([]form{}, f.open...)
}

// take closes a form, and reports whether it was open.
func (f *forms) take(id string) (taken form, open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if index := slices.IndexFunc(f.open, func(one form) bool { return one.ID == id }); index >= 0 {
		taken, open = f.open[index], true
		f.open = slices.Delete(f.open, index, index+1)
	}
	return taken, open
}

func (s *Server) elicit(ctx context.Context, message string, schema json.RawMessage) (json.RawMessage, error) {
	caller := tools.CallerOf(ctx)
	asked := form{rand.Text(), caller.Chat, caller.SessionID, message, string(schema), make(chan json.RawMessage, 1)}
	s.forms.mu.Lock()
	s.forms.open = append(s.forms.open, asked)
	s.forms.mu.Unlock()
	defer s.forms.take(asked.ID)
	ctx, cancel := context.WithTimeout(ctx, formWait)
	defer cancel()
	select {
	case values := <-asked.answer:
		return values, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// answerForm declines if there are no values.
func (s *Server) answerForm(_ context.Context, body struct {
	ID     string
	Values json.RawMessage
}) (any, error) {
	asked, open := s.forms.take(body.ID)
	if !open {
		return nil, i18n.Errorf("the server no longer waits for this answer")
	}
	asked.answer <- body.Values
	return nil, nil
}
