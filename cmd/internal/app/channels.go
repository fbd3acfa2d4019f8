package app

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/feishu"
	"mcp-agent/terminals/qq"
	"mcp-agent/terminals/weixin"
)

// Channels is the table of chat platforms. A new one needs its package and a line here.
var Channels = channel.Types{
	qq.Type,
	feishu.Type,
	weixin.Type,
}

// newChannel opens nothing.
func (b *builtins) newChannel(spec channel.Spec) *channel.Channel {
	options := channel.Options{Spec: spec, Version: b.version, Service: b.Service, Attachments: b.attachmentDir}
	if spec.Type.LoginKey != "" {
		options.Reload = b.reloader(spec)
	}
	return channel.New(options)
}

// reloader reads a channel's settings again whenever the config file has changed.
func (b *builtins) reloader(spec channel.Spec) func() (channel.Settings, bool) {
	var mu sync.Mutex
	var seen os.FileInfo
	return func() (channel.Settings, bool) {
		mu.Lock()
		defer mu.Unlock()
		info, err := os.Stat(b.Config.Get().File)
		if err != nil || seen != nil && os.SameFile(info, seen) && info.ModTime().Equal(seen.ModTime()) {
			return channel.Settings{}, false
		}
		seen = info
		var specs []channel.Spec
		cfg, err := b.Config.Get().Reload()
		if err == nil {
			logs.Hide(cfg.Secrets())
			specs, err = Channels.Specs(cfg)
		}
		if err != nil {
			slog.Warn("a channel keeps its settings, because the config is broken", "channel", spec.Name, "error", err)
		}
		for _, now := range specs {
			if now.Name == spec.Name && now.Type == spec.Type && now.Check() == nil {
				return now.Settings(), true
			}
		}
		return channel.Settings{}, false
	}
}

func (b *builtins) newChannelServer(settings config.Server) (tools.Server, error) {
	cfg := *b.Config.Get()
	if !slices.ContainsFunc(cfg.Servers, func(s config.Server) bool { return s.Name == settings.Name }) {
		cfg.Servers = append(slices.Clip(cfg.Servers), settings)
	}
	specs, err := Channels.Specs(&cfg)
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
		// A terminal has send_message too, since there is no other way to send a file.
		if len(spec.Servers) == 0 && !slices.ContainsFunc(b.Config.Get().Servers, func(s config.Server) bool { return s.Name == spec.Name }) {
			b.Hub.Set(tools.Server{Name: spec.Name, Tools: []tools.Tool{c.SendTool(b.readToSend)}, Defer: new(false)})
		}
		runs, b.channels = append(runs, c.Run), append(b.channels, c)
	}
	return runs, nil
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
