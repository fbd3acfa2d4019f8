package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

type status struct {
	Running bool `json:"running"`
	app.Process
	// Held is set from a restore until resume.
	Held          bool          `json:"held"`
	Backlog       store.Backlog `json:"backlog"`
	OpenRequests  int64         `json:"open_requests"`
	OpenQuestions int64         `json:"open_questions"`
	// Today is a row of usage.
	Today map[string]any `json:"today"`

	spend store.Spend
}

func statusCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "status", Short: "Say whether the agent runs, what fails or waits, and what today has cost", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// An agent runs on with its last good config, so a broken one is reported after the status.
			cfg, broken := app.LoadConfig(*files)
			if broken != nil {
				var err error
				if cfg, err = config.Locate(*files); err != nil {
					return err
				}
				if _, err := os.Stat(cfg.StateDir); err != nil {
					return broken
				}
			}
			return errors.Join(printStatus(command.Context(), cfg, asJSON), broken)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func printStatus(ctx context.Context, cfg *config.Config, asJSON bool) error {
	a, err := app.OpenCore(cfg, app.Approvals{})
	if err != nil {
		return err
	}
	defer a.Close()
	s, err := readStatus(ctx, a)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(s)
	}
	printText(s.describe(cfg))
	return nil
}

func readStatus(ctx context.Context, a *app.Core) (s status, err error) {
	if s.Process, s.Running, err = app.ReadProcess(a.Config); err != nil {
		return s, err
	}
	if s.Held, err = a.Store.Held(ctx); err != nil {
		return s, err
	}
	counters, err := a.Store.Counters(ctx, store.At(a.Config.Agent.Midnight()), store.Now())
	s.Backlog, s.OpenRequests, s.OpenQuestions, s.spend = counters.Backlog, counters.Approvals, counters.Questions, counters.Usage.Spend
	s.Today = usageRow("", store.SpendGroup{Spend: s.spend})
	return s, err
}

func (s status) describe(cfg *config.Config) string {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-10s %s\n", name, fmt.Sprintf(format, args...))
	}
	switch {
	case !s.Running:
		line("agent", "not running, in %s", cfg.Dir)
	case s.PID == 0:
		line("agent", "running, in %s; it is still starting", cfg.Dir)
	default:
		line("agent", "running since %s, in %s (process %d, version %s)", localTime(cfg, store.At(s.Started)), cfg.Dir, s.PID, s.Version)
	}
	if s.Held {
		line("held", "%v", store.ErrHeld)
	}
	if s.Paused {
		line("paused", "no handler starts until you resume the queue in the monitor")
	}
	for _, server := range s.Servers {
		line("server", "%s: %s", server.Name, cmp.Or(server.Error, "ok"))
	}
	for _, channel := range s.Channels {
		line("channel", "%s: %s", channel.Name, cmp.Or(channel.Error, "ok"))
	}
	line("backlog", "%d pending, %d running, %d waiting, %d sleeping; %d unsent",
		s.Backlog.Pending, s.Backlog.Running, s.Backlog.Waiting, s.Backlog.Sleeping, s.Backlog.Unsent)
	line("failed", "%s", withHint(s.Backlog.Failed, "mcp-agent events --status failed"))
	line("approvals", "%s", withHint(s.OpenRequests, "mcp-agent approve"))
	line("questions", "%s", withHint(s.OpenQuestions, "mcp-agent answer"))
	line("today", "%d model calls, %d tokens, cost %s", s.spend.Calls, s.spend.Tokens(), cmp.Or(s.spend.Dollars(), "unknown"))
	return text.String()
}

func withHint(count int64, command string) string {
	if count == 0 {
		return "0"
	}
	return fmt.Sprintf("%d; see `%s`", count, command)
}
