package mcpclient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

const (
	// firstWait is how long a question waits for a server whose tools are not cached. slowWait applies once it has
	// waited for that server in vain.
	firstWait = 10 * time.Second
	slowWait  = time.Second
	// maxInstructions is how many characters of a server's own instructions go into the system prompt.
	maxInstructions = 4000
)

// announce publishes the cached tools, or has the hub wait a while for the real ones.
func (s *server) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readCache()
	if s.listing.Protocol != "" && !s.options.Fresh {
		s.publish(nil)
		return
	}
	s.hub.Expect(s.Name)
	switch {
	case s.options.Fresh:
	case s.listing.Slow:
		time.AfterFunc(slowWait, s.stopWaiting)
	default:
		time.AfterFunc(firstWait, s.stopWaiting)
	}
}

// readCache needs mu.
func (s *server) readCache() {
	if cached, err := os.ReadFile(s.cacheFile()); err == nil && json.Unmarshal(cached, &s.listing) != nil {
		s.listing = listing{}
	}
}

func (s *server) stopWaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.settled && s.ctx.Err() == nil {
		slog.Warn("an MCP server is slow to start; its tools will be added when it is ready", "server", s.Name)
		s.remember(listing{Slow: true})
		s.publish(fmt.Errorf("the server %s is still starting", s.Name))
	}
}

// refresh reads the server's lists, publishes them, and asks to hear of changes.
func (s *server) refresh(conn *connection) error {
	ctx, cancel := context.WithTimeoutCause(conn.ctx, s.Timeout, &timeoutError{"timeout", s.Timeout})
	defer cancel()
	offered, err := conn.list(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if s.Stateful {
		conn.watch(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settled = true
	if s.remember(offered) || !s.serving {
		s.publish(nil)
	}
	return nil
}

// publishFailure keeps known tools on offer, so that the prompt stays the same and a call starts the server again.
func (s *server) publishFailure(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.Fresh && !s.settled {
		s.listing = listing{}
	}
	if s.ctx.Err() == nil && (s.serving || !s.settled) && !s.options.Fresh {
		slog.Warn(err.Error())
	}
	s.settled = true
	s.publish(err)
}

// publish needs mu.
func (s *server) publish(err error) {
	if s.retired() { // its name may be another's by now
		return
	}
	s.serving = err == nil
	published := tools.Server{
		Name: s.Name, Description: s.Description, Allowed: s.AllowedTools, Denied: s.DeniedTools, Defer: s.Defer, Err: err,
	}
	for _, tool := range s.listing.Tools {
		published.Tools = append(published.Tools, s.define(tool))
	}
	published.Tools = append(published.Tools, s.library().Tools()...) // the hub keeps the first of a name
	if s.listing.Instructions != "" {
		instructions := fmt.Sprintf("The server %s says of itself:\n%.*s", s.Name, maxInstructions, s.listing.Instructions)
		published.Prompt = func(context.Context) string { return instructions }
	}
	s.hub.Set(published)
}

func (s *server) define(tool toolInfo) tools.Tool {
	schema := tool.InputSchema
	if len(schema) == 0 || schema[0] != '{' {
		schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tools.Tool{
		Name:        tool.Name,
		Description: cmp.Or(tool.Description, tool.Title),
		Schema:      schema,
		ReadOnly:    tool.Annotations.ReadOnlyHint,
		Risk:        tools.Edits,
		Run: func(ctx context.Context, args json.RawMessage) (tools.Result, error) {
			return s.callTool(ctx, tool, args)
		},
	}
}

func (s *server) currentListing() listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing
}

// remember caches the listing, and reports whether it differs from the last. It needs mu.
func (s *server) remember(offered listing) bool {
	encoded, _ := json.Marshal(offered) // strings, and schemas that were read as JSON
	offered = listing{}
	_ = json.Unmarshal(encoded, &offered) // so that a schema is the same bytes, cached or fresh
	if reflect.DeepEqual(offered, s.listing) {
		return false
	}
	s.listing = offered
	if file := s.cacheFile(); file != "" {
		if err := config.WriteFile(file, encoded); err != nil {
			slog.Warn("an MCP server's tools could not be cached", "server", s.Name, "error", err)
		}
	}
	return true
}

// cacheFile is named after everything that can change what the server offers.
func (s *server) cacheFile() string {
	if s.options.StateDir == "" {
		return ""
	}
	dir := ""
	if !s.Remote() {
		dir, _ = s.workDir() // a command line is relative to it
	}
	identity, _ := json.Marshal([]any{s.Kind, s.Command, s.URL, s.Env, s.Headers, dir})
	hash := sha256.Sum256(identity)
	return filepath.Join(s.options.StateDir, "cache", "mcp", fmt.Sprintf("%x.json", hash[:16]))
}
