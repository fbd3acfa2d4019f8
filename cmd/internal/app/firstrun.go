package app

import (
	"context"
	"net"
	"os"
	"slices"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
)

// withFirstPages gives an agent with no config the pages too, on which one can be made. They take the usual port if it
// is free, since nobody has asked for them and they must not keep the console from starting.
func withFirstPages(cfg *config.Config) *config.Config {
	for _, address := range []string{"127.0.0.1:8088", "127.0.0.1:0"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		_ = listener.Close()
		first := *cfg
		pages := config.Terminal{Type: outbox.Autopilot, Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Implied: true}
		first.Terminals = append(slices.Clone(cfg.Terminals), pages)
		return &first
	}
	return cfg
}

// outlivesConsole reports an agent that was started in the background, for its other terminals. A script that pipes
// nothing in has not asked for the first run's pages.
func outlivesConsole(cfg *config.Config) bool {
	if input, err := os.Stdin.Stat(); cfg.File == "" && (err != nil || input.Mode()&os.ModeCharDevice == 0) {
		return false
	}
	return len(cfg.Terminals) > 1
}

// saveFromPage is web.Save. On a first run it also writes the pages into the config, so that the next start has them.
func (t *Tools) saveFromPage(ctx context.Context, change func(config.File) error) error {
	return t.reloader.save(ctx, func(file config.File) error {
		index := slices.IndexFunc(t.Config.Terminals, func(t config.Terminal) bool { return t.Implied })
		if err := change(file); err != nil || index < 0 {
			return err
		}
		edited, err := t.Config.Reload()
		if err != nil || slices.ContainsFunc(edited.Terminals, func(t config.Terminal) bool { return t.Type == outbox.Autopilot || t.Type == "web" }) {
			return err
		}
		pages := t.Config.Terminals[index]
		return file.SetTerminal(-1, map[string]any{"type": pages.Type, "host": pages.Host, "port": pages.Port})
	})
}
