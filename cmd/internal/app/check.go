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
// connects to nothing. The catalog lists the built-in servers that could be made; its tools must not be called.
func Check(ctx context.Context, cfg *config.Config) (*tools.Catalog, error) {
	_, promptErr := cfg.SystemPrompt()
	policyErr := WithPolicy(ctx, cfg, func(program *policy.Program) error {
		WarnOfMissingTools(ctx, cfg, program)
		return nil
	})
	warnOfDeafWebhooks(cfg)
	warnings, problems := wasm.Check(ctx, cfg)
	for _, warning := range warnings {
		slog.Warn(warning)
	}
	trial := trialBuiltins(cfg, "")
	defer trial.close()
	err := errors.Join(promptErr, policyErr, trial.startAll(), checkChannels(cfg), errors.Join(problems...))
	return trial.Hub.Catalog(), err
}
