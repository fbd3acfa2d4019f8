package main

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/scripts/policy"
	"mcp-agent/terminals/chat"
	"mcp-agent/wasm"
)

// app is the parts of the agent that a command has opened.
type app struct {
	chat.Service
	policy  *policy.Live
	plugins *wasm.Folder
	servers *pageServers // nil until a terminal has pages
	closers []func()
	// worksInbox is set in the one long-running process.
	worksInbox bool
}

// loadConfig reads the config, of which the command uses these sections.
func loadConfig(files config.Options, sections ...string) (*config.Config, error) {
	cfg, err := config.Load(files)
	if err != nil {
		return nil, err
	}
	logs.hide(cfg.Secrets())
	return cfg, cfg.Require(sections...)
}

// openApp makes the parts that cost nothing until they are used. It starts no server and no worker.
// Requests for approval are refused at once, unless useApprover is called before any part is used.
func openApp(files config.Options, sections ...string) (*app, error) {
	cfg, err := loadConfig(files, sections...)
	if err != nil {
		return nil, err
	}
	if err := cfg.EnsureStateDir(); err != nil {
		return nil, err
	}
	db := store.New(cfg.StateDir)
	a := &app{Service: chat.Service{Config: cfg, Store: db, Desk: approval.NewDesk(db)}}
	a.onClose(func() {
		leave := db.Leave
		if a.worksInbox {
			leave = db.Close
		}
		if err := leave(); err != nil {
			slog.Error("the last changes were not stored", "error", err)
		}
	})
	a.useApprover(&approval.Direct{Store: db})
	return a, nil
}

func (a *app) useApprover(approver tools.Approver) {
	a.Hub = tools.NewHub(tools.RulesOf(a.Config.Approval), approver)
	a.Agent = agent.New(a.Config, a.Store, a.Hub)
	a.Inbox = inbox.New(inbox.Options{Config: a.Config, Store: a.Store, Hub: a.Hub, Desk: a.Desk, Turn: a.Agent.Run})
	a.Desk.Wake = a.Inbox.Wake
	a.onClose(a.Agent.Close)
}

// toolSections are those that a command with tools uses.
var toolSections = []string{"agent", "mcp", "approval", "plugins", "policy"}

// startTools loads the policy, whose hooks guard every call, and publishes the built-in servers and the plugins.
// Of the outside servers it connects those in outside, in the background.
func (a *app) startTools(ctx context.Context, outside []config.Server, options mcpclient.Options) error {
	options.StateDir, options.Version = a.Config.StateDir, version
	a.Clients = mcpclient.Start(a.Hub, outside, options)
	a.onClose(a.Clients.Close)
	if err := a.startPolicy(ctx); err != nil {
		return err
	}
	if err := a.startBuiltins(); err != nil {
		return err
	}
	a.loadPlugins(ctx)
	return nil
}

func (a *app) loadPlugins(ctx context.Context) {
	a.plugins = wasm.Load(ctx, wasm.Options{Config: a.Config, Hub: a.Hub, Inbox: a.Inbox, Protected: a.protected()})
	a.onClose(a.plugins.Close)
}

// protected names the agent's own files.
func (a *app) protected() guard.Protected {
	cfg := a.Config
	configFile := filepath.Join(cfg.Dir, config.FileName)
	if cfg.File != "" {
		configFile = cfg.File
	}
	guarded := []string{
		configFile, cfg.PromptFile(), cfg.PolicyFile(), wasm.Dir(cfg),
		filepath.Join(cfg.Dir, "autopilot.js"), filepath.Join(cfg.Dir, "autopilot.ts"), filepath.Join(filepath.Dir(cfg.PolicyFile()), "node_modules"),
	}
	guarded = append(guarded, subagentFolders(cfg)...)
	return guard.Protected{
		Hidden: []string{configFile, cfg.StateDir},
		Guarded: func() []string {
			if a.policy == nil {
				return guarded
			}
			return slices.Concat(guarded, a.policy.Files(), a.policy.Runner.TestFiles())
		},
	}
}

// isAutopilot reports whether what is set going from a chat, or from none, belongs to autopilot.
func (a *app) isAutopilot(chat string) bool {
	if chat != "" {
		return a.Inbox.SessionOf(chat) == inbox.Autopilot
	}
	return slices.ContainsFunc(a.Config.Terminals, func(t config.Terminal) bool { return t.Type == inbox.Autopilot })
}

// onClose has close run release, before whatever was opened earlier.
func (a *app) onClose(release func()) {
	a.closers = append(a.closers, release)
}

func (a *app) close() {
	for _, release := range slices.Backward(a.closers) {
		release()
	}
}

// withApp runs a command's work on an open app.
func withApp(files config.Options, sections []string, work func(*app) error) error {
	a, err := openApp(files, sections...)
	if err != nil {
		return err
	}
	defer a.close()
	return work(a)
}

func parseID(kind, text string) (id int64, err error) {
	if _, err := fmt.Sscanf(text+"\n", "%d\n", &id); err != nil || id <= 0 {
		return 0, usagef("%q is not the id of %s", text, kind)
	}
	return id, nil
}
