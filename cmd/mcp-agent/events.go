package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
)

const (
	followTime  = 200 * time.Millisecond
	statusNames = "pending, running, waiting, done, failed or dropped"
)

type eventsOptions struct {
	status       string
	limit        int
	json, follow bool
}

func eventsCommand(files *config.Options) *cobra.Command {
	var options eventsOptions
	command := &cobra.Command{
		Use: "events", Short: "List the events, oldest first", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.status != "" && !slices.Contains(store.Statuses, store.Status(options.status)) {
				return usagef("there is no status %q: choose %s", options.status, statusNames)
			}
			if options.limit < 0 {
				return usagef("--limit cannot be negative; 0 lists all")
			}
			return withApp(*files, nil, func(a *app) error { return a.listEvents(command.Context(), options) })
		},
	}
	command.Flags().StringVar(&options.status, "status", "", "only those that are "+statusNames)
	command.Flags().IntVar(&options.limit, "limit", 50, "the last `N`; 0 is all")
	command.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on, printing each new event and each change of status")
	command.PersistentFlags().BoolVar(&options.json, "json", false, "one JSON object a line")
	command.AddCommand(
		eachID(files, "show ID...", "Show an event with its handlers, calls and messages", "an event", func(a *app, id int64) error {
			return a.showEvent(id, options.json)
		}),
		eachID(files, "retry ID...", "Run an event's failed handlers again", "an event", func(a *app, id int64) error { return a.Inbox.Retry(id) }),
		eachID(files, "drop ID...", "Give up on an event", "an event", func(a *app, id int64) error { return a.Inbox.Drop(id) }),
	)
	return command
}

// eachID makes a command that does the same for each of its arguments.
func eachID(files *config.Options, use, short, kind string, do func(*app, int64) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withApp(*files, nil, func(a *app) (failures error) {
				for _, arg := range args {
					id, err := parseID(kind, arg)
					if err == nil {
						err = do(a, id)
					}
					failures = errors.Join(failures, err)
				}
				return failures
			})
		},
	}
}

func (a *app) listEvents(ctx context.Context, options eventsOptions) error {
	out, status := newListing(options.json), store.Status(options.status)
	printEvent := func(event store.Listed) {
		outcome := string(cmp.Or(event.Result, event.Data))
		if event.Error != nil {
			outcome = *event.Error
		}
		out.add(event, event.ID, a.localTime(event.Time), event.Status, event.Type, outcome)
	}
	var last int64
	unfinished := map[int64]store.Status{} // those that --follow watches for a change
	err := a.Store.Read(func(tx *store.Tx) {
		for _, id := range tx.EventIDs(status, 0, options.limit) {
			event, _ := tx.Listed(id)
			if printEvent(event); options.follow && !event.Status.Finished() {
				unfinished[id] = event.Status
			}
		}
		last = tx.LastEventID()
	})
	for err = errors.Join(err, out.flush()); err == nil && options.follow; err = errors.Join(err, out.flush()) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followTime):
		}
		err = a.Store.Read(func(tx *store.Tx) {
			for _, id := range append(slices.Sorted(maps.Keys(unfinished)), tx.EventIDs("", last, 0)...) {
				event, found := tx.Listed(id)
				if found && event.Status != unfinished[id] && (status == "" || status == event.Status) {
					printEvent(event)
				}
				if last, unfinished[id] = max(last, id), event.Status; !found || event.Status.Finished() {
					delete(unfinished, id)
				}
			}
		})
	}
	return err
}

func (a *app) showEvent(id int64, asJSON bool) error {
	trace, err := a.Inbox.Trace(id)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(trace)
	}
	text := fmt.Sprintf("Event %d, %s, %s: %s\n", trace.ID, trace.Type, a.localTime(trace.Time), trace.Status)
	if trace.Due != 0 {
		text += "  due: " + a.localTime(trace.Due) + "\n"
	}
	printText(text + field("chat", trace.Chat) + field("data", string(trace.Data)) + describeHandlers(trace))
	return nil
}

func describeHandlers(trace inbox.Trace) (text string) {
	for _, run := range trace.Handlers {
		text += fmt.Sprintf("%s: %s\n", cmp.Or(run.Handler, "no handler"), run.Status) + field("key", run.Key)
		for _, call := range run.Calls {
			text += field(call.Kind+" "+call.Name, fmt.Sprintf("%s → %s", call.Args, inbox.Outcome(call)))
		}
		for _, line := range run.Lines() {
			text += "  " + line + "\n"
		}
		text += field("result", string(run.Result)) + field("error", run.Error)
	}
	return text
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return "  " + name + ": " + value + "\n"
}
