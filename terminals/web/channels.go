package web

import (
	"context"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/terminals/channel"
)

const channelProbeTime = 30 * time.Second

// Channels are the chat channels of the running agent.
type Channels interface {
	Running() []*channel.Channel
	// Probe tries the keys of a channel that need not be in the config.
	Probe(context.Context, channel.Spec) (string, error)
	Restart(name string) error
	// HasLogin reports a channel whose credentials come from Login.
	HasLogin(channel.Spec) bool
	Login(context.Context, channel.Spec, Person) error
}

type channelCard struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Health is ready, login or failed. Error is why one that has failed is not listening.
	Health string `json:"health"`
	Error  string `json:"error,omitempty"`
	Owner  string `json:"owner"`
	// IsServer is set for one under [[mcp.servers]], which the Tools page edits.
	IsServer bool `json:"is_server"`
	HasLogin bool `json:"has_login"`
}

func (s *Server) channelCards() []channelCard {
	cards := []channelCard{}
	specs, _ := s.Platforms.Specs(s.service.Config.Get()) // a config in force has no bad one
	for _, c := range s.Channels.Running() {
		spec, err := findChannel(specs, c.Name)
		if err != nil {
			continue // it is being removed
		}
		card := channelCard{Name: c.Name, Type: c.Type.Name, Health: "ready", Owner: c.Owner(), IsServer: spec.Terminal < 0, HasLogin: s.Channels.HasLogin(spec)}
		if c.Type.LoginKey != "" && spec.Keys[c.Type.LoginKey] == "" {
			card.Health = "login"
		} else if err := c.Problem(); err != nil {
			card.Health, card.Error = "failed", err.Error()
		}
		cards = append(cards, card)
	}
	return cards
}

type platform struct {
	Name string        `json:"name"`
	Keys []platformKey `json:"keys"`
}

type platformKey struct {
	Key      string `json:"key"`
	Required bool   `json:"required"`
	Secret   bool   `json:"secret"`
}

func (s *Server) platforms() (platforms []platform) {
	for _, kind := range s.Platforms {
		one := platform{Name: kind.Name}
		for _, key := range kind.Keys {
			one.Keys = append(one.Keys, platformKey{key.Name, key.Required || key.ToReceive, key.Secret})
		}
		platforms = append(platforms, one)
	}
	return platforms
}

func findChannel(specs []channel.Spec, name string) (channel.Spec, error) {
	if i := slices.IndexFunc(specs, func(spec channel.Spec) bool { return spec.Name == name }); i >= 0 {
		return specs[i], nil
	}
	return channel.Spec{}, i18n.Errorf("there is no longer a channel named %s", name)
}

// savedChannel returns a channel as the file has it now, with its entry under [[terminals]].
func (s *Server) savedChannel(name string) (spec channel.Spec, entry config.Written, err error) {
	cfg, err := s.service.Config.Get().Reload() // whose terminals are in the file's order
	if err != nil {
		return spec, nil, err
	}
	specs, err := s.Platforms.Specs(cfg)
	if err != nil {
		return spec, nil, err
	}
	if spec, err = findChannel(specs, name); err != nil {
		return spec, nil, err
	}
	if spec.Terminal < 0 {
		return spec, nil, i18n.Errorf("%s is one of the servers: change it on the Tools page", name)
	}
	written, err := cfg.FileToEdit().Written()
	return spec, written.Terminal(spec.Terminal), err
}

// channelFields leaves out the secrets, which a page never gets.
func channelFields(kind *channel.Type) fields {
	shown := fields{}
	for _, key := range kind.Keys {
		if !key.Secret {
			shown[key.Name] = textField
		}
	}
	return shown
}

func (s *Server) openChannel(_ context.Context, body named) (any, error) {
	spec, entry, err := s.savedChannel(body.Name)
	if err != nil {
		return nil, err
	}
	return s.openEntry(body.Name, entry, channelFields(spec.Type)), nil
}

// channelForm has no Name for a new channel. A secret that it leaves empty is kept.
type channelForm struct {
	entryForm
	Type string
}

