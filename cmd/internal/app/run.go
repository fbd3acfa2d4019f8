package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/console"
)

// Run is the long-running agent: the one process that works the queue. It returns when ctx or any terminal ends.
func Run(ctx context.Context, cfg *config.Config, version string) error {
	var locks closers
	defer locks.close() // last, so that they are held until the last write is done
	// Opening it upgrades an older store, which cannot be done under the lock: that marks an older agent at work.
	storage, err := OpenStorage(cfg)
	if err != nil {
		return err
	}
	storage.Close()
	unlock, err := lockQueue(cfg)
	if err != nil {
		return err
	}
	locks.add(unlock)
	defer logs.CopyTo(filepath.Join(cfg.StateDir, "agent.log"))()

	t, err := StartTools(ctx, cfg, ToolOptions{Version: version, Approvals: Approvals{stored: true}, Outside: cfg.Servers})
	if err != nil {
		return err
	}
	defer t.Close()
	t.plugins.Watch()
	terminals, err := t.attachTerminals(ctx, &locks)
	if err != nil {
		return err
	}
	stopQueue, err := t.Queue.Start(ctx)
	if err != nil {
		return err
	}
	defer stopQueue()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running errgroup.Group
	running.Go(func() error { t.Approvals.Work(ctx, t.Hub); return nil })
	running.Go(func() error { t.policy.Watch(ctx); return nil })
	running.Go(func() error { t.announceAskingTools(ctx); return nil })
	for _, run := range terminals {
		running.Go(func() error {
			defer stop()
			return run(ctx)
		})
	}
	return running.Wait()
}

func lockQueue(cfg *config.Config) (unlock func(), err error) {
	lock := flock.New(filepath.Join(cfg.StateDir, store.LockName))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another mcp-agent is already running on %s; stop it, or give this one its own --state-dir (commands such as ask, emit and events do run beside it)", cfg.StateDir)
	}
	return func() { _ = lock.Close() }, err
}

// attachTerminals returns what runs each terminal. The first to return stops them all.
func (t *Tools) attachTerminals(ctx context.Context, locks *closers) ([]func(context.Context) error, error) {
	terminals, err := t.builtins.attachChannels(ctx, locks)
	if err != nil {
		return nil, err
	}
	servers := &pageServers{tools: t, running: t.Config.Servers} // shared by all the pages
	for i, terminal := range t.Config.Terminals {
		switch {
		case terminal.Type == "console":
			terminals = append(terminals, t.attachConsole())
		case terminal.Headless():
			fmt.Fprintln(os.Stderr, "Autopilot is running with no port. Add an event with: mcp-agent emit TYPE JSON")
		case terminal.Type == "web" || terminal.Type == outbox.Autopilot:
			run, err := t.listen(ctx, terminal, terminalName(terminal, t.Config.Terminals[:i]), servers)
			if err != nil {
				return nil, err
			}
			terminals = append(terminals, run)
		}
	}
	return terminals, nil
}

// attachConsole returns what runs the console. When that returns, every terminal stops.
func (t *Tools) attachConsole() func(context.Context) error {
	terminal := console.New(t.builtins.Service)
	logs.ShowOn(terminal)
	return func(ctx context.Context) error {
		err := terminal.Run(ctx)
		if !errors.Is(err, console.ErrNoInput) {
			return err
		}
		if len(t.Config.Terminals) > 1 { // started in the background: the others are what it is there for
			<-ctx.Done()
		}
		return nil
	}
}

// announceAskingTools warns that autopilot has nobody at hand to approve them.
func (t *Tools) announceAskingTools(ctx context.Context) {
	if !t.builtins.isAutopilot("") {
		return
	}
	t.Hub.Wait(ctx)
	var asking []string
	for _, tool := range t.Hub.Catalog().Tools {
		if t.Hub.Asks(tool) {
			asking = append(asking, tool.FullName)
		}
	}
	if len(asking) > 0 && ctx.Err() == nil {
		logs.Say(fmt.Sprintf("The model must ask before it uses some tools. To let it run them unasked, put under [approval]:\n  allow = %s",
			strings.ReplaceAll(string(store.Encode(slices.Concat(t.Config.Approval.Allow, asking))), `","`, `", "`)))
	}
}
