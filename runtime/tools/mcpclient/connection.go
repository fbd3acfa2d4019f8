package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// connection is one session with a server. Once lost it is never used again.
type connection struct {
	server *server
	ctx    context.Context // ends, with the cause, when the connection is lost
	end    context.CancelCauseFunc

	client  *client.Client
	info    *mcp.InitializeResult
	program *program     // for stdio
	http    *http.Client // for Streamable HTTP

	changed chan struct{} // the server has announced a change to a list
	users   sync.RWMutex  // read-locked by each call
	calls   activeCalls
	watched watchedResources
	probe   probe
}

func newConnection(s *server) *connection {
	conn := &connection{server: s, changed: make(chan struct{}, 1)}
	conn.ctx, conn.end = context.WithCancelCause(s.ctx)
	return conn
}

func (c *connection) modern() bool { return mcp.IsModernProtocol(c.info.ProtocolVersion) }

// hold keeps a live connection from being closed until users is read-unlocked.
func (c *connection) hold() bool {
	return c.ctx.Err() == nil && c.users.TryRLock()
}

// closeWhenIdle lets the calls on a lost HTTP session finish, so that each learns whether it ran.
func (c *connection) closeWhenIdle() {
	c.users.Lock()
	defer c.users.Unlock()
	c.close()
}

func (c *connection) close() {
	c.end(nil)
	if c.client != nil {
		_ = c.client.Close()
	}
}

// endIfHung ends the connection unless the server answers within the limit.
func (c *connection) endIfHung(limit *timeoutError) {
	ctx, cancel := context.WithTimeout(c.ctx, limit.limit)
	defer cancel()
	if !c.answers(ctx) && ctx.Err() != nil {
		c.end(limit)
	}
}

// answers reports whether the server gives some answer, even an error, to the cheapest request.
func (c *connection) answers(ctx context.Context) bool {
	var err error
	if c.modern() {
		_, err = c.client.Discover(ctx, mcp.DiscoverRequest{})
	} else {
		err = c.client.Ping(ctx) //nolint:staticcheck // for the older revisions
	}
	_, broken := errors.AsType[*transport.Error](err)
	return !broken || ctx.Err() == nil && !unreachable(err)
}

// keepAlive makes a quiet server speak, so that silence for sse_read_timeout means a dead connection.
func (c *connection) keepAlive() {
	limit := c.server.SSEReadTimeout
	for sleep(c.ctx, limit/2); c.ctx.Err() == nil; sleep(c.ctx, limit/2) {
		c.endIfHung(&timeoutError{"sse_read_timeout", limit})
	}
}
