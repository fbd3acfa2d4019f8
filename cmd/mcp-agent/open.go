package main

import (
	"context"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
)

// withStorage runs a command that needs only the store.
func withStorage(files config.Options, work func(*app.Storage) error) error {
	cfg, err := app.LoadConfig(files)
	if err != nil {
		return err
	}
	storage, err := app.OpenStorage(cfg)
	if err != nil {
		return err
	}
	defer storage.Close()
	return work(storage)
}

// withCore runs a command that needs the queue or the approvals, and these sections of the config, but no tools.
func withCore(files config.Options, sections []string, work func(*app.Core) error) error {
	cfg, err := app.LoadConfig(files, sections...)
	if err != nil {
		return err
	}
	core, err := app.OpenCore(cfg, app.Approvals{})
	if err != nil {
		return err
	}
	defer core.Close()
	return work(core)
}

// withTools runs a command that calls or lists tools.
func withTools(ctx context.Context, cfg *config.Config, options app.ToolOptions, work func(*app.Tools) error) error {
	options.Version = version
	started, err := app.StartTools(ctx, cfg, options)
	if err != nil {
		return err
	}
	defer started.Close()
	return work(started)
}
