package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/scripts/policy"
)

func policyCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	var since string
	command := &cobra.Command{Use: "policy", Short: "Check, test and replay the policy, and see its state", Args: cobra.NoArgs, RunE: showHelp}
	command.PersistentFlags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	// Checking and testing need no store, and leave no state folder behind.
	withPolicy := func(work func(context.Context, *config.Config, *policy.Program) error) func(*cobra.Command, []string) error {
		return func(command *cobra.Command, _ []string) error {
			cfg, err := app.LoadConfig(*files, "agent", "approval", "policy")
			if err != nil {
				return err
			}
			if _, err := os.Stat(cfg.PolicyFile()); err != nil {
				return usagef("there is no policy at %s; a policy counts only beside its mcp-agent.toml, and `mcp-agent init` writes whichever is missing", cfg.PolicyFile())
			}
			return app.WithPolicy(command.Context(), cfg, func(program *policy.Program) error { return work(command.Context(), cfg, program) })
		}
	}
	replay := &cobra.Command{
		Use: "replay", Short: "Run the stored events through the policy as it is now, and print what would differ", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			age, err := config.ParseDuration(since)
			if err != nil {
				return usagef("--since: %w", err)
			}
			return withRehearsal(command.Context(), *files, func(a *app.Core, program *policy.Program) error {
				return replayEvents(command.Context(), a, program, age, asJSON)
			})
		},
	}
	replay.Flags().StringVar(&since, "since", "24h", "how far back, as a `DURATION`")
	var testName string
	test := &cobra.Command{
		Use: "test", Short: "Run autopilot.test.js with a fake clock, and scripted tools and model", Args: cobra.NoArgs,
		RunE: withPolicy(func(ctx context.Context, _ *config.Config, program *policy.Program) error {
			return testPolicy(ctx, program, testName, asJSON)
		}),
	}
	test.Flags().StringVar(&testName, "run", "", "run only the tests with this in their `NAME`")
	command.AddCommand(&cobra.Command{
		Use: "check", Short: "Load the policy and list its handlers", Args: cobra.NoArgs,
		RunE: withPolicy(func(ctx context.Context, cfg *config.Config, program *policy.Program) error {
			app.WarnOfMissingTools(ctx, cfg, program)
			return checkPolicy(ctx, program, asJSON)
		}),
	}, test, replay, stateCommand(files, &asJSON))
	return command
}

func showHelp(command *cobra.Command, _ []string) error { return command.Help() }

func checkPolicy(ctx context.Context, program *policy.Program, asJSON bool) error {
	if err := listHandlers(program, asJSON); err != nil {
		return err
	}
	notes, err := program.Advice(ctx)
	for _, note := range notes {
		if asJSON {
			err = printJSON(map[string]any{"note": note})
		} else {
			printText("note: " + logs.Clean(note.Error()))
		}
	}
	return err
}

func listHandlers(program *policy.Program, asJSON bool) error {
	out := newListing(asJSON)
	for _, s := range program.Subscriptions {
		var details []string
		if s.Key != "" {
			details = append(details, "key "+s.Key)
		}
		if s.Batch > 0 {
			details = append(details, "batch "+config.FormatDuration(time.Duration(s.Batch)))
		}
		if s.Retry != nil {
			details = append(details, fmt.Sprintf("retried %d times", *s.Retry.Times))
		}
		if s.Responds() {
			details = append(details, "responds within "+config.FormatDuration(time.Duration(s.Respond.Within)))
		}
		out.add(s, run.Source{}.HandlerName(s), strings.Join(details, ", "))
	}
	for _, tool := range program.Tools {
		details := ""
		if tool.ReadOnly {
			details = "read-only"
		}
		out.add(tool, "tool "+tool.Name, details)
	}
	for _, hook := range program.Hooks {
		out.add(map[string]string{"hook": hook}, "hook "+hook, "")
	}
	return out.flush()
}

func testPolicy(ctx context.Context, program *policy.Program, name string, asJSON bool) error {
	results, err := program.Test(ctx, name)
	if err != nil {
		return usageError{err}
	}
	return printTestResults(results, asJSON)
}

func printTestResults(results []policy.TestResult, asJSON bool) error {
	out, failed := newListing(true), 0
	for _, result := range results {
		text := "ok    " + result.Name
		if !result.Passed {
			text = "FAIL  " + result.Name + "\n      " + strings.ReplaceAll(logs.Clean(result.Error), "\n", "\n      ")
			failed++
		}
		if asJSON {
			out.add(result)
		} else {
			printText(text)
		}
	}
	if !asJSON {
		fmt.Printf("%d passed, %d failed\n", len(results)-failed, failed)
	}
	if err := out.flush(); err != nil || failed == 0 {
		return err
	}
	return errShown
}

// withRehearsal runs a command that tries the saved policy on the store's events or state.
func withRehearsal(ctx context.Context, files config.Options, work func(*app.Core, *policy.Program) error) error {
	return withCore(files, []string{"agent", "approval", "plugins", "policy"}, func(a *app.Core) error {
		return a.Rehearse(ctx, func(program *policy.Program) error { return work(a, program) })
	})
}

func replayEvents(ctx context.Context, a *app.Core, program *policy.Program, age time.Duration, asJSON bool) error {
	report, err := program.Replay(ctx, a.Queue, time.Now().Add(-age))
	if err != nil {
		return err
	}
	if !asJSON {
		printText(report.Text(len(report.Differences)))
		return nil
	}
	out := newListing(true)
	for _, difference := range report.Differences {
		out.add(difference)
	}
	return out.flush()
}

func dryRun(ctx context.Context, a *app.Core, program *policy.Program, event store.Event, asJSON bool) error {
	trace, changes, err := program.DryRun(ctx, a.Queue, event)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(struct {
			run.Trace
			State []store.StateEntry `json:"state"`
		}{trace, append([]store.StateEntry{}, changes...)})
	}
	lines := []string{describeHandlers(a.Config, trace)}
	for _, change := range changes {
		value, _ := json.Marshal(change.Value) // it is JSON
		lines = append(lines, fmt.Sprintf("state %s = %s\n", change.Key, value))
	}
	printText(strings.Join(lines, ""))
	fmt.Fprintln(os.Stderr, "A dry run: nothing was stored, called or sent, and plugins were not run.")
	return nil
}
