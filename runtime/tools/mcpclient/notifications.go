package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// maxWatched is how many of a server's resources can raise events.
const maxWatched = 1000

// watchedResources is what a connection has subscribed to. Only the server's supervisor touches it.
type watchedResources struct {
	started bool
	uris    []string
	stop    context.CancelFunc // ends the stream of the stateless revisions
}

// onNotification runs on the transport's reader, so it must not wait for the server.
func (c *connection) onNotification(notification mcp.JSONRPCNotification) {
	fields := notification.Params.AdditionalFields
	switch topic := strings.TrimPrefix(notification.Method, "notifications/"); topic {
	case "tools/list_changed", "prompts/list_changed", "resources/list_changed":
		c.noteChange()
	case "progress":
		c.reportProgress(fields)
	case "subscriptions/acknowledged":
		c.noteChange() // for what changed before the stream was open
	case "cancelled":
	case "message":
		c.server.emit("log", fields)
	case "resources/updated":
		c.server.emit("resource_updated", fields)
	default:
		c.server.emit(strings.ReplaceAll(printable(topic), "/", "."), fields)
	}
}

func (c *connection) noteChange() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (s *server) emitsEvents() bool { return s.Events && s.options.OnEvent != nil }

func (s *server) emit(topic string, fields map[string]any) {
	if !s.emitsEvents() {
		return
	}
	data, _ := json.Marshal(s.redacted(fields)) // it came from JSON
	s.options.OnEvent("mcp."+s.Name+"."+topic, data)
}

// redacted hides the server's secrets in decoded JSON. Once encoded, one that holds & or " would no longer match.
func (s *server) redacted(value any) any {
	switch value := value.(type) {
	case string:
		return config.Redact(value, s.secrets)
	case []any:
		for i, item := range value {
			value[i] = s.redacted(item)
		}
	case map[string]any:
		clean := make(map[string]any, len(value))
		for key, item := range value {
			clean[config.Redact(key, s.secrets)] = s.redacted(item)
		}
		return clean
	}
	return value
}

func (c *connection) reportProgress(fields map[string]any) {
	token, _ := fields["progressToken"].(float64)
	call := c.calls.find(int64(token))
	if call == nil {
		return
	}
	progress, _ := fields["progress"].(float64)
	text := fmt.Sprintf("%.10g", progress)
	if total, _ := fields["total"].(float64); total > 0 {
		text += fmt.Sprintf("/%.10g", total)
	}
	message, _ := fields["message"].(string)
	if show := tools.CallbacksOf(call.ctx).OnProgress; show != nil {
		show(summary(text, config.Redact(message, c.server.secrets)))
	}
}

// watch asks for the notifications that a server sends only on request. A refusal costs only those.
func (c *connection) watch(ctx context.Context) {
	first := !c.watched.started
	c.watched.started = true
	if first && c.server.emitsEvents() && c.info.Capabilities.Logging != nil {
		_ = c.client.SetLevel(ctx, mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: mcp.LoggingLevelInfo}}) //nolint:staticcheck // servers still log this way
	}
	before := c.watched.uris
	c.watched.uris = c.resourcesToWatch(ctx)
	if c.modern() {
		if first || !slices.Equal(before, c.watched.uris) {
			c.listen()
		}
		return
	}
	for _, uri := range c.watched.uris {
		if !slices.Contains(before, uri) {
			_ = c.client.Subscribe(ctx, mcp.SubscribeRequest{Params: mcp.SubscribeParams{URI: uri}}) //nolint:staticcheck // older revisions have no other way
		}
	}
}

func (c *connection) resourcesToWatch(ctx context.Context) (uris []string) {
	if offer := c.info.Capabilities.Resources; offer == nil || !offer.Subscribe || !c.server.emitsEvents() {
		return nil
	}
	resources, err := c.listResources(ctx, false)
	if err != nil {
		return c.watched.uris
	}
	for _, resource := range resources {
		if resource.URI != "" {
			uris = append(uris, resource.URI)
		}
	}
	if len(uris) > maxWatched {
		slog.Warn("only the first of an MCP server's resources raise events", "server", c.server.Name, "limit", maxWatched)
	}
	return uris[:min(len(uris), maxWatched)]
}

// listen holds open the one stream on which a stateless server sends notifications.
func (c *connection) listen() {
	offers := c.info.Capabilities
	filter := mcp.SubscriptionFilter{
		ToolsListChanged:      offers.Tools != nil && offers.Tools.ListChanged,
		PromptsListChanged:    offers.Prompts != nil && offers.Prompts.ListChanged,
		ResourcesListChanged:  offers.Resources != nil && offers.Resources.ListChanged,
		ResourceSubscriptions: c.watched.uris,
	}
	if c.watched.stop != nil {
		c.watched.stop()
	}
	if filter.IsEmpty() {
		return
	}
	ctx, stop := context.WithCancel(c.ctx)
	c.watched.stop = stop
	go func() {
		delays := backoff.NewExponentialBackOff()
		for ctx.Err() == nil {
			since := time.Now()
			if err := c.client.Listen(ctx, filter); err != nil && !outcomeUnknown(err) && !unreachable(err) {
				return // the server refuses
			}
			if time.Since(since) > steadyAfter {
				delays.Reset()
			}
			sleep(ctx, delays.NextBackOff())
		}
	}()
}
