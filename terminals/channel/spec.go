package channel

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
)

// Spec is a channel as the config has it. A terminal and servers with one account are one channel.
type Spec struct {
	// Name starts the names of its chats: a terminal's type, or else the server's name.
	Name  string
	Given config.Terminal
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

func isPlatform(name string) bool { return name == "qq" || name == "feishu" || name == "weixin" }

func namedUser(t config.Terminal) string { return cmp.Or(t.UserOpenID, t.ILinkUserID) }

func accountOf(t config.Terminal) string { return t.Type + "/" + cmp.Or(t.AppID, t.ILinkBotID) }

// Specs returns the config's channels, terminals first.
func Specs(cfg *config.Config) ([]Spec, error) {
	var specs []Spec
	count := map[string]int{}
	for i, terminal := range cfg.Terminals {
		if count[terminal.Type]++; !isPlatform(terminal.Type) {
			continue
		}
		spec := Spec{Name: terminal.Type, Given: terminal, Terminal: i, Receives: true}
		if n := count[terminal.Type]; n > 1 {
			spec.Name += fmt.Sprint("-", n)
		}
		specs = append(specs, spec)
	}
	for _, server := range cfg.Servers {
		if !server.Enabled || server.Kind != config.Builtin || !isPlatform(server.Command[0]) {
			continue
		}
		spec, err := parseServer(server)
		if err == nil {
			spec.Autopilot = count[inbox.Autopilot] > 0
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
	anonymous := cmp.Or(server.Given.AppID, server.Given.ILinkBotID, server.Given.BotToken) == ""
	index := slices.IndexFunc(specs, func(s Spec) bool {
		return s.Given.Type == server.Given.Type && (anonymous || accountOf(s.Given) == accountOf(server.Given))
	})
	if index < 0 {
		taken := slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == server.Name })
		if taken || strings.Contains(server.Name, ":") || slices.Contains([]string{"console", "web", inbox.Autopilot}, server.Name) {
			return nil, errors.New("its name also names its chats, so it must differ from every terminal's and hold no colon; give it another name")
		}
		return append(specs, server), nil
	}
	spec := &specs[index]
	kept := keysOf(&spec.Given)
	for flag, value := range keysOf(&server.Given) {
		if *kept[flag] = cmp.Or(*kept[flag], *value); *value != "" && *value != *kept[flag] {
			return nil, fmt.Errorf("--%s differs from that of the channel %s, which has the same account; leave it out", flag, spec.Name)
		}
	}
	spec.Given.AllowAnyone = spec.Given.AllowAnyone || server.Given.AllowAnyone
	spec.Servers, spec.Receives = append(spec.Servers, server.Servers...), spec.Receives || server.Receives
	return specs, nil
}

// keysOf returns a platform's text keys, by the names that they have as flags.
func keysOf(t *config.Terminal) map[string]*string {
	if t.Type == "weixin" {
		return map[string]*string{
			"base-url": &t.BaseURL, "cdn-base-url": &t.CDNBaseURL, "bot-token": &t.BotToken,
			"ilink-bot-id": &t.ILinkBotID, "ilink-user-id": &t.ILinkUserID, "channel-version": &t.ChannelVersion,
		}
	}
	keys := map[string]*string{"base-url": &t.BaseURL, "app-id": &t.AppID, "app-secret": &t.AppSecret, "user-open-id": &t.UserOpenID}
	if t.Type == "qq" {
		keys["group-id"], keys["media-proxy-url"], keys["token-url"] = &t.GroupID, &t.MediaProxyURL, &t.TokenURL
	}
	return keys
}

func parseServer(server config.Server) (Spec, error) {
	spec := Spec{Name: server.Name, Given: config.Terminal{Type: server.Command[0]}, Terminal: -1, Servers: []Server{{Name: server.Name}}}
	flags := pflag.NewFlagSet(server.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	for name, value := range keysOf(&spec.Given) {
		flags.StringVar(value, name, "", "")
	}
	flags.BoolVar(&spec.Receives, "with-receiver", false, "")
	flags.BoolVar(&spec.Given.AllowAnyone, "allow-anyone", false, "")
	if spec.Given.Type == "feishu" {
		flags.BoolVar(&spec.Servers[0].AllTools, "with-all-tools", false, "")
	}
	err := flags.Parse(server.Command[1:])
	if err == nil && flags.NArg() > 0 {
		err = errors.New("an argument is not a flag") // it may be a secret, so it is not quoted
	}
	if err != nil {
		var known []string
		flags.VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
		return spec, fmt.Errorf("%w; %s takes %s", err, spec.Given.Type, strings.Join(known, ", "))
	}
	spec.Servers[0].HasKeys = spec.Given != config.Terminal{Type: spec.Given.Type}
	return spec, nil
}

// Check refuses keys that cannot work. WeChat may lack its token, which `weixin login` brings while the agent runs.
func (s Spec) Check() error {
	for flag, value := range keysOf(&s.Given) {
		name := "--" + flag
		if s.Terminal >= 0 {
			name = strings.ReplaceAll(flag, "-", "_")
		}
		schemes := []string{"https", "http"}
		if flag == "media-proxy-url" {
			schemes = append(schemes, "socks5", "socks5h")
		}
		address, err := url.Parse(*value)
		switch {
		case *value == "" && strings.HasPrefix(flag, "app-"):
			return fmt.Errorf("%s is missing; copy it from the app's page in the platform's console", name)
		case *value != strings.TrimSpace(*value):
			return fmt.Errorf("%s begins or ends with a space; remove that", name)
		case *value != "" && strings.HasSuffix(flag, "-url") && (err != nil || address.Host == "" || !slices.Contains(schemes, address.Scheme)):
			return fmt.Errorf("%s must be an address that begins with %s://", name, strings.Join(schemes, ":// or "))
		}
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
		if other, twice := seen[accountOf(spec.Given)]; twice {
			return fmt.Errorf("the terminals %s and %s have the same account; remove one", other, spec.Name)
		}
		seen[accountOf(spec.Given)] = spec.Name
	}
	return nil
}
