package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	policyserver "mcp-agent/builtins/policy"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/policy"
)

var policySections = []string{"agent", "approval", "plugins", "policy"}

func (a *app) newPolicyServer(args []string) (tools.Server, error) {
	return policyserver.New(args, a.Config, a.policy)
}

func (a *app) newPolicyRunner() *policy.Runner {
	runner := policy.NewRunner(a.Config, logs.say)
	a.onClose(runner.Close)
	return runner
}

// startPolicy puts the saved policy in force.
func (a *app) startPolicy(ctx context.Context) error {
	a.policy = &policy.Live{Runner: a.newPolicyRunner(), Hub: a.Hub, Inbox: a.Inbox, Agent: a.Agent}
	if !a.worksInbox {
		a.policy.Runner.Memory = a.Store
	}
	if err := a.policy.Reload(ctx); err != nil {
		return usageError{err}
	}
	return nil
}

// savedPolicy loads the policy without putting it in force.
func (a *app) savedPolicy(ctx context.Context) (*policy.Program, error) {
	program, _, err := a.newPolicyRunner().Saved(ctx)
	if err != nil {
		return nil, usageError{err}
	}
	return program, nil
}

func policyCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	var since string
	command := &cobra.Command{Use: "policy", Short: "Check, test and replay the policy, and see its state", Args: cobra.NoArgs, RunE: showHelp}
	command.PersistentFlags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	// Checking and testing need no store, and leave no state folder behind.
	withPolicy := func(work func(context.Context, *policy.Program) error) func(*cobra.Command, []string) error {
		return func(command *cobra.Command, _ []string) (err error) {
			a := &app{}
			defer a.close()
			if a.Config, err = loadConfig(*files, "agent", "approval", "policy"); err != nil {
				return err
			}
			if _, err := os.Stat(a.Config.PolicyFile()); err != nil {
				return usagef("there is no policy at %s; a policy counts only beside its mcp-agent.toml, and `mcp-agent init` writes whichever is missing", a.Config.PolicyFile())
			}
			program, err := a.savedPolicy(command.Context())
			if err != nil {
				return err
			}
			return work(command.Context(), program)
		}
	}
	replay := &cobra.Command{
		Use: "replay", Short: "Run the stored events through the policy as it is now, and print what would differ", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			age, err := config.ParseDuration(since)
			if err != nil {
				return usagef("--since: %w", err)
			}
			return withApp(*files, policySections, func(a *app) error { return a.replay(command.Context(), age, asJSON) })
		},
	}
	replay.Flags().StringVar(&since, "since", "24h", "how far back, as a `DURATION`")
	command.AddCommand(&cobra.Command{
		Use: "check", Short: "Load the policy and list its handlers", Args: cobra.NoArgs,
		RunE: withPolicy(func(_ context.Context, program *policy.Program) error { return listHandlers(program, asJSON) }),
	}, &cobra.Command{
		Use: "test", Short: "Run autopilot.test.js with a fake clock, and scripted tools and model", Args: cobra.NoArgs,
		RunE: withPolicy(func(ctx context.Context, program *policy.Program) error { return testPolicy(ctx, program, asJSON) }),
	}, replay, stateCommand(files, &asJSON))
	return command
}

func showHelp(command *cobra.Command, _ []string) error { return command.Help() }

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
		out.add(s, inbox.Source{}.HandlerName(s), strings.Join(details, ", "))
	}
	for _, hook := range program.Hooks {
		out.add(map[string]string{"hook": hook}, "hook "+hook, "")
	}
	return out.flush()
}

func testPolicy(ctx context.Context, program *policy.Program, asJSON bool) error {
	results, err := program.Test(ctx, "")
	if err != nil {
		return usageError{err}
	}
	out, failed := newListing(true), 0
	for _, result := range results {
		text := "ok    " + result.Name
		if !result.Passed {
			text = "FAIL  " + result.Name + "\n      " + strings.ReplaceAll(logs.clean(result.Error), "\n", "\n      ")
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

func (a *app) replay(ctx context.Context, age time.Duration, asJSON bool) error {
	program, err := a.savedPolicy(ctx)
	if err != nil {
		return err
	}
	a.loadPlugins(ctx)
	report, err := program.Replay(ctx, a.Inbox, time.Now().Add(-age))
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

func (a *app) dryRun(ctx context.Context, event store.Event, asJSON bool) error {
	program, err := a.savedPolicy(ctx)
	if err != nil {
		return err
	}
	a.loadPlugins(ctx)
	trace, changes, err := program.DryRun(ctx, a.Inbox, event)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(struct {
			inbox.Trace
			State []store.StateEntry `json:"state"`
		}{trace, append([]store.StateEntry{}, changes...)})
	}
	lines := []string{describeHandlers(trace)}
	for _, change := range changes {
		value, _ := json.Marshal(change.Value) // it is JSON
		lines = append(lines, fmt.Sprintf("state %s = %s\n", change.Key, value))
	}
	printText(strings.Join(lines, ""))
	fmt.Fprintln(os.Stderr, "A dry run: nothing was stored, called or sent, and plugins were not run.")
	return nil
}
