// Package web is the terminals that listen on HTTP: web and autopilot.
//
// A page says over its WebSocket which view it watches, and a goroutine of that socket reads the view from the store
// and sends it. Turns only leave word that something has changed, so no browser can hold one up.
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
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/chat"
	"mcp-agent/terminals/webhook"
)

// Options are what the pages need beside the chat.Service.
type Options struct {
	Terminal config.Terminal
	// Name is the terminal's name in the outbox, and the beginning of its chats' names.
	Name string
	// Attachments returns the folder for uploaded files.
	Attachments func() string
	Save        Save
	Plugins     Plugins
	Policy      Policy
	Models      Models
	Platforms   channel.Types
	Channels    Channels
}

// Save makes a change to the config's file, and applies it before it returns. One that cannot be applied is taken back.
type Save func(ctx context.Context, change func(config.File) error) error

// Server is one web or autopilot terminal.
type Server struct {
	Options
	service           *chat.Service
	listener          net.Listener
	address           string // as people reach it, without a final slash
	token, eventToken string

	hidden    atomic.Pointer[hiddenSecrets]
	rooms     rooms
	status    memo[[]byte]
	counters  counters
	unhealthy atomic.Bool
	forms     forms
	logins    logins
	// editing keeps two pages from saving the policy at once.
	editing sync.Mutex
	sockets sync.WaitGroup
}

// Listen opens the terminal's port, and attaches it to the outbox. Requests wait until Run.
func Listen(ctx context.Context, service *chat.Service, options Options) (*Server, error) {
	terminal := options.Terminal
	s := &Server{Options: options, service: service, address: strings.TrimRight(terminal.BaseURL, "/")}
	var err error
	if s.token, err = service.Store.Token(ctx, "token", terminal.Token); err != nil {
		return nil, err
	}
	if s.eventToken, err = service.Store.Token(ctx, "event_token", terminal.EventToken); err != nil {
		return nil, err
	}
	if s.autopilot() && s.token == s.eventToken {
		return nil, &config.Error{File: service.Config.Get().File, Message: "token and event_token must differ, or whoever may send an event could open the pages"}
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
	service.Agent.Watch(s.see)
	service.Outbox.Attach(outbox.Terminal{Name: s.Name, Autopilot: s.autopilot(), OwnSessions: true, OwnerChat: s.ownerChat, Deliver: s.deliver, Elicit: s.elicit})
	return s, nil
}

func (s *Server) autopilot() bool { return s.Terminal.Type == outbox.Autopilot }

// Greet tells the owner how to reach the terminal.
func (s *Server) Greet(to io.Writer) {
	if s.Terminal.Implied {
		_, _ = fmt.Fprintln(to, "There is no config yet. The pages can connect a model, and add tools and channels.")
	}
	_, _ = fmt.Fprintf(to, "Open the pages:\n  %s/?token=%s\n", s.address, url.QueryEscape(s.token))
	if s.autopilot() && !s.Terminal.Implied {
		header := strings.ReplaceAll("Authorization: Bearer "+s.eventToken, "'", `'\''`)
		_, _ = fmt.Fprintf(to, "Send an event:\n  curl -H '%s' -d '{\"text\":\"hello world\"}' %s/event/hello\n", header, s.address)
	}
}

// Run serves until ctx ends, and then lets requests finish for a moment.
func (s *Server) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer s.sockets.Wait()
	defer stop()
	server := &http.Server{Handler: s.routes(ctx), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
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

func (s *Server) routes(ctx context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.serveHealth)
	if s.autopilot() {
		receiver := &webhook.Receiver{Config: s.service.Config, Queue: s.service.Queue, EventToken: s.eventToken, Attachments: s.Attachments}
		receiver.Register(ctx, mux)
	}
	mux.Handle("GET /assets/", s.guard(serveAsset))
	mux.Handle("GET /{$}", s.guard(s.servePage))
	mux.Handle("GET /ws", s.private(func(w http.ResponseWriter, r *http.Request) { s.serveSocket(ctx, w, r) }))
	mux.Handle("GET /metrics", s.private(s.serveMetrics))
	mux.Handle("/api/", s.private(s.api().ServeHTTP))
	// A reverse proxy may pass on base_url's path, or strip it.
	if base, err := url.Parse(s.address); err == nil && base.Path != "" {
		outer := http.NewServeMux()
		outer.Handle("/", mux)
		outer.Handle(base.EscapedPath()+"/", http.StripPrefix(base.Path, mux))
		return outer
	}
	return mux
}
