package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

func usageCommand(files *config.Options) *cobra.Command {
	var since, by string
	var asJSON bool
	command := &cobra.Command{
		Use: "usage", Short: "Sum the model calls, their tokens and their cost", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			span, err := config.ParseDuration(since)
			if err != nil {
				return usagef("--since: %w", err)
			}
			grouping, known := map[string]store.Grouping{
				"": store.ByModel, "model": store.ByModel, "handler": store.ByHandler, "session": store.BySession, "day": store.ByQuarter,
			}[by]
			if !known {
				return usagef("--by %s is no grouping; there are model, handler, session and day", by)
			}
			return withStorage(*files, func(a *app.Storage) error {
				return printUsage(command.Context(), a, store.Now().Add(-span), by, grouping, asJSON)
			})
		},
	}
	command.Flags().StringVar(&since, "since", "30d", "how far back to look, as a `DURATION`")
	command.Flags().StringVar(&by, "by", "", "one row for each model, handler, session or day")
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return command
}

func printUsage(ctx context.Context, a *app.Storage, since store.Time, by string, grouping store.Grouping, asJSON bool) error {
	groups, err := a.Store.SpendSince(ctx, since, grouping)
	if err != nil {
		return err
	}
	total := store.SpendGroup{Key: "total"}
	for _, group := range groups {
		total.Add(group.Spend)
	}
	switch by {
	case "":
		groups = nil
	case "day":
		groups = inDays(groups, a.Config.Agent.Location)
	}
	if by == "" || !asJSON {
		groups = append(groups, total)
	}
	out := newListing(asJSON)
	if !asJSON {
		out.add(nil, cmp.Or(by, "usage"), "calls", "input", "cached", "output", "cost")
	}
	for _, group := range groups {
		out.add(usageRow(by, group), cmp.Or(group.Key, "(none)"), group.Calls, group.InputTokens, group.CachedTokens, group.OutputTokens, cmp.Or(group.Dollars(), "unknown"))
	}
	return out.flush()
}

func usageRow(by string, group store.SpendGroup) map[string]any {
	row := map[string]any{
		"calls": group.Calls, "input_tokens": group.InputTokens, "cached_tokens": group.CachedTokens, "output_tokens": group.OutputTokens,
		"cost": group.Cost, "unpriced_calls": group.Unpriced,
	}
	if group.Dollars() == "" {
		row["cost"] = nil
	}
	if by != "" {
		row[by] = group.Key
	}
	return row
}

// inDays sums quarters of an hour into the days of a zone, the oldest first.
func inDays(quarters []store.SpendGroup, zone *time.Location) (days []store.SpendGroup) {
	byDate := map[string]store.Spend{}
	for _, quarter := range quarters {
		date := quarter.First.Time().In(zone).Format(time.DateOnly)
		sum := byDate[date]
		sum.Add(quarter.Spend)
		byDate[date] = sum
	}
	for _, date := range slices.Sorted(maps.Keys(byDate)) {
		days = append(days, store.SpendGroup{Key: date, Spend: byDate[date]})
	}
	return days
}
