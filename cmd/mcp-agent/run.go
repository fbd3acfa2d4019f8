package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools/mcpclient"
)

// runTerminals is the long-running agent: the one process that works the inbox.
func runTerminals(ctx context.Context, files config.Options) error {
	return withApp(files, config.Sections, func(a *app) error {
		if err := a.lockInbox(); err != nil {
			return err
		}
		if err := a.Store.Ready(); err != nil {
			return err
		}
		a.onClose(logs.copyTo(filepath.Join(a.Config.StateDir, "agent.log")))
		a.useApprover(a.Desk)
		if err := a.startTools(ctx, a.Config.Servers, mcpclient.Options{OnEvent: a.acceptNotification}); err != nil {
			return err
		}
		a.plugins.Watch()
		terminals, err := a.attachTerminals()
		if err != nil {
			return err
		}
		stopInbox, err := a.Inbox.Start()
		if err != nil {
			return err
		}
		defer stopInbox()

		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var running errgroup.Group
		running.Go(func() error { a.Desk.Work(ctx, a.Hub); return nil })
		running.Go(func() error { a.policy.Watch(ctx); return nil })
		running.Go(func() error { a.announceAskingTools(ctx); return nil })
		for _, run := range terminals {
			running.Go(func() error {
				defer stop()
				return run(ctx)
			})
		}
		return running.Wait()
	})
}

func (a *app) lockInbox() error {
	lock := flock.New(filepath.Join(a.Config.StateDir, "inbox.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another mcp-agent is already running on %s; stop it, or give this one its own --state-dir (commands such as ask, emit and events do run beside it)", a.Config.StateDir)
	}
	if a.worksInbox = err == nil; a.worksInbox {
		a.closers = slices.Insert(a.closers, 0, func() { _ = lock.Close() }) // held until the last write is done
	}
	return err
}

// attachTerminals returns what runs each terminal. The first to return stops them all.
func (a *app) attachTerminals() ([]func(context.Context) error, error) {
	terminals, err := a.attachChannels()
	if err != nil {
		return nil, err
	}
	for _, terminal := range a.Config.Terminals {
		switch {
		case terminal.Type == "console":
			terminals = append(terminals, a.attachConsole())
		case terminal.Headless():
			fmt.Fprintln(os.Stderr, "Autopilot is running with no port. Add an event with: mcp-agent emit TYPE JSON")
		case terminal.Type == "web" || terminal.Type == inbox.Autopilot:
			run, err := a.listen(terminal)
			if err != nil {
				return nil, err
			}
			terminals = append(terminals, run)
		}
	}
	return terminals, nil
}

func (a *app) acceptNotification(eventType string, notification json.RawMessage) {
	data, err := inbox.EventData(notification)
	if err == nil {
		_, _, err = a.Inbox.Accept(store.Event{Type: eventType, Data: data})
	}
	if err != nil {
		slog.Warn("a server's notification was not stored", "type", eventType, "error", err)
	}
}

// announceAskingTools warns that autopilot has nobody at hand to approve them.
func (a *app) announceAskingTools(ctx context.Context) {
	if !a.isAutopilot("") {
		return
	}
	a.Hub.Wait(ctx)
	var asking []string
	for _, tool := range a.Hub.Catalog().Tools {
		if a.Hub.Asks(tool) {
			asking = append(asking, tool.FullName)
		}
	}
	if len(asking) > 0 && ctx.Err() == nil {
		logs.say(fmt.Sprintf("The model must ask before it uses some tools. To let it run them unasked, put under [approval]:\n  allow = %s",
			strings.ReplaceAll(string(store.Encode(slices.Concat(a.Config.Approval.Allow, asking))), `","`, `", "`)))
	}
}
