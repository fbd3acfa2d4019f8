// Package web is the terminals that listen on HTTP: web and autopilot.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/terminals/chat"
)

// Server is one web or autopilot terminal.
type Server struct {
	service    *chat.Service
	terminal   config.Terminal
	listener   net.Listener
	address    string // as people reach it, without a final slash
	eventToken string
}

// Listen opens the terminal's port. Requests wait until Run.
func Listen(service *chat.Service, terminal config.Terminal) (*Server, error) {
	s := &Server{service: service, terminal: terminal, address: strings.TrimRight(terminal.BaseURL, "/")}
	var err error
	if s.eventToken, err = service.Store.Token("event_token", terminal.EventToken); err != nil {
		return nil, err
	}
	address := net.JoinHostPort(terminal.Host, strconv.Itoa(terminal.Port))
	if s.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", address); err != nil {
		return nil, fmt.Errorf("the %s terminal cannot listen on %s; stop what uses that port, or set another port in the config: %w", terminal.Type, address, err)
	}
	if s.address == "" {
		host, port, _ := net.SplitHostPort(s.listener.Addr().String())
		if net.ParseIP(host).IsUnspecified() {
			host = "127.0.0.1"
		}
		s.address = "http://" + net.JoinHostPort(host, port)
	}
	return s, nil
}

// Greet tells the owner how to reach the terminal.
func (s *Server) Greet(to io.Writer) {
	if s.terminal.Type == inbox.Autopilot {
		header := strings.ReplaceAll("Authorization: Bearer "+s.eventToken, "'", `'\''`)
		_, _ = fmt.Fprintf(to, "Send an event:\n  curl -H '%s' -d '{\"text\":\"hello world\"}' %s/event/hello\n", header, s.address)
	}
}

// Run serves until ctx ends, and then lets requests finish for a moment.
func (s *Server) Run(ctx context.Context) error {
	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(s.listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if errors.Is(server.Shutdown(closing), context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	if s.terminal.Type == inbox.Autopilot {
		mux.HandleFunc("POST /event", s.postEvent)
		mux.HandleFunc("POST /event/{type...}", s.postEvent)
	}
	// A reverse proxy may pass on base_url's path, or strip it.
	if base, err := url.Parse(s.address); err == nil && base.Path != "" {
		outer := http.NewServeMux()
		outer.Handle("/", mux)
		outer.Handle(base.EscapedPath()+"/", http.StripPrefix(base.Path, mux))
		return outer
	}
	return mux
}
