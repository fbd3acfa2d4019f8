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
			all.Go(func() { probes[i].Detail, probes[i].Err = probeChannel(ctx, cfg, version, spec) })
		}
	}
	all.Wait()
	return probes
}

func probeChannel(ctx context.Context, cfg *config.Config, version string, spec channel.Spec) (string, error) {
	return trialBuiltins(cfg, version).newChannel(spec).Platform.Probe(ctx)
}
