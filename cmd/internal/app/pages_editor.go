package app

import (
	"context"
	"time"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/i18n"
	"mcp-agent/scripts/policy"
	"mcp-agent/terminals/web"
	"mcp-agent/wasm"
)

// pagePolicy is web.Policy.
type pagePolicy struct{ tools *Tools }

func (p pagePolicy) Scripts() []string { return p.tools.plugins.Scripts() }

func (p pagePolicy) Program(script string) (web.Program, error) {
	if script == "" {
		return policyEditor{p.tools.policy.Editor(p.tools.builtins.protected())}, nil
	}
	editor, err := p.tools.plugins.Editor(script, p.tools.reloader.save, logs.Say)
	return pluginEditor{editor}, err
}

// policyEditor and pluginEditor are web.Program, which cannot name the types of their results.
type (
	policyEditor struct{ policy.Editor }
	pluginEditor struct{ wasm.Editor }
)

func (e policyEditor) Test(ctx context.Context, texts map[string]string) (any, error) {
	return e.Editor.Test(ctx, texts)
}

func (e pluginEditor) Test(ctx context.Context, texts map[string]string) (any, error) {
	return e.Editor.Test(ctx, texts)
}

func (pluginEditor) Replay(context.Context, map[string]string, time.Time) (any, error) {
	return nil, i18n.Errorf("only the policy can be replayed; give the plugin tests")
}
