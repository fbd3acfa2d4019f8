package app

import (
	"context"
	"errors"
	"log/slog"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/policy"
	"mcp-agent/wasm"
)

// Check validates the prompt, the policy, the plugins, the built-in servers and the channels. It opens no store and
// connects to nothing. The catalog lists the built-in servers that could be made, and the tools of the policy and the
// plugins. None may be called.
func Check(ctx context.Context, cfg *config.Config) (*tools.Catalog, error) {
	_, promptErr := cfg.SystemPrompt()
	var scripted []tools.Server
	policyErr := WithPolicy(ctx, cfg, func(program *policy.Program) error {
		if len(program.Tools) > 0 {
			scripted = append(scripted, program.Server())
		}
		WarnOfMissingTools(ctx, cfg, program)
		return nil
	})
	warnOfDeafWebhooks(cfg)
	plugins, pluginsErr := checkPlugins(ctx, cfg)
	for _, plugin := range plugins {
		if plugin.Settings.Enabled {
			scripted = append(scripted, plugin.Server())
		}
	}
	warnOfPluginsCalls(cfg, plugins, scripted)
	trial := trialBuiltins(cfg, "")
	defer trial.close()
	err := errors.Join(promptErr, policyErr, trial.startAll(), checkChannels(cfg), pluginsErr)
	for _, server := range scripted {
		if server.Err == nil {
			trial.Hub.Set(server)
		}
	}
	return trial.Hub.Catalog(), err
}

func checkPlugins(ctx context.Context, cfg *config.Config) ([]wasm.Status, error) {
	plugins, err := wasm.Survey(ctx, cfg)
	if err != nil {
		return nil, err
	}
	warnings, problems := wasm.Check(cfg, plugins)
	for _, warning := range warnings {
		slog.Warn(warning)
	}
	return plugins, errors.Join(problems...)
}
