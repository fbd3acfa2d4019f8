// Package clock is the built-in server "time": the time of day, and timers.
package clock

import (
	"context"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/schedule"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Options are what the server works with.
type Options struct {
	Zone  *time.Location
	Store *store.Store
	// IsAutopilot says whether a timer that is set from a chat, or from none, fires as an event.
	IsAutopilot func(chat string) bool
}

type clock struct{ Options }

// New returns the server for the arguments of its endpoint.
func New(args []string, options Options) (tools.Server, error) {
	c := clock{options}
	server := tools.Server{Tools: []tools.Tool{
		tools.Define(mcp.NewTool("now", mcp.WithDescription("The exact time now, here or in another zone."), mcp.WithReadOnlyHintAnnotation(true),
			mcp.WithString("timezone", mcp.Description("IANA name"))), tools.Harmless, c.now),
	}}
	for _, arg := range args {
		if arg != "--with-timer" {
			return server, fmt.Errorf("time does not take %q; its only option is --with-timer", arg)
		}
	}
	if len(args) > 0 {
		server.Tools = append(server.Tools, c.timerTools()...)
	}
	for i := range server.Tools {
		server.Tools[i].Public = true
	}
	return server, nil
}

func (c clock) zone(name string) (*time.Location, error) {
	if name == "" {
		return c.Zone, nil
	}
	return schedule.Zone(name)
}

func (c clock) now(_ context.Context, args struct{ Timezone string }) (tools.Result, error) {
	zone, err := c.zone(args.Timezone)
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Result{Text: describe(time.Now().In(zone))}, nil
}

func describe(moment time.Time) string {
	zone := moment.Location().String()
	if moment.Location() == time.Local {
		zone, _ = moment.Zone()
	}
	return fmt.Sprintf("%s (%s, %s)", moment.Format(time.RFC3339), moment.Weekday(), zone)
}
