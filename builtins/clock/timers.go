package clock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/schedule"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	// refireAfter keeps a model that takes a fired timer for a new request from setting it again and again.
	refireAfter = 5 * time.Minute
	listed      = 100
	maxMessage  = 8 << 10
)

func (c clock) timerTools() []tools.Tool {
	return []tools.Tool{
		tools.Define(mcp.NewTool("set_timer", mcp.WithDescription("Set a reminder or a task, once or repeating. Give exactly one of after, at and cron."),
			mcp.WithString("message", mcp.Required(), mcp.Description("What is due then; it must make sense on its own")),
			mcp.WithBoolean("run", mcp.Description("True if you are to do the message then, such as a check, and send the outcome. Otherwise it is only shown")),
			mcp.WithString("after", mcp.Description("Such as 10m, 2h, 1d")),
			mcp.WithString("at", mcp.Description("HH:MM, or YYYY-MM-DD HH:MM, on the 24-hour clock")),
			mcp.WithString("cron", mcp.Description("Minute, hour, day, month and weekday, such as 0 8 * * 1-5")),
			mcp.WithString("timezone", mcp.Description("IANA name, if not the user's"))), tools.Harmless, c.set),
		tools.Define(mcp.NewTool("list_timers", mcp.WithDescription("List the timers."), mcp.WithReadOnlyHintAnnotation(true)), tools.Harmless, c.list),
		tools.Define(mcp.NewTool("cancel_timer", mcp.WithDescription("Cancel a timer, by its id from list_timers."), mcp.WithNumber("id", mcp.Required())), tools.Harmless, c.cancel),
	}
}

type timerArgs struct {
	Message, At, Cron, Timezone string
	After                       optionalDuration
	Run                         bool
}

// optionalDuration takes "" for none, as models write the arguments that they do not need.
type optionalDuration run.Duration

func (d *optionalDuration) UnmarshalJSON(value []byte) error {
	if string(value) == `""` || string(value) == "null" {
		return nil
	}
	return json.Unmarshal(value, (*run.Duration)(d))
}

func (c clock) set(ctx context.Context, args timerArgs) (tools.Result, error) {
	if strings.TrimSpace(args.Message) == "" || len(args.Message) > maxMessage {
		return tools.Result{}, errors.New("message must have between 1 byte and 8 KiB")
	}
	zone, err := c.zone(args.Timezone)
	if err != nil {
		return tools.Result{}, err
	}
	now := time.Now().In(zone)
	due, err := args.due(now)
	if err != nil {
		return tools.Result{}, err
	}
	caller := tools.CallerOf(ctx)
	byTimer := caller.Cause == events.TimerFired || caller.Cause == events.TimerTask
	if byTimer && caller.Author == tools.Untrusted && (args.Cron != "" || due.Sub(now) < refireAfter) {
		return tools.Result{}, errors.New("this turn was begun by a timer that has just fired; it may only set a one-off timer at least 5 minutes ahead")
	}
	if args.Run && len(caller.Limits) > 0 { // a task has all the tools, and the chat's history
		return tools.Result{}, errors.New("work that is limited to some tools cannot set a task, which would have them all; the owner can ask for it in a chat")
	}
	timer := store.Timer{
		Due: store.At(due), Cron: args.Cron, Zone: zone.String(), Chat: caller.Chat, Guest: caller.Guest, Message: args.Message,
		Reminder: !args.Run && (caller.Guest || !c.IsAutopilot(caller.Chat)), Task: args.Run,
	}
	if args.Run {
		timer.Given = tools.Clip(tools.Addresses(caller.Said), maxMessage)
	}
	if timer.ID, err = c.Store.AddTimer(ctx, timer); err != nil {
		return tools.Result{}, err
	}
	return tools.Result{
		Text:       fmt.Sprintf("Timer %d is set for %s.", timer.ID, describe(due.In(zone))),
		Structured: []byte(store.Encode(timer)), TextIsComplete: true,
	}, nil
}

func (a timerArgs) due(now time.Time) (time.Time, error) {
	hasAfter := a.After > 0
	if given := slices.DeleteFunc([]bool{hasAfter, a.At != "", a.Cron != ""}, func(set bool) bool { return !set }); len(given) != 1 {
		return time.Time{}, errors.New("give exactly one of after, at and cron")
	}
	switch {
	case hasAfter:
		return now.Add(time.Duration(a.After)), nil
	case a.At != "":
		due, err := schedule.ParseMoment(strings.TrimSpace(a.At), now)
		if err == nil && due.Before(now) {
			err = fmt.Errorf("%s is in the past; it is now %s", a.At, describe(now))
		}
		return due, err
	}
	repeat, err := schedule.Parse(a.Cron, now.Location())
	if err != nil || !strings.ContainsAny(a.Cron, " @") {
		return time.Time{}, fmt.Errorf("%q is not a cron line that comes true; write minute, hour, day, month and weekday, such as 0 8 * * 1-5", a.Cron)
	}
	return repeat.Next(now), nil
}

// guestChat confines a guest to the timers that guests have set in their chat.
func guestChat(ctx context.Context) string {
	if caller := tools.CallerOf(ctx); caller.Guest {
		return caller.Chat
	}
	return ""
}

func (c clock) list(ctx context.Context, _ struct{}) (tools.Result, error) {
	timers, err := c.Store.Timers(ctx, guestChat(ctx), listed+1)
	if err != nil {
		return tools.Result{}, err
	}
	shown := append([]store.Timer{}, timers[:min(len(timers), listed)]...)
	text := queue.DescribeTimers(shown)
	if len(timers) > listed {
		text += fmt.Sprintf("\n[Only the next %d are shown.]", listed)
	}
	return tools.Result{Text: text, Structured: []byte(store.Encode(map[string]any{"timers": shown})), TextIsComplete: true}, nil
}

func (c clock) cancel(ctx context.Context, args struct{ ID int64 }) (tools.Result, error) {
	found, err := c.Store.DeleteTimer(ctx, args.ID, guestChat(ctx))
	if err == nil && !found {
		err = fmt.Errorf("there is no timer %d; list_timers shows them", args.ID)
	}
	return tools.Textf("Timer %d is cancelled.", args.ID), err
}
