package app

import (
	"context"
	"errors"
	"io"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/email"
	"mcp-agent/terminals/web"
	"mcp-agent/terminals/weixin"
)

// pageChannels is web.Channels.
type pageChannels struct{ tools *Tools }

func (p pageChannels) Running() (channels []*channel.Channel) {
	for _, c := range p.tools.channels.list() {
		channels = append(channels, c.Channel)
	}
	return channels
}

func (p pageChannels) Probe(ctx context.Context, spec channel.Spec) (string, error) {
	return probeChannel(ctx, p.tools.Live.Get(), p.tools.builtins.version, spec)
}

func (p pageChannels) Restart(name string) error { return p.tools.channels.follow(name) }

func (pageChannels) HasLogin(spec channel.Spec) bool {
	return spec.Type == weixin.Type || spec.Type == email.Type && spec.Keys["oauth"] != ""
}

func (p pageChannels) Login(ctx context.Context, spec channel.Spec, person web.Person) error {
	if spec.Type == email.Type {
		return email.Login(ctx, spec.Keys, p.tools.Config.StateDir, person.OAuth(0))
	}
	digits, keyboard := io.Pipe()
	defer digits.Close()
	go func() {
		for {
			select {
			case line := <-person.Typed:
				_, _ = io.WriteString(keyboard, line+"\n") // it fails once the login is over
			case <-ctx.Done():
				return
			}
		}
	}()
	login := weixin.Login{
		Settings: weixin.SettingsOf(spec.Keys), Version: p.tools.builtins.version, Language: i18n.From(ctx),
		In: digits, Say: person.Say, Show: person.Show,
	}
	credentials, err := login.Run(ctx)
	if errors.Is(err, weixin.ErrAlreadyBound) && spec.Keys[weixin.Type.LoginKey] != "" {
		return nil
	} else if err != nil {
		return err
	}
	logs.Hide([]string{credentials.Token})
	return p.tools.saveFromPage(ctx, func(config.File) error {
		cfg, err := p.tools.Live.Get().Reload() // whose terminals are in the file's order
		if err != nil {
			return err
		}
		specs, _ := Channels.Specs(cfg) // without them, Choose fails
		if spec, err = weixin.Choose(specs, spec.Name); err != nil {
			return err
		}
		if credentials.Token, err = cfg.SaveSecret("WEIXIN_BOT_TOKEN", credentials.Token); err != nil {
			return err
		}
		return weixin.SaveLogin(cfg, spec, credentials)
	})
}
