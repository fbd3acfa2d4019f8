package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	followTime  = 200 * time.Millisecond
	statusNames = "pending, running, waiting, done, failed or dropped"
)

type eventsOptions struct {
	status, types     string
	limit             int
	json, follow, all bool
}

func eventsCommand(files *config.Options) *cobra.Command {
	var options eventsOptions
	command := &cobra.Command{
		Use: "events", Short: "List the events, oldest first", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.status != "" && !slices.Contains(store.Statuses, store.Status(options.status)) {
				return usagef("there is no status %q: choose %s", options.status, statusNames)
			}
			if _, err := path.Match(options.types, ""); err != nil {
				return usagef("--type %q is not a valid glob; write one such as 'webhook.*'", options.types)
			}
			if options.limit < 0 {
				return usagef("--limit cannot be negative; 0 lists all")
			}
			return withStorage(*files, func(a *app.Storage) error { return listEvents(command.Context(), a, options) })
		},
	}
	command.Flags().StringVar(&options.status, "status", "", "only those that are "+statusNames)
	command.Flags().StringVar(&options.types, "type", "", "only those whose type matches a `GLOB`, such as 'webhook.*'")
	command.Flags().BoolVar(&options.all, "all", false, "also the ticks that did nothing, as with --json")
	command.Flags().IntVar(&options.limit, "limit", 50, "the last `N`; 0 is all")
	command.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on, printing each new event and each change of status")
	command.PersistentFlags().BoolVar(&options.json, "json", false, "one JSON object a line")
	command.AddCommand(
		eachID(files, "show ID...", "Show an event with its handlers, calls and messages", "an event", func(ctx context.Context, a *app.Core, id int64) error {
			return showEvent(ctx, a, id, options.json)
		}),
		retryCommand(files),
		eachID(files, "drop ID...", "Give up on an event", "an event", func(ctx context.Context, a *app.Core, id int64) error { return a.Queue.Drop(ctx, id) }),
	)
	return command
}

func retryCommand(files *config.Options) *cobra.Command {
	var fresh bool
	command := eachID(files, "retry ID...", "Run an event's failed handlers again", "an event", func(ctx context.Context, a *app.Core, id int64) error {
		if fresh {
			if err := confirmFresh(ctx, a, id); err != nil {
				return err
			}
		}
		return a.Queue.Retry(ctx, id, fresh)
	})
	command.Flags().BoolVar(&fresh, "fresh", false, "forget the calls that they have made, and so make them again")
	return command
}

// confirmFresh shows the acts that a fresh start may repeat, and asks if there is someone to answer.
func confirmFresh(ctx context.Context, a *app.Core, id int64) error {
	acts, err := a.Store.ActsToRepeat(ctx, id)
	if len(acts) == 0 {
		return err
	}
	printText(fmt.Sprintf("Event %d starts anew, so these calls may be made again:", id))
	for _, call := range acts {
		printText(field(call.Kind+" "+call.Name, string(call.Args)))
	}
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return nil
	}
	fmt.Print("Go on? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	}
	return fmt.Errorf("event %d was left as it is", id)
}

