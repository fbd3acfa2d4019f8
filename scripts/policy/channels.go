package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Channels makes chats of the policy's channels.
type Channels interface {
	// Set puts these in the place of the last policy's.
	Set(context.Context, []run.Channel) error
	// Arrival is run.Source.Arrival.
	Arrival(run.Received) store.Arrival
}

// boundChannels returns the program's channels, each with its Send.
func (p *Program) boundChannels(runs *run.Runner) []run.Channel {
	channels := slices.Clone(p.Channels)
	for i, c := range channels {
		channels[i].Send = func(ctx context.Context, text, chat string) error { return p.send(ctx, runs, c.Name, text, chat) }
	}
	return channels
}

// send runs a channel's send, outside any event. The outbox does the retrying.
func (p *Program) send(ctx context.Context, runs *run.Runner, name, text, chat string) error {
	limit := runs.Config.Get().Policy.Timeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w: it ran for over %s (timeout under [policy])", sandbox.ErrTimeLimit, config.FormatDuration(limit)))
	defer cancel()
	ctx = tools.WithCaller(ctx, tools.Caller{Terminal: outbox.Autopilot, Unattended: true})
	var answer []byte
	err := runs.Transact(ctx, run.Source{Concurrent: true}, func(ctx context.Context, job run.Job) (err error) {
		job.Input = []byte(store.Encode([]string{text, chat}))
		// No handler or tool has this index, so their VMs are counted apart.
		answer, err = p.work(ctx, job, "send", header{Handler: -2, Label: name}, anywhere)
		return err
	})
	if err != nil { // process.env may be in it
		return errors.New("the channel's send failed: " + config.Redact(err.Error(), runs.Config.Secrets()))
	}
	if len(answer) == 0 {
		return nil
	}
	refusal := new(run.HTTPRefusal)
	if err := json.Unmarshal(answer, refusal); err != nil {
		return err
	}
	return refusal
}

// checkChannelNames refuses a channel whose chats would be those of a terminal, such as web2, or of a channel's server.
func (p *Program) checkChannelNames(cfg *config.Config) error {
	types := cfg.TerminalTypes()
	for _, c := range p.Channels {
		isServer := slices.ContainsFunc(cfg.Servers, func(s config.Server) bool {
			return s.Name == c.Name && s.Kind == config.Builtin && slices.Contains(types, s.Command[0])
		})
		if isServer || slices.Contains(types, strings.TrimRight(c.Name, "-0123456789")) {
			return fmt.Errorf("the name of its channel %q is that of a terminal or a built-in channel: choose another", c.Name)
		}
	}
	return nil
}

func (p *Program) channelNames() (names []string) {
	for _, c := range p.Channels {
		names = append(names, c.Name)
	}
	return names
}
