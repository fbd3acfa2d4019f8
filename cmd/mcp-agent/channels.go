package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/feishu"
	"mcp-agent/terminals/qq"
	"mcp-agent/terminals/weixin"
)

// newChannel opens nothing, and needs only the app's Config until it is used.
func (a *app) newChannel(spec channel.Spec) *channel.Channel {
	c := channel.New(channel.Options{Spec: spec, Service: &a.Service, Attachments: a.attachmentDir})
	switch spec.Given.Type {
	case "qq":
		c.Platform = qq.New(c)
	case "feishu":
		c.Platform = feishu.New(c)
	case "weixin":
		c.Platform, c.Reload = weixin.New(c, version), a.reloader(spec)
	}
	return c
}

// reloader reads a channel's settings again whenever the config file has changed.
func (a *app) reloader(spec channel.Spec) func() (config.Terminal, bool) {
	var mu sync.Mutex
	var seen os.FileInfo
	return func() (config.Terminal, bool) {
		mu.Lock()
		defer mu.Unlock()
		info, err := os.Stat(a.Config.File)
		if err != nil || seen != nil && os.SameFile(info, seen) && info.ModTime().Equal(seen.ModTime()) {
			return config.Terminal{}, false
		}
		seen = info
		var specs []channel.Spec
		cfg, err := loadConfig(config.Options{File: a.Config.File, StateDir: a.Config.StateDir})
		if err == nil {
			specs, err = channel.Specs(cfg)
		}
		if err != nil {
			slog.Warn("a channel keeps its settings, because the config is broken", "channel", spec.Name, "error", err)
		}
		for _, now := range specs {
			if now.Name == spec.Name && now.Given.Type == spec.Given.Type && now.Check() == nil {
				return now.Given, true
			}
		}
		return config.Terminal{}, false
	}
}

func (a *app) newChannelServer(settings config.Server) (tools.Server, error) {
	cfg := *a.Config
	if !slices.ContainsFunc(cfg.Servers, func(s config.Server) bool { return s.Name == settings.Name }) {
		cfg.Servers = append(slices.Clip(cfg.Servers), settings)
	}
	specs, err := channel.Specs(&cfg)
	if mine, ok := errors.AsType[*channel.ServerError](err); ok && mine.Server == settings.Name {
		err = mine.Err // the caller names the server
	}
	for _, spec := range specs {
		index := slices.IndexFunc(spec.Servers, func(s channel.Server) bool { return s.Name == settings.Name })
		if index < 0 {
			continue
		}
		c := a.newChannel(spec)
		server := tools.Server{Tools: []tools.Tool{c.SendTool(a.readToSend)}}
		if platform, isFeishu := c.Platform.(*feishu.App); isFeishu && spec.Servers[index].AllTools {
			server.Tools = append(server.Tools, platform.Tools()...)
		}
		return server, spec.Check()
	}
	return tools.Server{}, err
}

// channelSpecs returns the config's channels, if all are valid.
func (a *app) channelSpecs() ([]channel.Spec, error) {
	specs, err := channel.Specs(a.Config)
	if err == nil {
		err = channel.CheckAll(specs)
	}
	if err != nil {
		return nil, &config.Error{File: a.Config.File, Message: err.Error()}
	}
	return specs, nil
}

// checkChannels validates the terminals among the channels. The servers are checked when they are made.
func (a *app) checkChannels() error {
	specs, _ := channel.Specs(a.Config)
	if err := channel.CheckAll(slices.DeleteFunc(specs, func(s channel.Spec) bool { return s.Terminal < 0 })); err != nil {
		return &config.Error{File: a.Config.File, Message: err.Error()}
	}
	return nil
}

// attachChannels attaches the chat channels, terminals and servers alike, and returns what runs each until its context ends.
func (a *app) attachChannels() (runs []func(context.Context) error, err error) {
	specs, err := a.channelSpecs()
	if err != nil || len(specs) == 0 {
		return nil, err
	}
	release, err := channel.TakeOver(a.Config.StateDir)
	if err != nil {
		return nil, err
	}
	a.closers = slices.Insert(a.closers, 0, release) // held until the last write is done
	for _, spec := range specs {
		c := a.newChannel(spec)
		if err := c.Attach(); err != nil {
			return nil, err
		}
		// A terminal has send_message too, since there is no other way to send a file.
		if len(spec.Servers) == 0 && !slices.ContainsFunc(a.Config.Servers, func(s config.Server) bool { return s.Name == spec.Name }) {
			a.Hub.Set(tools.Server{Name: spec.Name, Tools: []tools.Tool{c.SendTool(a.readToSend)}, Defer: new(false)})
		}
		runs = append(runs, c.Run)
	}
	return runs, nil
}

// channelProbe is what trying one channel showed.
type channelProbe struct {
	Name, Detail string
	Err          error
}

// probeChannels tries every channel's credentials, and takes no message. It needs only the app's Config.
func (a *app) probeChannels(ctx context.Context) []channelProbe {
	specs, _ := channel.Specs(a.Config) // check reports a bad one
	probes := make([]channelProbe, len(specs))
	var all sync.WaitGroup
	for i, spec := range specs {
		if probes[i].Name, probes[i].Err = spec.Name, spec.Check(); probes[i].Err == nil {
			all.Go(func() { probes[i].Detail, probes[i].Err = a.newChannel(spec).Platform.Probe(ctx) })
		}
	}
	all.Wait()
	return probes
}
