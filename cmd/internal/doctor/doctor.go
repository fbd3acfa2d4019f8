// Package doctor tries what a config names, such as its models, servers and channels, and says how to fix what fails.
package doctor

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/scripts/policy"
)

// The statuses of a Finding.
const (
	Healthy  = "ok"
	Doubtful = "warning"
	Failing  = "failed"
)

// Finding is a line of doctor's report. The Detail of one that is not Healthy says how to fix it.
type Finding struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

func found(name, detail string, err error) []Finding {
	if err != nil {
		return []Finding{{name, Failing, err.Error()}}
	}
	return []Finding{{name, Healthy, detail}}
}

type examination func(context.Context) []Finding

// Examine runs the examinations side by side, and yields their findings in a fixed order, each as soon as it can.
func Examine(ctx context.Context, cfg *config.Config, version string) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		list := examinations(cfg, version)
		results := make([]chan []Finding, len(list))
		for i, examine := range list {
			results[i] = make(chan []Finding, 1)
			go func() { results[i] <- examine(ctx) }()
		}
		for _, result := range results {
			for _, finding := range <-result {
				if !yield(finding) {
					return
				}
			}
		}
	}
}

func examinations(cfg *config.Config, version string) []examination {
	state := examineStateDir(cfg) // first, since servers keep their tokens there
	box := &toolbox{rules: tools.NewHub(tools.RulesOf(cfg.Approval), nil)}
	list := []examination{
		box.from(func(ctx context.Context) ([]Finding, *tools.Catalog) {
			findings, builtins := examineFiles(ctx, cfg)
			return append(findings, state...), builtins
		}),
		examineStore(cfg),
		examineSandbox,
	}
	if cfg.Require("llm", "models") == nil { // otherwise examineFiles names the variable
		list = append(list, examineModel("model", cfg.LLM, box))
		for _, alias := range slices.Sorted(maps.Keys(cfg.Models)) {
			list = append(list, examineModel("model "+alias, cfg.Models[alias], box))
		}
	}
	for _, server := range cfg.Servers {
		if server.Enabled && server.Kind != config.Builtin && cfg.Require("mcp") == nil {
			list = append(list, box.from(examineServer(cfg, server, version)))
		}
	}
	if cfg.Require("terminals", "mcp") == nil {
		list = append(list, examineChannels(cfg, version))
	}
	return list
}

// examineFiles is the command check, which covers the built-in servers, the policy and the plugins.
func examineFiles(ctx context.Context, cfg *config.Config) ([]Finding, *tools.Catalog) {
	catalog := &tools.Catalog{}
	err := cfg.Require(config.Sections...)
	if err == nil {
		catalog, err = app.Check(ctx, cfg)
	}
	detail := cfg.File
	if detail == "" {
		detail = "none, so the defaults apply"
	}
	findings := found("config", detail, err)
	for _, server := range catalog.Servers {
		findings = append(findings, found("server "+server.Name, originOf(cfg, server.Name)+", "+countTools(catalog, server.Name), server.Err)...)
	}
	return findings, catalog
}

// originOf says where a server of app.Check comes from.
func originOf(cfg *config.Config, server string) string {
	switch {
	case slices.ContainsFunc(cfg.Servers, func(s config.Server) bool { return s.Enabled && s.Name == server }):
		return "built in"
	case server == policy.ServerName:
		return "in the policy"
	}
	return "a plugin"
}

func examineStateDir(cfg *config.Config) []Finding {
	err := cfg.EnsureStateDir()
	if err == nil {
		var probe string
		if probe, err = os.MkdirTemp(cfg.StateDir, "doctor"); err != nil {
			err = fmt.Errorf("%w; make it writable, or choose another with --state-dir", err)
		}
		_ = os.Remove(probe)
	}
	return found("state folder", cfg.StateDir, err)
}

func examineServer(cfg *config.Config, server config.Server, version string) func(context.Context) ([]Finding, *tools.Catalog) {
	return func(ctx context.Context) ([]Finding, *tools.Catalog) {
		hub := tools.NewHub(tools.Rules{}, nil)
		options := app.ClientOptions(cfg, version)
		options.Fresh = true
		clients := mcpclient.Start(hub, []config.Server{server}, options)
		defer clients.Close()
		name := "server " + server.Name
		if hub.Wait(ctx); ctx.Err() != nil {
			return found(name, "", context.Cause(ctx)), hub.Catalog()
		}
		published := hub.Catalog().Servers[0]
		detail := fmt.Sprintf("%s, MCP %s, %s", server.Kind, clients.Protocol(server.Name), countTools(hub.Catalog(), server.Name))
		for _, glob := range slices.Concat(server.AllowedTools, server.DeniedTools) {
			matches := func(tool tools.Tool) bool {
				return tools.Match(glob, tool.Name) || tools.Match(glob, server.Name+"."+tool.Name)
			}
			if published.Err == nil && !slices.ContainsFunc(published.Tools, matches) {
				return []Finding{{name, Doubtful, fmt.Sprintf("%s; %q in its allowed_tools or denied_tools matches none", detail, glob)}}, hub.Catalog()
			}
		}
		return found(name, detail, published.Err), hub.Catalog()
	}
}

func countTools(catalog *tools.Catalog, server string) string {
	count := 0
	for _, tool := range catalog.Tools {
		if tool.Server == server {
			count++
		}
	}
	if count == 1 {
		return "1 tool"
	}
	return fmt.Sprintf("%d tools", count)
}

func examineSandbox(ctx context.Context) []Finding {
	layers, err := sandbox.Layers(ctx)
	if err != nil {
		return found("sandbox", "", fmt.Errorf("no script or plugin can run, since the agent must be able to start its own binary: %w", err))
	}
	var findings []Finding
	for _, layer := range layers {
		line := Finding{"sandbox " + layer.Name, Healthy, "on"}
		if !layer.On {
			line.Status, line.Detail = Doubtful, "off: "+layer.Remedy
		}
		findings = append(findings, line)
	}
	return findings
}

func examineChannels(cfg *config.Config, version string) examination {
	return func(ctx context.Context) (findings []Finding) {
		for _, probe := range app.ProbeChannels(ctx, cfg, version) {
			findings = append(findings, found("channel "+probe.Name, probe.Detail, probe.Err)...)
		}
		return findings
	}
}
