package mcpclient

import (
	"context"
	"errors"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// PublishCached shows a server as it was when it was last connected, without starting it. Its tools must not be called.
func PublishCached(hub *tools.Hub, settings config.Server, options Options) {
	s := newServer(context.Background(), hub, settings, options)
	defer s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readCache(); s.listing.Protocol == "" {
		s.publish(errors.New("it has not been connected yet"))
	} else {
		s.publish(nil)
	}
}
