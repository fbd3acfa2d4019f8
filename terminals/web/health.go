package web

import (
	"context"
	"io"
	"log/slog"
	"net/http"
)

// serveHealth needs no token, so the cause of a failure goes only to the log, once.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	err := s.service.Queue.Health(context.WithoutCancel(r.Context()))
	if wasFailing := s.unhealthy.Swap(err != nil); err != nil && !wasFailing {
		slog.Error("/healthz fails", "error", err)
	}
	if err != nil {
		http.Error(w, "events cannot be stored; `mcp-agent logs` says why", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
