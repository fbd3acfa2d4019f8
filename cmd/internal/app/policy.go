package app

import (
	"context"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/scripts/policy"
)

// PolicyError is why the saved policy cannot be loaded.
type PolicyError struct{ error }

func (e PolicyError) Unwrap() error { return e.error }

// WithPolicy loads the saved policy for the length of work, without putting it in force. It needs no store.
func WithPolicy(ctx context.Context, cfg *config.Config, work func(*policy.Program) error) error {
	runner := policy.NewRunner(config.NewLive(cfg), logs.Say)
	defer runner.Close()
	program, _, err := runner.Saved(ctx)
	if err != nil {
		return PolicyError{err}
	}
	return work(program)
}

// Rehearse is WithPolicy for a replay or a dry run. It also loads the plugins, so that the queue knows which events they take,
// and has the Core know the names of the tools and the terminals.
func (c *Core) Rehearse(ctx context.Context, work func(*policy.Program) error) error {
	return WithPolicy(ctx, c.Config, func(program *policy.Program) error {
		publishOffline(c.Hub, c.Config)
		c.Outbox.Declare(addressNames(c.Config))
		defer c.loadPlugins(ctx, nil).Close()
		return work(program)
	})
}
