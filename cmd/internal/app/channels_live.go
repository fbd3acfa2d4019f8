package app

import (
	"context"
	"errors"
	"slices"
	"sync"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

// liveChannels keeps the chat channels, terminals and servers alike, in step with the config in force.
type liveChannels struct {
	builtins *builtins

	mu sync.Mutex
	// life is nil but in the running agent, from open until hangUp.
	life context.Context
	// release gives up the lock on the deliveries, which is taken with the first channel.
	release func()
	running []*liveChannel
}

type liveChannel struct {
	*channel.Channel
	// start lets it connect. stop returns once it has hung up.
	start, stop func()
	hasTool     bool
}

// open attaches the channels to the outbox, and connects none. They end with ctx, or with hangUp.
func (l *liveChannels) open(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.life = ctx
	return l.attach("")
}

// connect starts those that have been attached.
func (l *liveChannels) connect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.running {
		c.start()
	}
}

// follow applies the config in force. A channel that it leaves as it was stays connected, unless restart names it.
func (l *liveChannels) follow(restart string) error {
	defer l.connect()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life == nil {
		return nil
	}
	return l.attach(restart)
}

func (l *liveChannels) attach(restart string) error {
	b, cfg := l.builtins, l.builtins.Config.Get()
	specs, err := channelSpecs(cfg)
	if err != nil {
		return err
	}
	l.running = slices.DeleteFunc(l.running, func(c *liveChannel) bool {
		l.withdrawTool(c, specs)
		if c.Name != restart && slices.ContainsFunc(specs, c.SameConnection) {
			return false
		}
		b.Outbox.Detach(c.Name)
		c.stop()
		return true
	})
	if l.release == nil && len(specs) > 0 {
		if l.release, err = channel.TakeOver(cfg.StateDir); err != nil {
			return err
		}
	}
	for _, spec := range specs {
		index := slices.IndexFunc(l.running, func(c *liveChannel) bool { return c.Name == spec.Name })
		if index < 0 {
			index, l.running = len(l.running), append(l.running, l.newChannel(spec))
			err = errors.Join(err, l.running[index].Attach(l.life))
		}
		if l.running[index].hasTool = l.needsTool(spec); l.running[index].hasTool {
			b.Hub.Set(tools.Server{Name: spec.Name, Tools: []tools.Tool{l.running[index].SendTool(b.readToSend)}, Defer: new(false)})
		}
	}
	return err
}

func (l *liveChannels) newChannel(spec channel.Spec) *liveChannel {
	c := l.builtins.newChannel(spec)
	ctx, cancel := context.WithCancel(l.life)
	var running sync.WaitGroup
	return &liveChannel{
		Channel: c,
		start:   sync.OnceFunc(func() { running.Go(func() { _ = c.Run(ctx) }) }), // it tries until ctx ends
		stop:    func() { cancel(); running.Wait() },
	}
}

// needsTool reports a terminal with no server in the config. It gets send_message, as there is no other way to send a file.
func (l *liveChannels) needsTool(spec channel.Spec) bool {
	_, taken := findServer(l.builtins.Config.Get().Servers, spec.Name)
	return spec.Terminal >= 0 && len(spec.Servers) == 0 && !taken
}

// withdrawTool takes a channel's send_message off the hub, unless it is still needed or a server has its place.
func (l *liveChannels) withdrawTool(c *liveChannel, specs []channel.Spec) {
	server, _ := findServer(l.builtins.Config.Get().Servers, c.Name)
	if c.hasTool && !server.Enabled && !slices.ContainsFunc(specs, func(s channel.Spec) bool { return s.Name == c.Name && l.needsTool(s) }) {
		l.builtins.Hub.Remove(c.Name)
	}
}

// parts says how each channel is doing.
func (l *liveChannels) parts() []Part {
	parts := []Part{}
	for _, c := range l.list() {
		parts = append(parts, partOf(c.Name, c.Problem()))
	}
	return parts
}

func (l *liveChannels) list() []*liveChannel {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.running)
}

// hangUp disconnects every channel. They can still deliver.
func (l *liveChannels) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.life = nil
	for _, c := range l.running {
		c.stop()
	}
}

// unlock lets another process deliver.
func (l *liveChannels) unlock() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.release != nil {
		l.release()
	}
}
