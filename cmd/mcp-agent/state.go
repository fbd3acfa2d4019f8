package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

func stateCommand(files *config.Options, asJSON *bool) *cobra.Command {
	var plugin string
	// call makes one call of the host API, as a handler would.
	call := func(ctx context.Context, name string, args ...any) (answer []byte, err error) {
		err = withCore(*files, nil, func(a *app.Core) error {
			return a.Queue.Runs.Transact(ctx, run.Source{Name: spaceOf(plugin)}, func(ctx context.Context, job run.Job) error {
				answer, err = job.Host(ctx, name, []byte(store.Encode(args)))
				return err
			})
		})
		return answer, err
	}
	get := func(command *cobra.Command, args []string) error {
		value, err := call(command.Context(), "state.get", args[0])
		if err == nil && len(value) == 0 {
			return fmt.Errorf("the key %q is not set", args[0])
		}
		printText(string(value))
		return err
	}
	command := &cobra.Command{
		Use: "state [KEY]", Short: "List the state, or print one value", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return get(command, args)
			}
			return withStorage(*files, func(a *app.Storage) error { return listState(command.Context(), a, spaceOf(plugin), *asJSON) })
		},
	}
	command.PersistentFlags().StringVar(&plugin, "plugin", "", "the state of the plugin of this `NAME`")
	command.AddCommand(&cobra.Command{Use: "get KEY", Short: "Print a value", Args: cobra.ExactArgs(1), RunE: get}, &cobra.Command{
		Use: "set KEY JSON", Short: "Set a value", Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			if !json.Valid([]byte(args[1])) {
				return usagef(`the value must be JSON; a string needs its quotes, as in '"%s"'`, strings.Trim(args[1], `"`))
			}
			_, err := call(command.Context(), "state.set", args[0], json.RawMessage(args[1]))
			return err
		},
	}, &cobra.Command{
		Use: "delete KEY", Short: "Delete a value", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := call(command.Context(), "state.delete", args[0])
			return err
		},
	})
	return command
}

func spaceOf(plugin string) string {
	if plugin == "" {
		return ""
	}
	return "plugin." + plugin
}

func listState(ctx context.Context, a *app.Storage, space string, asJSON bool) error {
	if err := a.Store.ExpireState(ctx, store.Now()); err != nil {
		return err
	}
	out := newListing(asJSON)
	err := a.Store.EachState(ctx, space, func(entry store.StateEntry) { out.add(entry, entry.Key, entry.Value) })
	return cmp.Or(err, out.flush())
}
