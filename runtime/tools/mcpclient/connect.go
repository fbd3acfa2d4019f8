package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/config"
)

// approach is one way to open a connection.
type approach struct {
	kind config.Kind
	// legacy skips the server/discover probe, on which some older servers exit and others fall silent.
	legacy bool
}

func (s *server) connectOrRepair(ctx context.Context) (*connection, error) {
	conn, err := s.connect(ctx)
	if err == nil || len(s.RepairCommand) == 0 || ctx.Err() != nil {
		return conn, err
	}
	s.repair.Do(func() {
		if repairErr := s.runRepair(); repairErr != nil {
			err = &failure{fmt.Sprintf("%s\nits repair_command failed too: %s", plainCause(err), plainCause(repairErr)), err}
			return
		}
		conn, err = s.connect(ctx)
	})
	return conn, err
}

// connect tries each approach that could suit the server, all within its timeout.
func (s *server) connect(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, &timeoutError{"timeout", s.Timeout})
	defer cancel()
	protocol := s.currentListing().Protocol
	legacy := s.Kind == config.SSE || s.Kind != config.HTTP && protocol != "" && !mcp.IsModernProtocol(protocol)
	conn, err := s.open(ctx, approach{s.Kind, legacy})
	if err == nil || ctx.Err() != nil || !worthAnotherApproach(err) {
		return conn, err
	}
	next := approach{s.Kind, !legacy}
	if status, ok := errors.AsType[*statusError](err); ok && s.Kind == config.HTTP && status.code <= http.StatusMethodNotAllowed {
		next = approach{config.SSE, true} // a URL does not tell which of the two it serves
	}
	if conn, secondErr := s.open(ctx, next); secondErr == nil || errors.Is(err, errProbeTaken) {
		return conn, secondErr
	}
	return nil, err
}

func worthAnotherApproach(err error) bool {
	_, noProgram := errors.AsType[*startError](err)
	return !needsLogin(err) && !noProgram && !unreachable(err)
}

func (s *server) open(ctx context.Context, way approach) (*connection, error) {
	conn := newConnection(s)
	stop := context.AfterFunc(ctx, func() { conn.end(context.Cause(ctx)) })
	err := conn.handshake(way)
	stop()
	if conn.ctx.Err() != nil {
		err = context.Cause(conn.ctx)
	}
	if err != nil {
		conn.close()
		if _, late := errors.AsType[*timeoutError](err); late && conn.program != nil {
			err = fmt.Errorf("%w%s", err, conn.program.stderr.report())
		}
		return nil, err
	}
	if way.kind == config.SSE || way.kind == config.WebSocket {
		go conn.keepAlive()
	}
	return conn, nil
}

func (c *connection) handshake(way approach) error {
	inner, err := c.dial(way.kind)
	if err != nil {
		return err
	}
	options := []client.ClientOption{client.WithElicitationHandler(c), client.WithRootsHandler(c)}
	if way.legacy {
		options = append(options, client.WithProtocolVersion(mcp.LATEST_LEGACY_PROTOCOL_VERSION))
	}
	wire := &wire{BidirectionalInterface: inner, conn: c}
	c.client = client.NewClient(wire, options...)
	c.client.OnNotification(c.onNotification)
	if err := c.client.Start(c.ctx); err != nil {
		return err
	}
	var request mcp.InitializeRequest
	request.Params.ClientInfo = mcp.Implementation{Name: "mcp-agent", Version: c.server.options.Version}
	c.info, err = c.client.Initialize(c.ctx, request)
	if _, refused := errors.AsType[mcp.UnsupportedProtocolVersionError](err); refused && !way.legacy && c.program != nil {
		// A program that was slow to start has missed the probe, and now refuses the older handshake.
		c.info, err = c.client.Initialize(c.ctx, request)
	}
	if err != nil && needsLogin(wire.probeErr) {
		return wire.probeErr
	}
	return err
}

func (c *connection) dial(kind config.Kind) (_ transport.BidirectionalInterface, err error) {
	var link link
	switch kind {
	case config.HTTP:
		return c.dialHTTP()
	case config.SSE:
		link, err = c.dialSSE()
	case config.WebSocket:
		link, err = c.dialWebSocket()
	default:
		c.program, err = c.server.startProgram()
		link = c.program
	}
	if err != nil {
		return nil, err
	}
	return newStream(c, link), nil
}
