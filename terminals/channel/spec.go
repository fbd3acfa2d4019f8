package channel

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
)

// Spec is a channel as the config has it. A terminal and servers with one account are one channel.
type Spec struct {
	// Name starts the names of its chats: a terminal's type, or else the server's name.
	Name string
	Type *Type
	// Keys are the values of the Type's keys.
	Keys        map[string]string
	AllowAnyone bool
	// Terminal is its index in the config's terminals, or -1.
	Terminal int
	Servers  []Server
	Receives bool
	// Autopilot puts the owner's chats into autopilot's single session.
	Autopilot bool
}

// Server is one of a channel's entries under [[mcp.servers]].
type Server struct {
	Name     string
	AllTools bool
	// HasKeys is set unless it takes every key from the entry that it shares the channel with.
	HasKeys bool
}

// ServerError is a mistake in a server's entry.
type ServerError struct {
	Server string
	Err    error
}

func (e *ServerError) Error() string { return fmt.Sprintf("the server %s: %v", e.Server, e.Err) }

// Settings returns the keys as the config has them.
func (s Spec) Settings() Settings {
	return Settings{
		Keys: s.Keys, AllowAnyone: s.AllowAnyone,
		Account: s.account(), OwnerID: s.Keys[s.Type.OwnerKey], GroupID: s.Keys[s.Type.GroupKey],
	}
}

// SameConnection reports whether a channel that was started from one of the two can serve as the other.
func (s Spec) SameConnection(other Spec) bool {
	sameKeys := s.Type.LoginKey != "" || maps.Equal(s.Keys, other.Keys) && s.AllowAnyone == other.AllowAnyone
	return s.Name == other.Name && s.Type == other.Type && s.Receives == other.Receives && s.Autopilot == other.Autopilot && sameKeys
}

func (s Spec) account() string {
	id := s.Keys[s.Type.AccountKey]
	for _, key := range s.Type.Keys {
		if key.Name == s.Type.AccountKey {
			id = key.public(id)
		}
	}
	return s.Type.Name + "/" + id
}

// Specs returns the config's channels, terminals first.
func (types Types) Specs(cfg *config.Config) ([]Spec, error) {
	var specs []Spec
	count := map[string]int{}
	for i, terminal := range cfg.Terminals {
		count[terminal.Type]++
		platform := types.Find(terminal.Type)
		if platform == nil {
			continue
		}
		spec := Spec{Name: terminal.Type, Type: platform, Keys: maps.Clone(terminal.Keys), AllowAnyone: terminal.AllowAnyone, Terminal: i, Receives: true}
		if n := count[terminal.Type]; n > 1 {
			spec.Name += fmt.Sprint("-", n)
		}
		specs = append(specs, spec)
	}
	for _, server := range cfg.Servers {
		if !server.Enabled || server.Kind != config.Builtin || types.Find(server.Command[0]) == nil {
			continue
		}
		spec, err := parseServer(types.Find(server.Command[0]), server)
		if err == nil {
			spec.Autopilot = count[outbox.Autopilot] > 0
			specs, err = merge(specs, spec)
		}
		if err != nil {
			return nil, &ServerError{server.Name, err}
		}
	}
	return specs, nil
}

// merge adds a server to the channel of its account. One that names no account belongs to the first of its platform.
func merge(specs []Spec, server Spec) ([]Spec, error) {
	anonymous := server.Keys[server.Type.AccountKey] == "" && server.Keys[server.Type.LoginKey] == ""
	index := slices.IndexFunc(specs, func(s Spec) bool {
		return s.Type == server.Type && (anonymous || s.account() == server.account())
	})
	if index < 0 {
		taken := slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == server.Name })
		if taken || strings.Contains(server.Name, ":") || slices.Contains([]string{"console", "web", outbox.Autopilot}, server.Name) {
			return nil, errors.New("its name also names its chats, so it must differ from every terminal's and hold no colon; give it another name")
		}
		return append(specs, server), nil
	}
	spec := &specs[index]
	for _, key := range spec.Type.Keys {
		value := server.Keys[key.Name]
		spec.Keys[key.Name] = cmp.Or(spec.Keys[key.Name], value)
		if value != "" && value != spec.Keys[key.Name] {
			return nil, fmt.Errorf("--%s differs from that of the channel %s, which has the same account; leave it out", key.flag(), spec.Name)
		}
	}
	spec.AllowAnyone = spec.AllowAnyone || server.AllowAnyone
	spec.Servers, spec.Receives = append(spec.Servers, server.Servers...), spec.Receives || server.Receives
	return specs, nil
}

func parseServer(platform *Type, server config.Server) (Spec, error) {
	spec := Spec{Name: server.Name, Type: platform, Keys: map[string]string{}, Terminal: -1, Servers: []Server{{Name: server.Name}}}
	flags := pflag.NewFlagSet(server.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	for _, key := range platform.Keys {
		flags.Func(key.flag(), "", func(value string) error {
			spec.Keys[key.Name] = value
			return nil
		})
	}
	flags.BoolVar(&spec.Receives, "with-receiver", false, "")
	flags.BoolVar(&spec.AllowAnyone, "allow-anyone", false, "")
	if platform.MoreTools != nil {
		flags.BoolVar(&spec.Servers[0].AllTools, "with-all-tools", false, "")
	}
	err := flags.Parse(server.Command[1:])
	if err == nil && flags.NArg() > 0 {
		err = errors.New("an argument is not a flag") // it may be a secret, so it is not quoted
	}
	if err != nil {
		var known []string
		flags.VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
		return spec, fmt.Errorf("%w; %s takes %s", err, platform.Name, strings.Join(known, ", "))
	}
	maps.DeleteFunc(spec.Keys, func(_, value string) bool { return value == "" })
	spec.Servers[0].HasKeys = len(spec.Keys) > 0 || spec.AllowAnyone
	return spec, nil
}

// Check refuses keys that cannot work.
func (s Spec) Check() error {
	for _, key := range s.Type.Keys {
		name := key.Name
		if s.Terminal < 0 {
			name = "--" + key.flag()
		}
		key.Required = key.Required || key.ToReceive && s.Receives
		if err := key.check(s.Keys[key.Name]); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
	}
	if s.Type.Check != nil {
		return s.Type.Check(s.Keys)
	}
	return nil
}

// CheckAll checks every channel, and that no two share an account: each would get only some of its messages.
func CheckAll(specs []Spec) error {
	seen := map[string]string{}
	for _, spec := range specs {
		if err := spec.Check(); err != nil {
			return fmt.Errorf("the channel %s: %w", spec.Name, err)
		}
		if other, twice := seen[spec.account()]; twice {
			return fmt.Errorf("the terminals %s and %s have the same account; remove one", other, spec.Name)
		}
		seen[spec.account()] = spec.Name
	}
	return nil
}
