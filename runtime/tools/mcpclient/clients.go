// Package mcpclient connects to outside MCP servers, keeps them connected, and publishes their tools to the hub.
package mcpclient

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient/oauth"
)

// maxMessage limits one message from a server.
const maxMessage = 32 << 20

// Options are what every connection shares.
type Options struct {
	// StateDir holds tokens and cached tool lists. With "", none are kept.
	StateDir string
	// Version is the agent's, which servers are told.
	Version string
	// Builtins are the names of the built-in servers, for the error about a program that is not found.
	Builtins []string
	// Fresh makes the hub wait for each server's own answer, however slow, and never use a cached list.
	Fresh bool
	// OnEvent hears the notifications of servers that have events on, in order. It must not call that server.
	OnEvent func(eventType string, data json.RawMessage)
}

// Clients are the connections to a set of servers. They are safe for concurrent use.
type Clients struct {
	hub     *tools.Hub
	options Options

	mu      sync.Mutex
	servers map[string]*server // nil once closed
	// retired are the servers that have yet to finish their calls, or to end.
	retired []*server
}

// Start connects in the background to the servers that are enabled and not built in.
func Start(hub *tools.Hub, servers []config.Server, options Options) *Clients {
	clients := &Clients{hub: hub, options: options, servers: map[string]*server{}}
	for _, settings := range servers {
		clients.Add(settings)
	}
	return clients
}

// Add is Start for one more server. It retires any of the same name.
func (c *Clients) Add(settings config.Server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(settings)
}

// Restart connects the named server anew. Its calls in flight finish on the old connection. An unknown name is ignored.
func (c *Clients) Restart(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.servers[name]; s != nil {
		c.add(s.Server)
	}
}

// Login is the function Login with these clients' options. It then restarts the server.
func (c *Clients) Login(ctx context.Context, settings config.Server, user oauth.User) error {
	err := Login(ctx, settings, c.options, user)
	if err == nil {
		c.Restart(settings.Name)
	}
	return err
}

func (c *Clients) add(settings config.Server) {
	if c.servers == nil || !settings.Enabled || settings.Kind == config.Builtin {
		return
	}
	c.retire(settings.Name)
	s := newServer(context.Background(), c.hub, settings, c.options)
	c.servers[s.Name] = s
	// An idle server is gone before its replacement starts, since that may need its port or its lock file.
	ending := slices.DeleteFunc(slices.Clone(c.retired), func(old *server) bool { return old.Name != s.Name || old.ctx.Err() == nil })
	s.announce()
	s.tasks.Go(func() {
		for _, old := range ending {
			old.tasks.Wait()
		}
		s.supervise()
	})
}

// Close ends every connection and child process, and waits for that.
func (c *Clients) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.AppendSeq(slices.Clone(c.retired), maps.Values(c.servers))
	for _, s := range all {
		s.stop()
	}
	for _, s := range all {
		s.tasks.Wait()
	}
	c.servers = nil
}

// Protocol returns the revision of MCP that the named server last spoke, or "".
func (c *Clients) Protocol(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.servers[name]; s != nil {
		return s.currentListing().Protocol
	}
	return ""
}
