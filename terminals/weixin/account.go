package weixin

import (
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/terminals/channel"
)

// Choose returns the channel to log in, which has no name if the config has none yet.
func Choose(specs []channel.Spec, name string) (channel.Spec, error) {
	specs = slices.DeleteFunc(slices.Clone(specs), func(s channel.Spec) bool { return s.Type != Type })
	var names []string
	for _, spec := range specs {
		if names = append(names, spec.Name); spec.Name == name || name == "" && len(specs) == 1 {
			return spec, nil
		}
	}
	if name != "" || len(specs) > 0 {
		return channel.Spec{}, fmt.Errorf("choose one of the config's WeChat channels with --name; it has %q", names)
	}
	return channel.Spec{Type: Type, Terminal: -1}, nil
}

// SaveLogin writes the credentials into the channel's entries in the config's file.
// A new channel is a server in autopilot, and otherwise a terminal.
func SaveLogin(cfg *config.Config, spec channel.Spec, credentials Credentials) (err error) {
	keys, flags, args := map[string]any{"type": Type.Name}, map[string]string{}, []any{"--with-receiver"}
	for _, setting := range [][2]string{
		{"base-url", credentials.BaseURL}, {"bot-token", credentials.Token}, {"ilink-bot-id", credentials.BotID}, {"ilink-user-id", credentials.UserID},
	} {
		if flag, value := setting[0], setting[1]; value != "" {
			keys[strings.ReplaceAll(flag, "-", "_")], flags[flag], args = value, value, append(args, "--"+flag+"="+value)
		}
	}
	file := cfg.FileToEdit()
	autopilot := slices.ContainsFunc(cfg.Terminals, func(t config.Terminal) bool { return t.Type == outbox.Autopilot })
	if spec.Name == "" && autopilot {
		_, err = file.AddServers([]config.Entry{{Keys: map[string]any{"endpoint": Type.Name, "args": args}}}, true)
		return err
	}
	if spec.Name == "" || spec.Terminal >= 0 {
		err = file.SetTerminal(spec.Terminal, keys)
	}
	for _, server := range spec.Servers {
		if err == nil && (server.HasKeys || server.Name == spec.Name && spec.Terminal < 0) {
			err = file.SetServerFlags(server.Name, flags)
		}
	}
	return err
}
