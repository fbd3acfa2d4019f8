package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient/oauth"
)

// steadyAfter is how long a connection must last for its loss to count as a new fault, and be retried soon.
const steadyAfter = time.Minute

var errStopped = errors.New("the server was switched off, or the agent is stopping")

// server is one configured server, through all its connections.
type server struct {
	config.Server
	options Options
	hub     *tools.Hub
	ctx     context.Context
	cancel  context.CancelCauseFunc
	tasks   sync.WaitGroup
	account *oauth.Account // nil for a program
	secrets []string
	repair  sync.Once
	// demands carries calls to supervise while there is no connection. It answers each after one attempt.
	demands chan chan error

	mu      sync.Mutex
	conn    *connection
	listing listing
	settled bool // the first attempt is over
	serving bool // the hub has the listing, and no error
	calls   int  // in flight
	// replacement is set once the server is retired. It returns the one that has its name now, or nil.
	replacement func(context.Context) *server
}

func newServer(ctx context.Context, hub *tools.Hub, settings config.Server, options Options) *server {
	s := &server{Server: settings, options: options, hub: hub, secrets: settings.Secrets(), demands: make(chan chan error)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	if s.Remote() {
		s.account = oauth.NewAccount(options.StateDir, settings)
	}
	return s
}

// stop begins to end the server. Only its tasks can still publish after this.
func (s *server) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel(errStopped)
}

// supervise keeps the server connected until it is stopped. A call cuts short the wait before the next attempt.
func (s *server) supervise() {
	delays := backoff.NewExponentialBackOff()
	delays.Multiplier, delays.MaxInterval = 2, 2*time.Minute
	var demand chan error
	for {
		conn, err := s.establish()
		s.answer(demand, err)
		demand = nil
		if err == nil && !s.Stateful {
			conn.close()
			return
		}
		if err == nil {
			since := time.Now()
			demand = s.maintain(conn)
			s.tasks.Go(conn.closeWhenIdle)
			if time.Since(since) > steadyAfter {
				delays.Reset()
			}
		}
		if s.ctx.Err() != nil {
			return
		}
		if demand == nil {
			select {
			case demand = <-s.demands:
			case <-time.After(delays.NextBackOff()):
			case <-s.ctx.Done():
				return
			}
		}
	}
}

// answer gives the outcome of an attempt to the call that asked for it, and to those that came meanwhile.
func (s *server) answer(demand chan error, err error) {
	for {
		if demand != nil {
			demand <- err
		}
		select {
		case demand = <-s.demands:
		default:
			return
		}
	}
}

// establish connects, learns what the server offers, and publishes that or the failure.
func (s *server) establish() (*connection, error) {
	conn, err := s.connectOrRepair(s.ctx)
	if err == nil {
		if err = s.refresh(conn); err != nil {
			conn.close()
		}
	}
	if err != nil {
		err = s.describe("did not start", err)
		s.publishFailure(err)
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn = conn
	return conn, nil
}

// maintain follows the server's changing lists until the connection is lost. It returns a demand that came too late.
func (s *server) maintain(conn *connection) (unmet chan error) {
	for conn.ctx.Err() == nil {
		select {
		case <-conn.changed:
			if err := s.refresh(conn); err != nil && conn.ctx.Err() == nil {
				slog.Warn("an MCP server's changed list could not be read", "error", s.describe("failed", err))
			}
			sleep(conn.ctx, 100*time.Millisecond) // a server that never stops announcing changes costs little
		case demand := <-s.demands:
			if conn.ctx.Err() != nil {
				unmet = demand
			} else {
				demand <- nil
			}
		case <-conn.ctx.Done():
		}
	}
	if cause := context.Cause(conn.ctx); !errors.Is(cause, errStaleSession) {
		s.publishFailure(s.describe("stopped, and will be started again", cause))
	}
	return unmet
}

// acquire returns a live connection, which the caller must release.
func (s *server) acquire(ctx context.Context) (conn *connection, release func(), err error) {
	if !s.Stateful {
		if conn, err = s.connectOrRepair(ctx); err != nil {
			return nil, nil, s.describe("did not start", err)
		}
		return conn, conn.close, nil
	}
	for range 3 { // a server that dies as soon as it is up must not hold the call for ever
		s.mu.Lock()
		conn = s.conn
		s.mu.Unlock()
		if conn != nil && conn.hold() {
			return conn, conn.users.RUnlock, nil
		}
		if err := s.demand(ctx); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, s.describe("keeps stopping", context.Cause(conn.ctx))
}

func (s *server) demand(ctx context.Context) error {
	outcome := make(chan error, 1)
	for demands := s.demands; ; demands = nil {
		select {
		case demands <- outcome:
		case err := <-outcome:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.ctx.Done():
			return errStopped
		}
	}
}

// describe makes an error fit to show: it names the server, and holds none of its secrets.
func (s *server) describe(what string, cause error) error {
	return &failure{config.Redact(fmt.Sprintf("the server %s %s: %s", s.Name, what, plainCause(cause)), s.secrets), cause}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
