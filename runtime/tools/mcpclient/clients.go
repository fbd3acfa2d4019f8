// Package mcpclient connects to outside MCP servers, keeps them connected, and publishes their tools to the hub.
package mcpclient

import (
	"context"
	"encoding/json"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// maxMessage limits one message from a server.
const maxMessage = 32 << 20

// Options are what every connection shares.
type Options struct {
	// StateDir holds tokens and cached tool lists. With "", none are kept.
	StateDir string
	// Version is the agent's, which servers are told.
	Version string
	// Fresh makes the hub wait for each server's own answer, however slow, and never use a cached list.
	Fresh bool
	// OnEvent hears the notifications of servers that have events on, in order. It must not call that server.
	OnEvent func(eventType string, data json.RawMessage)
}

// Clients are the connections to a set of servers.
type Clients struct {
	hub     *tools.Hub
	servers []*server
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

// Start connects in the background to the servers that are enabled and not built in.
func Start(hub *tools.Hub, servers []config.Server, options Options) *Clients {
	ctx, stop := context.WithCancel(context.Background())
	clients := &Clients{hub: hub, stop: stop}
	for _, settings := range servers {
		if settings.Enabled && settings.Kind != config.Builtin {
			s := newServer(ctx, hub, settings, options)
			clients.servers = append(clients.servers, s)
			s.announce()
			clients.tasks.Go(s.supervise)
		}
	}
	return clients
}

// Close ends every connection and child process, and waits for that.
func (c *Clients) Close() {
	c.stop()
	c.tasks.Wait()
}

// Protocol returns the revision of MCP that the named server last spoke, or "".
func (c *Clients) Protocol(name string) string {
	for _, s := range c.servers {
		if s.Name == name {
			return s.currentListing().Protocol
		}
	}
	return ""
}