// eachID makes a command that does the same for each of its arguments.
func eachID(files *config.Options, use, short, kind string, do func(context.Context, *app.Core, int64) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withCore(*files, nil, func(a *app.Core) (failures error) {
				for _, arg := range args {
					id, err := parseID(kind, arg)
					if err == nil {
						err = do(command.Context(), a, id)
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
	// following keeps a tick out until it has done something.
	following bool
	// unfinished are those that --follow watches for a change.
	unfinished map[int64]store.Status
}

func listEvents(ctx context.Context, a *app.Storage, options eventsOptions) error {
	p := &eventPrinter{config: a.Config, out: newListing(options.json), status: store.Status(options.status), following: options.follow, unfinished: map[int64]store.Status{}}
	filter := store.EventFilter{Status: p.status, Limit: options.limit, HideQuietTicks: !options.all && !options.json}
	if options.types != "" {
		filter.Type = func(eventType string) bool { return tools.Match(options.types, eventType) }
	}
	last, err := a.Store.EachEvent(ctx, filter, p.print)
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
		filter.Status, filter.Limit, filter.After, filter.Changed = "", 0, last, p.unfinished
		last, err = a.Store.EachEvent(context.WithoutCancel(ctx), filter, p.print)
		pause = max(followTime, 4*time.Since(start)) // following a long backlog must leave the machine to the agent
	}
}

func (p *eventPrinter) print(event store.Listed) {
	if p.unfinished[event.ID] = event.Status; event.Status.Finished() {
		delete(p.unfinished, event.ID)
	}
	if p.status != "" && p.status != event.Status || event.Quiet && (p.following || event.Status == store.Done) {
		return
	}
	outcome := string(cmp.Or(event.Result, event.Data))
	if event.Error != nil {
		outcome = *event.Error
	}
	p.out.add(event, event.ID, localTime(p.config, event.Time), event.Status, event.Type, outcome)
}

func showEvent(ctx context.Context, a *app.Core, id int64, asJSON bool) error {
	trace, err := run.TraceOf(ctx, a.Store, id)
	if err != nil {
		return err
	}
	trace = trace.Redacted(a.Queue.Runs.Config.Secrets())
	if asJSON {
		return printJSON(trace)
	}
	text := fmt.Sprintf("Event %d, %s, %s: %s\n", trace.ID, trace.Type, localTime(a.Config, trace.Time), trace.Status)
	if trace.Due != 0 {
		text += "  due: " + localTime(a.Config, trace.Due) + "\n"
	}
	text += field("chat", trace.Chat) + field("data", string(trace.Data))
	printText(text + field("query", string(trace.Query.UnlessEmpty())) + field("files", string(trace.Files.UnlessEmpty())) + describeHandlers(a.Config, trace))
	return nil
}

func describeHandlers(cfg *config.Config, trace run.Trace) (text string) {
	for _, failure := range trace.Retried {
		text += fmt.Sprintf("%s: retried after a failure at %s\n", failure.Handler, localTime(cfg, failure.Finished)) + describeCalls(failure.Calls) + field("error", failure.Error)
	}
	for _, handler := range trace.Handlers {
		text += fmt.Sprintf("%s: %s\n", cmp.Or(handler.Handler, "no handler"), handler.Status) + field("key", handler.Key)
		if batch := handler.Batch; batch.Events > 0 {
			text += field("batch", fmt.Sprintf("%d events, whose calls and effects are with event %d", batch.Events, batch.First))
		}
		text += describeCalls(handler.Calls)
		for _, wait := range handler.Waits {
			text += field(wait.Kind, describeWait(cfg, wait))
		}
		if used := handler.Usage; used.Calls > 0 {
			text += field("usage", strings.TrimSuffix(fmt.Sprintf("%d tokens, %s", used.Tokens(), used.Dollars()), ", "))
		}
		for _, line := range handler.Lines(true) {
			text += "  " + line + "\n"
		}
		text += field("result", string(handler.Result)) + field("error", handler.Error)
	}
	return text
}

func describeCalls(calls []store.Record) (text string) {
	for _, call := range calls {
		text += field(call.Kind+" "+call.Name, fmt.Sprintf("%s → %s", call.Args, run.Outcome(call)))
	}
	return text
}

func describeWait(cfg *config.Config, wait store.Wait) string {
	text := fmt.Sprintf("%s → %s", wait.Args, run.WaitOutcome(wait))
	if wait.Ended != 0 || wait.Withdrawn {
		return text
	}
	if wait.Due != 0 {
		text += " until " + localTime(cfg, wait.Due)
	}
	if wait.Kind == store.QuestionWait {
		text += fmt.Sprintf(" (mcp-agent answer %d TEXT)", wait.ID)
	}
	return text
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return "  " + name + ": " + value + "\n"
}
