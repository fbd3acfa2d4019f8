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

	"mcp-agent/cmd/internal/app"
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
			return withStorage(*files, func(a *app.Storage) error { return listEvents(command.Context(), a, options) })
		},
	}
	command.Flags().StringVar(&options.status, "status", "", "only those that are "+statusNames)
	command.Flags().IntVar(&options.limit, "limit", 50, "the last `N`; 0 is all")
	command.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on, printing each new event and each change of status")
	command.PersistentFlags().BoolVar(&options.json, "json", false, "one JSON object a line")
	command.AddCommand(
		eachID(files, "show ID...", "Show an event with its handlers, calls and messages", "an event", func(a *app.Core, id int64) error {
			return showEvent(a, id, options.json)
		}),
		eachID(files, "retry ID...", "Run an event's failed handlers again", "an event", func(a *app.Core, id int64) error { return a.Inbox.Retry(id) }),
		eachID(files, "drop ID...", "Give up on an event", "an event", func(a *app.Core, id int64) error { return a.Inbox.Drop(id) }),
	)
	return command
}

// eachID makes a command that does the same for each of its arguments.
func eachID(files *config.Options, use, short, kind string, do func(*app.Core, int64) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return withCore(*files, nil, func(a *app.Core) (failures error) {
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

func parseID(kind, text string) (id int64, err error) {
	if _, err := fmt.Sscanf(text+"\n", "%d\n", &id); err != nil || id <= 0 {
		return 0, usagef("%q is not the id of %s", text, kind)
	}
	return id, nil
}

// eventPrinter lists the events that have a status, or all.
type eventPrinter struct {
	config *config.Config
	out    *listing
	status store.Status
	last   int64
	// unfinished are those that --follow watches for a change.
	unfinished map[int64]store.Status
}

func listEvents(ctx context.Context, a *app.Storage, options eventsOptions) error {
	p := &eventPrinter{config: a.Config, out: newListing(options.json), status: store.Status(options.status), unfinished: map[int64]store.Status{}}
	err := a.Store.Read(func(tx *store.Tx) {
		p.print(tx, tx.EventIDs(p.status, 0, options.limit))
		p.last = tx.LastEventID()
	})
	for pause := followTime; ; {
		if err = errors.Join(err, p.out.flush()); err != nil || !options.follow {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		start := time.Now()
		err = a.Store.Read(p.printNews)
		pause = max(followTime, 4*time.Since(start)) // following a long backlog must leave the machine to the agent
	}
}

func (p *eventPrinter) printNews(tx *store.Tx) {
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(p.unfinished)), func(id int64) bool { return tx.EventStatus(id) == p.unfinished[id] })
	p.print(tx, append(changed, tx.EventIDs("", p.last, 0)...))
}

func (p *eventPrinter) print(tx *store.Tx, ids []int64) {
	for _, id := range ids {
		event, found := tx.Listed(id)
		if p.last, p.unfinished[id] = max(p.last, id), event.Status; !found || event.Status.Finished() {
			delete(p.unfinished, id)
		}
		if found && (p.status == "" || p.status == event.Status) {
			outcome := string(cmp.Or(event.Result, event.Data))
			if event.Error != nil {
				outcome = *event.Error
			}
			p.out.add(event, event.ID, localTime(p.config, event.Time), event.Status, event.Type, outcome)
		}
	}
}

func showEvent(a *app.Core, id int64, asJSON bool) error {
	trace, err := a.Inbox.Trace(id)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(trace)
	}
	text := fmt.Sprintf("Event %d, %s, %s: %s\n", trace.ID, trace.Type, localTime(a.Config, trace.Time), trace.Status)
	if trace.Due != 0 {
		text += "  due: " + localTime(a.Config, trace.Due) + "\n"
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
