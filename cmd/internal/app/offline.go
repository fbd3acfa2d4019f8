package app

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/scripts/policy"
	"mcp-agent/wasm"
)

var errNotStarted = errors.New("its tools are known only once it runs")

// publishOffline shows the config's servers in a hub, as far as their tools can be known without starting anything.
// None of those tools may be called. It leaves out the plugins.
func publishOffline(hub *tools.Hub, cfg *config.Config) {
	specs, _ := Channels.Specs(cfg) // one that is refused has no tools
	for _, spec := range specs {
		hub.Set(tools.Server{Name: spec.Name, Err: errNotStarted})
	}
	trial := trialBuiltins(cfg, "")
	defer trial.close()
	for _, settings := range cfg.Servers {
		switch {
		case !settings.Enabled:
		case settings.Kind != config.Builtin:
			mcpclient.PublishCached(hub, settings, ClientOptions(cfg, ""))
		default:
			server, err := trial.build(cfg, settings)
			server.Name, server.Err = settings.Name, err
			hub.Set(server)
		}
	}
}

// addressNames lists what the running agent would take as the terminal in a send's `to`.
func addressNames(cfg *config.Config) []string {
	names := map[string]bool{}
	for i, terminal := range cfg.Terminals {
		if Channels.Find(terminal.Type) == nil && !terminal.Headless() {
			names[terminalName(terminal, cfg.Terminals[:i])] = true
		}
	}
	specs, _ := Channels.Specs(cfg) // one that is refused takes no message
	for _, spec := range specs {
		names[spec.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// WarnOfMissingTools logs each line of the policy that calls a tool which the config does not give it.
func WarnOfMissingTools(ctx context.Context, cfg *config.Config, program *policy.Program) {
	if len(program.ToolCalls) == 0 {
		return
	}
	hub := tools.NewHub(tools.Rules{}, nil)
	publishOffline(hub, cfg)
	if len(program.MissingTools(hub)) == 0 { // which saves loading the plugins
		return
	}
	plugins, _ := wasm.Survey(ctx, cfg) // `check` reports their faults
	for _, plugin := range plugins {
		hub.Set(plugin.Server())
	}
	for _, note := range program.MissingTools(hub) {
		slog.Warn(note.Error())
	}
}

// warnOfPluginsCalls logs each line of a plugin that calls a tool which is not there or not granted. scripted are the
// servers of the policy and the plugins.
func warnOfPluginsCalls(cfg *config.Config, plugins []wasm.Status, scripted []tools.Server) {
	if !slices.ContainsFunc(plugins, func(p wasm.Status) bool { return p.Manifest != nil && len(p.Manifest.ToolCalls) > 0 }) {
		return
	}
	hub := tools.NewHub(tools.Rules{}, nil)
	for _, server := range scripted {
		hub.Set(server)
	}
	publishOffline(hub, cfg)
	for _, plugin := range plugins {
		for _, warning := range plugin.FailingCalls(hub) {
			slog.Warn(warning)
		}
	}
}

func warnOfDeafWebhooks(cfg *config.Config) {
	listens := func(t config.Terminal) bool { return t.Type == outbox.Autopilot && !t.Headless() }
	if len(cfg.Webhooks) > 0 && !slices.ContainsFunc(cfg.Terminals, listens) {
		slog.Warn(`[webhooks] has routes, and nothing listens for them: add [[terminals]] with type = "autopilot" and a port`)
	}
}
