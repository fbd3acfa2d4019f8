package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"mcp-agent/runtime/i18n"
)

// maxRequest has room for a message or a policy of 4 MiB, with the escapes of JSON.
const maxRequest = 10 << 20

func (s *Server) api() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/files/{id}", s.serveFile)
	mux.HandleFunc("GET /api/images/{message}/{index}", s.serveImage)
	actions := map[string]action{
		"GET /api/welcome":          s.welcome,
		"GET /api/older":            s.olderItems,
		"POST /api/say":             withBody(s.say),
		"POST /api/files":           s.upload,
		"POST /api/sessions/rename": withBody(s.renameSession),
		"POST /api/sessions/delete": withBody(s.deleteSession),
		"POST /api/requests/answer": withBody(s.answerRequest),
		"POST /api/forms/answer":    withBody(s.answerForm),
		"POST /api/events/retry":    withBody(s.retryEvent),
	}
	actions["GET /api/chats"] = s.searchChats
	actions["POST /api/questions/answer"] = withBody(s.answerQuestion)
	maps.Copy(actions, s.setupActions())
	mux.HandleFunc("GET /api/logins/page", s.serveLoginPage)
	if s.autopilot() {
		s.addMonitorActions(actions)
	}
	for pattern, act := range actions {
		mux.HandleFunc(pattern, s.serveAction(act))
	}
	return mux
}

// action answers a request with a value for JSON.
type action func(*http.Request) (any, error)

// refusal is an error with a status other than 400.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

// identified is the body of a request about one thing.
type identified struct{ ID int64 }

func withBody[Body, Answer any](act func(context.Context, Body) (Answer, error)) action {
	return func(r *http.Request) (any, error) {
		var body Body
		err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxRequest)).Decode(&body)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, refusal{http.StatusRequestEntityTooLarge, i18n.From(r.Context()).T("the text is over the limit of 4 MiB")}
		}
		if err != nil {
			return nil, fmt.Errorf("the request is not the JSON that this route takes: %w", err)
		}
		return act(r.Context(), body)
	}
}

func (s *Server) serveAction(act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		language := i18n.Parse(r.Header.Get("Accept-Language")) // a page names the one that it is shown in
		answer, err := act(r.WithContext(i18n.With(r.Context(), language)))
		status := http.StatusOK
		if err != nil {
			answer, status = map[string]string{"error": language.Explain(err)}, http.StatusBadRequest
		}
		if refused, ok := errors.AsType[refusal](err); ok {
			status = refused.status
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(s.encode(answer))
	}
}
