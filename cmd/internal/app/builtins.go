package app

import (
	"fmt"
	"slices"

	"mcp-agent/builtins/clock"
	"mcp-agent/builtins/command"
	"mcp-agent/builtins/fetch"
	"mcp-agent/builtins/filesystem"
	"mcp-agent/builtins/git"
	"mcp-agent/builtins/memory"
	policyserver "mcp-agent/builtins/policy"
	"mcp-agent/builtins/search"
	"mcp-agent/builtins/skill"
	"mcp-agent/builtins/subagent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/policy"
	"mcp-agent/terminals/chat"
)

// builtins makes the built-in servers and the channels of one agent: the main one, or a subagent with a config of its own.
type builtins struct {
	*chat.Service
	policy    *policy.Live
	version   string
	documents *documents.Reader
	opened    closers
	// pluginTools are those of the skill write-plugin. Only the main agent has them.
	pluginTools []tools.Tool
}

// close ends the workers of the servers that were made.
func (b *builtins) close() { b.opened.close() }

// trialBuiltins is for validating a config. A server checks its arguments when it is made, and uses the running agent
// only when a tool is called, so a trial has none, and its servers go to a hub that nobody calls.
func trialBuiltins(cfg *config.Config, version string) *builtins {
	return &builtins{Service: &chat.Service{Config: config.NewLive(cfg), Hub: tools.NewHub(tools.RulesOf(cfg.Approval), nil)}, version: version}
}

// startAll publishes the config's built-in servers.
func (b *builtins) startAll() error {
	cfg := b.Config.Get()
	for _, settings := range cfg.Servers {
		if !settings.Enabled || settings.Kind != config.Builtin {
			continue
		}
		server, err := b.build(cfg, settings)
		if err != nil {
			return err
		}
		b.Hub.Set(server)
	}
	return nil
}

// build makes one of cfg's built-in servers, ready to be published. cfg need not be in force yet.
func (b *builtins) build(cfg *config.Config, settings config.Server) (tools.Server, error) {
	server, err := b.newServer(cfg, settings)
	if err != nil {
		return server, &config.Error{File: cfg.File, Message: fmt.Sprintf("the server %s: %v", settings.Name, err)}
	}
	if isBuiltin(settings, "skill") {
		server.Tools = append(server.Tools, b.pluginTools...)
	}
	server.Name, server.Description = settings.Name, settings.Description
	server.Allowed, server.Denied = settings.AllowedTools, settings.DeniedTools
	if settings.Defer != nil {
		server.Defer = settings.Defer
	} else if server.Defer == nil && len(server.Tools) < 10 {
		server.Defer = new(false) // they are small, and nodejs is the way to the deferred ones
	}
	return server, nil
}

// newServer checks a server's arguments, and starts nothing. What a server takes from cfg it keeps, so one that takes
// what an edit can change must be named in readsOtherSettings.
func (b *builtins) newServer(cfg *config.Config, settings config.Server) (tools.Server, error) {
	switch args := settings.Command[1:]; settings.Command[0] {
	case "filesystem":
		return filesystem.New(args, b.protected(), b.documents)
	case "fetch":
		return fetch.New(args, b.Hub, settings.Name, b.documents)
	case "search":
		return search.New(args)
	case "skill":
		return skill.New(args, cfg.Dir, b.protected())
	case "command":
		return command.New(args)
	case "git":
		return git.New(args, b.protected())
	case "memory":
		return memory.New(args, cfg, b.Store.SearchMessages)
	case "subagent":
		return subagent.New(args, cfg, b.runSubagent)
	case "time":
		return clock.New(args, clock.Options{Zone: cfg.Agent.Location, Store: b.Store, IsAutopilot: b.isAutopilot})
	case "nodejs":
		return b.newNodejs(cfg, args)
	case "policy":
		return policyserver.New(args, b.policy, b.protected())
	}
	if Channels.Find(settings.Command[0]) != nil {
		return b.newChannelServer(cfg, settings)
	}
	return tools.Server{}, fmt.Errorf("there is no built-in %q", settings.Command[0])
}

func (b *builtins) protected() guard.Protected { return protectedFiles(b.Config, b.policy) }

// isAutopilot reports whether what is set going from a chat, or from none, belongs to autopilot.
func (b *builtins) isAutopilot(chat string) bool {
	if chat != "" {
		terminal, _ := b.Outbox.Terminal(chat)
		return terminal.Autopilot
	}
	return slices.ContainsFunc(b.Config.Get().Terminals, func(t config.Terminal) bool { return t.Type == outbox.Autopilot })
}
