package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/console"
	"mcp-agent/terminals/web"
)

// RunOptions are the command line's part in Run.
type RunOptions struct {
	Version string
	// NoConsole leaves the config's console out, for a process that nobody watches.
	NoConsole bool
	// Models makes what connects models for the pages, from the config in force and the way to edit it.
	Models func(*config.Live, web.Save) web.Models
}

// Run is the long-running agent: the one process that works the queue. It returns when ctx or any terminal ends.
func Run(ctx context.Context, cfg *config.Config, options RunOptions) (err error) {
	if options.NoConsole && !HasUnattendedTerminal(cfg) {
		return &config.Error{File: cfg.File, Message: `without the console it has no terminal: add [[terminals]] with type = "autopilot"`}
	}
	if cfg.File == "" {
		cfg = withFirstPages(cfg)
	}
	var locks closers
	defer locks.close() // last, so that they are held until the last write is done
	// Opening it upgrades an older store, which cannot be done under the lock: that marks an older agent at work.
	storage, err := OpenStorage(cfg)
	if err != nil {
		return err
	}
	storage.Close()
	unlock, err := lockQueue(ctx, cfg)
	if err != nil {
		return err
	}
	locks.add(unlock)
	defer logs.CopyTo(filepath.Join(cfg.StateDir, logs.FileName))()
	_ = os.Remove(filepath.Join(cfg.StateDir, statusFile)) // a killed agent leaves its own
	slog.Info("the agent is starting", "version", options.Version, "pid", os.Getpid())
	defer func() { logStop(err) }()

	t, err := StartTools(ctx, cfg, ToolOptions{Version: options.Version, Approvals: Approvals{stored: true}, Outside: cfg.Servers})
	if err != nil {
		return err
	}
	defer t.Close()
	terminals, err := t.attachTerminals(ctx, &locks, options)
	if err != nil {
		return err
	}
	held, err := t.Store.Held(ctx)
	if err != nil {
		return err
	}
	if !held {
		stopQueue, err := t.Queue.Start(ctx)
		if err != nil {
			return err
		}
		defer stopQueue()
	}
	t.channels.connect()
	defer t.channels.hangUp()
	defer t.Watch(ctx)()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running errgroup.Group
	if held {
		slog.Warn(store.ErrHeld.Error())
		terminals = append(terminals, t.workOnceResumed)
	} else {
		running.Go(func() error { t.Approvals.Work(ctx, t.Hub); return nil })
	}
	running.Go(func() error { t.publishStatus(ctx, options.Version); return nil })
	running.Go(func() error { t.Queue.WatchFiles(ctx, t.builtins.protected()); return nil })
	running.Go(func() error { t.announceAskingTools(ctx); return nil })
	for _, run := range terminals {
		running.Go(func() error {
			defer stop()
			return run(ctx)
		})
	}
	return running.Wait()
}

// logStop leaves the cause in the log, which is all that the owner of a service may see.
func logStop(err error) {
	if err != nil {
		slog.Info("the agent has failed", "error", err)
	} else {
		slog.Info("the agent has stopped")
	}
}

// HasUnattendedTerminal reports whether the config has a terminal other than the console.
func HasUnattendedTerminal(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Terminals, func(t config.Terminal) bool { return t.Type != "console" })
}

// workOnceResumed waits for the owner to release a restored agent, and then works the queue and the approvals until ctx ends.
func (t *Tools) workOnceResumed(ctx context.Context) error {
	if t.Store.AwaitResume(ctx) != nil {
		return nil //nolint:nilerr // ctx has ended
	}
	stopQueue, err := t.Queue.Start(ctx)
	if err != nil {
		return err
	}
	defer stopQueue()
	slog.Info("the owner has released the restored agent")
	t.Approvals.Work(ctx, t.Hub)
	return nil
}

func lockQueue(ctx context.Context, cfg *config.Config) (unlock func(), err error) {
	const patience = 300 * time.Millisecond // status takes the lock for a moment
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(filepath.Join(cfg.StateDir, store.LockName))
	locked, err := lock.TryLockContext(ctx, patience/10)
	if !locked && errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another mcp-agent is already running on %s; stop it, or give this one its own --state-dir (commands such as ask, emit and events do run beside it)", cfg.StateDir)
	}
	return func() { _ = lock.Close() }, err
}

// attachTerminals attaches the terminals, and returns what runs each but the channels. The first to return stops them all.
func (t *Tools) attachTerminals(ctx context.Context, locks *closers, options RunOptions) (terminals []func(context.Context) error, _ error) {
	locks.add(t.channels.unlock)
	if err := t.channels.open(ctx); err != nil {
		return nil, err
	}
	for i, terminal := range t.Config.Terminals {
		switch {
		case terminal.Type == "console" && !options.NoConsole:
			terminals = append(terminals, t.attachConsole())
		case terminal.Headless():
			logs.Say("Autopilot is running with no port. Add an event with: mcp-agent emit TYPE JSON")
		case terminal.Type == "web" || terminal.Type == outbox.Autopilot:
			run, err := t.listen(ctx, terminal, terminalName(terminal, t.Config.Terminals[:i]), options)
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
	terminal := console.New(t.builtins.Service, t.builtins.attachmentDir)
	logs.ShowOn(terminal)
	return func(ctx context.Context) error {
		err := terminal.Run(ctx)
		if !errors.Is(err, console.ErrNoInput) {
			return err
		}
		if outlivesConsole(t.Config) {
			<-ctx.Done()
		}
		return nil
	}
}

// announceAskingTools warns that autopilot has nobody at hand to approve them.
func (t *Tools) announceAskingTools(ctx context.Context) {
	if !t.builtins.isAutopilot("") || t.Config.File == "" {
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
			strings.ReplaceAll(string(store.Encode(slices.Concat(t.Live.Get().Approval.Allow, asking))), `","`, `", "`)))
	}
}