// channelEdit returns the channel that a form describes, and the keys that it changes.
func (s *Server) channelEdit(form channelForm) (spec channel.Spec, changes map[string]any, err error) {
	var entry config.Written
	spec = channel.Spec{Name: form.Type, Type: s.Platforms.Find(form.Type), Keys: map[string]string{}, Terminal: -1, Receives: true}
	if form.Name != "" {
		spec, entry, err = s.savedChannel(form.Name)
	} else if spec.Type == nil {
		err = i18n.Errorf("there is no platform %q", form.Type)
	}
	if err != nil {
		return spec, nil, err
	}
	if changes, err = s.changes(form.entryForm, entry, channelFields(spec.Type)); err != nil {
		return spec, nil, err
	}
	for _, key := range spec.Type.Keys {
		if typed := strings.Trim(form.Values[key.Name], " \t\r\n\"'"); key.Secret && typed != "" {
			changes[key.Name] = typed
		}
		if value, changed := changes[key.Name]; changed {
			text, _ := value.(string)
			spec.Keys[key.Name] = s.service.Config.Get().Expand(text)
		}
	}
	return spec, changes, nil
}

// saveChannel saves only keys that the platform has accepted, unless a login is still to bring them.
func (s *Server) saveChannel(ctx context.Context, form channelForm) (any, error) {
	spec, _, err := s.channelEdit(form)
	if err != nil {
		return nil, err
	}
	if err := s.tryChannel(ctx, spec); err != nil {
		return nil, err
	}
	return nil, s.Save(ctx, func(file config.File) error {
		spec, changes, err := s.channelEdit(form) // another page may have saved meanwhile
		if err != nil {
			return err
		}
		cfg := s.service.Config.Get()
		for _, key := range spec.Type.Keys {
			if secret, _ := changes[key.Name].(string); key.Secret && secret != "" && cfg.Expand(secret) == secret {
				if changes[key.Name], err = cfg.SaveSecret(strings.ToUpper(spec.Type.Name+"_"+key.Name), secret); err != nil {
					return err
				}
			}
		}
		if form.Name == "" {
			changes["type"] = spec.Type.Name
		}
		return file.SetTerminal(spec.Terminal, changes)
	})
}

func (s *Server) tryChannel(ctx context.Context, spec channel.Spec) error {
	spec.Terminal = 0 // so that errors name keys, and not a server's flags
	err := spec.Check()
	if err == nil && !s.Channels.HasLogin(spec) {
		ctx, cancel := context.WithTimeout(ctx, channelProbeTime)
		defer cancel()
		_, err = s.Channels.Probe(ctx, spec)
	}
	return err
}

func (s *Server) removeChannel(ctx context.Context, body named) (any, error) {
	return nil, s.Save(ctx, func(file config.File) error {
		spec, _, err := s.savedChannel(body.Name)
		if err != nil {
			return err
		}
		return file.RemoveTerminal(spec.Terminal)
	})
}

func (s *Server) retryChannel(_ context.Context, body named) (any, error) {
	return nil, s.Channels.Restart(body.Name)
}

func (s *Server) loginToChannel(ctx context.Context, body named) (any, error) {
	specs, _ := s.Platforms.Specs(s.service.Config.Get()) // a config in force has no bad one
	spec, err := findChannel(specs, body.Name)
	if err != nil {
		return nil, err
	}
	if !s.Channels.HasLogin(spec) {
		return nil, i18n.Errorf("%s has no login: its keys are in the config", body.Name)
	}
	return s.logins.begin(ctx, "channel "+body.Name, func(ctx context.Context, person Person) error {
		if err := s.Channels.Login(ctx, spec, person); err != nil {
			return err
		}
		return s.Channels.Restart(body.Name)
	}), nil
}

// pairChannel does what the command `pair` does.
func (s *Server) pairChannel(ctx context.Context, body struct{ Code string }) (any, error) {
	pairing, err := channel.Pair(ctx, s.service.Store, body.Code, i18n.Language(s.service.Config.Get().Agent.Language))
	for _, c := range s.Channels.Running() {
		if err == nil && c.Name == outbox.TerminalOf(pairing.Chat) {
			_, err = c.StoredOwner(ctx)
		}
	}
	return nil, err
}
