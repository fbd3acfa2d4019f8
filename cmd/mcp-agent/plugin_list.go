package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/wasm"
)

// pluginRow is a plugin in JSON. Its config is left out, since that holds keys.
type pluginRow struct {
	Name   string `json:"name,omitempty"`
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
	*wasm.Manifest
	Grants  *wasm.Grants `json:"grants,omitempty"`
	Imports []string     `json:"imports,omitempty"`
}

func newPluginRow(name string, manifest *wasm.Manifest, err error) pluginRow {
	switch {
	case err != nil:
		return pluginRow{Name: name, Status: "failed", Error: logs.Clean(err.Error()), Manifest: manifest}
	case manifest == nil:
		return pluginRow{Name: name, Status: "disabled"}
	}
	return pluginRow{Name: name, Status: "ready", Manifest: manifest}
}

func pluginListCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "list", Short: "List the plugins with their tools, handlers and grants", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := app.LoadConfig(*files, "plugins")
			if err != nil {
				return err
			}
			plugins, err := wasm.Survey(command.Context(), cfg)
			if err != nil {
				return err
			}
			if len(plugins) == 0 {
				fmt.Fprintf(os.Stderr, "There is no .wasm, .js or .ts file in %s. `mcp-agent plugin new NAME` starts one.\n", wasm.Dir(cfg))
			}
			return listPlugins(plugins, asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	return command
}

func listPlugins(plugins []wasm.Status, asJSON bool) error {
	out := newListing(asJSON)
	for _, plugin := range plugins {
		row := newPluginRow(plugin.Name, plugin.Manifest, plugin.Err)
		row.Grants = wasm.GrantsOf(plugin.Settings)
		var offers []string
		if row.Manifest != nil {
			for _, tool := range row.Tools {
				offers = append(offers, tool.Name)
			}
			for _, subscription := range row.Subscriptions {
				offers = append(offers, describeSubscription(subscription))
			}
		}
		out.add(row, row.Name, row.Status, strings.Join(offers, ", "), row.Grants)
	}
	err := out.flush()
	for _, plugin := range plugins {
		if plugin.Err != nil && !asJSON { // in full, which a cell would not be
			logs.Say(fmt.Sprintf("%s: %v", plugin.Path, plugin.Err))
			if plugin.Manifest != nil {
				logs.Say("Its last good version is still in use.")
			}
		}
	}
	return err
}

func describeSubscription(s run.Subscription) string {
	if s.Watch != "" {
		return "watch " + s.Watch
	}
	if s.Every != "" {
		return "every " + s.Every
	}
	return "on " + s.On
}

func pluginInspectCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "inspect FILE", Short: "Show a file's tools, subscriptions and imports, granting it nothing", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			manifest, imports, failure := wasm.Inspect(command.Context(), config.ExpandHome(args[0]))
			row := newPluginRow("", manifest, failure)
			row.Imports = imports
			if asJSON {
				out := newListing(true)
				out.add(row)
				if err := out.flush(); err != nil {
					return err
				}
			} else {
				printText(row.inspection())
			}
			if failure != nil {
				return fmt.Errorf("%s: %w", args[0], failure)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func (row pluginRow) inspection() string {
	var text strings.Builder
	section := func(title string, lines []string) {
		fmt.Fprintf(&text, "%s:\n", title)
		for _, line := range lines {
			fmt.Fprintf(&text, "  %s\n", strings.Join(strings.Fields(line), " "))
		}
	}
	if row.Manifest != nil {
		var tools, subscriptions []string
		for _, tool := range row.Tools {
			tools = append(tools, tool.Name+": "+cmp.Or(tool.Description, "(no description)"))
		}
		for _, subscription := range row.Subscriptions {
			subscriptions = append(subscriptions, describeSubscription(subscription))
		}
		fmt.Fprintf(&text, "kind: %s\nsha256: %s\nresources: %v\nprompts: %v\n", row.Kind, row.SHA256, row.HasResources, row.HasPrompts)
		section("tools", tools)
		section("subscriptions", subscriptions)
	}
	if len(row.Imports) > 0 {
		section("imports", row.Imports)
	}
	return text.String()
}
