package app

import (
	"context"
	"errors"
	"slices"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/discord"
	"mcp-agent/terminals/email"
	"mcp-agent/terminals/feishu"
	"mcp-agent/terminals/qq"
	"mcp-agent/terminals/slack"
	"mcp-agent/terminals/telegram"
	"mcp-agent/terminals/weixin"
)

// Channels is the table of chat platforms. A new one needs its package and a line here.
var Channels = channel.Types{
	qq.Type,
	feishu.Type,
	weixin.Type,
	telegram.Type,
	slack.Type,
	discord.Type,
	email.Type,
}

// newChannel opens nothing.
func (b *builtins) newChannel(spec channel.Spec) *channel.Channel {
	return channel.New(channel.Options{Spec: spec, Version: b.version, Service: b.Service, Attachments: b.attachmentDir, Documents: b.documents})
}

func (b *builtins) newChannelServer(cfg *config.Config, settings config.Server) (tools.Server, error) {
	specs, err := Channels.Specs(cfg)
	if mine, ok := errors.AsType[*channel.ServerError](err); ok && mine.Server == settings.Name {
		err = mine.Err // the caller names the server
	}
	for _, spec := range specs {
		index := slices.IndexFunc(spec.Servers, func(s channel.Server) bool { return s.Name == settings.Name })
		if index < 0 {
			continue
		}
		c := b.newChannel(spec)
		server := tools.Server{Tools: []tools.Tool{c.SendTool(b.readToSend)}}
		if spec.Servers[index].AllTools {
			server.Tools = append(server.Tools, spec.Type.MoreTools(c)...)
		}
		return server, spec.Check()
	}
	return tools.Server{}, err
}

// attachChannels attaches the chat channels, terminals and servers alike, and returns what runs each until its context ends.
// It adds the lock on their deliveries to locks.
func (b *builtins) attachChannels(ctx context.Context, locks *closers) (runs []func(context.Context) error, err error) {
	specs, err := channelSpecs(b.Config.Get())
	if err != nil || len(specs) == 0 {
		return nil, err
	}
	release, err := channel.TakeOver(b.Config.Get().StateDir)
	if err != nil {
		return nil, err
	}
	locks.add(release)
	for _, spec := range specs {
		c := b.newChannel(spec)
		if err := c.Attach(ctx); err != nil {
			return nil, err
		}
		if spec.Terminal >= 0 {
			b.terminalTools = append(b.terminalTools, tools.Server{Name: spec.Name, Tools: []tools.Tool{c.SendTool(b.readToSend)}, Defer: new(false)})
		}
		runs, b.channels = append(runs, c.Run), append(b.channels, c)
	}
	b.publishTerminalTools()
	return runs, nil
}

// publishTerminalTools publishes those whose name and channel have no server in the config, and withdraws the others.
func (b *builtins) publishTerminalTools() {
	cfg := b.Config.Get()
	specs, _ := Channels.Specs(cfg) // a server whose entry is refused is no channel's
	for _, server := range b.terminalTools {
		named, taken := findServer(cfg.Servers, server.Name)
		served := slices.ContainsFunc(specs, func(s channel.Spec) bool { return s.Name == server.Name && len(s.Servers) > 0 })
		if !taken && !served {
			b.Hub.Set(server)
		} else if !named.Enabled {
			b.Hub.Remove(server.Name)
		}
	}
}

// changedChannels compares the channels that were connected at the start with those of an edited config, which are
// valid. It returns the servers whose channel is not connected as they describe it, and the names of the servers'
// channels that a restart would change. Config.KeepFixed names the terminals.
func changedChannels(started, edited *config.Config) (unconnected, channels []string) {
	before, _ := Channels.Specs(started)
	after, _ := Channels.Specs(edited)
	for _, spec := range after {
		if slices.ContainsFunc(before, spec.SameConnection) {
			continue
		}
		for _, server := range spec.Servers {
			unconnected = append(unconnected, server.Name)
		}
	}
	for _, spec := range slices.Concat(before, after) {
		if spec.Terminal < 0 && (!slices.ContainsFunc(before, spec.SameConnection) || !slices.ContainsFunc(after, spec.SameConnection)) {
			channels = append(channels, "the channel "+spec.Name)
		}
	}
	slices.Sort(channels)
	return unconnected, slices.Compact(channels)
}

// channelSpecs returns the config's channels, if all are valid.
func channelSpecs(cfg *config.Config) ([]channel.Spec, error) {
	specs, err := Channels.Specs(cfg)
	if err == nil {
		err = channel.CheckAll(specs)
	}
	if err != nil {
		return nil, &config.Error{File: cfg.File, Message: err.Error()}
	}
	return specs, nil
}

// checkChannels validates the terminals among the channels. The servers are checked when they are made.
func checkChannels(cfg *config.Config) error {
	specs, _ := Channels.Specs(cfg)
	if err := channel.CheckAll(slices.DeleteFunc(specs, func(s channel.Spec) bool { return s.Terminal < 0 })); err != nil {
		return &config.Error{File: cfg.File, Message: err.Error()}
	}
	return nil
}

// ChannelProbe is what trying one channel showed.
type ChannelProbe struct {
	Name, Detail string
	Err          error
}

// ProbeChannels tries every channel's credentials, and takes no message.
func ProbeChannels(ctx context.Context, cfg *config.Config, version string) []ChannelProbe {
	specs, _ := Channels.Specs(cfg) // check reports a bad one
	probes := make([]ChannelProbe, len(specs))
	var all sync.WaitGroup
	for i, spec := range specs {
		if probes[i].Name, probes[i].Err = spec.Name, spec.Check(); probes[i].Err == nil {
			all.Go(func() {
				probes[i].Detail, probes[i].Err = trialBuiltins(cfg, version).newChannel(spec).Platform.Probe(ctx)
			})
		}
	}
	all.Wait()
	return probes
}
