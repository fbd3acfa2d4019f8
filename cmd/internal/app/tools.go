package app

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/scripts/policy"
	"mcp-agent/scripts/system"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/chat"
	"mcp-agent/wasm"
)

// ToolSections are the sections of the config that StartTools uses.
var ToolSections = []string{"agent", "mcp", "approval", "plugins", "policy"}

// ToolOptions say what StartTools connects, and how.
type ToolOptions struct {
	// Version is the binary's, which servers and platforms are told.
	Version   string
	Approvals Approvals
	// Outside lists the outside servers to connect. Built-in ones always come from the config.
	Outside []config.Server
	// Fresh has each outside server list its tools, even if they are cached.
	Fresh bool
}

// Tools is a Core whose Hub has the config's tools, guarded by the policy's hooks.
type Tools struct {
	*Core
	builtins *builtins
	policy   *policy.Live
	plugins  *wasm.Folder
	channels *liveChannels
	reloader *reloader
	closers  closers
}

// StartTools opens a Core, loads the policy, and publishes the built-in servers and the plugins.
// The outside servers connect in the background: Hub.Wait waits for them.
func StartTools(ctx context.Context, cfg *config.Config, options ToolOptions) (*Tools, error) {
	core, err := OpenCore(cfg, options.Approvals)
	if err != nil {
		return nil, err
	}
	clientOptions := ClientOptions(cfg, options.Version)
	clientOptions.Fresh = options.Fresh
	if core.worksQueue {
		clientOptions.OnEvent = core.acceptNotification
	}
	clients := mcpclient.Start(core.Hub, options.Outside, clientOptions)
	live := &policy.Live{Runner: policy.NewRunner(core.Live, logs.Say), Hub: core.Hub, Queue: core.Queue, Agent: core.Agent}
	live.FetchServers = func() []system.FetchServer { return fetchServers(core.Live.Get()) }
	service := &chat.Service{Config: core.Live, Store: core.Store, Hub: core.Hub, Agent: core.Agent, Queue: core.Queue, Outbox: core.Outbox, Approvals: core.Approvals, Clients: clients}
	live.Channels = &channel.Scripted{Service: service}
	servers := &builtins{Service: service, policy: live, version: options.Version, documents: core.Documents}
	opened := closers{core.Close, clients.Close, live.Runner.Close, servers.close}

	if err := live.Reload(ctx); err != nil {
		opened.close()
		return nil, PolicyError{err}
	}
	plugins := core.loadPlugins(ctx, live)
	t := &Tools{Core: core, builtins: servers, policy: live, plugins: plugins, channels: &liveChannels{builtins: servers}, closers: append(opened, plugins.Close)}
	t.reloader = &reloader{Tools: t, tried: cfg.LoadedStamp()}
	core.Hub.AfterGuardedChange = plugins.Refresh
	servers.pluginTools = plugins.AuthorTools(t.reloader.save)
	if err := servers.startAll(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// ClientOptions are those that every connection to an outside server starts from.
func ClientOptions(cfg *config.Config, version string) mcpclient.Options {
	return mcpclient.Options{StateDir: cfg.StateDir, Version: version, Builtins: cfg.Builtins()}
}

// Connect connects, in the background, outside servers that ToolOptions.Outside left out. It skips built-in ones.
func (t *Tools) Connect(servers []config.Server) {
	for _, server := range servers {
		t.builtins.Clients.Add(server)
	}
}

// Close ends the plugins, the workers and the servers, and then the Core.
func (t *Tools) Close() {
	t.reloader.mu.Lock() // a page may still be saving an edit
	defer t.reloader.mu.Unlock()
	t.closers.close()
}

// Watch reloads the config, the plugins and the policy when their files change. Call stop before Close.
func (t *Tools) Watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	t.plugins.Watch()
	watching.Go(func() { t.reloader.watch(ctx) })
	watching.Go(func() { t.policy.Watch(ctx) })
	return func() {
		cancel()
		watching.Wait()
	}
}

func (c *Core) loadPlugins(ctx context.Context, live *policy.Live) *wasm.Folder {
	return wasm.Load(ctx, wasm.Options{Config: c.Live, Hub: c.Hub, Queue: c.Queue, Protected: protectedFiles(c.Live, live)})
}

func (c *Core) acceptNotification(eventType string, notification json.RawMessage) {
	data, err := events.Data(notification)
	if err == nil {
		_, _, err = c.Queue.Accept(context.Background(), store.Event{Type: eventType, Data: data})
	}
	if err != nil {
		slog.Warn("a server's notification was not stored", "type", eventType, "error", err)
	}
}
